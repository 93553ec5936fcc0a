// Linking heap.cpp lets a test watch and refuse the whole process's allocations. Under a sanitizer,
// which has a malloc of its own, it sees only operator new, and leaks are the sanitizer's to find.
#ifndef PDPLUG_TESTS_UNIT_SUPPORT_HEAP_HPP
#define PDPLUG_TESTS_UNIT_SUPPORT_HEAP_HPP

#include <atomic>
#include <cstdint>

namespace support::heap {

// Asked about each allocation, on its thread, with the code that wants it. It must not allocate.
inline std::atomic<bool (*)(const void* caller)> refuses{nullptr};

inline thread_local int64_t requests = 0;
inline std::atomic<int64_t> live_blocks{0};

}  // namespace support::heap

#endif
