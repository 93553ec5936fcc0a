// Flat addresses for a driver whose memory has only handles.
#pragma once

#include <map>
#include <mutex>

#include "driver.hpp"

namespace opencl {

struct Location {
  cl_mem buffer = nullptr;
  size_t offset = 0;
};

// Knows which buffer each range of addresses stands for. Safe from several threads.
class BufferMap {
 public:
  void add(const void* start, size_t bytes, Owned<cl_mem> buffer) {
    const std::lock_guard lock(mutex_);
    ranges_.emplace(number(start), Range{bytes, std::move(buffer)});
  }

  Owned<cl_mem> remove(const void* start) {
    const std::lock_guard lock(mutex_);
    Owned<cl_mem> buffer = std::move(ranges_.at(number(start)).buffer);
    ranges_.erase(number(start));
    return buffer;
  }

  // The buffer is null if no range holds the address.
  Location find(const void* address) const {
    const std::lock_guard lock(mutex_);
    auto range = ranges_.upper_bound(number(address));
    if (range == ranges_.begin()) return {};
    const size_t offset = number(address) - (--range)->first;
    return offset < range->second.bytes ? Location{range->second.buffer.get(), offset} : Location{};
  }

 private:
  struct Range {
    size_t bytes;
    Owned<cl_mem> buffer;
  };
  static uintptr_t number(const void* address) { return reinterpret_cast<uintptr_t>(address); }

  mutable std::mutex mutex_;
  std::map<uintptr_t, Range> ranges_;
};

}  // namespace opencl
