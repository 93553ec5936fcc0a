// The device table under Paddle, which demands more callbacks than pdplug does.
#ifndef PDPLUG_DETAIL_PADDLE_DEVICE_HPP
#define PDPLUG_DETAIL_PADDLE_DEVICE_HPP

#include <pdplug/detail/paddle_kernel_table.hpp>
#include <pdplug/detail/paddle_ordering.hpp>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <vector>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

inline C_DeviceInterface own_table{};  // as the plugin filled it
inline thread_local int current_device = 0;

template <class... Args>
void succeed_if_missing(C_Status (*&slot)(Args...)) {
  if (!slot) slot = [](Args...) { return C_SUCCESS; };
}

inline void add_identity(C_DeviceInterface& table) {
  if (!table.get_device_count) {
    table.get_device_count = [](size_t* count) {
      *count = 1;
      return C_SUCCESS;
    };
  }
  if (!table.get_device_list) {
    table.get_device_list = [](size_t* ids) {
      size_t count = 1;
      const C_Status status =
          own_table.get_device_count ? own_table.get_device_count(&count) : C_SUCCESS;
      std::iota(ids, ids + count, size_t{0});
      return status;
    };
  }
  if (table.set_device && table.get_device) return;
  table.set_device = [](C_Device device) {
    current_device = device->id;
    return own_table.set_device ? own_table.set_device(device) : C_SUCCESS;
  };
  table.get_device = [](C_Device device) {
    device->id = current_device;
    return C_SUCCESS;
  };
}

// Without streams all work is finished as soon as it is started, so these have nothing to do.
inline void add_idle_streams(C_DeviceInterface& table) {
  table.create_stream = [](C_Device, C_Stream* stream) {
    *stream = nullptr;
    return C_SUCCESS;
  };
  succeed_if_missing(table.query_stream);
  succeed_if_missing(table.create_event);
  succeed_if_missing(table.record_event);
  succeed_if_missing(table.destroy_event);
  succeed_if_missing(table.synchronize_event);
  succeed_if_missing(table.query_event);
  succeed_if_missing(table.stream_wait_event);
  succeed_if_missing(table.synchronize_device);
}

// Paddle silently skips a copy that it has no callback for.
inline C_Status copy_through_host(C_Device to, C_Device from, void* dst, const void* src,
                                  size_t size) {
  std::vector<char> buffer(size);
  const C_Status status = own_table.memory_copy_d2h(from, buffer.data(), src, size);
  return status == C_SUCCESS ? own_table.memory_copy_h2d(to, dst, buffer.data(), size) : status;
}

// The slots of the device table in each release, and where two groups of them start.
struct TableLayout {
  size_t slots, collectives, profiler;
};
constexpr TableLayout kOwnLayout{141, 80, 103};  // 3.3
constexpr TableLayout kEarlierLayouts[] = {{115, 70, 93}, {122, 77, 100}, {129, 79, 102}};
static_assert(kOwnLayout.slots * sizeof(void*) == sizeof(C_DeviceInterface));

// Whether this Paddle's C++ objects are as the files here describe them. The table's size tells its
// releases apart.
inline bool is_known_release(const C_DeviceInterface& host) {
  bool is_known = host.size == sizeof host;
  for (const TableLayout& layout : kEarlierLayouts)
    is_known |= layout.slots * sizeof(void*) == host.size;
  return is_known && can_read_signatures();
}

// Only the first slots are in the same place in every release. Of the later ones, the collectives
// and the profiler's have kept their signatures, and are moved to where a known release has them.
inline void copy_slots(const C_DeviceInterface& table, C_DeviceInterface& host) {
  const auto copy = [&](size_t to, size_t from, size_t count) {
    std::memcpy(reinterpret_cast<char*>(&host) + to * sizeof(void*),
                reinterpret_cast<const char*>(&table) + from * sizeof(void*),
                count * sizeof(void*));
  };
  constexpr size_t kStable = offsetof(C_DeviceInterface, device_realloc_size) / sizeof(void*) + 1;
  const size_t slots = host.size / sizeof(void*);
  if (slots > 0) copy(1, 1, (host.size == sizeof table ? slots : std::min(slots, kStable)) - 1);

  for (const TableLayout& layout : kEarlierLayouts) {
    if (layout.slots != slots) continue;
    copy(layout.collectives, kOwnLayout.collectives, 15);
    copy(layout.profiler, kOwnLayout.profiler, 6);
  }
}

// Paddle cuts tensors out of the device's blocks at multiples of this size, which by default is 1.
inline C_Status min_chunk_size(C_Device, size_t* size) {
  *size = 256;
  return C_SUCCESS;
}

// Without these, Paddle's profiler fails, even for a program on the CPU. They may ignore their
// arguments, which the caller removes.
inline void add_idle_profiler(C_DeviceInterface& table) {
  C_Status (*const succeed)() = [] { return C_SUCCESS; };
  for (size_t i = 0; i < 6; ++i) {
    char* slot = reinterpret_cast<char*>(&table) + (kOwnLayout.profiler + i) * sizeof succeed;
    void* given = nullptr;
    std::memcpy(static_cast<void*>(&given), slot, sizeof succeed);
    if (!given) std::memcpy(slot, static_cast<const void*>(&succeed), sizeof succeed);
  }
}

// Paddle cannot see that these are missing, since it gets callbacks of ours that call them.
inline void require_callbacks(const C_DeviceInterface& table) {
#define PD_DETAIL_REQUIRE(slot) \
  if (!table.slot) throw std::runtime_error("its device lacks " #slot)
  PD_DETAIL_REQUIRE(device_memory_allocate);
  PD_DETAIL_REQUIRE(device_memory_deallocate);
  PD_DETAIL_REQUIRE(memory_copy_h2d);
  PD_DETAIL_REQUIRE(memory_copy_d2h);
  PD_DETAIL_REQUIRE(synchronize_device);
  PD_DETAIL_REQUIRE(synchronize_event);
#undef PD_DETAIL_REQUIRE
}

inline void give_table(C_DeviceInterface& host) {
  C_DeviceInterface& table = complete_table;
  table = own_table;
  add_identity(table);
  if (!table.create_stream) add_idle_streams(table);
  require_callbacks(table);
  succeed_if_missing(table.destroy_stream);
  if (!table.synchronize_stream) {
    table.synchronize_stream = [](C_Device device, C_Stream) {
      return complete_table.synchronize_device(device);
    };
  }
  if (!table.memory_copy_p2p) table.memory_copy_p2p = copy_through_host;
  if (!table.memory_copy_d2d) {
    table.memory_copy_d2d = [](C_Device device, void* dst, const void* src, size_t size) {
      return copy_through_host(device, device, dst, src, size);
    };
  }
  if (!table.device_min_chunk_size) table.device_min_chunk_size = min_chunk_size;
  add_idle_profiler(table);
  copy_slots(with_ordering(table), host);
}

// Tells Paddle of the device. It skips a plugin for which this is not done.
inline void name_device(CustomRuntimeParams& host, const char* device_type, const char* sub_type) {
  host.version = {0, 1, 1};
  host.device_type = device_type;
  host.sub_device_type = sub_type;
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
