// How put_along_axis combines a value with the element that it goes to.
#ifndef PDPLUG_PLUGINS_COMMON_COMBINE_HPP
#define PDPLUG_PLUGINS_COMMON_COMBINE_HPP

#include <pdplug/error.hpp>

#include <cstdint>
#include <string_view>

namespace pd::plugins {

enum class Combine : uint8_t { assign, add, multiply, mean, least, greatest };

// From the op's attribute `reduce`.
inline Combine combine_named(std::string_view reduce) {
  if (reduce == "assign") return Combine::assign;
  if (reduce == "add") return Combine::add;
  if (reduce == "mul" || reduce == "multiply") return Combine::multiply;
  if (reduce == "mean") return Combine::mean;
  if (reduce == "amin") return Combine::least;
  require(reduce == "amax", "attribute 'reduce' is '", reduce, "', which names no reduction");
  return Combine::greatest;
}

}  // namespace pd::plugins

#endif
