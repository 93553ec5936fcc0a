#include "device/memory_pool.hpp"

#include "device/framework_hooks.hpp"
#include "device/stream_set.hpp"
namespace pdplug {
namespace {

// Eight classes per power of two, which wastes at most an eighth, and no step above 2 MiB.
size_t size_class(size_t bytes) {
  constexpr size_t kSmallest = 512;
  constexpr size_t kLargestStep = size_t{2} << 20;
  const size_t power = size_t{1} << (63 - __builtin_clzll(bytes));
  const size_t step = std::clamp(power / 8, kSmallest, kLargestStep);
  return (bytes + step - 1) & ~(step - 1);
}

// How many cached blocks an allocation asks the device about, before it takes new memory.
constexpr int kBlocksToTry = 16;

// What the pool may hold beyond twice the peak in use, so that small programs never free a block.
constexpr size_t kSpareBytes = size_t{48} << 20;

}  // namespace

// One allocation of the device's. It serves as the storage of one tensor after another.
class MemoryPool::Block final : public TrackedStorage {
 public:
  Block(MemoryPool& pool, size_t size)
      : TrackedStorage(pool.kind_ == Kind::kPinned ? host_device() : pool.device_, nullptr, 0),
        size(size),
        pool_(pool) {
    tracked = pool.device_.type().has_streams();
    if (pool.kind_ == Kind::kPinned) pinned_for = &pool.device_;
    Cache scratch;
    cache_node = scratch.extract(scratch.emplace(size, this));
  }

  StorageRef hand_out(int64_t wanted_bytes) {
    bytes = wanted_bytes;
    reset_references();
    in_use.store(true, std::memory_order_release);
    return StorageRef(this);
  }

  const size_t size;
  std::atomic<bool> in_use{false};
  uint64_t cached_at = 0;       // orders the cached blocks by age
  Cache::node_type cache_node;  // kept while it is not cached, so that caching it needs no memory

 private:
  void release() noexcept override {
    if (!pool_.device_.lost_to_fork()) pool_.give_back(*this);
  }

