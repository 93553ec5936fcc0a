// Fills the C device table from a vendor's class. docs/plugins.md lists the members.
#ifndef PDPLUG_DETAIL_DEVICE_TABLE_HPP
#define PDPLUG_DETAIL_DEVICE_TABLE_HPP

#include <pdplug/error.hpp>
#include <pdplug/span.hpp>

#include <atomic>
#include <cstdio>
#include <mutex>
#include <numeric>

namespace pd {

struct MemoryInfo {
  size_t total_bytes;
  size_t free_bytes;
};

namespace detail {

// A body that returns false has run out of memory, or is a query whose answer is "not yet".
template <class Body>
C_Status as_callback(Body&& body) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return C_SUCCESS;
    } else {
      return body() ? C_SUCCESS : C_FAILED;
    }
  } catch (...) {
    return report_exception(PD_SetError, PD_ERROR_DEVICE) == PD_ERROR_OUT_OF_MEMORY ? C_FAILED
                                                                                    : C_ERROR;
  }
}

template <class Device, class Probe>
constexpr bool has_member(Probe) {
  return std::is_invocable_v<Probe, Device*>;
}

#define PD_DETAIL_HAS(member) \
  has_member<Device>(         \
      [](auto* device) -> decltype(void(&std::remove_pointer_t<decltype(device)>::member)) {})
// Fills a slot if the class has the member. `device` names the device; `body` may use the
// parameters.
#define PD_DETAIL_SLOT_IF(member, slot, parameters, body) \
  if constexpr (PD_DETAIL_HAS(member))                    \
  slot = [] parameters { return as_callback([&] { return body; }); }

template <class Device>
class PD_DETAIL_HIDDEN DeviceTable {
 public:
  static void fill(C_DeviceInterface& table, PD_DeviceExtension& extension) {
    constexpr bool has_memory = PD_DETAIL_HAS(allocate) && PD_DETAIL_HAS(deallocate);
    constexpr bool has_copies = PD_DETAIL_HAS(copy_to_device) && PD_DETAIL_HAS(copy_to_host);
    static_assert(has_memory && has_copies,
                  "a device class needs allocate, deallocate, copy_to_device and copy_to_host");
    constexpr int stream_members = PD_DETAIL_HAS(create_stream) + PD_DETAIL_HAS(destroy_stream) +
                                   PD_DETAIL_HAS(synchronize_stream) + PD_DETAIL_HAS(create_event) +
                                   PD_DETAIL_HAS(destroy_event) + PD_DETAIL_HAS(record_event) +
                                   PD_DETAIL_HAS(synchronize_event);
    constexpr bool all_or_none =
        stream_members == 0 || (stream_members == 7 && PD_DETAIL_HAS(synchronize));
    static_assert(all_or_none,
                  "a device class with streams needs all of create_stream, destroy_stream, "
                  "synchronize_stream, synchronize, create_event, destroy_event, record_event and "
                  "synchronize_event");
    constexpr int graph_members = PD_DETAIL_HAS(begin_capture) + PD_DETAIL_HAS(end_capture) +
                                  PD_DETAIL_HAS(launch_graph) + PD_DETAIL_HAS(destroy_graph);
    constexpr bool has_graphs = graph_members == 4 && stream_members == 7;
    static_assert(has_graphs || graph_members == 0,
                  "a device class with graphs needs streams, and all of begin_capture, "
                  "end_capture, launch_graph and destroy_graph");
    if constexpr (has_graphs) fill_graphs(extension);
    constexpr int timer_members =
        PD_DETAIL_HAS(create_timing_event) + PD_DETAIL_HAS(elapsed_seconds);
    constexpr bool has_timers = timer_members == 2 && stream_members == 7;
    static_assert(has_timers || timer_members == 0,
                  "a device class with timers needs streams, create_timing_event and "
                  "elapsed_seconds");
    if constexpr (has_timers) fill_timers(extension);
    constexpr int collective_members =
        PD_DETAIL_HAS(make_communicator_id) + PD_DETAIL_HAS(create_communicator) +
        PD_DETAIL_HAS(abort_communicator) + PD_DETAIL_HAS(destroy_communicator) +
        PD_DETAIL_HAS(all_reduce) + PD_DETAIL_HAS(all_gather) + PD_DETAIL_HAS(reduce_scatter) +
        PD_DETAIL_HAS(broadcast) + PD_DETAIL_HAS(send_and_receive);
    // A class that was written for 1.0 may have a member such as `broadcast` for its own use.
    constexpr bool has_collectives = collective_members == 9 && stream_members == 7;
    static_assert(has_collectives || !PD_DETAIL_HAS(make_communicator_id),
                  "a device class with collectives needs streams, and all of make_communicator_id, "
                  "create_communicator, abort_communicator, destroy_communicator, all_reduce, "
                  "all_gather, reduce_scatter, broadcast and send_and_receive");
    if constexpr (has_collectives) fill_communicators(extension), fill_collectives(extension);
    if constexpr (all_or_none) {
      fill_identity(table, extension);
      fill_memory(table, extension);
      fill_copies(table);
      fill_streams(table, extension);
    }
  }

