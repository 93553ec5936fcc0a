// Chooses one of the elementwise functions of common/functions.hpp at run time. For host and
// device.
//
// The functions with the same number of inputs and the same kind of result are a family. A family
// is one kernel for each word size, which branches to its function. Every thread takes the same
// branch.
#pragma once

#include <cstring>

#include "common/functions.hpp"
#include "cuda/fault.hpp"

namespace pd::cuda {

// The shared functions, and two cheaper forms of Power.
template <class... Shared>
TypeList<Shared..., plugins::FunctionOf<plugins::FixedPower<2>, plugins::FloatTypes>,
         plugins::FunctionOf<plugins::FixedPower<3>, plugins::FloatTypes>>
    with_fixed_powers(TypeList<Shared...>);
using Functions = decltype(with_fixed_powers(plugins::AllFunctions{}));

// Divide, which also notes an integer divisor of 0.
struct CheckedDivide {
  bool* found_zero;

  template <class T>
  PD_HOST_DEVICE T operator()(T a, T b) const {
    *found_zero |= std::is_integral_v<T> && b == 0;
    return plugins::Divide{}(a, b);
  }
};

// Whether F takes `Inputs` operands, and gives a bool if and only if `GivesBool`.
template <class F, int Inputs, bool GivesBool>
PD_HOST_DEVICE constexpr bool is_in_family() {
  if constexpr (Inputs == 1 && std::is_invocable_v<F, float>) {
    return std::is_same_v<std::invoke_result_t<F, float>, bool> == GivesBool;
  } else if constexpr (Inputs == 2 && std::is_invocable_v<F, float, float>) {
    return std::is_same_v<std::invoke_result_t<F, float, float>, bool> == GivesBool;
  } else {
    return false;
  }
}

// One function of a family, as a value that can be passed to the family's kernel.
template <int Inputs, bool GivesBool>
struct FamilyMember {
  static constexpr int kInputs = Inputs;
  static constexpr bool kGivesBool = GivesBool;

  int position = 0;                      // in Functions
  uint64_t fields[3] = {};               // the bytes of the function object
  volatile ValueFault* fault = nullptr;  // needed only to divide integers

  template <class F>
  static FamilyMember of(const F& function, volatile ValueFault* fault = nullptr) {
    static_assert(is_in_family<F, Inputs, GivesBool>());
    static_assert(std::is_trivially_copyable_v<F> && sizeof(F) <= sizeof fields);
    FamilyMember member{plugins::position_of<F>(Functions{}), {}, fault};
    if constexpr (!std::is_empty_v<F>) std::memcpy(member.fields, &function, sizeof function);
    return member;
  }

  // Calls `apply` with the function object and returns true, or returns false if the function is
  // not defined for T. The host checks for that before it launches anything.
  template <class T, class Apply>
  PD_HOST_DEVICE bool choose(const Apply& apply) const {
    return choose_from<T, 0>(apply, Functions{});
  }

 private:
  template <class T, int Position, class Apply, class Entry, class... Rest>
  PD_HOST_DEVICE bool choose_from(const Apply& apply, TypeList<Entry, Rest...>) const {
    using F = typename Entry::Function;
    if constexpr (is_in_family<F, Inputs, GivesBool>() &&
                  plugins::is_among<T, typename Entry::Types>) {
      if (position == Position) {
        apply_function<F>(apply);
        return true;
      }
    }
    if constexpr (sizeof...(Rest) > 0) {
      return choose_from<T, Position + 1>(apply, TypeList<Rest...>{});
    } else {
      return false;
    }
  }

  template <class F, class Apply>
  PD_HOST_DEVICE void apply_function(const Apply& apply) const {
    if constexpr (std::is_same_v<F, plugins::Divide>) {
      bool found_zero = false;
      apply(CheckedDivide{&found_zero});
      if (found_zero) fault->raise(ValueFault::kZeroDivisor);
    } else {
      F function{};
      if constexpr (!std::is_empty_v<F>) ::memcpy(&function, fields, sizeof function);
      apply(function);
    }
  }
};

using Unary = FamilyMember<1, false>;
using Binary = FamilyMember<2, false>;
using Comparison = FamilyMember<2, true>;

}  // namespace pd::cuda
