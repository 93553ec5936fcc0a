// A device's own callbacks, without the host's cache and ordering, which could hide their faults.
#pragma once

#include <pdplug/place.hpp>

#include <functional>
#include <optional>

#include "check/result.hpp"

namespace check {

class Driver {
 public:
  // `place` may be the host, which has only write() and read().
  explicit Driver(pd::Place place);

  pd::Place place() const { return place_; }
  const C_DeviceInterface& table() const { return *plugin_->device_table; }
  const PD_DeviceExtension& extension() const { return *plugin_->device_extension; }
  bool queues_uploads() const {
    return plugin_ && table().create_stream && table().async_memory_copy_h2d;
  }
  bool allocates_on_streams() const { return plugin_ && extension().stream_allocate; }

  // Makes the device current, and calls a callback that takes it first.
  template <class Callback, class... Args>
  C_Status attempt(Callback callback, Args... args) const {
    C_Device_st device{place_.id()};
    if (table().set_device) table().set_device(&device);
    return callback(&device, args...);
  }

  // Throws if it fails.
  template <class Callback, class... Args>
  void call(const char* name, Callback callback, Args... args) const {
    const C_Status status = attempt(callback, args...);
    if (status != C_SUCCESS && status != C_WARNING) fail(name, status);
  }

  // Plain byte copies, which have finished when they return.
  void write(void* device, std::string_view bytes) const;
  std::string read(const void* device, size_t size) const;

 private:
  [[noreturn]] void fail(const char* name, C_Status status) const;

  pd::Place place_;
  const PD_PluginInfo* plugin_ = nullptr;
};

// Memory straight from the driver.
class Block {
 public:
  enum Space { kDevice, kHost, kPinned };  // pinned if the device has any, else the host's

  Block(const Driver& driver, Space space, size_t size);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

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

// A stream, on a device that has them.
class Queue {
 public:
  explicit Queue(const Driver& driver);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  C_Stream get() const { return stream_; }
  void synchronize() const;

 private:
  const Driver& driver_;
  C_Stream stream_ = nullptr;
};

// An event.
class Marker {
 public:
  explicit Marker(const Driver& driver);
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  ~Marker() { driver_.attempt(driver_.table().destroy_event, event_); }

  C_Event get() const { return event_; }
  void record(const Queue& queue) const;
  void synchronize() const;

 private:
  const Driver& driver_;
  C_Event event_ = nullptr;
};

// Every place of a device type.
std::vector<pd::Place> places_of(pd::Place place);

}  // namespace check
