// Storage that streams may be using: who has read and written it, and what must wait for whom.
#pragma once

#include "core/small_block.hpp"
#include "core/storage.hpp"
#include "device/stream.hpp"

namespace pdplug {

enum class Access : uint8_t { kRead, kWrite };

struct StreamUse {
  std::shared_ptr<Stream> stream;
  uint64_t last_access = 0;
  uint64_t last_write = 0;
  bool expected = false;  // work is about to be queued there, and noting it must need no memory
  bool lent = false;  // work that we do not see may be queued there, until the storage is released
};
using StreamUses = std::vector<StreamUse>;

// Whether every use is over, leaving aside those on `except`. Never blocks.
bool uses_finished(const StreamUses& uses, const Stream* except = nullptr) noexcept;

class TrackedStorage : public Storage {
 public:
  using Storage::Storage;

  // Before an access on `stream`, or on the host if that is null: orders it after conflicting ones.
  // If the work that wrote the storage has failed, the host gets that failure, now or when it next
  // waits for `stream`.
  void order_before(Access access, Stream* stream);

  // After an access has been queued.
  void note(Access access, Stream& stream, uint64_t ticket);
  void lend(Stream& stream);

 protected:
  // For when the last reference has gone: the uses that must finish before the memory is reused.
  StreamUses& final_uses() noexcept;

 private:
  StreamUse& use_on(Stream& stream);

  bool may_hide_failure(const StreamUse& use) const;

  // Behind fork_locks::for_storage(this).
  StreamUses uses_;
  const Stream* last_writer_ = nullptr;  // it has an entry in uses_ until its write is clear
};

inline void order_before(Storage& storage, Access access, Stream* stream) {
  if (storage.tracked) static_cast<TrackedStorage&>(storage).order_before(access, stream);
}

inline void note_access(Storage& storage, Access access, Stream& stream, uint64_t ticket) {
  if (storage.tracked) static_cast<TrackedStorage&>(storage).note(access, stream, ticket);
}

// Runs `enqueue()`, which queues work on `stream` or, on a device without streams, does it at once.
// `for_each_access(visit)` calls `visit(storage, access)` for all that the work touches.
template <class ForEachAccess, class Enqueue>
[[gnu::always_inline]] inline void queue_in_order(Stream& stream, ForEachAccess&& for_each_access,
                                                  Enqueue&& enqueue) {
  const bool queued = stream.device().type().has_streams();
  for_each_access([&](Storage& storage, Access access) {
    order_before(storage, access, queued ? &stream : nullptr);
  });
  // Captured work runs only when its graph is replayed, which its owner must order.
  const bool tracked = queued && !stream.is_capturing();
  const auto note_accesses = [&] {
    if (!tracked) return;
    const uint64_t ticket = stream.stamp();
    for_each_access(
        [&](Storage& storage, Access access) { note_access(storage, access, stream, ticket); });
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
  const StreamUses* waiting_for_ = nullptr;
  ForeignStorage* next_waiting_ = nullptr;
};

}  // namespace pdplug
