// Storage that streams may be using: who has read and written it, and what must wait for whom.
#pragma once

#include "core/small_block.hpp"
#include "core/storage.hpp"
#include "device/stream.hpp"

namespace pdplug {

enum class Access : uint8_t {
  kRead,
  kWrite,
  // A write to working memory, whose earlier values are never read. It waits for other streams as
  // any write does, but a failure of their work is not its concern.
  kScratch,
};

// The latest read and write of one storage on one stream, as that stream's tickets.
struct StreamUse {
  uint64_t last_access() const { return std::max(last_read.load(), last_write.load()); }
  // Makes this the entry of `user`, which has not used the storage yet.
  void assign(Stream* user) noexcept;

  std::shared_ptr<Stream> stream;
  std::atomic<uint64_t> last_read{0};
  std::atomic<uint64_t> last_write{0};
  bool expected = false;  // work is about to be queued there, so this entry must not be reused
  bool lent = false;  // work that we do not see may be queued there, until the storage is released
  std::unique_ptr<StreamUse> next;
};

// While only one stream has used a storage, the stream itself keeps the accesses in order, and
// recording one takes no lock. Its first use on another stream ends that.
class TrackedStorage : public Storage {
 public:
  using Storage::Storage;

  bool is_used_only_on(const Stream& stream) const {
    return only_stream_.load(std::memory_order_acquire) == &stream;
  }

  // Whether the access would only extend work on `stream` that nobody has yet asked about. It then
  // needs no ordering. Nor does it matter if the stream is being captured: whoever waits for the
  // storage has to wait for all of the stream in any case.
  bool extends_pending_work(Access access, const Stream& stream) const {
    if (!is_used_only_on(stream)) return false;
    const uint64_t ticket = access == Access::kRead ? uses_.last_access() : uses_.last_write.load();
    return ticket > stream.observed();
  }

  // Before an access on `stream`, or on the host if that is null: orders it after conflicting ones.
  // If the work that wrote the storage has failed, the host gets that failure, now or when it next
  // waits for `stream`.
  [[gnu::noinline]] void order_before(Access access, Stream* stream);

  // After an access has been queued.
  void note(Access access, Stream& stream, uint64_t ticket) {
    if (!is_used_only_on(stream)) return note_with_lock(access, stream, ticket);
    record(uses_, access, ticket);
  }

  // Says that the caller may queue work of its own on `stream`, for as long as the storage lasts.
  void lend(Stream& stream);

  // Whether a failure has been seen on the stream that last wrote it, since that write was queued.
  bool write_may_have_failed() const;

  // The rest is for a storage whose last reference has gone, so that no other thread can see it.

  bool has_several_streams() const { return uses_.next != nullptr; }

  // Takes a ticket on each stream that the storage was lent to.
  void close_loans() noexcept;

  // Whether every use is over, leaving aside those on `except`. Never blocks.
  bool uses_finished(const Stream* except = nullptr) const noexcept;

  // Each stream's last access.
  std::vector<std::pair<std::shared_ptr<Stream>, uint64_t>> last_accesses() const;

  // Forgets the earlier uses. With a `stream`, the memory is then as if written there at `ticket`,
  // and lent to it.
  void restart(Stream* stream, uint64_t ticket) noexcept;

  // The same for the only stream that has used the memory, at its last access.
  void restart_on_same_stream() noexcept {
    uses_.last_write.store(uses_.last_access(), std::memory_order_relaxed);
  }

 private:
  void record(StreamUse& use, Access access, uint64_t ticket) {
    if (access == Access::kRead) return atomic_max(use.last_read, ticket);
    atomic_max(use.last_write, ticket);
    last_writer_.store(use.stream.get(), std::memory_order_relaxed);
    if (place.is_host()) use.stream->failures().note_download(ticket);
  }
  [[gnu::noinline]] void note_with_lock(Access access, Stream& stream, uint64_t ticket);
  StreamUse& use_on(Stream& stream);
  bool may_hide_failure(const StreamUse& use) const;

  // A list that only grows, behind fork_locks::for_storage(this). Its head belongs for good to the
  // first stream that used the storage, which is why that stream may update it without the lock.
  StreamUse uses_;
  std::atomic<const Stream*> only_stream_{nullptr};
  std::atomic<const Stream*> last_writer_{nullptr};  // it keeps its entry until its write is clear
};

// Null if no stream can be using the storage.
inline TrackedStorage* tracked(Storage& storage) {
  return storage.tracked ? static_cast<TrackedStorage*>(&storage) : nullptr;
}

inline void order_before(Storage& storage, Access access, Stream* stream) {
  if (TrackedStorage* memory = tracked(storage)) memory->order_before(access, stream);
}

// Runs `enqueue()` with the stream's device current. It queues work on `stream` or, on a device
// without streams, does it at once. `for_each_access(visit)` calls `visit(storage, access)` for all
// that the work touches.
template <class ForEachAccess, class Enqueue>
[[gnu::always_inline]] inline void queue_in_order(Stream& stream, ForEachAccess&& for_each_access,
                                                  Enqueue&& enqueue) {
  const bool queued = stream.device().type().has_streams();
  bool extends_pending_work = true;
  for_each_access([&](Storage& storage, Access access) {
    TrackedStorage* memory = tracked(storage);
    if (!memory || memory->extends_pending_work(access, stream)) return;
    extends_pending_work = false;
    if (!memory->is_used_only_on(stream)) memory->order_before(access, queued ? &stream : nullptr);
  });
  const Device::Current current(stream.device());
  // Captured work runs only when its graph is replayed, which its owner must order.
  const bool gets_ticket = queued && (extends_pending_work || !stream.is_capturing());
  const auto note_accesses = [&] {
    if (!gets_ticket) return;
    const uint64_t ticket = stream.stamp();
    for_each_access([&](Storage& storage, Access access) {
      if (TrackedStorage* memory = tracked(storage)) memory->note(access, stream, ticket);
    });
  };
  try {
    enqueue();
  } catch (...) {
    note_accesses();  // it may have queued work before it failed
    throw;
  }
  note_accesses();
}

// Storage on memory that someone else owns. It does not own `owner` until adopt() is called.
class ForeignStorage final : public TrackedStorage, public InSmallBlock<ForeignStorage> {
 public:
  ForeignStorage(Device& device, void* data, int64_t bytes);
  ~ForeignStorage() override;
  void adopt(void (*release)(void*), void* owner) noexcept;

  // Releases foreign memory whose last tensor has gone and whose streams have since caught up. A
  // quick pass stops at the first that must still wait.
  enum class Pass : uint8_t { kQuick, kThorough };
  static void release_finished(Pass pass) noexcept;

 private:
  void release() noexcept override;
  static ForeignStorage* take_finished(Pass pass) noexcept;

  void (*release_)(void*) = nullptr;
  void* owner_ = nullptr;
  ForeignStorage* next_waiting_ = nullptr;
};

}  // namespace pdplug
