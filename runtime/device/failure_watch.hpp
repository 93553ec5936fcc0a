// Failures of queued work, from the driver's report to the caller who would have read the results.
//
// A driver reports a failure once, for the stream on which it happened. But a value travels: work
// on another stream reads it, or the stream is deleted first. So each stream knows its sources, the
// streams whose results it has used, and a wait for it asks the driver about those too. A failure
// that arrives when there is no caller to tell is kept for the next one.
#pragma once

#include <vector>

#include "device/device.hpp"

namespace pdplug {

class Stream;

// Watches one stream. A ticket is that stream's, unless another stream is passed with it.
class FailureWatch {
 public:
  explicit FailureWatch(Stream& stream) : stream_(stream) {}

  // Whether the work up to the ticket, and all that it used, is known to hide no failure.
  bool is_clear(uint64_t ticket) const { return ticket <= cleared_; }

  // Records that later work here uses the results of `source`, up to its ticket. Call this after
  // ordering the two streams.
  void depend_on(Stream& source, uint64_t ticket);

  // The work with this ticket writes host memory, which its owner can read without calling us.
  void note_download(uint64_t ticket) { last_download_ = ticket; }
  bool has_unchecked_download();

  // For a ticket that has been reached: throws a failure of the work up to it, or of its sources.
  // Some drivers answer only by waiting for a whole stream. If that is needed and not allowed, the
  // result is false.
  bool check(uint64_t ticket, Blocking blocking = Blocking::kYes);

  // Takes any failure that the driver will give without a wait. The stream must be held open.
  void poll() noexcept;

  // These record a driver's answer: that the work up to a ticket has no failure, or that it has
  // this one.
  void note_asked(uint64_t ticket) noexcept;
  void keep(const Error& failure) noexcept;

  bool has_asked(uint64_t ticket) const { return ticket <= asked_; }

  // Whether a failure has been seen since the work with this ticket was queued, even if some caller
  // has since been told of it. note_failure() records one, and keep() calls that.
  bool may_have_failed(uint64_t ticket) const { return ticket > 0 && ticket <= last_suspect_; }
  void note_failure() noexcept;

  // The oldest kept failure of the device's streams, which is then no longer kept.
  static std::optional<Error> take_kept(const Device& device) noexcept;

 private:
  struct Source {
    std::weak_ptr<Stream> stream;  // one that has a failure to report stays alive
    uint64_t ticket;
    uint64_t since;  // our tickets above this depend on the source
  };

  bool check_with_driver(uint64_t ticket, Blocking blocking);
  bool ask(uint64_t ticket, Blocking blocking);
  void throw_kept();
  std::vector<Source> sources();
  // The caller of these holds the lock.
  void add_source(const Source& source);
  void drop_clear_sources() noexcept;
  std::shared_ptr<Stream> unlink() noexcept;

  Stream& stream_;
  std::atomic<uint64_t> asked_{0};
  std::atomic<uint64_t> cleared_{0};
  std::atomic<uint64_t> last_download_{0};
  std::atomic<uint64_t> last_suspect_{0};

  // Behind fork_locks::queued_failures. The streams with a kept failure are linked through their
  // members, so that keeping one needs no memory.
  std::vector<Source> sources_;
  std::optional<Error> kept_;
  std::shared_ptr<Stream> alive_while_kept_;
  FailureWatch* next_kept_ = nullptr;
};

}  // namespace pdplug
