// Prints each row of test_rust_layout.py in the same words as describe.rs.
#include <pdplug/pdplug.h>

#include <cstdio>
#include <string>
#include <type_traits>

namespace {

template <class T>
std::string describe();

template <class Result, class... Parameters>
std::string describe_function(Result (*)(Parameters...)) {
  return (std::string("fn(") + ... + (describe<Parameters>() + ",")) + ")" + describe<Result>();
}

// A struct, like void, is "?": it has rows of its own.
template <class T>
std::string describe() {
  using Target = std::remove_pointer_t<T>;
  if constexpr (std::is_function_v<Target>) {
    return describe_function(T());
  } else if constexpr (std::is_pointer_v<T>) {
    return (std::is_const_v<Target> ? "*const " : "*mut ") +
           describe<std::remove_const_t<Target>>();
  } else if constexpr (std::is_array_v<T>) {
    return std::to_string(std::extent_v<T>) + " of " + describe<std::remove_extent_t<T>>();
  } else if constexpr (std::is_enum_v<T>) {
    return describe<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return "bool";
  } else if constexpr (std::is_arithmetic_v<T>) {
    const char* kind = std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u";
    return kind + std::to_string(8 * sizeof(T));
  } else {
    return "?";
  }
}

}  // namespace

#define layout(T) std::printf(#T " has %zu bytes, aligned to %zu\n", sizeof(T), alignof(T))
#define field(T, name)                                         \
  std::printf(#T "." #name " at %zu: %s\n", offsetof(T, name), \
              describe<decltype(T().name)>().c_str())
#define alias(T) std::printf(#T ": %s\n", describe<T>().c_str())
#define function(name, ...) std::printf(#name ": %s\n", describe<decltype(&(name))>().c_str())
#define constant(name) std::printf(#name " = %ld\n", static_cast<long>(name))
#define dtype_row(value, name, bytes) std::printf(name " is %d, of %d bytes\n", value, bytes);

int main() {
  PD_FOR_EACH_DTYPE(dtype_row)
#include "rows.inc"
}
