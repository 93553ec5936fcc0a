#include "device/failure_watch.hpp"

#include <utility>

#include "core/fork.hpp"
#include "device/stream_set.hpp"

namespace pdplug {
namespace {

FailureWatch* first_kept = nullptr;

}  // namespace

// A source's own sources are copied, so that no check has to follow a chain.
void FailureWatch::depend_on(Stream& source, uint64_t ticket) {
  const std::lock_guard lock(fork_locks::queued_failures);
  FailureWatch& theirs = source.failures();
  theirs.drop_clear_sources();
  if (&theirs == this || theirs.is_clear(ticket)) return;
  drop_clear_sources();
  const uint64_t now = stream_.submitted();
  add_source({source.weak_from_this(), ticket, now});
  // `source` began to use some of its own sources after the ticket. Our work does not depend on
  // those.
  for (const Source& further : theirs.sources_)
    add_source({further.stream, further.ticket, further.since < ticket ? now : UINT64_MAX});
}

void FailureWatch::add_source(const Source& source) {
  const auto is_source = [&](const std::weak_ptr<Stream>& other) {
    return !other.owner_before(source.stream) && !source.stream.owner_before(other);
  };
  if (is_source(stream_.weak_from_this())) return;
  const auto known = std::find_if(sources_.begin(), sources_.end(),
                                  [&](const Source& each) { return is_source(each.stream); });
  if (known == sources_.end()) return sources_.push_back(source);
  if (known->ticket < source.ticket) *known = source;
}

void FailureWatch::drop_clear_sources() noexcept {
  const auto is_clear = [](const Source& source) {
    const std::shared_ptr<Stream> stream = source.stream.lock();
    return !stream || (stream->failures().has_asked(source.ticket) && !stream->failures().kept_);
  };
  sources_.erase(std::remove_if(sources_.begin(), sources_.end(), is_clear), sources_.end());
  if (sources_.empty() && !kept_) cleared_ = asked_.load();
}

std::vector<FailureWatch::Source> FailureWatch::sources() {
  const std::lock_guard lock(fork_locks::queued_failures);
  drop_clear_sources();
  return sources_;
}

bool FailureWatch::has_unchecked_download() {
  const std::vector<Source> used = sources();
  return !is_clear(last_download_) || std::any_of(used.begin(), used.end(), [](const Source& each) {
    const std::shared_ptr<Stream> stream = each.stream.lock();
    return stream && !stream->failures().is_clear(stream->failures().last_download_);
  });
}

bool FailureWatch::check(uint64_t ticket, Blocking blocking) {
  const bool answered = is_clear(ticket) || check_with_driver(ticket, blocking);
  // Any other driver may have given a failure of ours to whichever stream was waited for first.
  if (!stream_.device().extension().report_stream_failure) {
    if (const auto failure = take_kept(stream_.device())) throw Error(*failure);
  }
  return answered;
}

bool FailureWatch::check_with_driver(uint64_t ticket, Blocking blocking) {
  stream_.device().start();
  throw_kept();
  bool answered = true;
  for (const Source& source : sources()) {
    const std::shared_ptr<Stream> stream = source.stream.lock();
    if (!stream) continue;
    if (source.since < stream_.completed()) stream->advance(source.ticket);
    answered &= stream->failures().ask(source.ticket, blocking);
    stream->failures().throw_kept();
  }
  answered &= ask(ticket, blocking);
  throw_kept();
  return answered;
}

bool FailureWatch::ask(uint64_t ticket, Blocking blocking) {
  if (has_asked(ticket)) return true;
  const OpenStream held = stream_.hold_open();
  if (has_asked(ticket)) return true;  // it was being destroyed
  if (held.get() && stream_.device().extension().report_stream_failure) return poll(), true;
  if (blocking == Blocking::kNo && !(held.get() ? stream_.is_idle() : stream_.has_caught_up()))
    return false;
  if (held.get()) {
    stream_.wait_interruptibly();
    stream_.drain();
  } else {
    stream_.device().streams().wait_for_device();  // its owner may have destroyed it
    note_asked(ticket);
  }
  return true;
}

void FailureWatch::poll() noexcept {
  Device& device = stream_.device();
  const auto report = device.extension().report_stream_failure;
  if (!report) return;
  const uint64_t finished = stream_.completed();
  const auto failure =
      quietly([&] { device.call("report_stream_failure", report, stream_.native()); });
  failure ? keep(*failure) : note_asked(finished);
}

void FailureWatch::note_asked(uint64_t ticket) noexcept {
  const std::lock_guard lock(fork_locks::queued_failures);
  asked_ = std::max(asked_.load(), ticket);
  drop_clear_sources();
}

void FailureWatch::note_failure() noexcept { atomic_max(last_suspect_, stream_.submitted()); }

// Like a driver, this keeps only the first of several failures.
void FailureWatch::keep(const Error& failure) noexcept {
  note_failure();
  const std::lock_guard lock(fork_locks::queued_failures);
  if (kept_) return;
  kept_ = failure;
  cleared_ = 0;
  alive_while_kept_ = stream_.shared_from_this();
  FailureWatch** end = &first_kept;
  while (*end) end = &(*end)->next_kept_;
  *end = this;
}

// The result may be the last reference to the stream.
std::shared_ptr<Stream> FailureWatch::unlink() noexcept {
  FailureWatch** link = &first_kept;
  while (*link != this) link = &(*link)->next_kept_;
  *link = std::exchange(next_kept_, nullptr);
  return std::move(alive_while_kept_);
}

void FailureWatch::throw_kept() {
  const std::lock_guard lock(fork_locks::queued_failures);
  const std::optional<Error> failure = std::exchange(kept_, std::nullopt);
  if (failure) unlink();  // the caller has a reference too
  drop_clear_sources();
  if (failure) throw Error(*failure);
}

std::optional<Error> FailureWatch::take_kept(const Device& device) noexcept {
  std::shared_ptr<Stream> released_after_the_lock;
  const std::lock_guard lock(fork_locks::queued_failures);
  for (FailureWatch* watch = first_kept; watch; watch = watch->next_kept_) {
    if (&watch->stream_.device() != &device) continue;
    released_after_the_lock = watch->unlink();
    return std::exchange(watch->kept_, std::nullopt);
  }
  return std::nullopt;
}

}  // namespace pdplug
