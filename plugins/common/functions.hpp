// What the elementwise functions mean for one float or double, on every device. Unlike
// arithmetic.hpp's, their last bits may differ between devices.
#ifndef PDPLUG_PLUGINS_COMMON_FUNCTIONS_HPP
#define PDPLUG_PLUGINS_COMMON_FUNCTIONS_HPP

#include <pdplug/numeric.hpp>

#include <cmath>

namespace pd::plugins {

struct Sqrt {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return std::sqrt(x);
  }
};

struct Exp {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return std::exp(x);
  }
};

struct Log {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return std::log(x);
  }
};

struct Tanh {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return std::tanh(x);
  }
};

struct Power {
  double exponent;

  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return static_cast<T>(std::pow(static_cast<double>(x), exponent));
  }
};

// Power for an exponent of 2, 3, 1/2, -1 or -1/2, which need no logarithm.
template <int Numerator, int Denominator = 1>
struct FixedPower {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    if constexpr (Numerator < 0) {
      return 1 / FixedPower<-Numerator, Denominator>{}(x);
    } else if constexpr (Denominator == 2) {
      // Unlike sqrt, pow takes -0 to 0 and -infinity to infinity.
      return std::fabs(x == -T(INFINITY) ? x : std::sqrt(x));
    } else if constexpr (Numerator > 1) {
      return x * FixedPower<Numerator - 1>{}(x);
    } else {
      return x;
    }
  }
};

// Both forms of gelu are x times a gate that rises from 0 to 1. This gate is the normal
// distribution's.
struct NormalGate {
  template <class T>
  PD_HOST_DEVICE static T value(T x) {
    return T(0.5) * std::erfc(x * T(-0.70710678118654752440));
  }
  template <class T>
  PD_HOST_DEVICE static T slope(T x) {
    return T(0.39894228040143267794) * std::exp(T(-0.5) * x * x);
  }
};

// (1 + tanh(u)) / 2, as the logistic function of 2u, which does not cancel when u is negative.
struct TanhGate {
  // 2u = linear * x + cubic * x^3
  static constexpr double linear = 2 * 0.79788456080286535588;
  static constexpr double cubic = linear * 0.044715;

  template <class T>
  PD_HOST_DEVICE static T value(T x) {
    return 1 / (1 + std::exp(-x * (T(linear) + T(cubic) * x * x)));
  }
  template <class T>
  PD_HOST_DEVICE static T slope(T x) {
    // Far out, the second factor overflows.
    const T bell = value(x) * value(-x);
    return bell == 0 ? bell : bell * (T(linear) + T(3 * cubic) * x * x);
  }
};

template <class Gate>
struct Gelu {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return x * Gate::value(x);
  }
};

template <class Gate>
struct GeluGrad {
  template <class T>
  PD_HOST_DEVICE T operator()(T x, T out_grad) const {
    return out_grad * (Gate::value(x) + x * Gate::slope(x));
  }
};

}  // namespace pd::plugins

#endif
