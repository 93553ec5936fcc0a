#include "core/storage.hpp"

#include <sys/mman.h>

#include <cstdlib>

#include "core/error.hpp"
#include "core/small_block.hpp"

namespace pdplug {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kHugePage = size_t{2} << 20;

// Lives at the start of the block that also holds its data, so a tensor's storage is one malloc.
class HostStorage final : public Storage {
 public:
  using Storage::Storage;

 private:
  void release() noexcept override {
    this->~HostStorage();
    std::free(this);
  }
};

class SmallHostStorage final : public Storage, public InSmallBlock<SmallHostStorage> {
 public:
  static constexpr size_t kMostBytes = kSmallBlockBytes - kAlignment;
  SmallHostStorage(Place& host, int64_t bytes)
      : Storage(host, reinterpret_cast<char*>(this) + kAlignment, bytes) {
    is_small = true;
  }

 private:
  void release() noexcept override { delete this; }  // one virtual call, where the base makes two
};
static_assert(sizeof(SmallHostStorage) <= kAlignment && kSmallBlockAlignment == kAlignment);

[[gnu::noinline]] StorageRef allocate_large(Place& host, int64_t bytes) {
  const auto size = static_cast<size_t>(bytes);
  const bool huge = size >= 2 * kHugePage;
  const size_t alignment = huge ? kHugePage : kAlignment;
  void* block = std::malloc(sizeof(HostStorage) + alignment + size);
  if (!block) fail(PD_ERROR_OUT_OF_MEMORY, "out of host memory: ", bytes, " bytes were asked for");
  const uintptr_t end_of_header = reinterpret_cast<uintptr_t>(block) + sizeof(HostStorage);
  void* data = reinterpret_cast<void*>((end_of_header + alignment - 1) & ~(alignment - 1));
  // Faulting in small pages costs several times more than filling them. This is only advice.
  if (huge) madvise(data, size & ~(kHugePage - 1), MADV_HUGEPAGE);
  return StorageRef(new (block) HostStorage(host, data, bytes));
}

}  // namespace

StorageRef allocate_host_storage(Place& host, int64_t bytes) {
  return static_cast<size_t>(bytes) <= SmallHostStorage::kMostBytes
             ? StorageRef(new SmallHostStorage(host, bytes))
             : allocate_large(host, bytes);
}

}  // namespace pdplug
