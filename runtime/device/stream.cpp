#include "device/stream.hpp"

#include <utility>

#include "device/event.hpp"
#include "device/stream_set.hpp"

namespace pdplug {

void Stream::destroy_markers() noexcept {
  if (device().lost_to_fork()) return;
  for (const Marker& marker : {std::exchange(older_, {}), std::exchange(newest_, {})}) {
    if (marker.created)
      device().destroy("destroy_event", device().table().destroy_event, marker.event);
  }
}

bool Stream::is_capturing() {
  if (is_for_capture_) return true;
  bool capturing = false;
  if (const auto ask = device().extension().stream_is_capturing)
    device().call("stream_is_capturing", ask, native_, &capturing);
  return capturing;
}

// Whether the marker has been reached. The caller holds the lock.
bool Stream::poll(const Marker& marker) {
  const auto query = device().table().query_event;
  if (query && !known_reached(marker.ticket) &&
      device().attempt(query, marker.event).status == C_SUCCESS) {
    advance(marker.ticket);
  }
  return known_reached(marker.ticket);
}

// Records the newest marker anew if that is needed and possible. The caller holds the lock.
bool Stream::marker_covers(uint64_t ticket) {
  if (newest_.ticket >= ticket) return true;
  if (open_count_ == 0 || is_capturing()) return false;
  if (!known_reached(newest_.ticket) && poll(older_)) std::swap(older_, newest_);
  if (!newest_.created)
    device().call("create_event", device().table().create_event, &newest_.event);
  newest_.created = true;
  const uint64_t covered = submitted_;
  device().call("record_event", device().table().record_event, native_, newest_.event);
  newest_.ticket = covered;
  note_observed(covered);
  return true;
}

bool Stream::reached(uint64_t ticket) noexcept {
  if (known_reached(ticket) || !device().table().query_event || device().lost_to_fork())
    return known_reached(ticket);
  // A device that fails here fails again, to a caller, at its next real use.
  quietly([&] {
    const std::lock_guard lock(mutex_);
    poll(older_);
    if (poll(newest_) && !known_reached(ticket) && marker_covers(ticket)) poll(newest_);
  });
  return known_reached(ticket);
}

void Stream::order_before(uint64_t ticket, Stream* consumer, OnFailure on_failure) {
  if (consumer == this || known_reached(ticket)) return;
  device().start();
  const auto wait_event = device().table().stream_wait_event;
  if (consumer && &consumer->device() == &device() && wait_event && !consumer->is_capturing()) {
    if (reached(ticket)) return;
    const std::lock_guard lock(mutex_);
    if (marker_covers(ticket)) {
      device().call("stream_wait_event", wait_event, consumer->native(), newest_.event);
      consumer->stamp();  // the consumer is now busy until this ticket is reached
      return;
    }
  }
  wait(ticket, on_failure);
}

OpenStream Stream::hold_open() {
  const std::lock_guard lock(mutex_);
  if (open_count_ == 0) return {};
  ++open_count_;
  return OpenStream(shared_from_this());
}

void Stream::wait(uint64_t ticket, OnFailure on_failure) {
  if (const OpenStream held = hold_open(); held.get()) {
    if (on_failure == OnFailure::kKeep) {
      wait_interruptibly();
      drain();
      if (known_reached(ticket)) return;
    }
    return synchronize();
  }
  std::unique_lock lock(mutex_);
  const Marker marker = newest_;
  lock.unlock();
  if (known_reached(ticket)) return;
  if (marker.ticket < ticket) {
    device().streams().wait_for_device();
    return advance(ticket);
  }
  device().call("synchronize_event", device().table().synchronize_event, marker.event);
  advance(marker.ticket);
}

void Stream::wait_interruptibly() {
  const uint64_t covered = submitted_;
  if (!interrupt_check || known_reached(covered) || is_capturing()) return;
  const auto end = std::make_shared<Event>(device());
  end->record(*this);
  end->wait(hold_open());
  advance(covered);
}

// A driver may report a failure before the work is over, so a wait that fails is repeated.
void Stream::drain() noexcept {
  const uint64_t covered = submitted_;
  for (int attempt = 0; attempt < 2; ++attempt) {
    const auto failure = quietly(
        [&] { device().call("synchronize_stream", device().table().synchronize_stream, native_); });
    if (!failure) {
      advance(covered);
      failures_.note_asked(covered);
      return;
    }
    failures_.keep(*failure);
  }
}

void Stream::synchronize() {
  if (!device().type().has_streams()) return;
  wait_interruptibly();
  finish();
}

void Stream::finish() {
  const uint64_t covered = stamp();  // so that it covers work which others have queued here
  drain();
  failures_.check(covered);
}

bool Stream::check_downloads(uint64_t ticket, Blocking blocking) {
  return !failures_.has_unchecked_download() || failures_.check(ticket, blocking);
}

bool Stream::is_idle() {
  const auto query = device().table().query_stream;
  if (!query) return has_caught_up();
  const uint64_t covered = submitted_;
  if (!device().query("query_stream", query, native_)) return false;
  advance(covered);
  return true;
}

bool Stream::is_done() {
  if (!device().type().has_streams()) return true;
  if (!device().table().query_stream && !device().table().query_event)
    fail(PD_ERROR_UNSUPPORTED, device().name, " can query neither a stream nor an event");
  const uint64_t covered = submitted_;
  return is_idle() && check_downloads(covered, Blocking::kNo);
}

// False for a stream of ours that has been destroyed.
bool Stream::open() {
  const std::lock_guard lock(mutex_);
  if (deleted_ && open_count_ == 0) return false;
  ++open_count_;
  return true;
}

// The caller holds the lock.
void Stream::destroy() noexcept {
  drain();
  destroy_markers();
  if (const auto failure =
          device().destroy("destroy_stream", device().table().destroy_stream, native_))
    failures_.keep(*failure);
  advance(UINT64_MAX);
  failures_.note_asked(UINT64_MAX);
}

void Stream::close() noexcept {
  if (!device().type().has_streams() || device().lost_to_fork()) return;
  const std::lock_guard lock(mutex_);
  if (open_count_ == 1 && owner_ == Owner::kRuntime) {
    destroy();
  } else if (open_count_ == 1) {
    // The owner may destroy a foreign stream from now on, so this is the last chance to record an
    // event on it. The set and the caller hold two references. Any more belong to storage that
    // needs the event.
    if (weak_from_this().use_count() > 2 && !known_reached(submitted_))
      quietly([&] { marker_covers(submitted_); });
  }
  --open_count_;
}

}  // namespace pdplug
