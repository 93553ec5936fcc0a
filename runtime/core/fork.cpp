#include "core/fork.hpp"

#include <pthread.h>

#include <new>

namespace pdplug::fork_locks {
namespace {

struct alignas(64) OwnCacheLine {
  std::mutex mutex;
};
constexpr unsigned kStorageLockBits = 5;
OwnCacheLine storage_locks[1U << kStorageLockBits];

void take_all() {
  loading.lock();
  waiting_storage.lock();
  for (OwnCacheLine& lock : storage_locks) lock.mutex.lock();
  queued_failures.lock();
}

void release_all_but_loading() {
  queued_failures.unlock();
  for (OwnCacheLine& lock : storage_locks) lock.mutex.unlock();
  waiting_storage.unlock();
}

void go_on_in_parent() {
  release_all_but_loading();
  loading.unlock();
}

void go_on_in_child() {
  release_all_but_loading();
  new (&loading) std::recursive_mutex();  // its owner's thread id is not valid in the child
  ++process_depth;
}

[[maybe_unused]] const int kWatchForks = pthread_atfork(take_all, go_on_in_parent, go_on_in_child);

}  // namespace

std::mutex& for_storage(const void* storage) {
  const uint64_t hash = reinterpret_cast<uintptr_t>(storage) * uint64_t{0x9e3779b97f4a7c15};
  return storage_locks[hash >> (64 - kStorageLockBits)].mutex;
}

}  // namespace pdplug::fork_locks
