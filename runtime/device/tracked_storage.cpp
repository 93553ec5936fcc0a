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

bool uses_finished(const StreamUses& uses, const Stream* except) noexcept {
  bool finished = true;
  // Asks every stream, even after one says no, so that each has a marker on its way.
  for (const StreamUse& use : uses)
    finished &= use.stream.get() == except || use.stream->reached(use.last_access);
  return finished;
}

void TrackedStorage::order_before(Access access, Stream* stream) {
  std::unique_lock lock(fork_locks::for_storage(this));
  if (stream) use_on(*stream).expected = true;
  // Entries are reused but never removed, so the index stays good while the lock is let go.
  for (size_t i = 0; i < uses_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    const uint64_t ticket = access == Access::kWrite ? uses_[i].last_access : uses_[i].last_write;
    if (uses_[i].stream.get() == stream || uses_[i].stream->known_reached(ticket)) continue;
    const std::shared_ptr<Stream> producer = uses_[i].stream;
    lock.unlock();
    producer->order_before(ticket, stream);
    lock.lock();
  }
  if (last_writer_ == stream) return;
  const auto write = std::find_if(uses_.begin(), uses_.end(),
                                  [&](const StreamUse& use) { return may_hide_failure(use); });
  if (write == uses_.end()) return;
  const std::shared_ptr<Stream> writer = write->stream;
  const uint64_t ticket = write->last_write;
  lock.unlock();
  if (stream) return stream->failures().depend_on(*writer, ticket);
  writer->failures().check(ticket);
}

// Each write depends on the one before, so only the last need be followed.
bool TrackedStorage::may_hide_failure(const StreamUse& use) const {
  return use.stream.get() == last_writer_ && !use.stream->failures().is_clear(use.last_write);
}

StreamUse& TrackedStorage::use_on(Stream& stream) {
  StreamUse* spare = nullptr;
  for (StreamUse& use : uses_) {
    if (use.stream.get() == &stream) return use;
    const bool open_ended = use.lent || use.expected;
    if (use.stream->known_reached(open_ended ? UINT64_MAX : use.last_access) &&
        !may_hide_failure(use))
      spare = &use;
  }
  StreamUse fresh{stream.shared_from_this()};
  return spare ? *spare = std::move(fresh) : uses_.emplace_back(std::move(fresh));
}

void TrackedStorage::note(Access access, Stream& stream, uint64_t ticket) {
  const std::lock_guard lock(fork_locks::for_storage(this));
  StreamUse& use = use_on(stream);
  use.expected = false;
  use.last_access = std::max(use.last_access, ticket);
  if (access == Access::kRead) return;
  use.last_write = std::max(use.last_write, ticket);
  last_writer_ = &stream;
  if (place.is_host()) stream.failures().note_download(ticket);
}

void TrackedStorage::lend(Stream& stream) {
  const std::lock_guard lock(fork_locks::for_storage(this));
  use_on(stream).lent = true;
}

StreamUses& TrackedStorage::final_uses() noexcept {
  for (StreamUse& use : uses_) {
    if (use.lent) use.last_access = use.stream->stamp();
  }
  return uses_;
}

ForeignStorage::ForeignStorage(Device& device, void* data, int64_t bytes)
    : TrackedStorage(device, data, bytes) {
  tracked = device.type().has_streams();
}

ForeignStorage::~ForeignStorage() {
  if (release_) release_(owner_);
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
  waiting_for_ = &final_uses();
  if (uses_finished(*waiting_for_)) {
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
    if (uses_finished(*storage->waiting_for_)) {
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