 private:
  // A handle as the class's own type, so that a member with the wrong parameters does not compile.
  template <class Self = Device>
  static auto own(C_Stream stream) {
    return reinterpret_cast<decltype(std::declval<Self&>().create_stream())>(stream);
  }
  template <class Self = Device>
  static auto own(C_Event event) {
    return reinterpret_cast<decltype(std::declval<Self&>().create_event())>(event);
  }
  template <class Self = Device>
  static auto own(PD_Graph graph) {
    return reinterpret_cast<decltype(std::declval<Self&>().end_capture(own<Self>(C_Stream())))>(
        graph);
  }
  template <class Self = Device>
  static auto own(PD_NativeCommunicator communicator) {
    return reinterpret_cast<decltype(std::declval<Self&>().create_communicator(nullptr, 0, 0, 0))>(
        communicator);
  }

  // One object per device, made at its first use and never destroyed: tensors may outlive statics.
  static Device& at(C_Device device) {
    static std::atomic<Device*> objects[128];
    static std::mutex creating;
    std::atomic<Device*>& object = objects[device->id];
    if (!object.load(std::memory_order_acquire)) {
      const std::lock_guard lock(creating);
      if constexpr (std::is_constructible_v<Device, int>) {
        if (!object) object = new Device(device->id);
      } else {
        if (!object) object = new Device();
      }
    }
    return *object.load(std::memory_order_acquire);
  }

  static void fill_identity(C_DeviceInterface& table,
                            [[maybe_unused]] PD_DeviceExtension& extension) {
    table.init_device = [](C_Device device) { return as_callback([&] { at(device); }); };
    if constexpr (PD_DETAIL_HAS(count)) {
      // A count that throws means no devices, and its message is the reason.
      table.get_device_count = [](size_t* count) {
        *count = 0;
        as_callback([&] { *count = static_cast<size_t>(Device::count()); });
        return C_SUCCESS;
      };
    }
    PD_DETAIL_SLOT_IF(set_current, table.set_device, (C_Device device),
                      Device::set_current(device->id));
    PD_DETAIL_SLOT_IF(current, table.get_device, (C_Device device),
                      void(device->id = Device::current()));
    PD_DETAIL_SLOT_IF(describe, extension.describe, (C_Device device, char* text, size_t capacity),
                      void(std::snprintf(text, capacity, "%s",
                                         std::string(Device::describe(device->id)).c_str())));
    PD_DETAIL_SLOT_IF(get_device_properties, extension.get_properties,
                      (C_Device device, PD_DeviceProperties * properties),
                      Device::get_device_properties(device->id, *properties));
    PD_DETAIL_SLOT_IF(device_has_dtype, extension.has_dtype,
                      (C_Device device, PD_DataType dtype, bool* has),
                      void(*has = Device::device_has_dtype(device->id, dtype)));
    if constexpr (PD_DETAIL_HAS(dlpack_device_type))
      extension.dlpack_device_type = Device::dlpack_device_type;
    if constexpr (PD_DETAIL_HAS(has_null_stream))
      extension.has_null_stream = Device::has_null_stream;
  }

  static void fill_memory(C_DeviceInterface& table,
                          [[maybe_unused]] PD_DeviceExtension& extension) {
    PD_DETAIL_SLOT_IF(allocate, table.device_memory_allocate,
                      (C_Device device, void** data, size_t bytes),
                      (*data = at(device).allocate(bytes)) != nullptr);
    PD_DETAIL_SLOT_IF(deallocate, table.device_memory_deallocate,
                      (C_Device device, void* data, size_t bytes),
                      at(device).deallocate(data, bytes));
    PD_DETAIL_SLOT_IF(allocate_pinned, table.host_memory_allocate,
                      (C_Device device, void** data, size_t bytes),
                      (*data = at(device).allocate_pinned(bytes)) != nullptr);
    PD_DETAIL_SLOT_IF(deallocate_pinned, table.host_memory_deallocate,
                      (C_Device device, void* data, size_t bytes),
                      at(device).deallocate_pinned(data, bytes));
    PD_DETAIL_SLOT_IF(allocate_async, extension.stream_allocate,
                      (C_Device device, C_Stream stream, void** data, size_t bytes),
                      (*data = at(device).allocate_async(bytes, own(stream))) != nullptr);
    PD_DETAIL_SLOT_IF(deallocate_async, extension.stream_deallocate,
                      (C_Device device, C_Stream stream, void* data, size_t bytes),
                      at(device).deallocate_async(data, bytes, own(stream)));
    PD_DETAIL_SLOT_IF(set_bytes, table.device_memory_set,
                      (C_Device device, void* data, unsigned char value, size_t bytes),
                      at(device).set_bytes(data, value, bytes));
    PD_DETAIL_SLOT_IF(memory_info, table.device_memory_stats,
                      (C_Device device, size_t* total, size_t* free),
                      store(at(device).memory_info(), total, free));
  }

