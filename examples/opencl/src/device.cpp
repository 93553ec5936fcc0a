#include "device.hpp"

#include <sys/mman.h>

#include <pdplug/error.hpp>

namespace opencl {

std::string Device::describe(int id) {
  cl_device_id device = usable_devices().at(id);
  return device_text(device, CL_DEVICE_NAME) + ", " + device_text(device, CL_DEVICE_VERSION);
}

Device::Device(int id)
    : device_(usable_devices().at(id)),
      context_(make("clCreateContext", clCreateContext, nullptr, 1, &device_, nullptr, nullptr),
               clReleaseContext),
      copies_{*this, new_queue(), {nullptr, clReleaseMemObject}},
      program_(std::async(std::launch::deferred, build_program, context_.get(), device_)) {}

Owned<cl_command_queue> Device::new_queue() const {
  return {make("clCreateCommandQueue", clCreateCommandQueue, context_.get(), device_, 0),
          clReleaseCommandQueue};
}

Owned<cl_mem> Device::new_buffer(cl_mem_flags flags, size_t bytes, void* contents) const {
  return {make("clCreateBuffer", clCreateBuffer, context_.get(), flags, bytes, contents),
          clReleaseMemObject};
}

// The host adds offsets to an address, which a cl_mem does not allow. So each buffer gets a range
// of addresses with no memory behind it: nothing else can have them, and reading one faults at
// once.
void* Device::allocate(size_t bytes) {
  Owned<cl_mem> buffer = new_buffer(CL_MEM_READ_WRITE, bytes);
  void* start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  memory_.add(start, bytes, std::move(buffer));
  return start;
}

void Device::deallocate(void* data, size_t bytes) {
  memory_.remove(data);
  munmap(data, bytes);
}

Location Device::locate(const void* address) const {
  const Location location = memory_.find(address);
  pd::require(location.buffer != nullptr, "the address ", address,
              " is not in this device's memory");
  return location;
}

void* Device::allocate_pinned(size_t bytes) {
  Owned<cl_mem> buffer = new_buffer(CL_MEM_ALLOC_HOST_PTR, bytes);
  void* start = make("clEnqueueMapBuffer", clEnqueueMapBuffer, copies_.queue.get(), buffer.get(),
                     CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr);
  pinned_.add(start, bytes, std::move(buffer));
  return start;
}

void Device::deallocate_pinned(void* data, size_t /*bytes*/) {
  const Owned<cl_mem> buffer = pinned_.remove(data);
  check(clEnqueueUnmapMemObject(copies_.queue.get(), buffer.get(), data, 0, nullptr, nullptr),
        "clEnqueueUnmapMemObject");
  synchronize_stream(&copies_);
}

// Host memory that is not pinned may be reused as soon as the call returns.
cl_bool Device::must_block_for(const void* host) const {
  return pinned_.find(host).buffer ? CL_FALSE : CL_TRUE;
}

void Device::copy_to_device_async(void* dst, const void* src, size_t bytes, Stream* stream) {
  if (bytes == 0) return;
  const Location to = locate(dst);
  check(clEnqueueWriteBuffer(stream->queue.get(), to.buffer, must_block_for(src), to.offset, bytes,
                             src, 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
}

void Device::copy_to_host_async(void* dst, const void* src, size_t bytes, Stream* stream) {
  if (bytes == 0) return;
  const Location from = locate(src);
  check(clEnqueueReadBuffer(stream->queue.get(), from.buffer, must_block_for(dst), from.offset,
                            bytes, dst, 0, nullptr, nullptr),
        "clEnqueueReadBuffer");
}

void Device::copy_within_async(void* dst, const void* src, size_t bytes, Stream* stream) {
  if (bytes == 0 || dst == src) return;
  const Location from = locate(src);
  const Location to = locate(dst);
  check(clEnqueueCopyBuffer(stream->queue.get(), from.buffer, to.buffer, from.offset, to.offset,
                            bytes, 0, nullptr, nullptr),
        "clEnqueueCopyBuffer");
}

void Device::copy_to_device(void* dst, const void* src, size_t bytes) {
  copy_to_device_async(dst, src, bytes, &copies_);
  synchronize_stream(&copies_);
}

void Device::copy_to_host(void* dst, const void* src, size_t bytes) {
  copy_to_host_async(dst, src, bytes, &copies_);
  synchronize_stream(&copies_);
}

void Device::copy_within(void* dst, const void* src, size_t bytes) {
  copy_within_async(dst, src, bytes, &copies_);
  synchronize_stream(&copies_);
}

Stream* Device::create_stream() {
  Fault none{};
  auto* stream =
      new Stream{*this, new_queue(), new_buffer(CL_MEM_COPY_HOST_PTR, sizeof none, &none)};
  const std::lock_guard lock(streams_mutex_);
  streams_.insert(stream);
  return stream;
}

void Device::destroy_stream(Stream* stream) {
  const std::unique_ptr<Stream> last_use(stream);
  const cl_int code = clFinish(stream->queue.get());  // synchronize() will no longer see its work
  const std::lock_guard lock(streams_mutex_);
  streams_.erase(stream);
  check(code, "clFinish");
}

void Device::synchronize_stream(Stream* stream) {
  check(clFinish(stream->queue.get()), "clFinish");
  if (stream->fault) report_fault(stream);
}

// After a wait: throws if one of the stream's kernels has met a bad value, and clears the record.
void Device::report_fault(Stream* stream) {
  const std::lock_guard lock(
      launching_);  // or a kernel might report between the read and the write
  cl_command_queue queue = stream->queue.get();
  cl_mem record = stream->fault.get();
  Fault fault{};
  check(clEnqueueReadBuffer(queue, record, CL_TRUE, 0, sizeof fault, &fault, 0, nullptr, nullptr),
        "clEnqueueReadBuffer");
  if (fault.code == 0) return;
  const Fault none{};
  check(clEnqueueWriteBuffer(queue, record, CL_TRUE, 0, sizeof none, &none, 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
  pd::fail(static_cast<PD_ErrorCode>(fault.code), fault.message, fault.value);
}

// OpenCL has no wait for a whole device. Markers let this wait without holding the lock.
void Device::synchronize() {
  std::vector<Event> ends;
  {
    const std::lock_guard lock(streams_mutex_);
    for (Stream* stream : streams_) record_event(&ends.emplace_back(), stream);
  }
  for (Event& end : ends) synchronize_event(&end);
  const std::lock_guard lock(streams_mutex_);
  for (Stream* stream : streams_) report_fault(stream);
}

void Device::record_event(Event* event, Stream* stream) {
  cl_event marker = nullptr;
  check(clEnqueueMarkerWithWaitList(stream->queue.get(), 0, nullptr, &marker),
        "clEnqueueMarkerWithWaitList");
  std::atomic_store(&event->marker, {marker, clReleaseEvent});
  // A queue need not start before it is flushed, and whoever waits for the event would hang.
  check(clFlush(stream->queue.get()), "clFlush");
}

void Device::synchronize_event(Event* event) {
  const auto held = std::atomic_load(&event->marker);
  if (cl_event marker = held.get()) check(clWaitForEvents(1, &marker), "clWaitForEvents");
}

bool Device::event_is_done(Event* event) {
  cl_int state = CL_COMPLETE;
  if (const auto held = std::atomic_load(&event->marker)) {
    check(clGetEventInfo(held.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                         nullptr),
          "clGetEventInfo");
  }
  if (state < 0) check(state, "queued work");
  return state == CL_COMPLETE;
}

void Device::wait_event(Event* event, Stream* stream) {
  const auto held = std::atomic_load(&event->marker);
  cl_event marker = held.get();
  if (!marker) return;
  const cl_int code = clEnqueueBarrierWithWaitList(stream->queue.get(), 1, &marker, nullptr);
  // A queue cannot wait for another device's event, so the host does.
  if (code == CL_INVALID_CONTEXT) return synchronize_event(event);
  check(code, "clEnqueueBarrierWithWaitList");
}

void Device::launch(Stream* stream, const std::string& name, size_t count,
                    const std::vector<Argument>& arguments) {
  const std::lock_guard lock(launching_);
  if (kernels_.count(name) == 0) {
    cl_kernel made = make("clCreateKernel", clCreateKernel, program_.get().get(), name.c_str());
    kernels_.emplace(name, Owned<cl_kernel>(made, clReleaseKernel));
  }
  cl_kernel kernel = kernels_.at(name).get();
  for (cl_uint i = 0; i < arguments.size(); ++i)
    check(clSetKernelArg(kernel, i, arguments[i].bytes, arguments[i].value), "clSetKernelArg");

  // Always the same, because PoCL compiles a kernel again for each size of work-group.
  constexpr size_t kGroup = 64;
  const size_t total = (count + kGroup - 1) / kGroup * kGroup;
  check(clEnqueueNDRangeKernel(stream->queue.get(), kernel, 1, nullptr, &total, &kGroup, 0, nullptr,
                               nullptr),
        "clEnqueueNDRangeKernel");
}

}  // namespace opencl
