// The elementwise functions, and at the end the list from which the cpu, sim and cuda plugins all
// register their kernels. The functions here take a float or a double, and their last bits may
// differ between devices. The exact ones are in arithmetic.hpp.
#ifndef PDPLUG_PLUGINS_COMMON_FUNCTIONS_HPP
#define PDPLUG_PLUGINS_COMMON_FUNCTIONS_HPP

#include <pdplug/numeric.hpp>

#include <cmath>
#include <tuple>

#include "common/arithmetic.hpp"
#include "common/types.hpp"

namespace pd::plugins {

struct Sqrt {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return std::sqrt(x);
  }
};

struct Rsqrt {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return 1 / std::sqrt(x);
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

struct Sin {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return std::sin(x);
  }
};

struct Cos {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return std::cos(x);
  }
};

struct Erf {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return std::erf(x);
  }
};

struct Tanh {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return std::tanh(x);
  }
};

struct TanhGrad {
  template <class T>
  PD_HOST_DEVICE T operator()(T out, T out_grad) const {
    return out_grad * (1 - out * out);
  }
};

struct Sigmoid {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return 1 / (1 + std::exp(-x));
  }
};

struct SigmoidGrad {
  template <class T>
  PD_HOST_DEVICE T operator()(T out, T out_grad) const {
    return out_grad * (1 - out) * out;
  }
};

struct Silu {
  template <class T>
  PD_HOST_DEVICE T operator()(T x) const {
    return x / (1 + std::exp(-x));
  }
};

struct SiluGrad {
  template <class T>
  PD_HOST_DEVICE T operator()(T x, T out_grad) const {
    const T gate = Sigmoid{}(x);
    return out_grad * gate * (1 + x * (1 - gate));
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

// Stands for the binary function F with its operands in the other order. It needs no loop of its
// own.
template <class F>
struct Swapped {};

// A function of one or two elements, and the element types that it is defined for. It is given a
// 16-bit float as a float, and its result is then rounded once.
template <class F, class... T>
struct FunctionOf {
  using Function = F;
  using Types = TypeList<T...>;
};

// An op that has no attributes, and applies such a function to each element.
template <class F, class... T>
struct ElementwiseOp : FunctionOf<F, T...> {
  constexpr explicit ElementwiseOp(const char* op) : name(op) {}
  const char* name;
};

// A line here gives an op its kernels. add and multiply are in kernels.hpp instead, because they
// also take complex numbers and 8-bit floats.
inline constexpr std::tuple elementwise_ops{
    ElementwiseOp<Abs, RealTypes>("abs"),
    ElementwiseOp<BitwiseAnd, IntegerTypes, bool>("bitwise_and"),
    ElementwiseOp<BitwiseNot, IntegerTypes, bool>("bitwise_not"),
    ElementwiseOp<BitwiseOr, IntegerTypes, bool>("bitwise_or"),
    ElementwiseOp<Cos, FloatTypes>("cos"),
    ElementwiseOp<Divide, RealTypes>("divide"),
    ElementwiseOp<Equal, RealTypes, bool>("equal"),
    ElementwiseOp<Erf, FloatTypes>("erf"),
    ElementwiseOp<Exp, FloatTypes>("exp"),
    ElementwiseOp<Floor, FloatTypes>("floor"),
    ElementwiseOp<Swapped<LessEqual>, RealTypes, bool>("greater_equal"),
    ElementwiseOp<Swapped<LessThan>, RealTypes, bool>("greater_than"),
    ElementwiseOp<LessEqual, RealTypes, bool>("less_equal"),
    ElementwiseOp<LessThan, RealTypes, bool>("less_than"),
    ElementwiseOp<Log, FloatTypes>("log"),
    ElementwiseOp<Maximum, RealTypes, bool>("maximum"),
    ElementwiseOp<Minimum, RealTypes, bool>("minimum"),
    ElementwiseOp<NotEqual, RealTypes, bool>("not_equal"),
    ElementwiseOp<Relu, RealTypes>("relu"),
    ElementwiseOp<ReluGrad, FloatTypes>("relu_grad"),
    ElementwiseOp<Rsqrt, FloatTypes>("rsqrt"),
    ElementwiseOp<Sigmoid, FloatTypes>("sigmoid"),
    ElementwiseOp<SigmoidGrad, FloatTypes>("sigmoid_grad"),
    ElementwiseOp<Silu, FloatTypes>("silu"),
    ElementwiseOp<Sin, FloatTypes>("sin"),
    ElementwiseOp<Sqrt, FloatTypes>("sqrt"),
    ElementwiseOp<Subtract, RealTypes>("subtract"),
    ElementwiseOp<Tanh, FloatTypes>("tanh"),
    ElementwiseOp<TanhGrad, FloatTypes>("tanh_grad"),
};

// The functions of the ops that have attributes. Such an op's kernel, in elementwise_kernels.hpp,
// chooses one of these by its attributes and its dtype.
using AttributeFunctions =
    TypeList<FunctionOf<Gelu<NormalGate>, FloatTypes>, FunctionOf<Gelu<TanhGate>, FloatTypes>,
             FunctionOf<Power, FloatTypes>, FunctionOf<IntegerPower, IntegerTypes>,
             FunctionOf<Scale<float>, float16, bfloat16, float>, FunctionOf<Scale<double>, double>,
             FunctionOf<Scale<std::uint64_t>, IntegerTypes>>;

namespace detail {

template <class... Ops, class... Functions>
TypeList<Ops..., Functions...> both_lists(const std::tuple<Ops...>&, TypeList<Functions...>);

}  // namespace detail

// Both of those lists as one TypeList, each of whose entries is a FunctionOf.
using AllFunctions = decltype(detail::both_lists(elementwise_ops, AttributeFunctions{}));

// Returns the position of the function F in a list of FunctionOf. It must be there.
template <class F, class... Entries>
constexpr int position_of(TypeList<Entries...>) {
  static_assert((std::is_same_v<F, typename Entries::Function> + ...) == 1,
                "each function must be listed once in plugins/common/functions.hpp");
  return index_in<F>(TypeList<typename Entries::Function...>{});
}

}  // namespace pd::plugins

#endif
