#include "collectives/watchdog.hpp"

#include <cstdlib>
#include <set>
#include <thread>

#include "device/background_wait.hpp"

namespace pdplug {
namespace {

constexpr double kLongestTimeout = 1e9;  // in seconds; a clock can still count this far
constexpr std::chrono::milliseconds kShortestPause(1);
constexpr std::chrono::milliseconds kLongestPause(100);
constexpr std::chrono::milliseconds kWaitAfterAbort(2000);

PerProcess<std::set<std::shared_ptr<Watchdog>>> running_watchdogs;

}  // namespace

Watchdog::Watchdog(Device& device, int32_t rank, double timeout_seconds)
    : device_(device),
      rank_(rank),
      timeout_seconds_(std::min(timeout_seconds, kLongestTimeout)),
      timeout_(std::chrono::duration_cast<Clock::duration>(
          std::chrono::duration<double>(timeout_seconds_))) {}

std::shared_ptr<Watchdog> Watchdog::create(Device& device, const void* id, int32_t rank,
                                           int32_t rank_count, double timeout_seconds) {
  auto made = std::make_shared<Watchdog>(device, rank, timeout_seconds);
  const PD_DeviceExtension& extension = device.extension();
  device.call("create_communicator", extension.create_communicator, id, rank, rank_count,
              made->timeout_seconds_, &made->native_);
  try {
    running_watchdogs.lock()->insert(made);
    std::thread([made] { made->serve(); }).detach();
  } catch (...) {
    running_watchdogs.lock()->erase(made);
    device.destroy("destroy_communicator", extension.destroy_communicator, made->native_);
    throw;
  }
  // Only now, so that this runs before the handlers of a library that has just been opened.
  static std::atomic<bool> stops_at_exit{false};
  if (!stops_at_exit.exchange(true)) std::atexit([] { quietly(stop_all); });
  return made;
}

// At exit, a driver may wait for work that will never end. It may not be called afterwards either.
void Watchdog::stop_all() {
  const std::set<std::shared_ptr<Watchdog>> all = *running_watchdogs.lock();
  if (all.empty()) return;
  BackgroundWait([all] {
    for (const std::shared_ptr<Watchdog>& each : all) {
      Lock lock(each->mutex_);
      if (each->stopped_) continue;
      each->drop_finished();
      if (!each->pending_.empty()) {
        const Error cause(PD_ERROR_DEVICE, concat("the process ended before ",
                                                  each->pending_.front().name, " was done"));
        lock.unlock();
        each->abort(cause);
        lock.lock();
      }
      each->stopped_ = true;
      each->changed_.notify_all();
    }
  }).finishes_within(kWaitAfterAbort);
}

bool Watchdog::watch(Stream& stream, const char* name, bool may_refuse, const Enqueue& enqueue) {
  const std::lock_guard calling(calling_);
  begin(stream, name);
  const std::optional<Error> failure =
      quietly([&] { Device::check(device_.name, name, enqueue(native_)); });
  if (failure && may_refuse && failure->code() == PD_ERROR_UNSUPPORTED)
    return forget_newest(), false;
  if (failure) abort(*failure);
  std::optional<Error> cause;
  if (const auto unwatched = quietly([&] { cause = end(stream); })) {
    abort(*unwatched);
    stream.drain();  // there is no event to say when the communicator may be destroyed
    forget_newest();
    cause = failure.value_or(*unwatched);
  }
  if (cause) throw Error(*cause);
  return true;
}

// The collective counts as pending from here, because a library may block before it queues it.
void Watchdog::begin(Stream& stream, const char* name) {
  Lock lock(mutex_);
  if (const auto failure = drop_finished()) {
    lock.unlock();
    abort(*failure);
    lock.lock();
  }
  if (cause_) throw Error(*cause_);
  if (spare_.empty()) spare_.emplace_back(device_);
  Collective& next = spare_.front();
  device_.call("record_event", device_.table().record_event, stream.native(), next.start.native());
  next.name = name;
  next.runnable_since.reset();
  pending_.splice(pending_.end(), spare_, spare_.begin());
  if (asleep_) changed_.notify_all();
}

// Returns the cause of an abort since begin(), which has not been kept for the stream.
std::optional<Error> Watchdog::end(Stream& stream) {
  const Lock lock(mutex_);
  Collective& newest = pending_.back();
  device_.call("record_event", device_.table().record_event, stream.native(), newest.end.native());
  newest.stream = stream.shared_from_this();
  return cause_;
}

void Watchdog::forget_newest() noexcept {
  const Lock lock(mutex_);
  spare_.splice(spare_.end(), pending_, std::prev(pending_.end()));
}

// A driver may report a fault only once, so one that comes with an answer is returned.
std::optional<Error> Watchdog::drop_finished() noexcept {
  while (!pending_.empty() && pending_.front().stream) {
    Collective& oldest = pending_.front();
    bool done = true;
    const std::optional<Error> failure = quietly([&] {
      done = device_.query("query_event", device_.table().query_event, oldest.end.native());
    });
    if (failure && !cause_) return failure;
    if (!done) break;
    oldest.stream.reset();
    spare_.splice(spare_.end(), pending_, pending_.begin());
  }
  return std::nullopt;
}

std::optional<Error> Watchdog::find_failure() noexcept {
  if (auto failure = drop_finished(); failure || cause_ || pending_.empty()) return failure;
  Collective& oldest = pending_.front();
  return quietly([&] {
    if (!oldest.runnable_since) {
      if (device_.query("query_event", device_.table().query_event, oldest.start.native()))
        oldest.runnable_since = Clock::now();
    } else if (Clock::now() - *oldest.runnable_since > timeout_) {
      fail(PD_ERROR_DEVICE, oldest.name, " was not done within the timeout of ", timeout_seconds_,
           " seconds; another rank may have stopped, or be making other calls");
    }
  });
}

void Watchdog::abort(const Error& cause) noexcept {
  Error failure = cause;
  quietly([&] {
    failure = Error(cause.code(), concat("the communicator of rank ", rank_, " on ", device_.name,
                                         " was aborted: ", cause.what()));
  });
  Lock lock(mutex_);
  if (cause_ || stopped_) return;
  drop_finished();
  cause_ = failure;
  for (const Collective& each : pending_) {
    if (each.stream) each.stream->failures().keep(failure);
  }
  aborting_ = true;
  lock.unlock();
  const std::optional<Error> refusal =
      device_.destroy("abort_communicator", device_.extension().abort_communicator, native_);
  if (refusal) quietly([&] { warn(refusal->what()); });
  lock.lock();
  aborting_ = false;
  changed_.notify_all();
}

void Watchdog::ask_plugin() noexcept {
  const auto ask = device_.extension().check_communicator;
  if (!ask) return;
  const Lock calling(calling_, std::try_to_lock);
  if (!calling) return;  // the call in progress gets the same answer
  if (const Lock lock(mutex_); cause_ || stopped_) return;
  const std::optional<Error> failure = quietly([&] {
    const Device::Outcome outcome = device_.attempt(ask, native_);
    if (outcome.status != C_SUCCESS && outcome.reason) throw Error(*outcome.reason);
    Device::check(device_.name, "check_communicator", outcome);
  });
  if (failure) abort(*failure);
}

void Watchdog::check() {
  ask_plugin();
  const Lock lock(mutex_);
  if (cause_) throw Error(*cause_);
}

void Watchdog::serve() noexcept {
  const auto period = std::clamp<Clock::duration>(timeout_ / 20, kShortestPause, kLongestPause);
  Clock::duration closing_pause = kShortestPause;
  Lock lock(mutex_);
  while (!stopped_) {
    const std::optional<Error> failure = find_failure();
    if (failure || !pending_.empty()) {
      lock.unlock();
      failure ? abort(*failure) : ask_plugin();
      lock.lock();
    }
    if (closing_ && pending_.empty() && !aborting_) {
      stopped_ = true;
      lock.unlock();
      spare_.clear();
      const std::optional<Error> refusal = device_.destroy(
          "destroy_communicator", device_.extension().destroy_communicator, native_);
      if (refusal) quietly([&] { warn(refusal->what()); });
      quietly([&] { running_watchdogs.lock()->erase(shared_from_this()); });
      lock.lock();
    } else if (closing_) {
      changed_.wait_for(lock, closing_pause);
      closing_pause = std::min(2 * closing_pause, period);
    } else {
      asleep_ = true;
      changed_.wait(lock, [&] { return !pending_.empty() || closing_ || stopped_; });
      asleep_ = false;
      changed_.wait_for(lock, period, [&] { return closing_ || stopped_; });
    }
  }
  finished_ = true;
  changed_.notify_all();
}

void Watchdog::close() noexcept {
  Lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  if (!changed_.wait_for(lock, timeout_, [&] { return finished_ || cause_; })) {
    lock.unlock();
    abort(Error(PD_ERROR_DEVICE, "it was deleted, and its work was not done within the timeout"));
    lock.lock();
  }
  // Aborted work may still be queued behind other work. The thread then goes on alone.
  changed_.wait_for(lock, kWaitAfterAbort, [&] { return finished_; });
}

}  // namespace pdplug