  static void store(MemoryInfo info, size_t* total, size_t* free) {
    *total = info.total_bytes;
    *free = info.free_bytes;
  }

  static void fill_copies(C_DeviceInterface& table) {
#define PD_DETAIL_COPIES(member, direction)                                                       \
  PD_DETAIL_SLOT_IF(member, table.memory_copy_##direction,                                        \
                    (C_Device device, void* dst, const void* src, size_t bytes),                  \
                    at(device).member(dst, src, bytes));                                          \
  PD_DETAIL_SLOT_IF(member##_async, table.async_memory_copy_##direction,                          \
                    (C_Device device, C_Stream stream, void* dst, const void* src, size_t bytes), \
                    at(device).member##_async(dst, src, bytes, own(stream)))
    PD_DETAIL_COPIES(copy_to_device, h2d);
    PD_DETAIL_COPIES(copy_to_host, d2h);
    PD_DETAIL_COPIES(copy_within, d2d);
#undef PD_DETAIL_COPIES
    PD_DETAIL_SLOT_IF(copy_to_peer, table.memory_copy_p2p,
                      (C_Device peer, C_Device device, void* dst, const void* src, size_t bytes),
                      at(device).copy_to_peer(peer->id, dst, src, bytes));
    PD_DETAIL_SLOT_IF(
        copy_to_peer_async, table.async_memory_copy_p2p,
        (C_Device peer, C_Device device, C_Stream stream, void* dst, const void* src, size_t bytes),
        at(device).copy_to_peer_async(peer->id, dst, src, bytes, own(stream)));
  }

  static void fill_streams([[maybe_unused]] C_DeviceInterface& table,
                           [[maybe_unused]] PD_DeviceExtension& extension) {
    PD_DETAIL_SLOT_IF(synchronize, table.synchronize_device, (C_Device device),
                      at(device).synchronize());
    PD_DETAIL_SLOT_IF(create_stream, table.create_stream, (C_Device device, C_Stream * stream),
                      void(*stream = reinterpret_cast<C_Stream>(at(device).create_stream())));
    PD_DETAIL_SLOT_IF(destroy_stream, table.destroy_stream, (C_Device device, C_Stream stream),
                      at(device).destroy_stream(own(stream)));
    PD_DETAIL_SLOT_IF(synchronize_stream, table.synchronize_stream,
                      (C_Device device, C_Stream stream),
                      at(device).synchronize_stream(own(stream)));
    PD_DETAIL_SLOT_IF(stream_is_done, table.query_stream, (C_Device device, C_Stream stream),
                      at(device).stream_is_done(own(stream)));
    PD_DETAIL_SLOT_IF(stream_is_capturing, extension.stream_is_capturing,
                      (C_Device device, C_Stream stream, bool* capturing),
                      void(*capturing = at(device).stream_is_capturing(own(stream))));
    PD_DETAIL_SLOT_IF(report_stream_failure, extension.report_stream_failure,
                      (C_Device device, C_Stream stream),
                      at(device).report_stream_failure(own(stream)));
    PD_DETAIL_SLOT_IF(create_event, table.create_event, (C_Device device, C_Event * event),
                      void(*event = reinterpret_cast<C_Event>(at(device).create_event())));
    PD_DETAIL_SLOT_IF(destroy_event, table.destroy_event, (C_Device device, C_Event event),
                      at(device).destroy_event(own(event)));
    PD_DETAIL_SLOT_IF(record_event, table.record_event,
                      (C_Device device, C_Stream stream, C_Event event),
                      at(device).record_event(own(event), own(stream)));
    PD_DETAIL_SLOT_IF(synchronize_event, table.synchronize_event, (C_Device device, C_Event event),
                      at(device).synchronize_event(own(event)));
    PD_DETAIL_SLOT_IF(event_is_done, table.query_event, (C_Device device, C_Event event),
                      at(device).event_is_done(own(event)));
    PD_DETAIL_SLOT_IF(wait_event, table.stream_wait_event,
                      (C_Device device, C_Stream stream, C_Event event),
                      at(device).wait_event(own(event), own(stream)));
  }

  static void fill_graphs([[maybe_unused]] PD_DeviceExtension& extension) {
    PD_DETAIL_SLOT_IF(begin_capture, extension.begin_capture, (C_Device device, C_Stream stream),
                      at(device).begin_capture(own(stream)));
    PD_DETAIL_SLOT_IF(
        end_capture, extension.end_capture, (C_Device device, C_Stream stream, PD_Graph * graph),
        void(*graph = reinterpret_cast<PD_Graph>(at(device).end_capture(own(stream)))));
    PD_DETAIL_SLOT_IF(launch_graph, extension.launch_graph,
                      (C_Device device, C_Stream stream, PD_Graph graph),
                      at(device).launch_graph(own(graph), own(stream)));
    PD_DETAIL_SLOT_IF(destroy_graph, extension.destroy_graph, (C_Device device, PD_Graph graph),
                      at(device).destroy_graph(own(graph)));
  }

  static void fill_timers([[maybe_unused]] PD_DeviceExtension& extension) {
    PD_DETAIL_SLOT_IF(create_timing_event, extension.create_timing_event,
                      (C_Device device, C_Event * event),
                      void(*event = reinterpret_cast<C_Event>(at(device).create_timing_event())));
    PD_DETAIL_SLOT_IF(elapsed_seconds, extension.get_elapsed_seconds,
                      (C_Device device, C_Event start, C_Event end, double* seconds),
                      void(*seconds = at(device).elapsed_seconds(own(start), own(end))));
  }

  static void fill_communicators([[maybe_unused]] PD_DeviceExtension& extension) {
    using Native = PD_NativeCommunicator;
    PD_DETAIL_SLOT_IF(make_communicator_id, extension.make_communicator_id,
                      (C_Device device, void* id), at(device).make_communicator_id(id));
    PD_DETAIL_SLOT_IF(create_communicator, extension.create_communicator,
                      (C_Device device, const void* id, int32_t rank, int32_t count, double timeout,
                       Native* made),
                      void(*made = reinterpret_cast<Native>(
                               at(device).create_communicator(id, rank, count, timeout))));
    PD_DETAIL_SLOT_IF(abort_communicator, extension.abort_communicator,
                      (C_Device device, Native group), at(device).abort_communicator(own(group)));
    PD_DETAIL_SLOT_IF(check_communicator, extension.check_communicator,
                      (C_Device device, Native group), at(device).check_communicator(own(group)));
    PD_DETAIL_SLOT_IF(destroy_communicator, extension.destroy_communicator,
                      (C_Device device, Native group), at(device).destroy_communicator(own(group)));
  }

  static void fill_collectives([[maybe_unused]] PD_DeviceExtension& extension) {
    using Native = PD_NativeCommunicator;
#define PD_DETAIL_REDUCTION(member)                                                              \
  PD_DETAIL_SLOT_IF(member, extension.member,                                                    \
                    (C_Device device, C_Stream stream, Native group, void* dst, const void* src, \
                     size_t count, PD_DataType dtype, PD_ReduceOp op),                           \
                    at(device).member(dst, src, count, dtype, op, own(group), own(stream)))
#define PD_DETAIL_EXCHANGE(member)                                                                \
  PD_DETAIL_SLOT_IF(                                                                              \
      member, extension.member,                                                                   \
      (C_Device device, C_Stream stream, Native group, void* dst, const void* src, size_t bytes), \
      at(device).member(dst, src, bytes, own(group), own(stream)))
    PD_DETAIL_REDUCTION(all_reduce);
    PD_DETAIL_REDUCTION(reduce_scatter);
    PD_DETAIL_EXCHANGE(all_gather);
    PD_DETAIL_EXCHANGE(all_to_all);
#undef PD_DETAIL_EXCHANGE
#undef PD_DETAIL_REDUCTION
    PD_DETAIL_SLOT_IF(
        broadcast, extension.broadcast,
        (C_Device device, C_Stream stream, Native group, void* data, size_t bytes, int32_t root),
        at(device).broadcast(data, bytes, root, own(group), own(stream)));
    PD_DETAIL_SLOT_IF(send_and_receive, extension.send_and_receive,
                      (C_Device device, C_Stream stream, Native group, const PD_Message* sends,
                       size_t send_count, const PD_Message* receives, size_t receive_count),
                      at(device).send_and_receive(Span<PD_Message>(sends, send_count),
                                                  Span<PD_Message>(receives, receive_count),
                                                  own(group), own(stream)));
  }
};

#undef PD_DETAIL_SLOT_IF
#undef PD_DETAIL_HAS

}  // namespace detail
}  // namespace pd

#endif
