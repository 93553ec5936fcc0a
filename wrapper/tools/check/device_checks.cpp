// Memory, copies, leaks and threads, and the list of all the device's checks.
#include "check/device_checks.hpp"

#include <algorithm>
#include <deque>

#include "check/leaks.hpp"
#include "check/threads.hpp"
#include "common/text.hpp"

namespace check {
namespace {

void check_allocation(Worker& worker, const Driver& driver) {
  std::deque<RawBuffer> blocks;
  std::map<uintptr_t, size_t> sizes;
  for (const size_t size : {1, 7, 16, 100, 512, 512, 4097, 65536, (1 << 20) + 3, 512, 100, 1}) {
    worker.set_activity("allocating " + common::counted(size, "byte"));
    const auto start =
        reinterpret_cast<uintptr_t>(blocks.emplace_back(driver, RawBuffer::kDevice, size).data());
    if (start == 0) throw DeviceFault("reports success, but gives a null pointer");
    if (start % 16 != 0) throw DeviceFault("gives a block that is not aligned to 16 bytes");
    for (const auto& [other, length] : sizes) {
      if (start < other + length && other < start + size)
        throw DeviceFault("gives blocks that overlap");
    }
    sizes[start] = size;
  }
  const PD_MemoryStats stats = driver.place().memory_stats();
  if (stats.device_free > stats.device_total)
    throw DeviceFault("reports more free memory than it has in all");
}

void check_huge_allocation(Worker& worker, const Driver& driver) {
  // A driver that cuts sizes to 32 bits would take the second size for 4096 bytes.
  for (const size_t size : {size_t{1} << 62, (size_t{1} << 62) + 4096}) {
    worker.set_activity("allocating " + common::counted(size, "byte"));
    void* data = nullptr;
    const C_Status status = driver.try_call(driver.table().device_memory_allocate, &data, size);
    if (status == C_FAILED) continue;
    throw DeviceFault(
        status == C_SUCCESS || status == C_WARNING
            ? "reports success for an allocation that cannot fit"
            : "treats a lack of memory as an error",
        "It must return C_FAILED (null in C++), so that the host frees its cache and retries.");
  }
  worker.set_activity("allocating after a refusal");
  const RawBuffer after(driver, RawBuffer::kDevice, 4096);
}

void round_trip(const Driver& driver, size_t size, size_t salt, const char* fault) {
  const RawBuffer block(driver, RawBuffer::kDevice, size);
  const std::string bytes = byte_pattern(size, salt);
  block.write(bytes);
  if (block.read() != bytes) throw DeviceFault(fault);
}

void check_host_copies(Worker& worker, const Driver& driver) {
  worker.set_activity("a whole block of 4096 bytes");
  round_trip(driver, 4096, 1, "does not give back the bytes that were copied to it");
  const auto with = [&](const char* name, auto callback, RawBuffer::Space to,
                        RawBuffer::Space from) {
    check_copy(worker, name, driver, to, driver, from,
               [&](char* dst, const char* src, size_t size) {
                 driver.call(name, callback, dst, src, size);
               });
  };
  for (const RawBuffer::Space host : {RawBuffer::kHost, RawBuffer::kPinned}) {
    with("memory_copy_h2d", driver.table().memory_copy_h2d, RawBuffer::kDevice, host);
    with("memory_copy_d2h", driver.table().memory_copy_d2h, host, RawBuffer::kDevice);
  }
}

void check_copies_within(Worker& worker, const Driver& driver) {
  require_callback(driver.table().memory_copy_d2d, "memory_copy_d2d/copy_within");
  check_copy(worker, "memory_copy_d2d", driver, RawBuffer::kDevice, driver, RawBuffer::kDevice,
             [&](char* to, const char* from, size_t size) {
               driver.call("memory_copy_d2d", driver.table().memory_copy_d2d, to, from, size);
             });
}

void check_setting_bytes(Worker& worker, const Driver& driver) {
  require_callback(driver.table().device_memory_set, "device_memory_set/set_bytes");
  const RawBuffer block(driver, RawBuffer::kDevice, 8192);
  for (const size_t size : {1, 3, 64, 4099}) {
    worker.set_activity("setting " + common::counted(size, "byte") + " at offset 67");
    std::string bytes = byte_pattern(8192, size);
    block.write(bytes);
    driver.call("device_memory_set", driver.table().device_memory_set, block.data() + 67, 0xe7,
                size);
    if (block.read() != bytes.replace(67, size, size, '\xe7'))
      throw DeviceFault("sets the wrong bytes in device_memory_set");
  }
}

void check_several_devices(Worker& worker, const Driver& first) {
  const C_DeviceInterface& table = first.table();
  const std::vector<pd::Place> places = places_of(first.place());
  if (places.size() < 2) throw SkipCase(Status::kUnsupported, "it has one device");
  for (size_t i = 1; i < places.size(); ++i) {
    worker.set_activity(std::string("on ") + places[i].name());
    const Driver other(places[i]);
    round_trip(other, 4099, i, "does not give back the bytes that were copied to another device");
    C_Device_st current{-1};
    if (table.set_device && table.get_device) {
      other.call("get_device", [&](C_Device) { return table.get_device(&current); });
      if (current.id != places[i].id()) throw DeviceFault("forgets which device is current");
    }
    C_Device_st target{places[i].id()};
    const auto with = [&](const char* name, const auto& callback) {
      check_copy(worker, name, other, RawBuffer::kDevice, first, RawBuffer::kDevice, callback);
    };
    if (table.memory_copy_p2p) {
      with("memory_copy_p2p", [&](char* to, const char* from, size_t size) {
        first.call("memory_copy_p2p", [&](C_Device source) {
          return table.memory_copy_p2p(&target, source, to, from, size);
        });
      });
    }
    if (table.async_memory_copy_p2p && table.create_stream) {
      const RawStream stream(first);
      with("async_memory_copy_p2p", [&](char* to, const char* from, size_t size) {
        first.call("async_memory_copy_p2p", [&](C_Device source) {
          return table.async_memory_copy_p2p(&target, source, stream.get(), to, from, size);
        });
        stream.synchronize();
      });
    }
  }
}

void use_stream_and_event(const Driver& driver) {
  if (!driver.table().create_stream) return;
  const RawStream stream(driver);
  const RawEvent event(driver);
  event.record(stream);
  event.synchronize();
}

void check_threads(Worker& worker, const Driver& driver) {
  worker.set_activity("allocating, copying and freeing on 4 threads");
  on_threads(4, [&](size_t thread) {
    for (size_t round = 0; round < 64; ++round) {
      round_trip(driver, 1000 + 4099 * (round % 16), 64 * round + thread,
                 "mixes up the data of several threads");
      if (round % 8 == 0) use_stream_and_event(driver);
      worker.heartbeat();
    }
  });
}

void check_leaks(Worker& worker, const Driver& driver) {
  const auto with = [&](const char* activity, const std::function<void()>& action) {
    worker.set_activity(activity);
    if (std::optional<Finding> leak =
            find_leak(driver.place(), action, [&] { worker.heartbeat(); }))
      throw DeviceFault(leak->fault, leak->detail);
  };
  with("allocating and freeing 16384 bytes",
       [&] { const RawBuffer block(driver, RawBuffer::kDevice, 16384); });
  with("allocating and freeing pinned memory",
       [&] { const RawBuffer block(driver, RawBuffer::kPinned, 16384); });
  const RawBuffer block(driver, RawBuffer::kDevice, 256);
  with("copying to and from the device", [&] { block.write(block.read()); });
  with("making, using and destroying a stream and an event", [&] { use_stream_and_event(driver); });
}

Check device_check(const char* name, void (*body)(Worker&, const Driver&)) {
  return {Result(kDevicePart, name), [body](Worker& worker) {
            run_as_one_case(worker,
                            [&] { body(worker, Driver(pd::Place(worker.plugin().device_type))); });
          }};
}

}  // namespace

void run_as_one_case(Worker& worker, const std::function<void()>& body) {
  worker.begin_case(0, 1, "");
  try {
    body();
    worker.end_case(Status::kPassed);
  } catch (const SkipCase& skipped) {
    worker.end_case(skipped.status, skipped.what());
  } catch (const DeviceFault& fault) {
    worker.report(worker.with_location(fault.finding));
    worker.end_case(Status::kFailed);
  }
}

std::string byte_pattern(size_t size, size_t salt) {
  // The data repeats with a prime period, so a driver that ignores an offset never gets the right
  // bytes by chance.
  std::string bytes(std::min<size_t>(size, 4099), '\0');
  for (size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<char>(i * 7 + i / 251 + salt * 101);
  return common::tiled(bytes, size);
}

void check_copy(Worker& worker, const char* name, const Driver& target, RawBuffer::Space to,
                const Driver& source, RawBuffer::Space from, const Copy& copy) {
  constexpr size_t kGuard = 256;
  for (const size_t size : {1, 3, 16, 17, 255, 4099, 65541, (1 << 20) + 1}) {
    // The buffers have a round size, so that a driver that mishandles odd sizes fails in the copy
    // under test, and not while the buffers are filled.
    const size_t buffer_size = (size / 4096 + 2) * 4096;
    const RawBuffer dst(target, to, buffer_size);
    const RawBuffer src(source, from, buffer_size);
    const std::string sent = byte_pattern(buffer_size, 1);
    const std::string before = byte_pattern(buffer_size, 2);
    src.write(sent);
    for (const auto& [to_offset, from_offset] :
         {std::pair(kGuard, kGuard), {kGuard + 1, kGuard + 6}}) {
      worker.set_activity(name + (" of " + common::counted(size, "byte")) + " from offset " +
                          std::to_string(from_offset) + " to offset " + std::to_string(to_offset));
      dst.write(before);
      copy(dst.data() + to_offset, src.data() + from_offset, size);
      const std::string after = dst.read();
      const std::string right =
          std::string(before).replace(to_offset, size, sent, from_offset, size);
      if (after == right) continue;
      const size_t first =
          std::mismatch(after.begin(), after.end(), right.begin()).first - after.begin();
      const size_t end = to_offset + size;
      const bool only_outside = after.compare(to_offset, size, right, to_offset, size) == 0;
      const bool stops_short =
          first >= to_offset && after.compare(first, buffer_size, before, first, buffer_size) == 0;
      throw DeviceFault(
          (only_outside  ? std::string("writes outside its range")
           : stops_short ? "leaves the last " + common::counted(end - first, "byte") + " uncopied"
                         : "copies the wrong bytes") +
          " in " + name);
    }
    if (src.read() != sent) throw DeviceFault(std::string("changes the source in ") + name);
  }
}

std::vector<Task> device_tasks() {
  const Task prerequisites{
      {device_check("allocation", check_allocation), device_check("host copies", check_host_copies),
       device_check("stream order", check_stream_order),
       device_check("queued copies", check_queued_copies)},
      true};
  const Task rest{
      {device_check("out of memory", check_huge_allocation),
       device_check("copies within", check_copies_within),
       device_check("setting bytes", check_setting_bytes),
       device_check("stream queries", check_stream_queries),
       device_check("stream allocation", check_stream_allocation),
       device_check("events", check_events), device_check("event waits", check_event_waits),
       device_check("timers", check_timers), device_check("properties", check_properties),
       device_check("graphs", check_graphs), device_check("several devices", check_several_devices),
       device_check("threads", check_threads), device_check("leaks", check_leaks)}};
  return {prerequisites, rest};
}

}  // namespace check
