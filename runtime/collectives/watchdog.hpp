// The watchdog gives every vendor's library the same timeout, and the same way to fail.
//
// Each collective is queued between two events. Once the first is reached the collective is
// runnable, and the second must follow within the timeout. A library's aborted work may just end
// and leave garbage, so the failure is kept for each stream before the library is told to abort.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>

#include "device/event.hpp"

namespace pdplug {

// Owns the plugin's communicator, and a thread that sleeps while no collective is pending. That
// thread destroys the communicator after close(), once no work is queued.
class Watchdog : public std::enable_shared_from_this<Watchdog> {
 public:
  // Blocks until every rank has joined. The caller must close() the result.
  static std::shared_ptr<Watchdog> create(Device& device, const void* id, int32_t rank,
                                          int32_t rank_count, double timeout_seconds);
  Watchdog(Device& device, int32_t rank, double timeout_seconds);

  // Runs `enqueue`, which queues the collective `name` on `stream`. Its failure aborts the
  // communicator, unless it is a refusal that `may_refuse` allows. Then the result is false.
  using Enqueue = std::function<Device::Outcome(PD_NativeCommunicator)>;
  bool watch(Stream& stream, const char* name, bool may_refuse, const Enqueue& enqueue);

  // These two may be called during any other. Only the first cause counts.
  void abort(const Error& cause) noexcept;
  void check();

  // Waits for the pending work, and aborts it if that takes longer than the timeout.
  void close() noexcept;

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  struct Collective {
    explicit Collective(Device& device) : start(device), end(device) {}

    Event start;
    Event end;
    const char* name = nullptr;
    std::shared_ptr<Stream> stream;  // null until `end` has been recorded
    std::optional<Clock::time_point> runnable_since;
  };

  void begin(Stream& stream, const char* name);
  std::optional<Error> end(Stream& stream);
  void forget_newest() noexcept;
  void ask_plugin() noexcept;
  void serve() noexcept;
  static void stop_all();
  // The caller of these holds the lock.
  std::optional<Error> drop_finished() noexcept;
  std::optional<Error> find_failure() noexcept;

  Device& device_;
  const int32_t rank_;
  const double timeout_seconds_;
  const Clock::duration timeout_;
  PD_NativeCommunicator native_ = nullptr;
  std::mutex calling_;  // held during each callback that takes a stream

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Collective> pending_;  // they run in this order
  std::list<Collective> spare_;    // kept for their events
  std::optional<Error> cause_;     // set once it is aborted
  bool asleep_ = false;
  bool aborting_ = false;  // the plugin's abort is running
  bool closing_ = false;
  bool stopped_ = false;  // nothing but the thread's last step may call the plugin
  bool finished_ = false;
};

}  // namespace pdplug
