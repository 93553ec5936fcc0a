#include "sim/memory.hpp"

#include <pdplug/error.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "sim/controls.hpp"

namespace sim {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMostJunk = size_t{1} << 20;  // filling more would only slow large tests down

char* allocate_bytes(size_t bytes) {
  void* data = nullptr;
  const bool huge = bytes >= 2 * kHugePage;
  if (posix_memalign(&data, huge ? kHugePage : kAlignment, bytes) != 0) return nullptr;
  // Faulting in small pages would take most of a large copy's time. This is only advice.
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);
  return static_cast<char*>(std::memset(data, 0xcd, std::min(bytes, kMostJunk)));
}

// The entry whose key is the greatest not above `address`, or end().
template <class Map>
auto at_or_before(Map& map, uintptr_t address) {
  const auto after = map.upper_bound(address);
  return after == map.begin() ? map.end() : std::prev(after);
}

struct PinnedRanges {
  std::mutex mutex;
  std::map<uintptr_t, size_t> sizes;
};

PinnedRanges& pinned() {
  static auto* const ranges = new PinnedRanges();
  return *ranges;
}

}  // namespace

void* Memory::allocate(size_t bytes) {
  maybe_fail("allocate");
  bytes = std::max<size_t>(bytes, 1);
  const std::lock_guard lock(mutex_);
  const auto capacity = static_cast<size_t>(memory_bytes());
  if (used_ > capacity || bytes > capacity - used_) return nullptr;
  const std::shared_ptr<char> backing(allocate_bytes(bytes), std::free);
  if (!backing) return nullptr;
  void* address =
      mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) return nullptr;
  try {
    allocations_[reinterpret_cast<uintptr_t>(address)] = {bytes, backing};
  } catch (...) {
    munmap(address, bytes);
    throw;
  }
  used_ += bytes;
  return address;
}

void Memory::deallocate(void* address) {
  const std::lock_guard lock(mutex_);
  const auto node = allocations_.extract(reinterpret_cast<uintptr_t>(address));
  if (!node) pd::fail(PD_ERROR_DEVICE, address, " is not an allocation of sim:", device_);
  munmap(address, node.mapped().size);
  used_ -= node.mapped().size;
}

size_t Memory::used() {
  const std::lock_guard lock(mutex_);
  return used_;
}

std::shared_ptr<char> Memory::resolve(const void* address, int64_t begin, int64_t end) {
  const auto origin = reinterpret_cast<uintptr_t>(address);
  const std::lock_guard lock(mutex_);
  const auto found = at_or_before(allocations_, origin + begin);
  if (found == allocations_.end() || origin + end > found->first + found->second.size) {
    pd::fail(PD_ERROR_DEVICE, "illegal access: ", end - begin, " bytes at ",
             reinterpret_cast<void*>(origin + begin),
             " are not inside a live allocation of sim:", device_);
  }
  return {found->second.bytes, found->second.bytes.get() + (origin - found->first)};
}

void* allocate_pinned(size_t bytes) {
  maybe_fail("allocate");
  std::unique_ptr<char, void (*)(void*)> data(allocate_bytes(bytes), std::free);
  const std::lock_guard lock(pinned().mutex);
  if (data) pinned().sizes[reinterpret_cast<uintptr_t>(data.get())] = bytes;
  return data.release();
}

void deallocate_pinned(void* data) {
  const std::lock_guard lock(pinned().mutex);
  if (pinned().sizes.erase(reinterpret_cast<uintptr_t>(data)) == 0)
    pd::fail(PD_ERROR_DEVICE, data, " is not pinned memory");
  std::free(data);
}

bool is_pinned(const void* data) {
  const auto address = reinterpret_cast<uintptr_t>(data);
  const std::lock_guard lock(pinned().mutex);
  const auto found = at_or_before(pinned().sizes, address);
  return found != pinned().sizes.end() && address < found->first + found->second;
}

}  // namespace sim
