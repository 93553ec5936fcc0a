// Plain loops over a functor. They are always inlined, so that the compiler vectorises them for the
// SIMD target of whichever function uses them.
#ifndef PDPLUG_PLUGINS_CPU_OPS_ELEMENT_LOOPS_HPP
#define PDPLUG_PLUGINS_CPU_OPS_ELEMENT_LOOPS_HPP

#include <pdplug/numeric.hpp>

#include <cstdint>
#include <type_traits>

#include "cpu/kernels.hpp"

namespace pd::plugins::host {

template <class Op, class Out, class... In>
[[gnu::always_inline]] inline void map_elements(Op op, int64_t count, Out* out, const In*... in) {
  PD_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < count; ++i) out[i] = op(load(in + i)...);
}

// The body of a RowFunction whose context is an Op that takes one, two or three T.
template <class Op, class T>
[[gnu::always_inline]] inline void map_operands(const void* context, void* const* operands,
                                                int64_t count) {
  const Op& op = *static_cast<const Op*>(context);
  const auto* x = static_cast<const T*>(operands[1]);
  if constexpr (std::is_invocable_v<Op, T>) {
    map_elements(op, count, static_cast<decltype(op(*x))*>(operands[0]), x);
  } else if constexpr (std::is_invocable_v<Op, T, T>) {
    const auto* y = static_cast<const T*>(operands[2]);
    map_elements(op, count, static_cast<decltype(op(*x, *y))*>(operands[0]), x, y);
  } else {
    map_elements(op, count, static_cast<T*>(operands[0]), x, static_cast<const T*>(operands[2]),
                 static_cast<const T*>(operands[3]));
  }
}

// Folds each column of a matrix that has at least one row, with `stride` elements between rows.
template <class Op, class T>
[[gnu::always_inline]] inline void fold_columns(T* out, const T* in, int64_t rows, int64_t cols,
                                                int64_t stride) {
  const Op op;
  map_elements([](T x) { return x; }, cols, out, in);
  int64_t row = 1;
  const auto five = [op](T a, T b, T c, T d, T e) { return op(a, op(op(b, c), op(d, e))); };
  for (; row + 4 <= rows; row += 4) {
    const T* next = in + row * stride;
    map_elements(five, cols, out, out, next, next + stride, next + 2 * stride, next + 3 * stride);
  }
  for (; row < rows; ++row) map_elements(op, cols, out, out, in + row * stride);
}

}  // namespace pd::plugins::host

#endif
