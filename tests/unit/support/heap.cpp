#include "support/heap.hpp"

#include <malloc.h>

#include <cerrno>
#include <cstdlib>
#include <new>

namespace {

template <class Allocate>
void* unless_refused(const void* caller, Allocate allocate) {
  ++support::heap::requests;
  const auto refuses = support::heap::refuses.load();
  if (refuses && refuses(caller)) return errno = ENOMEM, nullptr;
  void* block = allocate();
  if (block && !SANITIZED) ++support::heap::live_blocks;
  return block;
}

}  // namespace

#define UNLESS_REFUSED(allocation) \
  unless_refused(__builtin_return_address(0), [&] { return allocation; })

#if SANITIZED

static void* or_throw(void* block) { return block ? block : throw std::bad_alloc(); }

// The sanitizer's forms that do not throw do the work, so that its own operator delete matches.
void* operator new(size_t size) {
  return or_throw(UNLESS_REFUSED(operator new(size, std::nothrow)));
}
void* operator new[](size_t size) {
  return or_throw(UNLESS_REFUSED(operator new[](size, std::nothrow)));
}
void* operator new(size_t size, std::align_val_t alignment) {
  return or_throw(UNLESS_REFUSED(operator new(size, alignment, std::nothrow)));
}

#else

// libstdc++'s operator new calls malloc or aligned_alloc, so it comes here as well.
// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for its own allocator.
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
void __libc_free(void*);

void* malloc(size_t size) noexcept { return UNLESS_REFUSED(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) noexcept {
  return UNLESS_REFUSED(__libc_calloc(count, size));
}
void* realloc(void* old, size_t size) noexcept {
  void* block = UNLESS_REFUSED(__libc_realloc(old, size));
  if (old && block) --support::heap::live_blocks;
  return block;
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return UNLESS_REFUSED(__libc_memalign(alignment, size));
}
int posix_memalign(void** out, size_t alignment, size_t size) noexcept {
  *out = aligned_alloc(alignment, size);
  return *out ? 0 : ENOMEM;
}
void free(void* block) noexcept {
  if (block) --support::heap::live_blocks;
  __libc_free(block);
}
}
// NOLINTEND(bugprone-reserved-identifier)

#endif
