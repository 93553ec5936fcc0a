// The caching allocator, one for each device's own memory and one for the host memory that it pins.
#pragma once

#include <map>

#include <pdplug/memory.h>

#include "device/tracked_storage.hpp"

namespace pdplug {

// A freed block goes straight back to work on the stream that last used it. For any other stream,
// and for the host, it stays in the cache until its uses have finished.
class MemoryPool {
 public:
  enum class Kind : uint8_t { kDevice, kPinned };
  MemoryPool(Device& device, Kind kind) : device_(device), kind_(kind) {}

  // For use on `stream`. With no room on the device, empties the cache and tries once more.
  StorageRef allocate(int64_t bytes, Stream& stream);

  // Waits for the device, then frees each cached block.
  void empty_cache();

  PD_MemoryStats stats();
  void reset_peaks();

 private:
  class PooledStorage;
  struct Block {
    void* data;
    StreamUses uses;
  };
  using Cache = std::multimap<size_t, Block>;
  // A block together with its place in the cache, so that giving it back needs no memory.
  using Node = Cache::node_type;

  Node take_cached(size_t size, const Stream& stream);
  Node take_fresh(size_t size, int64_t asked, Stream& stream);
  void give_back(Node node) noexcept;
  Device::Outcome device_allocate(size_t size, Stream& stream, void** data);
  void device_free(void* data, size_t size);

  Device& device_;
  Kind kind_;
  std::mutex mutex_;
  Cache cache_;
  PD_MemoryStats stats_{};
};

}  // namespace pdplug
