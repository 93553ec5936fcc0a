// Calling a device's callbacks directly. The kit calls this set of callbacks the device's driver.
// Going through the runtime would add its memory cache and its ordering of streams, which could
// hide the driver's faults. The Raw classes own what the driver creates, unknown to the runtime.
#pragma once

#include <pdplug/place.hpp>

#include <functional>
#include <optional>

#include "check/result.hpp"

namespace check {

class Driver {
 public:
  // `place` may be the host, for which only write() and read() work.
  explicit Driver(pd::Place place);

  pd::Place place() const { return place_; }
  const C_DeviceInterface& table() const { return *plugin_->device_table; }
  const PD_DeviceExtension& extension() const { return *plugin_->device_extension; }
  bool queues_uploads() const {
    return plugin_ && table().create_stream && table().async_memory_copy_h2d;
  }
  bool allocates_on_streams() const { return plugin_ && extension().stream_allocate; }
  bool has_graphs() const { return plugin_ && extension().begin_capture; }

  // Makes the device current, calls `callback` with the device and `args`, and returns its status.
  template <class Callback, class... Args>
  C_Status try_call(Callback callback, Args... args) const {
    C_Device_st device{place_.id()};
    if (table().set_device) table().set_device(&device);
    return callback(&device, args...);
  }

  // Like try_call(), but throws if the callback fails. `name` is for the message.
  template <class Callback, class... Args>
  void call(const char* name, Callback callback, Args... args) const {
    const C_Status status = try_call(callback, args...);
    if (status != C_SUCCESS && status != C_WARNING) fail(name, status);
  }

  // These copy bytes to and from the device, and have finished when they return.
  void write(void* device, std::string_view bytes) const;
  std::string read(const void* device, size_t size) const;
  // These queue a copy on `stream`, and do not wait for it.
  void queue_upload(C_Stream stream, void* device, const void* host, size_t size) const;
  void queue_download(C_Stream stream, void* host, const void* device, size_t size) const;

 private:
  [[noreturn]] void fail(const char* name, C_Status status) const;

  pd::Place place_;
  const PD_PluginInfo* plugin_ = nullptr;
};

// Memory that the driver allocates, or ordinary host memory to copy it to and from.
class RawBuffer {
 public:
  enum Space { kDevice, kHost, kPinned };  // kPinned means kHost if the driver cannot pin

  RawBuffer(const Driver& driver, Space space, size_t size);
  RawBuffer(const RawBuffer&) = delete;
  RawBuffer& operator=(const RawBuffer&) = delete;
  ~RawBuffer();

  char* data() const { return static_cast<char*>(data_); }
  void write(std::string_view bytes) const;
  std::string read() const;

 private:
  const Driver& driver_;
  Space space_;
  size_t size_;
  void* data_ = nullptr;
  std::string host_;
};

// The device must have streams. The destructor waits for the stream's work.
class RawStream {
 public:
  explicit RawStream(const Driver& driver);
  RawStream(const RawStream&) = delete;
  RawStream& operator=(const RawStream&) = delete;
  ~RawStream();

  C_Stream get() const { return stream_; }
  void synchronize() const;

 private:
  const Driver& driver_;
  C_Stream stream_ = nullptr;
};

class RawEvent {
 public:
  explicit RawEvent(const Driver& driver);
  RawEvent(const RawEvent&) = delete;
  RawEvent& operator=(const RawEvent&) = delete;
  ~RawEvent() { driver_.try_call(driver_.table().destroy_event, event_); }

  C_Event get() const { return event_; }
  void record(const RawStream& stream) const;
  void synchronize() const;

 private:
  const Driver& driver_;
  C_Event event_ = nullptr;
};

// Returns every device that has the same device type as `place`.
std::vector<pd::Place> places_of(pd::Place place);

}  // namespace check
