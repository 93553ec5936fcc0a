#include "device/memory_pool.hpp"

namespace pdplug {
namespace {

// Eight classes per power of two, which wastes at most an eighth, and no step above 2 MiB.
size_t size_class(size_t bytes) {
  constexpr size_t kSmallest = 512;
  constexpr size_t kLargestStep = size_t{2} << 20;
  const size_t power = size_t{1} << (63 - __builtin_clzll(bytes));
  const size_t step = std::clamp(power / 8, kSmallest, kLargestStep);
  return (bytes + step - 1) / step * step;
}

// A long line of busy blocks is not worth asking the device about, one by one.
constexpr int kBlocksToTry = 16;

}  // namespace

class MemoryPool::PooledStorage final : public TrackedStorage {
 public:
  PooledStorage(MemoryPool& pool, Place& place, int64_t bytes)
      : TrackedStorage(place, nullptr, bytes), pool_(pool) {}

  void attach(Node node) noexcept {
    data = static_cast<char*>(node.mapped().data);
    node_ = std::move(node);
  }

 private:
  void release() noexcept override {
    if (node_ && !pool_.device_.lost_to_fork()) {
      node_.mapped().uses.swap(final_uses());
      pool_.give_back(std::move(node_));
    }
    delete this;
  }

  MemoryPool& pool_;
  Node node_;
};

StorageRef MemoryPool::allocate(int64_t bytes, Stream& stream) {
  const bool pinned = kind_ == Kind::kPinned;
  auto* storage = new PooledStorage(*this, pinned ? host_device() : device_, bytes);
  StorageRef result(storage);
  storage->tracked = device_.type().has_streams();
  if (pinned) storage->pinned_for = &device_;
  if (bytes == 0) return result;
  if (stream.is_capturing()) {
    fail(PD_ERROR_UNSUPPORTED, "cannot allocate on ", device_.name,
         " while its stream is being captured into a graph; "
         "pass outputs that were allocated beforehand");
  }
  ForeignStorage::release_finished(ForeignStorage::Pass::kQuick);
  if (storage->tracked && !pinned) storage->lend(stream);

  const size_t size = size_class(static_cast<size_t>(bytes));
  Node node = take_cached(size, stream);
  storage->attach(node ? std::move(node) : take_fresh(size, bytes, stream));
  // The block is free only as of this point in the stream, so any other must wait for it.
  if (!pinned) note_access(*storage, Access::kWrite, stream, stream.stamp());
  return result;
}

MemoryPool::Node MemoryPool::take_cached(size_t size, const Stream& stream) {
  const std::lock_guard lock(mutex_);
  const Stream* ordered = kind_ == Kind::kDevice ? &stream : nullptr;
  const auto [first, last] = cache_.equal_range(size);
  const auto take = [&](Cache::iterator block) {
    ++stats_.cache_hits;
    stats_.allocated += size;
    stats_.peak_allocated = std::max(stats_.peak_allocated, stats_.allocated);
    return cache_.extract(block);
  };
  if (first == last) return {};
  // The newest block is the likeliest to be this stream's own; the oldest, to have finished.
  if (uses_finished(std::prev(last)->second.uses, ordered)) return take(std::prev(last));
  int tried = 0;
  for (auto block = first; block != std::prev(last) && tried < kBlocksToTry; ++block, ++tried) {
    if (uses_finished(block->second.uses, ordered)) return take(block);
  }
  return {};
}

MemoryPool::Node MemoryPool::take_fresh(size_t size, int64_t asked, Stream& stream) {
  Cache nursery;
  Node node = nursery.extract(nursery.emplace(size, Block{}));
  void*& data = node.mapped().data;
  const auto no_room = [](const Device::Outcome& outcome) { return outcome.status == C_FAILED; };
  Device::Outcome outcome = device_allocate(size, stream, &data);
  if (no_room(outcome)) {
    empty_cache();
    outcome = device_allocate(size, stream, &data);
    const std::lock_guard lock(mutex_);
    ++stats_.retries;
  }
  const std::lock_guard lock(mutex_);
  if (no_room(outcome)) {
    fail(PD_ERROR_OUT_OF_MEMORY, device_.name, " is out of ",
         kind_ == Kind::kPinned ? "pinned host " : "", "memory: ", asked,
         " bytes were asked for; tensors hold ", stats_.allocated, " bytes and the cache ",
         stats_.reserved - stats_.allocated,
         outcome.reason ? concat(" (", outcome.reason->what(), ")") : "");
  }
  Device::check(device_.name, "memory allocation", outcome);
  ++stats_.cache_misses;
  stats_.allocated += size;
  stats_.reserved += size;
  stats_.peak_allocated = std::max(stats_.peak_allocated, stats_.allocated);
  stats_.peak_reserved = std::max(stats_.peak_reserved, stats_.reserved);
  return node;
}

void MemoryPool::give_back(Node node) noexcept {
  const std::lock_guard lock(mutex_);
  stats_.allocated -= node.key();
  cache_.insert(std::move(node));
}

void MemoryPool::empty_cache() {
  device_.streams().synchronize_device();
  ForeignStorage::release_finished(ForeignStorage::Pass::kThorough);
  std::unique_lock lock(mutex_);
  if (cache_.empty()) return;
  for (auto block = cache_.begin(); block != cache_.end();) {
    if (!uses_finished(
            block->second.uses)) {  // freed by another thread since the wait, or used by a peer
      ++block;
      continue;
    }
    device_free(block->second.data, block->first);
    stats_.reserved -= block->first;
    block = cache_.erase(block);
  }
  lock.unlock();
  if (device_.extension().stream_deallocate) device_.streams().default_stream().synchronize();
}

PD_MemoryStats MemoryPool::stats() {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void MemoryPool::reset_peaks() {
  const std::lock_guard lock(mutex_);
  stats_.peak_allocated = stats_.allocated;
  stats_.peak_reserved = stats_.reserved;
}

Device::Outcome MemoryPool::device_allocate(size_t size, Stream& stream, void** data) {
  if (kind_ == Kind::kPinned)
    return device_.attempt(device_.table().host_memory_allocate, data, size);
  if (const auto ordered = device_.extension().stream_allocate)
    return device_.attempt(ordered, stream.native(), data, size);
  return device_.attempt(device_.table().device_memory_allocate, data, size);
}

void MemoryPool::device_free(void* data, size_t size) {
  if (kind_ == Kind::kPinned) {
    device_.call("host_memory_deallocate", device_.table().host_memory_deallocate, data, size);
  } else if (const auto ordered = device_.extension().stream_deallocate) {
    device_.call("stream_deallocate", ordered, device_.streams().default_stream().native(), data,
                 size);
  } else {
    device_.call("device_memory_deallocate", device_.table().device_memory_deallocate, data, size);
  }
}

}  // namespace pdplug
