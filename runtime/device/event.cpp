#include "device/event.hpp"

#include <thread>
#include <utility>

#include "device/background_wait.hpp"

namespace pdplug {

C_Event Event::create_native(Device& device, Kind kind) {
  C_Event native = nullptr;
  if (kind == Kind::kTiming) {
    device.call("create_timing_event", device.extension().create_timing_event, &native);
  } else {
    device.call("create_event", device.table().create_event, &native);
  }
  return native;
}

Event::Event(Device& device, Kind kind)
    : device_(device), native_(create_native(device, kind)), owned_(true) {}

std::optional<Error> Event::destroy() noexcept {
  if (!std::exchange(owned_, false) || device_.lost_to_fork()) return std::nullopt;
  return device_.destroy("destroy_event", device_.table().destroy_event, native_);
}

Event::Mark Event::mark() {
  const std::lock_guard lock(mutex_);
  return mark_;
}

void Event::record(Stream& stream) {
  const uint64_t ticket = stream.submitted();
  const bool at_stake = !stream.failures().is_clear(ticket) && !stream.is_capturing();
  Mark fresh = at_stake ? Mark{stream.shared_from_this(), ticket} : Mark();
  fresh.recorder = recorder_attached_to(stream);
  const std::lock_guard lock(mutex_);
  device_.call("record_event", device_.table().record_event, stream.native(), native_);
  stream.note_observed(ticket);
  std::swap(mark_, fresh);
}

void Event::order_before(Stream& consumer) {
  const Mark awaited = mark();
  if (const auto recorder = awaited.recorder.lock()) join_recorder(consumer, recorder);
  if (const auto wait_event = device_.table().stream_wait_event) {
    device_.call("stream_wait_event", wait_event, consumer.native(), native_);
  } else {
    wait();
  }
  if (awaited.stream && !consumer.is_capturing())
    consumer.failures().depend_on(*awaited.stream, awaited.ticket);
  consumer.stamp();  // the stream is not done until this is
}

bool Event::check_downloads(const Mark& reached, Blocking blocking) {
  if (!reached.stream) return true;
  reached.stream->advance(reached.ticket);
  return reached.stream->check_downloads(reached.ticket, blocking);
}

void Event::refuse_if_recorded(const Mark& awaited) {
  const std::shared_ptr<Recorder> recorder = awaited.recorder.lock();
  if (recorder && is_attached(*recorder)) recorder->refuse("waiting on the host for an event");
}

bool Event::is_done() {
  const auto query = device_.table().query_event;
  if (!query) fail(PD_ERROR_UNSUPPORTED, device_.name, " cannot query an event");
  const Mark awaited = mark();
  refuse_if_recorded(awaited);
  return device_.query("query_event", query, native_) && check_downloads(awaited, Blocking::kNo);
}

void Event::synchronize() {
  const Mark awaited = mark();
  refuse_if_recorded(awaited);
  wait();
  check_downloads(awaited, Blocking::kYes);
}

void Event::block() {
  device_.call("synchronize_event", device_.table().synchronize_event, native_);
}

// Polls the event for about as long as it would take to start a thread.
bool Event::is_done_soon() {
  const auto query = device_.table().query_event;
  if (!query) return false;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (!device_.query("query_event", query, native_)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// Polling alone will not do, because some drivers start their work only when waited for.
void Event::wait(OpenStream held) {
  if (!interrupt_check) return block();
  if (is_done_soon()) return;
  BackgroundWait waiting([event = shared_from_this(), held = std::move(held)] { event->block(); });
  while (!waiting.finishes_within(std::chrono::milliseconds(20))) {
    const bool interrupted = interrupt_check && interrupt_check();
    Device::Current::forget();
    if (interrupted) fail(PD_ERROR_INTERRUPTED, "the wait for ", device_.name, " was interrupted");
  }
}

C_Event EventSet::create() {
  const auto event = std::make_shared<Event>(device_);
  const std::lock_guard lock(mutex_);
  known_[event->native()] = event;
  return event->native();
}

void EventSet::destroy(C_Event native) {
  std::unique_lock lock(mutex_);
  const auto entry = known_.extract(native);
  lock.unlock();
  if (!entry) return device_.call("destroy_event", device_.table().destroy_event, native);
  if (entry.mapped().use_count() > 1) return;  // an interrupted wait has it, and destroys it
  if (const auto failure = entry.mapped()->destroy()) throw Error(*failure);
}

std::shared_ptr<Event> EventSet::find(C_Event native) {
  const std::lock_guard lock(mutex_);
  const auto entry = known_.find(native);
  return entry != known_.end() ? entry->second : std::make_shared<Event>(device_, native);
}

}  // namespace pdplug
