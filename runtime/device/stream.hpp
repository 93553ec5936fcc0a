// Streams, and what the runtime knows of their progress.
//
// Each piece of queued work gets a ticket, the next number on its stream. Whether a ticket has been
// reached is found out only when someone asks, by recording one event, so a launch costs no event.
#pragma once

#include <pdplug/device_context.h>

#include "core/atomic_max.hpp"
#include "device/failure_watch.hpp"

namespace pdplug {
class Stream;
}

struct PD_DeviceContext {
  pdplug::Device& device;
  pdplug::Stream& stream;
};

namespace pdplug {

class OpenStream;

class Stream : public std::enable_shared_from_this<Stream> {
 public:
  enum class Owner : uint8_t { kRuntime, kOtherLibrary };
  Stream(Device& device, C_Stream native, Owner owner)
      : context_{device, *this}, native_(native), owner_(owner) {}
  ~Stream() { destroy_markers(); }

  Device& device() const { return context_.device; }
  C_Stream native() const { return native_; }
  PD_DeviceContext* context() { return &context_; }
  FailureWatch& failures() { return failures_; }

  // The ticket for all that has been queued so far. Take it after queueing.
  uint64_t stamp() { return ++submitted_; }
  uint64_t submitted() const { return submitted_; }
  uint64_t completed() const { return completed_.load(std::memory_order_acquire); }
  bool known_reached(uint64_t ticket) const { return ticket <= completed(); }
  // Records that the ticket has been reached.
  void advance(uint64_t ticket) {
    note_observed(ticket);
    atomic_max(completed_, ticket);
  }

  // The highest ticket that has been seen to be reached, or that has an event recorded after it.
  uint64_t observed() const { return observed_.load(std::memory_order_relaxed); }
  void note_observed(uint64_t ticket) { atomic_max(observed_, ticket); }

  // Asks the device, without blocking.
  bool reached(uint64_t ticket) noexcept;

  // Makes later work on `consumer` wait for the ticket. If that is null, or the driver cannot do
  // so, this blocks the caller instead, and may then learn that this stream's work has failed.
  enum class OnFailure : uint8_t { kThrow, kKeep };
  void order_before(uint64_t ticket, Stream* consumer, OnFailure on_failure = OnFailure::kThrow);

  bool has_caught_up() { return reached(submitted_); }

  // For a ticket that has been reached. If the host could now read a download, throws any failure
  // that it may have come from. False if that cannot be known without blocking.
  bool check_downloads(uint64_t ticket, Blocking blocking);

  // Empty if the native handle may no longer be used.
  OpenStream hold_open();

  // These need the stream to be held open.
  bool is_capturing();
  bool is_idle();  // false if the driver cannot be asked
  bool is_done();
  // Waits, and throws a failure of the work or of its sources.
  void synchronize();
  // The same, for work whose memory is about to be let go, so it cannot be interrupted.
  void finish();
  // Waits, and keeps any failure for a later caller.
  void drain() noexcept;
  // Waits for the stream in a way that can be interrupted. Call it before a wait that cannot be,
  // which then returns at once. It does nothing on a thread with no interrupt check.
  void wait_interruptibly();

 private:
  friend class OpenStream;
  friend class StreamSet;

  struct Marker {
    C_Event event = nullptr;
    bool created = false;
    uint64_t ticket = 0;
  };

  bool open();
  [[gnu::noinline]] void close() noexcept;
  void destroy() noexcept;
  void destroy_markers() noexcept;
  // A stream that the runtime created counts as open until it is deleted, with no OpenStream.
  bool is_held_by_set() const { return owner_ == Owner::kRuntime && !deleted_; }
  bool poll(const Marker& marker);
  bool marker_covers(uint64_t ticket);
  void wait(uint64_t ticket, OnFailure on_failure);

  PD_DeviceContext context_;
  C_Stream native_;
  Owner owner_;
  std::atomic<uint64_t> submitted_{0};
  std::atomic<uint64_t> completed_{0};
  std::atomic<uint64_t> observed_{0};
  std::atomic<bool> deleted_{false};
  bool is_for_capture_ = false;  // nothing on it ever runs, so it always counts as capturing
  FailureWatch failures_{*this};

  std::mutex mutex_;
  int open_count_ = 0;  // the native handle may be used only while this is above 0
  // A marker is an event recorded after a ticket. A single one, recorded again for each new ticket,
  // might never be reached on a busy stream. So there are two, and the older is not moved until
  // reached.
  Marker older_;
  Marker newest_;
};

// Keeps a stream's native handle usable. A stream of ours is destroyed when the last of these goes.
class OpenStream {
 public:
  OpenStream() = default;
  OpenStream(OpenStream&&) noexcept = default;
  OpenStream& operator=(OpenStream&& other) noexcept {
    stream_.swap(other.stream_);
    return *this;
  }
  ~OpenStream() {
    if (stream_) stream_->close();
  }

  Stream* get() const { return stream_.get(); }
  Stream* operator->() const { return get(); }

 private:
  friend class Stream;
  friend class StreamSet;
  explicit OpenStream(std::shared_ptr<Stream> already_opened)
      : stream_(std::move(already_opened)) {}

  std::shared_ptr<Stream> stream_;
};

}  // namespace pdplug
