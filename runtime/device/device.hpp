// Device types and their devices: the runtime's side of a plugin's callback table.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include <pdplug/device_interface.h>

#include "core/error.hpp"
#include "core/fork.hpp"
#include "core/lazy.hpp"
#include "core/place.hpp"
#include "core/published.hpp"

namespace pdplug {

class Device;
class EventSet;
class MemoryPool;
class StreamSet;

enum class Blocking : bool { kNo, kYes };

struct DeviceType {
  std::string name;
  uint32_t index = 0;  // in order of loading; the host's is 0
  C_DeviceInterface table{};
  PD_DeviceExtension extension{};
  std::vector<std::unique_ptr<Device>> devices;
  std::string no_device_reason;

  // The count of forks (see fork.hpp) when a device of this type was first used, or 0 until then.
  std::atomic<uint32_t> started_at_depth{0};

  bool has_streams() const { return table.create_stream != nullptr; }
  bool has_timers() const { return extension.create_timing_event != nullptr; }
};

class Device : public Place {
 public:
  Device(DeviceType& type, int id, uint32_t serial);
  ~Device();

  DeviceType& type() const { return type_; }
  const C_DeviceInterface& table() const { return type_.table; }
  const PD_DeviceExtension& extension() const { return type_.extension; }

  // Initialises the device at its first use. Fails in a process that was forked after that.
  void start() {
    if (!is_usable()) start_or_fail();
  }
  bool lost_to_fork() const {
    const uint32_t depth = type_.started_at_depth.load(std::memory_order_relaxed);
    return depth != 0 && depth != process_depth.load(std::memory_order_relaxed);
  }
  bool is_usable() const { return started_ && !lost_to_fork(); }  // it has started in this process

  StreamSet& streams() { return *streams_; }
  EventSet& events() { return *events_; }
  MemoryPool& memory() { return *memory_; }
  MemoryPool& pinned_memory() { return *pinned_memory_; }
  const std::string& description();

  void set_seed(uint64_t seed);
  uint64_t seed() const { return seed_; }
  uint64_t next_random();

  // Makes this the thread's current device for a while, then puts back the one from before. Inside
  // another scope for the same device it does nothing, so a call sets the device only once.
  class Current {
   public:
    explicit Current(Device& device) {
      if (device.table().set_device && known_current_ != &device) enter(device);
    }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
      if (device_) leave();
    }

    // Call this after running the host program's code, which may have chosen another device.
    static void forget() { known_current_ = nullptr; }

   private:
    void enter(Device& device);
    void leave();

    static inline thread_local const Device* known_current_ = nullptr;
    Device* device_ = nullptr;
    C_Device_st previous_{};
  };

  // What a callback returned, and the message that the plugin gave for a failure.
  struct Outcome {
    C_Status status;
    std::optional<Error> reason;
  };

  // These two run a callback whose first parameter is the device. call() throws if it fails.
  template <class Callback, class... Args>
  Outcome attempt(Callback callback, Args... args) {
    const Current current(*this);
    C_Device_st handle{id};
    return run_callback([&] { return callback(&handle, args...); });
  }

  template <class Callback, class... Args>
  void call(const char* callback_name, Callback callback, Args... args) {
    check(name, callback_name, attempt(callback, args...));
  }

  // Unlike call(), this needs the device to be neither started nor current.
  template <class Callback, class... Args>
  void call_unstarted(const char* callback_name, Callback callback, Args... args) const {
    C_Device_st handle{id};
    check(name, callback_name, run_callback([&] { return callback(&handle, args...); }));
  }

  // For query_stream and query_event, whose C_FAILED only means "not yet".
  template <class Callback, class Handle>
  bool query(const char* callback_name, Callback callback, Handle handle) {
    const Outcome outcome = attempt(callback, handle);
    if (outcome.status != C_FAILED) check(name, callback_name, outcome);
    return outcome.status != C_FAILED;
  }

  // Runs a callback that destroys a handle. If the device cannot be made current, that is tried
  // once more, or the handle would leak. The callback itself never runs twice.
  template <class Callback, class Handle>
  std::optional<Error> destroy(const char* callback_name, Callback callback,
                               Handle handle) noexcept {
    bool has_run = false;
    const auto run = [&](C_Device device) { return has_run = true, callback(device, handle); };
    const auto try_it = [&] { return quietly([&] { call(callback_name, run); }); };
    const std::optional<Error> failure = try_it();
    return has_run ? failure : try_it();
  }

  template <class Body>
  static Outcome run_callback(Body&& body) {
    const FailureScope scope;
    try {
      const C_Status status = body();
      return {status, scope.take()};
    } catch (...) {
      return {C_INTERNAL_ERROR, scope.take().value_or(current_error(PD_ERROR_DEVICE))};
    }
  }
  static void check(const std::string& who, const char* callback_name, const Outcome& outcome) {
    if (outcome.status != C_SUCCESS && outcome.status != C_WARNING)
      fail_callback(who, callback_name, outcome);
  }

 private:
  [[noreturn, gnu::cold]] static void fail_callback(const std::string& who,
                                                    const char* callback_name,
                                                    const Outcome& outcome);
  void start_or_fail();

  DeviceType& type_;
  std::mutex starting_;
  bool initialised_ = false;  // init_device runs only once, even if the rest of a start fails
  std::atomic<bool> started_{false};
  Lazy<const std::string> description_;
  std::atomic<uint64_t> seed_{0};
  std::atomic<uint64_t> generator_{0};
  std::unique_ptr<StreamSet> streams_;
  std::unique_ptr<EventSet> events_;
  std::unique_ptr<MemoryPool> memory_;
  std::unique_ptr<MemoryPool> pinned_memory_;
};

inline void Device::Current::enter(Device& device) {
  const C_DeviceInterface& table = device.table();
  C_Device_st handle{device.id};
  previous_ = handle;
  forget();
  if (table.get_device)
    check(device.name, "get_device", run_callback([&] { return table.get_device(&previous_); }));
  check(device.name, "set_device", run_callback([&] { return table.set_device(&handle); }));
  known_current_ = device_ = &device;
}

inline void Device::Current::leave() {
  forget();
  if (previous_.id != device_->id)
    run_callback([&] { return device_->table().set_device(&previous_); });
}

inline Device& device_of(Place& place) { return static_cast<Device&>(place); }

inline Device& started(Place& place) {
  device_of(place).start();
  return device_of(place);
}

Device& host_device();

// The device types that plugins have added. The host's is not among them.
Published<std::vector<DeviceType*>>& plugin_device_types();

// The host's for "cpu"; null if there is none.
DeviceType* find_device_type(std::string_view name);

// The host, then each plugin's devices.
std::vector<Device*> all_devices();

// Parses "sim:1" among the types that are loaded.
Device& find_device(std::string_view name);

}  // namespace pdplug
