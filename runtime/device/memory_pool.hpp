// The caching allocator, one for each device's own memory and one for the host memory that it pins.
#pragma once

#include <map>

#include <pdplug/memory.h>

#include "device/tracked_storage.hpp"

namespace pdplug {

// A freed block goes straight back to work on the stream that last used it. For any other stream,
// and for the host, it stays in the cache until its uses have finished. The cache is bounded: the
// pool takes from the device at most twice the peak in use, and a little more.
class MemoryPool {
 public:
  enum class Kind : uint8_t { kDevice, kPinned };
  MemoryPool(Device& device, Kind kind);
  ~MemoryPool();

  // Whether the caller can do without the memory. If so, allocate() neither waits for the whole
  // device, which would also take its queued failures, nor calls another library's deleters.
  enum class Need : uint8_t { kRequired, kOptional };

  // For use on `stream`. With no room for what is required, empties the cache and tries once more.
  StorageRef allocate(int64_t bytes, Stream& stream, Need need = Need::kRequired);

  // The storage that `address` is in, if there is one in use. Someone else must be holding it.
  StorageRef find(const void* address);

  // Waits for the device, then frees each cached block.
  void empty_cache();

  PD_MemoryStats stats();
  void reset_peaks();

 private:
  class Block;
  using Cache = std::multimap<size_t, Block*>;  // by size

  // The last few blocks of each size up to 16 MiB wait in a free list, which needs no lock. The
  // others are in `cache_`.
  static constexpr size_t kListedSizes = 104;
  using FreeList = std::array<std::atomic<Block*>, 4>;
  FreeList* free_list(size_t size);

  Block* take_listed(size_t size, const Stream& stream);
  Block* take_cached(size_t size, const Stream& stream);
  Block& take_fresh(size_t size, int64_t bytes, Stream& stream, Need need);
  void give_back(Block& block) noexcept;
  void make_room(size_t size);
  // The caller of these holds the lock.
  void add_to_cache(Block& block) noexcept;
  void move_listed_to_cache() noexcept;
  bool is_within_bound(size_t added) const;
  Cache::iterator free_block(Cache::iterator entry);
  Device::Outcome device_allocate(size_t size, Stream& stream, void** data);
  void device_free(void* data, size_t size);

  Device& device_;
  Kind kind_;
  std::array<FreeList, kListedSizes> free_lists_{};
  std::atomic<uint64_t> allocated_{0};
  std::atomic<uint64_t> peak_allocated_{0};
  std::atomic<uint64_t> cache_hits_{0};

  std::mutex mutex_;
  std::map<const void*, std::unique_ptr<Block>> blocks_;  // all of them, by address
  Cache cache_;
  uint64_t cached_count_ = 0;
  PD_MemoryStats stats_{};  // without the three figures above
};

}  // namespace pdplug
