#include "core/small_block.hpp"

#include <pthread.h>

#include <utility>

namespace pdplug::detail {
namespace {

// AddressSanitizer must see every free, to catch a later use.
#ifndef __has_feature             // how Clang tells of it
#define __has_feature(feature) 0  // NOLINT(bugprone-reserved-identifier)
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr size_t kMostKept = 0;
#else
constexpr size_t kMostKept = 32;
#endif

thread_local bool has_kept_blocks = false;

void free_block(void* block) { ::operator delete(block, std::align_val_t{kSmallBlockAlignment}); }

void free_kept_blocks(void*) {
  free_blocks.room = 0;
  while (free_blocks.first) free_block(std::exchange(free_blocks.first, free_blocks.first->next));
}

// A pthread key empties the cache, because its destructor runs after those of thread_local objects,
// which may free tensors.
pthread_key_t blocks_key;
const bool kHasBlocksKey = pthread_key_create(&blocks_key, free_kept_blocks) == 0;

bool free_blocks_as_thread_ends() {
  return kHasBlocksKey && pthread_setspecific(blocks_key, &blocks_key) == 0;
}

}  // namespace

void* new_block() {
  return ::operator new(kSmallBlockBytes, std::align_val_t{kSmallBlockAlignment});
}

void keep_first_or_free(void* block) noexcept {
  if (kMostKept == 0 || std::exchange(has_kept_blocks, true) || !free_blocks_as_thread_ends())
    return free_block(block);
  free_blocks.room = kMostKept;
  return_small_block(block);
}

}  // namespace pdplug::detail
