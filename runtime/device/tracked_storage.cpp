#include "device/tracked_storage.hpp"

#include "core/fork.hpp"

namespace pdplug {
namespace {

// The queue of foreign storage that waits for streams. It is linked through its members, so that
// releasing never needs memory.
ForeignStorage* first_waiting = nullptr;
ForeignStorage** end_of_waiting = &first_waiting;
std::atomic<size_t> waiting_count{0};

}  // namespace

void StreamUse::assign(Stream* user) noexcept {
  stream = user ? user->weak_from_this().lock() : nullptr;
  last_read = last_write = 0;
  expected = lent = false;
}

void TrackedStorage::order_before(Access access, Stream* stream) {
  std::unique_lock lock(fork_locks::for_storage(this));
  if (stream) use_on(*stream).expected = true;
  // Entries are reused but never removed, so the pointer stays good while the lock is let go.
  for (const StreamUse* use = &uses_; use && use->stream; use = use->next.get()) {
    const uint64_t ticket = access == Access::kRead ? use->last_write.load() : use->last_access();
    if (use->stream.get() == stream || use->stream->known_reached(ticket)) continue;
    const std::shared_ptr<Stream> producer = use->stream;
    lock.unlock();
    producer->order_before(
        ticket, stream,
        access == Access::kScratch ? Stream::OnFailure::kKeep : Stream::OnFailure::kThrow);
    lock.lock();
  }
  if (access == Access::kScratch || last_writer_ == stream || !last_writer_) return;
  const StreamUse* write = &uses_;
  while (write && !may_hide_failure(*write)) write = write->next.get();
  if (!write) return;
  const std::shared_ptr<Stream> writer = write->stream;
  const uint64_t ticket = write->last_write;
  lock.unlock();
  if (stream) return stream->failures().depend_on(*writer, ticket);
  writer->failures().check(ticket);
}

// Each write is ordered after the one before, so only the last can hide a failure.
bool TrackedStorage::may_hide_failure(const StreamUse& use) const {
  return use.stream.get() == last_writer_ && !use.stream->failures().is_clear(use.last_write);
}

bool TrackedStorage::write_may_have_failed() const {
  const std::lock_guard lock(fork_locks::for_storage(this));
  for (const StreamUse* use = &uses_; use && use->stream; use = use->next.get()) {
    if (use->stream.get() == last_writer_)
      return use->stream->failures().may_have_failed(use->last_write);
  }
  return false;
}

// The caller holds the lock.
StreamUse& TrackedStorage::use_on(Stream& stream) {
  if (!uses_.stream) {
    uses_.stream = stream.shared_from_this();
    only_stream_ = &stream;
  }
  StreamUse* spare = nullptr;
  StreamUse* last = nullptr;
  for (StreamUse* use = &uses_; use; use = use->next.get()) {
    if (use->stream.get() == &stream) return *use;
    const bool open_ended = use->lent || use->expected;
    if (use != &uses_ && use->stream->known_reached(open_ended ? UINT64_MAX : use->last_access()) &&
        !may_hide_failure(*use))
      spare = use;
    last = use;
  }
  if (!spare) spare = (last->next = std::make_unique<StreamUse>()).get();
  spare->assign(&stream);
  only_stream_ = nullptr;
  return *spare;
}

void TrackedStorage::note_with_lock(Access access, Stream& stream, uint64_t ticket) {
  const std::lock_guard lock(fork_locks::for_storage(this));
  StreamUse& use = use_on(stream);
  use.expected = false;
  record(use, access, ticket);
}

void TrackedStorage::lend(Stream& stream) {
  const std::lock_guard lock(fork_locks::for_storage(this));
  use_on(stream).lent = true;
}

void TrackedStorage::close_loans() noexcept {
  for (StreamUse* use = &uses_; use; use = use->next.get()) {
    if (use->lent) use->last_read.store(use->stream->stamp(), std::memory_order_relaxed);
  }
}

bool TrackedStorage::uses_finished(const Stream* except) const noexcept {
  bool finished = true;
  // This asks every stream even after one is found busy, because asking records the event that a
  // later check needs.
  for (const StreamUse* use = &uses_; use && use->stream; use = use->next.get())
    finished &= use->stream.get() == except || use->stream->reached(use->last_access());
  return finished;
}

std::vector<std::pair<std::shared_ptr<Stream>, uint64_t>> TrackedStorage::last_accesses() const {
  std::vector<std::pair<std::shared_ptr<Stream>, uint64_t>> accesses;
  for (const StreamUse* use = &uses_; use && use->stream; use = use->next.get())
    accesses.emplace_back(use->stream, use->last_access());
  return accesses;
}

void TrackedStorage::restart(Stream* stream, uint64_t ticket) noexcept {
  uses_.next.reset();
  uses_.assign(stream);
  uses_.last_write = ticket;
  uses_.lent = stream != nullptr;
  only_stream_ = last_writer_ = stream;
}

ForeignStorage::ForeignStorage(Device& device, void* data, int64_t bytes)
    : TrackedStorage(device, data, bytes) {
  tracked = device.type().has_streams();
}

ForeignStorage::~ForeignStorage() {
  if (!release_) return;
  release_(owner_);
  if (!place.is_host()) Device::Current::forget();
}

void ForeignStorage::adopt(void (*release)(void*), void* owner) noexcept {
  release_ = release;
  owner_ = owner;
}

void ForeignStorage::release() noexcept {
  if (!release_ || !tracked) {
    delete this;
    return;
  }
  close_loans();
  if (uses_finished()) {
    delete this;
  } else {
    const std::lock_guard lock(fork_locks::waiting_storage);
    *end_of_waiting = this;
    end_of_waiting = &next_waiting_;
    ++waiting_count;
  }
  release_finished(Pass::kQuick);
}

ForeignStorage* ForeignStorage::take_finished(Pass pass) noexcept {
  const std::lock_guard lock(fork_locks::waiting_storage);
  for (ForeignStorage** link = &first_waiting; *link; link = &(*link)->next_waiting_) {
    ForeignStorage* storage = *link;
    if (storage->uses_finished()) {
      *link = storage->next_waiting_;
      if (!*link) end_of_waiting = link;
      --waiting_count;
      return storage;
    }
    if (pass == Pass::kQuick) break;
  }
  return nullptr;
}

// The owners' callbacks run with no lock held: they may take an interpreter's lock, or call back
// in.
void ForeignStorage::release_finished(Pass pass) noexcept {
  while (waiting_count.load(std::memory_order_relaxed) > 0) {
    const ForeignStorage* storage = take_finished(pass);
    if (!storage) return;
    delete storage;
  }
}

}  // namespace pdplug
