// What the exact elementwise ops mean for one element, on every device. Read a bool operand with
// pd::load. Add and Multiply take every dtype; the others take integers, float and double, so a
// 16-bit float is converted to float first, and the result is rounded once.
#ifndef PDPLUG_PLUGINS_COMMON_ARITHMETIC_HPP
#define PDPLUG_PLUGINS_COMMON_ARITHMETIC_HPP

#include <pdplug/numeric.hpp>

#include <cmath>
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

template <class T>
PD_HOST_DEVICE bool is_nan([[maybe_unused]] T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(value);
  } else {
    return false;
  }
}

}  // namespace detail

// For bool this is "or".
struct Add {
  template <class T>
  PD_HOST_DEVICE T operator()(T a, T b) const {
    return convert<T>(convert<detail::Computed<T>>(a) + convert<detail::Computed<T>>(b));
  }
};

// For bool this is "and".
struct Multiply {
  template <class T>
  PD_HOST_DEVICE T operator()(T a, T b) const {
    return convert<T>(convert<detail::Computed<T>>(a) * convert<detail::Computed<T>>(b));
  }
};

struct Subtract {
  template <class T>
  PD_HOST_DEVICE T operator()(T a, T b) const {
    return convert<T>(convert<detail::Computed<T>>(a) - convert<detail::Computed<T>>(b));
  }
};

// An integer over 0 gives 0, and the kernel must report it.
struct Divide {
  template <class T>
  PD_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      if (b == 0) return 0;
      // The lowest value over -1 would trap.
      if (std::is_signed_v<T> && b == static_cast<T>(-1)) return Subtract{}(T{0}, a);
    }
    return static_cast<T>(a / b);
  }
};

// NaN wins.
struct Maximum {
  template <class T>
  PD_HOST_DEVICE T operator()(T a, T b) const {
    return a > b || detail::is_nan(a) ? a : b;
  }
};

struct Minimum {
  template <class T>
  PD_HOST_DEVICE T operator()(T a, T b) const {
    return a < b || detail::is_nan(a) ? a : b;
  }
};

struct Equal {
  template <class T>
  PD_HOST_DEVICE bool operator()(T a, T b) const {
    return a == b;
  }
};

struct NotEqual {
  template <class T>
  PD_HOST_DEVICE bool operator()(T a, T b) const {
    return a != b;
  }
};

struct LessThan {
  template <class T>
  PD_HOST_DEVICE bool operator()(T a, T b) const {
    return a < b;
  }
};

struct LessEqual {
  template <class T>
  PD_HOST_DEVICE bool operator()(T a, T b) const {
    return a <= b;
  }
};

struct BitwiseAnd {
  template <class T>
  PD_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(a & b);
  }
};

struct BitwiseOr {
  template <class T>
  PD_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(a | b);
  }
};

struct BitwiseNot {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    if constexpr (std::is_same_v<T, bool>) {
      return !x;
    } else {
      return static_cast<T>(~x);
    }
  }
};

struct Where {
  template <class T>
  PD_HOST_DEVICE T operator()(bool condition, T x, T y) const {
    return condition ? x : y;
  }
};

struct Abs {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::fabs(x);
    } else {
      return Minimum{}(x, T{0}) == 0 ? x : Subtract{}(T{0}, x);
    }
  }
};

struct Floor {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return std::floor(x);
  }
};

struct Relu {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return Maximum{}(x, T{0});
  }
};

struct ReluGrad {
  template <class T>
  PD_HOST_DEVICE T operator()(T out, T out_grad) const {
    return out <= 0 ? T{0} : out_grad;
  }
};

// (x + before) * factor + after, in W. Integers of any size wrap rightly in uint64_t.
template <class W>
struct Scale {
  W before;
  W factor;
  W after;

  static Scale of(W factor, W bias, bool bias_after_scale) {
    // Adding -0 changes nothing, where adding 0 would turn -0 into 0.
    const auto nothing = static_cast<W>(-0.0);
    if (bias == 0) return {nothing, factor, nothing};
    return bias_after_scale ? Scale{nothing, factor, bias} : Scale{bias, factor, nothing};
  }

  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return convert<T>((convert<W>(x) + before) * factor + after);
  }
};

// From the nearer end, so that both ends are exact.
struct Lerp {
  template <class T>
  PD_HOST_DEVICE T operator()(T x, T y, T weight) const {
    const T span = y - x;
    return std::fabs(weight) < T(0.5) ? x + span * weight : y - span * (1 - weight);
  }
};

// x + value * Combine(y, z), where Combine is Multiply or Divide.
template <class Combine>
struct AddScaled {
  double value;

  template <class T>
  PD_HOST_DEVICE T operator()(T x, T y, T z) const {
    return x + Combine{}(static_cast<T>(value) * y, z);
  }
};

struct IntegerPower {
  std::uint64_t exponent;

  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    T result = 1;
    for (std::uint64_t rest = exponent; rest != 0; rest >>= 1U, x = Multiply{}(x, x)) {
      if ((rest & 1U) != 0) result = Multiply{}(result, x);
    }
    return result;
  }
};

}  // namespace pd::plugins

#endif
