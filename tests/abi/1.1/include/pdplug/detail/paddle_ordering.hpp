// The waits that Paddle leaves out around copies and frees, and the reasons that it drops.
//
// A graph in Paddle 3.3 copies to the device on a stream of its own, with a memory pool of its own.
// It gives a block back to that pool once its last reader is queued on the computing stream, and
// the next copy overwrites it. Paddle also frees cached blocks, and copies between devices, without
// waiting for their readers. So each of those callbacks first waits for the device.
#ifndef PDPLUG_DETAIL_PADDLE_ORDERING_HPP
#define PDPLUG_DETAIL_PADDLE_ORDERING_HPP

#include <pdplug/device_interface.h>

#include <pdplug/detail/paddle_error.hpp>

#include <atomic>
#include <memory>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// The plugin's callbacks, with a default for each that Paddle needs and the plugin lacks.
inline C_DeviceInterface complete_table{};

// The first failure since one was last thrown. Paddle frees from destructors, so a failure that is
// found there stays here until the next wait or copy.
inline std::atomic<std::string*> kept_failure{nullptr};

template <class... Args>
void call_and_keep_failure(C_Status (*callback)(Args...), Args... args) {
  last_code = PD_ERROR_NONE;
  if (callback(args...) == C_SUCCESS) return;
  if (last_code == PD_ERROR_NONE) set_error(PD_ERROR_DEVICE, "a wait or a copy failed");
  auto* reason = new std::string(last_message);
  if (std::string* none = nullptr; !kept_failure.compare_exchange_strong(none, reason))
    delete reason;
}

// Paddle would throw for a failed status too, but without the plugin's reason.
inline void throw_kept_failure() {
  if (const std::unique_ptr<std::string> reason{kept_failure.exchange(nullptr)})
    throw_to_paddle(std::string("plugin '") + plugin_name + "': " + *reason);
}

template <auto Slot, class... Args>
C_Status call_or_throw(Args... args) {
  call_and_keep_failure(complete_table.*Slot, args...);
  throw_kept_failure();
  return C_SUCCESS;
}

// Waits for all of a device's streams, whichever device is current.
inline void wait_for(C_Device device) {
  C_Device_st current = *device;
  complete_table.get_device(&current);
  if (current.id != device->id) complete_table.set_device(device);
  call_and_keep_failure(complete_table.synchronize_device, device);
  if (current.id != device->id) complete_table.set_device(&current);
}

inline C_Status copy_to_device(C_Device device, void* dst, const void* src, size_t size) {
  wait_for(device);
  return call_or_throw<&C_DeviceInterface::memory_copy_h2d>(device, dst, src, size);
}

// The wait also finds work that failed on another stream, whose result this may be about to read.
inline C_Status copy_to_host(C_Device device, void* dst, const void* src, size_t size) {
  wait_for(device);
  return call_or_throw<&C_DeviceInterface::memory_copy_d2h>(device, dst, src, size);
}

inline C_Status copy_to_peer(C_Device to, C_Device from, void* dst, const void* src, size_t size) {
  wait_for(to);
  wait_for(from);
  return call_or_throw<&C_DeviceInterface::memory_copy_p2p>(to, from, dst, src, size);
}

inline C_DeviceInterface with_ordering(C_DeviceInterface table) {
  using Table = C_DeviceInterface;
  table.synchronize_device = call_or_throw<&Table::synchronize_device>;
  table.synchronize_stream = call_or_throw<&Table::synchronize_stream>;
  table.synchronize_event = call_or_throw<&Table::synchronize_event>;
  table.memory_copy_h2d = call_or_throw<&Table::memory_copy_h2d>;
  // Paddle frees its cache, and says what is in use, only if it gets no block and no failure.
  table.device_memory_allocate = [](C_Device device, void** data, size_t size) {
    const C_Status status = complete_table.device_memory_allocate(device, data, size);
    if (status == C_FAILED) *data = nullptr;
    return status == C_FAILED ? C_SUCCESS : status;
  };
  table.memory_copy_d2h = copy_to_host;
  table.memory_copy_p2p = copy_to_peer;
  // Paddle's host memory is never pinned, so these two could not return early anyway.
  table.async_memory_copy_h2d = [](C_Device device, C_Stream, auto... rest) {
    return copy_to_device(device, rest...);
  };
  table.async_memory_copy_d2h = [](C_Device device, C_Stream, auto... rest) {
    return copy_to_host(device, rest...);
  };
  table.async_memory_copy_p2p = [](C_Device to, C_Device from, C_Stream, auto... rest) {
    return copy_to_peer(to, from, rest...);
  };
  table.device_memory_deallocate = [](C_Device device, void* data, size_t size) {
    wait_for(device);
    return complete_table.device_memory_deallocate(device, data, size);
  };
  // Paddle destroys its streams at exit, so this prints a failure that nobody has seen.
  table.destroy_stream = [](C_Device device, C_Stream stream) {
    call_and_keep_failure(complete_table.synchronize_stream, device, stream);
    return complete_table.destroy_stream(device, stream);
  };
  // Paddle silently skips a wait that it has no callback for.
  if (!table.stream_wait_event) {
    table.stream_wait_event = [](C_Device device, C_Stream, C_Event event) {
      return call_or_throw<&Table::synchronize_event>(device, event);
    };
  }
  return table;
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
