// An OpenCL device. pdplug finds the members by name; `pdplug inspect` lists those that it found.
#pragma once

#include <future>
#include <set>

#include "buffer_map.hpp"
#include "shared.h"

namespace opencl {

class Device;

// A kernel is given its stream, so the stream leads to the device.
struct Stream {
  Device& device;
  Owned<cl_command_queue> queue;
  Owned<cl_mem> fault;  // where a kernel reports a bad value
};

// pdplug records one event many times, whereas each marker in a queue makes a new cl_event.
struct Event {
  std::shared_ptr<std::remove_pointer_t<cl_event>> marker;  // null until it is recorded
};

// One argument of a kernel in kernels.cl, borrowed until it is launched.
struct Argument {
  const void* value;
  size_t bytes;
};

// There is no dlpack_device_type, because kDLOpenCL would promise a cl_mem as the data pointer.
class Device {
 public:
  static int count() { return static_cast<int>(usable_devices().size()); }
  static std::string describe(int id);
  explicit Device(int id);

  void* allocate(size_t bytes);
  void deallocate(void* data, size_t bytes);
  void* allocate_pinned(size_t bytes);
  void deallocate_pinned(void* data, size_t bytes);

  void copy_to_device(void* dst, const void* src, size_t bytes);
  void copy_to_host(void* dst, const void* src, size_t bytes);
  void copy_within(void* dst, const void* src, size_t bytes);
  void copy_to_device_async(void* dst, const void* src, size_t bytes, Stream* stream);
  void copy_to_host_async(void* dst, const void* src, size_t bytes, Stream* stream);
  void copy_within_async(void* dst, const void* src, size_t bytes, Stream* stream);

  Stream* create_stream();
  void destroy_stream(Stream* stream);
  void synchronize_stream(Stream* stream);
  void synchronize();

  Event* create_event() { return new Event; }
  void destroy_event(Event* event) { delete event; }
  void record_event(Event* event, Stream* stream);
  void synchronize_event(Event* event);
  bool event_is_done(Event* event);
  void wait_event(Event* event, Stream* stream);

  // The rest is for the kernels. Throws if `address` is not this device's.
  Location locate(const void* address) const;

  // Queues a kernel of kernels.cl, with at least `count` work-items.
  void launch(Stream* stream, const std::string& name, size_t count,
              const std::vector<Argument>& arguments);

 private:
  Owned<cl_command_queue> new_queue() const;
  Owned<cl_mem> new_buffer(cl_mem_flags flags, size_t bytes, void* contents = nullptr) const;
  void report_fault(Stream* stream);
  cl_bool must_block_for(const void* host) const;

  cl_device_id device_;
  Owned<cl_context> context_;
  Stream copies_;  // for those that have finished when they return; it runs no kernel
  BufferMap memory_;
  BufferMap pinned_;

  std::mutex streams_mutex_;
  std::set<Stream*> streams_;

  std::mutex launching_;  // a cl_kernel holds its arguments, so it serves one thread at a time
  std::shared_future<Owned<cl_program>> program_;  // compiled once, even if that fails
  std::map<std::string, Owned<cl_kernel>> kernels_;
};

}  // namespace opencl
