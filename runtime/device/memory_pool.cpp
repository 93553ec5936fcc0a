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

// What the pool may hold beyond twice the peak in use, so that small programs never free a block.
constexpr size_t kSpareBytes = size_t{48} << 20;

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
      pool_.give_back(std::move(node_), size_class(static_cast<size_t>(bytes)));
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
  Node node = take_cached(size, stream, *storage);
  storage->attach(node ? std::move(node) : take_fresh(size, stream, *storage));
  // The block is free only as of this point in the stream, so any other must wait for it.
  if (!pinned) note_access(*storage, Access::kWrite, stream, stream.stamp());
  return result;
}

StorageRef MemoryPool::find(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto after = blocks_by_address_.upper_bound(address);
  Storage* holder =
      after == blocks_by_address_.begin() ? nullptr : std::prev(after)->second->holder;
  if (!holder) return {};
  const auto offset =
      reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(std::prev(after)->first);
  return offset < static_cast<uintptr_t>(holder->bytes) ? StorageRef::share(*holder) : StorageRef();
}

bool MemoryPool::is_within_bound(size_t added) const {
  const uint64_t peak = std::max(stats_.peak_allocated, stats_.allocated + added);
  return stats_.reserved <= peak + (peak - added) + kSpareBytes;
}

void MemoryPool::hand_out(Block& block, size_t size, Storage& holder) {
  block.holder = &holder;
  stats_.allocated += size;
  stats_.peak_allocated = std::max(stats_.peak_allocated, stats_.allocated);
}

MemoryPool::Node MemoryPool::take_cached(size_t size, const Stream& stream, Storage& holder) {
  const std::lock_guard lock(mutex_);
  const Stream* ordered = kind_ == Kind::kDevice ? &stream : nullptr;
  auto [first, last] = cache_.equal_range(size);
  const auto take = [&](Cache::iterator block) {
    ++stats_.cache_hits;
    hand_out(block->second, size, holder);
    return cache_.extract(block);
  };
  // The newest block is the likeliest to be this stream's own; the oldest, to have finished.
  if (first != last && uses_finished(std::prev(last)->second.uses, ordered))
    return take(std::prev(last));
  // A larger block is better than freeing one to make room. Below twice the size, the bound holds.
  if (!is_within_bound(size)) last = cache_.upper_bound(size + (size - 1));
  int tried = 0;
  for (auto block = first; block != last && tried < kBlocksToTry; ++block, ++tried) {
    if (uses_finished(block->second.uses, ordered)) return take(block);
  }
  return {};
}

MemoryPool::Cache::iterator MemoryPool::free_block(Cache::iterator block) {
  device_free(block->second.data, block->first);
  stats_.reserved -= block->first;
  blocks_by_address_.erase(block->second.data);
  return cache_.erase(block);
}

// Frees the blocks that have lain longest. If streams still use them all, waits for the oldest.
void MemoryPool::make_room(size_t size) {
  std::unique_lock lock(mutex_);
  while (!is_within_bound(size) && !cache_.empty()) {
    std::vector<Cache::iterator> by_age;
    for (auto block = cache_.begin(); block != cache_.end(); ++block) by_age.push_back(block);
    std::sort(by_age.begin(), by_age.end(),
              [](auto a, auto b) { return a->second.freed_at < b->second.freed_at; });
    StreamUses oldest_uses;
    for (const Cache::iterator block : by_age) {
      if (is_within_bound(size)) return;
      if (uses_finished(block->second.uses)) {
        free_block(block);
      } else if (oldest_uses.empty()) {
        oldest_uses = block->second.uses;
      }
    }
    if (is_within_bound(size)) return;
    lock.unlock();
    for (const StreamUse& use : oldest_uses) use.stream->order_before(use.last_access, nullptr);
    lock.lock();
  }
}

MemoryPool::Node MemoryPool::take_fresh(size_t size, Stream& stream, Storage& holder) {
  make_room(size);
  // Both entries are made first, so that nothing can fail once the device has given its memory.
  Cache new_blocks;
  Node node = new_blocks.extract(new_blocks.emplace(size, Block{}));
  decltype(blocks_by_address_) new_addresses{{nullptr, &node.mapped()}};
  auto address = new_addresses.extract(nullptr);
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
         kind_ == Kind::kPinned ? "pinned host " : "", "memory: ", holder.bytes,
         " bytes were asked for; tensors hold ", stats_.allocated, " bytes and the cache ",
         stats_.reserved - stats_.allocated,
         outcome.reason ? concat(" (", outcome.reason->what(), ")") : "");
  }
  Device::check(device_.name, "memory allocation", outcome);
  ++stats_.cache_misses;
  address.key() = data;
  blocks_by_address_.insert(std::move(address));
  hand_out(node.mapped(), size, holder);
  stats_.reserved += size;
  stats_.peak_reserved = std::max(stats_.peak_reserved, stats_.reserved);
  return node;
}

void MemoryPool::give_back(Node node, size_t size) noexcept {
  const std::lock_guard lock(mutex_);
  stats_.allocated -= size;
  node.mapped().holder = nullptr;
  node.mapped().freed_at = ++free_count_;
  cache_.insert(std::move(node));
}

void MemoryPool::empty_cache() {
  device_.streams().synchronize_device();
  ForeignStorage::release_finished(ForeignStorage::Pass::kThorough);
  std::unique_lock lock(mutex_);
  if (cache_.empty()) return;
  // One that is unfinished was freed by another thread since the wait, or is used by a peer.
  for (auto block = cache_.begin(); block != cache_.end();)
    block = uses_finished(block->second.uses) ? free_block(block) : std::next(block);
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
