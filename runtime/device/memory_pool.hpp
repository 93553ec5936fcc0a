// The caching allocator, one for each device's own memory and one for the host memory that it pins.
#pragma once

#include <map>

#include <pdplug/memory.h>

#include "device/tracked_storage.hpp"

namespace pdplug {

// A freed block goes straight back to work on the stream that last used it. For any other stream,
// and for the host, it stays in the cache until its uses have finished. The cache is
// bounded: the pool takes from the device at most twice the peak in use, and a little more.
class MemoryPool {
 public:
  enum class Kind : uint8_t { kDevice, kPinned };
  MemoryPool(Device& device, Kind kind) : device_(device), kind_(kind) {}

  // For use on `stream`. With no room on the device, empties the cache and tries once more.
  StorageRef allocate(int64_t bytes, Stream& stream);

  // The storage that `address` is in, if there is one in use. Someone else must be holding it.
  StorageRef find(const void* address);

  // Waits for the device, then frees each cached block.
  void empty_cache();

  PD_MemoryStats stats();
  void reset_peaks();

 private:
  class PooledStorage;
  struct Block {
    void* data;
    StreamUses uses{};
    uint64_t freed_at = 0;      // by the pool's count of frees
    Storage* holder = nullptr;  // null while it is cached
  };
  using Cache = std::multimap<size_t, Block>;
  // A block together with its place in the cache, so that giving it back needs no memory.
  using Node = Cache::node_type;

  Node take_cached(size_t size, const Stream& stream, Storage& holder);
  Node take_fresh(size_t size, Stream& stream, Storage& holder);
  void give_back(Node node, size_t size) noexcept;
  void make_room(size_t size);
  // The caller of these holds the lock.
  bool is_within_bound(size_t added) const;
  void hand_out(Block& block, size_t size, Storage& holder);
  Cache::iterator free_block(Cache::iterator block);
  Device::Outcome device_allocate(size_t size, Stream& stream, void** data);
  void device_free(void* data, size_t size);

  Device& device_;
  Kind kind_;
  std::mutex mutex_;
  Cache cache_;
  std::map<const void*, Block*> blocks_by_address_;  // those in use too
  uint64_t free_count_ = 0;
  PD_MemoryStats stats_{};
};

}  // namespace pdplug
