// What every C entry point does: check its handles, and turn an exception into a status.
#pragma once

// The API is declared with default visibility, whatever the rest of the library is built with.
#pragma GCC visibility push(default)
#include <pdplug/api.h>
#pragma GCC visibility pop

#include <cstring>

#include "core/error.hpp"
#include "core/tensor.hpp"
#include "device/device.hpp"

namespace pdplug {

// Runs the body given to it. If that throws, records the failure and returns zero.
struct Guard {
  PD_Status* status;

  template <class Body>
  auto operator<<(Body&& body) const noexcept -> decltype(body()) {
    if (status) *status = C_SUCCESS;
    try {
      return body();
    } catch (...) {
      record_current_failure(status == nullptr);
      if (status) *status = C_FAILED;
      return decltype(body())();
    }
  }
};

// It takes values, so that a caller does not have to keep them in memory in case it fails.
[[noreturn, gnu::cold, gnu::noinline]] inline void fail_null(const char* function,
                                                             const char* argument) {
  fail(PD_ERROR_INVALID_ARGUMENT, function, ": ", argument, " is null");
}

// Records that failure for an entry point that has no PD_GUARD, and so needs no stack frame.
[[gnu::cold, gnu::noinline]] inline void report_null(const char* function, const char* argument,
                                                     PD_Status* status) {
  Guard{status} << [&] { fail_null(function, argument); };
}

// Checks of one C function's arguments, which name that function.
struct Entry {
  const char* function;

  template <class T>
  T& need(T* pointer, const char* argument) const {
    if (!pointer) fail_null(function, argument);
    return *pointer;
  }

  template <class T>
  Span<T> array(T* items, size_t count, const char* argument) const {
    if (count > 0) need(items, argument);
    return {items, count};
  }

  void check_index(size_t index, size_t count, const char* what) const {
    if (index >= count)
      fail(PD_ERROR_OUT_OF_RANGE, function, ": index ", index, " is out of range for ", count, " ",
           what);
  }

  // Writes as much of `full` as the caller's struct has room for, and zeros after that.
  template <class Sized>
  void fill(Sized& given, Sized full, const char* argument) const {
    if (given.size < sizeof given.size)
      fail(PD_ERROR_INVALID_ARGUMENT, function, ": ", argument, "->size is not set");
    full.size = given.size;
    std::memset(&given, 0, full.size);
    std::memcpy(&given, &full, std::min(full.size, sizeof full));
  }
};

inline void check_flags(uint32_t flags, uint32_t allowed) {
  if (flags & ~allowed) fail(PD_ERROR_INVALID_ARGUMENT, "unknown flags ", flags & ~allowed);
}

// The body of an entry point: `PD_GUARD(status) { ... };`. Inside it, PD_NEED(argument)
// dereferences an argument, or fails naming it and the function.
#define PD_GUARD(status)                                  \
  [[maybe_unused]] const ::pdplug::Entry entry{__func__}; \
  return ::pdplug::Guard{status} << [&]()
#define PD_NEED(argument) entry.need(argument, #argument)
#define PD_TEXT(argument) std::string_view(&PD_NEED(argument))
#define PD_ARRAY(argument, count) entry.array(argument, count, #argument)

inline Device& device_or_host(PD_Place* place) { return place ? device_of(*place) : host_device(); }

// A meta tensor is a Tensor too; only its handle's type differs.
inline Tensor* from_meta(PD_MetaTensor* meta) { return reinterpret_cast<Tensor*>(meta); }
inline const Tensor* from_meta(const PD_MetaTensor* meta) {
  return reinterpret_cast<const Tensor*>(meta);
}
inline PD_MetaTensor* as_meta(Tensor* tensor) { return reinterpret_cast<PD_MetaTensor*>(tensor); }

// A list for the caller to free, of `item(0)` up to `item(count - 1)`. Made with new[], as Paddle's
// are, because its C++ wrapper frees some with delete[].
template <class T, class Item>
PD_List owned_list(size_t count, Item&& item) {
  T* items = new T[count];
  for (size_t i = 0; i < count; ++i) items[i] = item(i);
  return {count, items};
}

}  // namespace pdplug
