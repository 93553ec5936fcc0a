#include "copy/transfer.hpp"

#include <cstring>

#include "device/allocate.hpp"
#include "device/stream_set.hpp"
#include "device/tracked_storage.hpp"

namespace pdplug {
namespace {

struct Region {
  Storage& storage;
  char* data;

  Device& device() const { return device_of(storage.place); }
  Region operator+(size_t bytes) const { return {storage, data + bytes}; }
  bool pinned_for(const Device& other) const {
    return storage.pinned_for && &device_of(*storage.pinned_for).type() == &other.type();
  }
};

Tensor byte_buffer(size_t bytes) {
  const auto length = static_cast<int64_t>(bytes);
  Tensor buffer;
  buffer.describe(PD_DTYPE_UINT8, {&length, 1});
  return buffer;
}

Region region_of(const Tensor& tensor) { return {*tensor.storage(), tensor.data()}; }

void wait_on_host(const Region& dst, const Region& src) {
  order_before(src.storage, Access::kRead, nullptr);
  order_before(dst.storage, Access::kWrite, nullptr);
}

// One device's copy in one direction: queued if it can be, and otherwise done at once.
template <class Queued, class Immediate>
void copy_with(Device& device, const char* name, bool can_queue, Queued queued, Immediate immediate,
               const Region& dst, const Region& src, size_t bytes, Blocking blocking) {
  if (can_queue && device.type().has_streams()) {
    Stream& stream = device.streams().current();
    const auto for_each_access = [&](auto&& visit) {
      visit(src.storage, Access::kRead);
      visit(dst.storage, Access::kWrite);
    };
    queue_in_order(stream, for_each_access, [&] {
      // A queued copy uses the memory until it ends, so the wait for it cannot be interrupted.
      if (blocking == Blocking::kYes) stream.wait_interruptibly();
      device.call(name, queued, stream.native(), dst.data, src.data, bytes);
    });
    if (blocking == Blocking::kYes) stream.finish();
  } else {
    device.streams().current().synchronize();
    wait_on_host(dst, src);
    device.call(name, immediate, dst.data, src.data, bytes);
  }
}

// A queued copy never uses pageable memory, since its owner may reuse that at any time.
void upload(const Region& dst, const Region& src, size_t bytes, Blocking blocking) {
  Device& device = dst.device();
  const C_DeviceInterface& table = device.table();
  if (blocking == Blocking::kNo && !src.pinned_for(device)) {
    if (bytes > kStagingBytes || !can_pin(device)) return upload(dst, src, bytes, Blocking::kYes);
    Tensor staging = byte_buffer(bytes);
    allocate_pinned(staging, device);
    order_before(src.storage, Access::kRead, nullptr);
    std::memcpy(staging.data(), src.data, bytes);
    return upload(dst, region_of(staging), bytes, Blocking::kNo);
  }
  copy_with(device, "the copy to the device", table.async_memory_copy_h2d != nullptr,
            table.async_memory_copy_h2d, table.memory_copy_h2d, dst, src, bytes, blocking);
}

void download(const Region& dst, const Region& src, size_t bytes, Blocking blocking) {
  Device& device = src.device();
  const C_DeviceInterface& table = device.table();
  copy_with(device, "the copy to the host", table.async_memory_copy_d2h != nullptr,
            table.async_memory_copy_d2h, table.memory_copy_d2h, dst, src, bytes,
            dst.pinned_for(device) ? blocking : Blocking::kYes);
}

void copy_through_host(const Region& dst, const Region& src, size_t bytes) {
  Tensor staging = byte_buffer(std::min(bytes, kStagingBytes));
  allocate(staging, host_device());
  for (size_t done = 0; done < bytes; done += kStagingBytes) {
    const size_t chunk = std::min(bytes - done, kStagingBytes);
    download(region_of(staging), src + done, chunk, Blocking::kYes);
    upload(dst + done, region_of(staging), chunk, Blocking::kYes);
  }
}

void copy_between_devices(const Region& dst, const Region& src, size_t bytes, Blocking blocking) {
  Device& device = src.device();
  const C_DeviceInterface& table = device.table();
  const bool streams = device.type().has_streams();
  if (&dst.device() == &device &&
      (table.memory_copy_d2d || (streams && table.async_memory_copy_d2d))) {
    return copy_with(device, "the copy within the device", table.async_memory_copy_d2d != nullptr,
                     table.async_memory_copy_d2d, table.memory_copy_d2d, dst, src, bytes,
                     Blocking::kNo);
  }
  const bool peers = &dst.device() != &device && &dst.device().type() == &device.type();
  if (!peers || !(table.memory_copy_p2p || (streams && table.async_memory_copy_p2p)))
    return copy_through_host(dst, src, bytes);

  dst.device().start();
  C_Device_st target{dst.device().id};
  const auto queued = [&](C_Device source, C_Stream stream, void* to, const void* from,
                          size_t size) {
    return table.async_memory_copy_p2p(&target, source, stream, to, from, size);
  };
  const auto immediate = [&](C_Device source, void* to, const void* from, size_t size) {
    return table.memory_copy_p2p(&target, source, to, from, size);
  };
  copy_with(device, "the copy to a peer", table.async_memory_copy_p2p != nullptr, queued, immediate,
            dst, src, bytes, blocking);
}

}  // namespace

void transfer(const Tensor& dst, const Tensor& src, Blocking blocking) {
  const Extent extent = checked_extent(src.dims(), src.strides(), src.element_size());
  const auto bytes = static_cast<size_t>(extent.end - extent.begin);
  if (bytes == 0) return;
  const Region to{*dst.storage(), dst.data() + extent.begin};
  const Region from{*src.storage(), src.data() + extent.begin};
  if (to.device().is_host() && from.device().is_host()) {
    wait_on_host(to, from);
    std::memcpy(to.data, from.data, bytes);
  } else if (from.device().is_host()) {
    upload(to, from, bytes, blocking);
  } else if (to.device().is_host()) {
    download(to, from, bytes, blocking);
  } else {
    copy_between_devices(to, from, bytes, blocking);
  }
}

}  // namespace pdplug
