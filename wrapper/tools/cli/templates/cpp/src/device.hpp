// The device. Put your driver's calls here; for now its memory is the host's.
#pragma once

#include <cstdlib>
#include <cstring>
#include <string>

// Members are found by name, and `pdplug inspect` lists those that were. They may be called from
// several threads at once, and fail by throwing. Only the first four are required.
struct Device {
  // Null if there is no room. The host caches blocks, and adds byte offsets to their addresses.
  void* allocate(size_t bytes) { return std::malloc(bytes); }
  void deallocate(void* data, size_t /*bytes*/) { std::free(data); }
  void copy_to_device(void* dst, const void* src, size_t bytes) { std::memcpy(dst, src, bytes); }
  void copy_to_host(void* dst, const void* src, size_t bytes) { std::memcpy(dst, src, bytes); }

  void copy_within(void* dst, const void* src, size_t bytes) { std::memcpy(dst, src, bytes); }
  static std::string describe(int /*id*/) { return "mydevice, in host memory"; }
};