  MemoryPool& pool_;
};

MemoryPool::MemoryPool(Device& device, Kind kind) : device_(device), kind_(kind) {}
MemoryPool::~MemoryPool() = default;

StorageRef MemoryPool::allocate(int64_t bytes, Stream& stream, Need need) {
  const bool pinned = kind_ == Kind::kPinned;
  if (bytes == 0) {
    auto* empty = new ForeignStorage(pinned ? host_device() : device_, nullptr, 0);
    if (pinned) empty->pinned_for = &device_;
    return StorageRef(empty);
  }
  if (stream.is_capturing()) {
    fail(PD_ERROR_UNSUPPORTED, "cannot allocate on ", device_.name,
         " while its stream is being captured into a graph; "
         "pass outputs that were allocated beforehand");
  }
  if (need == Need::kRequired) ForeignStorage::release_finished(ForeignStorage::Pass::kQuick);

  const size_t size = size_class(static_cast<size_t>(bytes));
  Block* block = take_listed(size, stream);
  if (block) {
    block->restart_on_same_stream();
  } else {
    block = take_cached(size, stream);
    if (!block) block = &take_fresh(size, bytes, stream, need);
    // The block is free only as of this point in the stream, so any other must wait for it.
    const bool ordered = block->tracked && !pinned;
    block->restart(ordered ? &stream : nullptr, ordered ? stream.stamp() : 0);
  }
  atomic_max(peak_allocated_, allocated_ += size);
  return block->hand_out(bytes);
}

void MemoryPool::give_back(Block& block) noexcept {
  block.in_use.store(false, std::memory_order_relaxed);
  block.close_loans();
  allocated_ -= size_class(static_cast<size_t>(block.bytes));
  if (FreeList* list = block.has_several_streams() ? nullptr : free_list(block.size)) {
    for (std::atomic<Block*>& slot : *list) {
      Block* none = nullptr;
      if (!slot.load(std::memory_order_relaxed) && slot.compare_exchange_strong(none, &block))
        return;
    }
  }
  const std::lock_guard lock(mutex_);
  add_to_cache(block);
}

MemoryPool::FreeList* MemoryPool::free_list(size_t size) {
  // As in size_class(), there are eight sizes up to 4 KiB, and eight for each doubling after that.
  const int power = std::max(63 - __builtin_clzll(size - 1), 12);
  const size_t index = size_t{8} * (power - 12) + ((size - 1) >> (power - 3));
  return kind_ == Kind::kDevice && index < kListedSizes ? &free_lists_[index] : nullptr;
}

// Another stream's blocks go on to the cache, where it is found out whether their work is over.
MemoryPool::Block* MemoryPool::take_listed(size_t size, const Stream& stream) {
  FreeList* list = free_list(size);
  if (!list) return nullptr;
  for (auto slot = list->rbegin(); slot != list->rend(); ++slot) {
    Block* block = slot->load(std::memory_order_relaxed) ? slot->exchange(nullptr) : nullptr;
    if (!block) continue;
    if (!block->tracked || block->is_used_only_on(stream)) {
      ++cache_hits_;
      return block;
    }
    const std::lock_guard lock(mutex_);
    add_to_cache(*block);
  }
  return nullptr;
}

void MemoryPool::add_to_cache(Block& block) noexcept {
  block.cached_at = ++cached_count_;
  cache_.insert(std::move(block.cache_node));
}

void MemoryPool::move_listed_to_cache() noexcept {
  for (FreeList& list : free_lists_) {
    for (std::atomic<Block*>& slot : list) {
      if (Block* block = slot.load() ? slot.exchange(nullptr) : nullptr) add_to_cache(*block);
    }
  }
}

StorageRef MemoryPool::find(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return {};
  Block& block = *std::prev(after)->second;
  const auto offset =
      reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(block.data);
  const bool found = block.in_use && offset < static_cast<uintptr_t>(block.bytes);
  return found ? StorageRef::share(block) : StorageRef();
}

bool MemoryPool::is_within_bound(size_t added) const {
  const uint64_t peak = std::max(peak_allocated_.load(), allocated_ + added);
  return stats_.reserved <= peak + (peak - added) + kSpareBytes;
}

MemoryPool::Block* MemoryPool::take_cached(size_t size, const Stream& stream) {
  const std::lock_guard lock(mutex_);
  const bool has_room = is_within_bound(size);
  if (!has_room) move_listed_to_cache();
  const Stream* ordered = kind_ == Kind::kDevice ? &stream : nullptr;
  auto [first, last] = cache_.equal_range(size);
  const auto take = [&](Cache::iterator entry) {
    ++cache_hits_;
    Block* block = entry->second;
    block->cache_node = cache_.extract(entry);
    return block;
  };
  // The newest block is the likeliest to be this stream's own; the oldest, to have finished.
  if (first != last && std::prev(last)->second->uses_finished(ordered))
    return take(std::prev(last));
  // A larger block is better than freeing one to make room. Below twice the size, the bound holds.
  if (!has_room) last = cache_.upper_bound(size + (size - 1));
  int tried = 0;
  for (auto entry = first; entry != last && tried < kBlocksToTry; ++entry, ++tried) {
    if (entry->second->uses_finished(ordered)) return take(entry);
  }
  return nullptr;
}

MemoryPool::Cache::iterator MemoryPool::free_block(Cache::iterator entry) {
  char* const data = entry->second->data;
  device_free(data, entry->first);
  stats_.reserved -= entry->first;
  blocks_.erase(data);
  return cache_.erase(entry);
}

// Frees the blocks that have been cached longest. If streams still use them all, waits for the
// oldest.
void MemoryPool::make_room(size_t size) {
  std::unique_lock lock(mutex_);
  while (!is_within_bound(size)) {
    move_listed_to_cache();
    if (cache_.empty()) return;
    std::vector<Cache::iterator> by_age;
    for (auto entry = cache_.begin(); entry != cache_.end(); ++entry) by_age.push_back(entry);
    std::sort(by_age.begin(), by_age.end(),
              [](auto a, auto b) { return a->second->cached_at < b->second->cached_at; });
    std::vector<std::pair<std::shared_ptr<Stream>, uint64_t>> oldest_accesses;
    for (const Cache::iterator entry : by_age) {
      if (is_within_bound(size)) return;
      if (entry->second->uses_finished()) {
        free_block(entry);
      } else if (oldest_accesses.empty()) {
        oldest_accesses = entry->second->last_accesses();
      }
    }
    if (is_within_bound(size)) return;
    lock.unlock();
    for (const auto& [stream, ticket] : oldest_accesses) stream->order_before(ticket, nullptr);
    lock.lock();
  }
}

MemoryPool::Block& MemoryPool::take_fresh(size_t size, int64_t bytes, Stream& stream, Need need) {
  make_room(size);
  // Its entry is made first, so that nothing can fail once the device has given its memory.
  decltype(blocks_) scratch;
  auto entry =
      scratch.extract(scratch.emplace(nullptr, std::make_unique<Block>(*this, size)).first);
  void* data = nullptr;
  const auto no_room = [](const Device::Outcome& outcome) { return outcome.status == C_FAILED; };
  Device::Outcome outcome = device_allocate(size, stream, &data);
  const bool may_retry = need == Need::kRequired;
  if (no_room(outcome) && may_retry) {
    empty_cache();
    outcome = device_allocate(size, stream, &data);
    const std::lock_guard lock(mutex_);
    ++stats_.retries;
  }
  if (no_room(outcome) && may_retry && framework_hooks && framework_hooks->release_memory) {
    framework_hooks->release_memory(framework_hooks->user);
    outcome = device_allocate(size, stream, &data);
  }
  const std::lock_guard lock(mutex_);
  if (no_room(outcome)) {
    const uint64_t held = allocated_;
    fail(PD_ERROR_OUT_OF_MEMORY, device_.name, " is out of ",
         kind_ == Kind::kPinned ? "pinned host " : "", "memory: ", bytes,
         " bytes were asked for; tensors hold ", held, " bytes and the cache ",
         stats_.reserved - held, outcome.reason ? concat(" (", outcome.reason->what(), ")") : "");
  }
  Device::check(device_.name, "memory allocation", outcome);
  Block& block = *entry.mapped();
  entry.key() = block.data = static_cast<char*>(data);
  blocks_.insert(std::move(entry));
  ++stats_.cache_misses;
  stats_.reserved += size;
  stats_.peak_reserved = std::max(stats_.peak_reserved, stats_.reserved);
  return block;
}

void MemoryPool::empty_cache() {
  device_.streams().synchronize_device();
  ForeignStorage::release_finished(ForeignStorage::Pass::kThorough);
  std::unique_lock lock(mutex_);
  move_listed_to_cache();
  if (cache_.empty()) return;
  // One that is unfinished was freed by another thread since the wait, or is used by a peer.
  for (auto entry = cache_.begin(); entry != cache_.end();)
    entry = entry->second->uses_finished() ? free_block(entry) : std::next(entry);
  lock.unlock();
  if (device_.extension().stream_deallocate) device_.streams().default_stream().synchronize();
}

PD_MemoryStats MemoryPool::stats() {
  const std::lock_guard lock(mutex_);
  PD_MemoryStats stats = stats_;
  stats.allocated = allocated_;
  stats.peak_allocated = std::max(peak_allocated_.load(), stats.allocated);
  stats.cache_hits = cache_hits_;
  return stats;
}

void MemoryPool::reset_peaks() {
  const std::lock_guard lock(mutex_);
  peak_allocated_ = allocated_.load();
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
