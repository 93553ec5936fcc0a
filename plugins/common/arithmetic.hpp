// What add and multiply mean for one pair of elements, on every device.
#ifndef PDPLUG_PLUGINS_COMMON_ARITHMETIC_HPP
#define PDPLUG_PLUGINS_COMMON_ARITHMETIC_HPP

#include <pdplug/numeric.hpp>

#include <cstdint>
#include <type_traits>

namespace pd::plugins {
namespace detail {

// The type that T computes in. Integers use an unsigned type that is not promoted to int, because
// only unsigned overflow wraps.
template <class T>
using Computed =
    std::conditional_t<std::is_integral_v<T>,
                       std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>,
                       std::conditional_t<is_small_float<T>, float, T>>;

}  // namespace detail

// For bool this is "or". Read the operands with pd::load.
struct Add {
  template <class T>
  PD_HOST_DEVICE T operator()(T a, T b) const {
    return convert<T>(convert<detail::Computed<T>>(a) + convert<detail::Computed<T>>(b));
  }
};

// For bool this is "and". Read the operands with pd::load.
struct Multiply {
  template <class T>
  PD_HOST_DEVICE T operator()(T a, T b) const {
    return convert<T>(convert<detail::Computed<T>>(a) * convert<detail::Computed<T>>(b));
  }
};

}  // namespace pd::plugins

#endif
