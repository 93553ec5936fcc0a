// Events, and the waits for them that a host can interrupt.
#pragma once

#include "device/recorder.hpp"

namespace pdplug {

// See PD_SetInterruptCheck. Null on a thread whose waits cannot be interrupted.
inline thread_local bool (*interrupt_check)() = nullptr;

// A driver's event. It is shared, since an interrupted wait goes on in the background.
class Event : public std::enable_shared_from_this<Event> {
 public:
  enum class Kind : uint8_t { kPlain, kTiming };  // the second needs a device with timers
  // Creates a bare handle, which the caller must destroy.
  static C_Event create_native(Device& device, Kind kind);
  explicit Event(Device& device, Kind kind = Kind::kPlain);
  Event(Device& device, C_Event borrowed) : device_(device), native_(borrowed), owned_(false) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { destroy(); }

  C_Event native() const { return native_; }
  std::optional<Error> destroy() noexcept;

  void record(Stream& stream);

  // Makes later work on `consumer` wait for the event.
  void order_before(Stream& consumer);

  // Once either of these finds the event done, the host may read a download. So they throw any
  // failure of the work before it.
  bool is_done();
  void synchronize();

  // Waits for the event without checking for failures. `held` stays open until the wait ends, even
  // if the caller is interrupted.
  void wait(OpenStream held = {});

 private:
  struct Mark {
    std::shared_ptr<Stream> stream;
    uint64_t ticket = 0;
    std::weak_ptr<Recorder> recorder{};  // that of the stream, if it was being recorded
  };

  Mark mark();
  static void refuse_if_recorded(const Mark& awaited);
  bool is_done_soon();
  void block();
  static bool check_downloads(const Mark& reached, Blocking blocking);

  Device& device_;
  C_Event native_ = nullptr;
  bool owned_;
  std::mutex mutex_;
  Mark mark_;  // empty if there is no work of ours before it that may have failed
};

// The events that hosts have made on one device, by native handle.
class EventSet {
 public:
  explicit EventSet(Device& device) : device_(device) {}

  C_Event create();
  void destroy(C_Event native);

  // A handle that we did not create is taken as another library's, and is not destroyed.
  std::shared_ptr<Event> find(C_Event native);

 private:
  Device& device_;
  std::mutex mutex_;
  std::unordered_map<C_Event, std::shared_ptr<Event>> known_;
};

}  // namespace pdplug
