// Simulated device memory. A device address is a range that the host may not touch, so that a stray
// dereference faults; the bytes are kept elsewhere. Safe from any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace sim {

class Memory {
 public:
  explicit Memory(int device) : device_(device) {}

  // Null if there is no room. New memory holds junk, not zeros.
  void* allocate(size_t bytes);
  void deallocate(void* address);
  size_t used();

  // The bytes behind `address`, kept alive by the result. Throws unless all from `address + begin`
  // up to `address + end` lie in one live allocation of this device.
  std::shared_ptr<char> resolve(const void* address, int64_t begin, int64_t end);

 private:
  struct Allocation {
    size_t size;
    std::shared_ptr<char> bytes;
  };

  int device_;
  std::mutex mutex_;
  std::map<uintptr_t, Allocation> allocations_;
  size_t used_ = 0;
};

// Host memory that a stream may use in the background. One set serves both devices.
void* allocate_pinned(size_t bytes);
void deallocate_pinned(void* data);
bool is_pinned(const void* data);

}  // namespace sim
