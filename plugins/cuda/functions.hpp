// The elementwise ops in families, each of which is one kernel for a word size. For host and
// device.
//
// `choose<T>(apply)` calls `apply` with the functor that the op means for T, and returns the true
// that `apply` does. Every thread takes the same branch. If there is none it returns false, which
// the host checks before it launches anything.
#pragma once

#include "common/arithmetic.hpp"
#include "common/functions.hpp"
#include "cuda/fault.hpp"

namespace pd::cuda {

struct Unary {
  enum Op : uint8_t {
    kBitwiseNot,
    kAbs,
    kRelu,
    kScale,
    kPow,
    kSquare,
    kCube,
    kSqrt,
    kExp,
    kLog,
    kTanh,
    kGelu,
    kTanhGelu
  };
  static constexpr int kInputs = 1;

  Op op;
  plugins::Scale<uint64_t> integer_scale = {};
  plugins::Scale<float> float_scale = {};
  plugins::Scale<double> double_scale = {};
  plugins::IntegerPower integer_power = {};
  plugins::Power real_power = {};

  template <class T, class Apply>
  PD_HOST_DEVICE bool choose(const Apply& apply) const {
    using namespace plugins;
    if constexpr (!std::is_same_v<T, bool>) {
      if (op == kAbs) return apply(Abs{});
      if (op == kRelu) return apply(Relu{});
    }
    if constexpr (std::is_same_v<T, bool>) {
      return op == kBitwiseNot && apply(BitwiseNot{});
    } else if constexpr (std::is_integral_v<T>) {
      if (op == kScale) return apply(integer_scale);
      if (op == kPow) return apply(integer_power);
      return op == kBitwiseNot && apply(BitwiseNot{});
    } else {
      if (op == kPow) return apply(real_power);
      if (op == kSquare) return apply(FixedPower<2>{});
      if (op == kCube) return apply(FixedPower<3>{});
      if (op == kSqrt) return apply(Sqrt{});
      if (op == kExp) return apply(Exp{});
      if (op == kLog) return apply(Log{});
      if (op == kTanh) return apply(Tanh{});
      if (op == kGelu) return apply(Gelu<NormalGate>{});
      if (op == kTanhGelu) return apply(Gelu<TanhGate>{});
      if constexpr (std::is_same_v<T, float>) {
        return op == kScale && apply(float_scale);
      } else {
        return op == kScale && apply(double_scale);
      }
    }
  }
};

struct Binary {
  enum Op : uint8_t { kSubtract, kDivide, kMaximum, kMinimum, kBitwiseAnd, kBitwiseOr };
  static constexpr int kInputs = 2;

  Op op;
  volatile ValueFault* fault = nullptr;  // needed only to divide integers

  struct WatchedDivide {
    bool* met_zero;

    template <class T>
    PD_HOST_DEVICE T operator()(T a, T b) const {
      *met_zero |= std::is_integral_v<T> && b == 0;
      return plugins::Divide{}(a, b);
    }
  };

  template <class T, class Apply>
  PD_HOST_DEVICE bool choose(const Apply& apply) const {
    using namespace plugins;
    if constexpr (!std::is_same_v<T, bool>) {
      if (op == kSubtract) return apply(Subtract{});
      if (op == kDivide) {
        bool met_zero = false;
        apply(WatchedDivide{&met_zero});
        if (met_zero) fault->raise(ValueFault::kZeroDivisor);
        return true;
      }
    }
    if constexpr (std::is_integral_v<T>) {
      if (op == kBitwiseAnd) return apply(BitwiseAnd{});
      if (op == kBitwiseOr) return apply(BitwiseOr{});
    }
    if (op == kMaximum) return apply(Maximum{});
    return op == kMinimum && apply(Minimum{});
  }
};

struct Comparison {
  enum Op : uint8_t { kEqual, kNotEqual, kLessThan, kLessEqual };
  static constexpr int kInputs = 2;

  Op op;

  template <class T, class Apply>
  PD_HOST_DEVICE bool choose(const Apply& apply) const {
    if (op == kEqual) return apply(plugins::Equal{});
    if (op == kNotEqual) return apply(plugins::NotEqual{});
    if (op == kLessThan) return apply(plugins::LessThan{});
    return op == kLessEqual && apply(plugins::LessEqual{});
  }
};

}  // namespace pd::cuda
