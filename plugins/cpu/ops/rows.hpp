// Work on each line of a tensor along one axis, written as if for dense rows of one type.
#ifndef PDPLUG_PLUGINS_CPU_OPS_ROWS_HPP
#define PDPLUG_PLUGINS_CPU_OPS_ROWS_HPP

#include <cstdint>

#include "common/axes.hpp"
#include "cpu/ops/buffer.hpp"

namespace pd::plugins::host {

// Converts [outer, rows, cols] into [outer, cols, rows].
void swap_last_dims(Buffer to, Buffer from, int64_t outer, int64_t rows, int64_t cols);

using LineFunction = void (*)(const void* body, int64_t first, int64_t rows, void* const* operands);

// As for_each_batch, with the output first in `operands`.
void for_each_line(AxisSplit split, PD_DataType working, const Buffer (&operands)[3],
                   LineFunction function, const void* body);

// Covers the outer * inner rows of `length` elements, on several threads, with calls of
// `body(first, rows, T* out, const T* a, const T* b)` for rows that lie one after another. `b` may
// be absent, and `out` may be exactly `a` even if the buffers differ. `body` must not throw.
template <class T, class Body>
void for_each_batch(AxisSplit split, Buffer out, Buffer a, Buffer b, const Body& body) {
  const LineFunction function = [](const void* self, int64_t first, int64_t rows,
                                   void* const* operands) {
    (*static_cast<const Body*>(self))(first, rows, static_cast<T*>(operands[0]),
                                      static_cast<const T*>(operands[1]),
                                      static_cast<const T*>(operands[2]));
  };
  for_each_line(split, dtype_of<T>, {out, a, b}, function, &body);
}

// The same, with a call of `body(row, out, a, b)` for each row.
template <class T, class Body>
void for_each_row(AxisSplit split, Buffer out, Buffer a, Buffer b, const Body& body) {
  const auto each = [&](int64_t first, int64_t rows, T* to, const T* x, const T* y) {
    for (int64_t r = 0, at = 0; r < rows; ++r, at += split.length) {
      body(first + r, to + at, x + at, y != nullptr ? y + at : y);
    }
  };
  for_each_batch<T>(split, out, a, b, each);
}

// The sum of term(i) for i from `begin` up to `end`, added in pairs so that errors stay small.
template <class Term>
double sum_terms(int64_t begin, int64_t end, const Term& term) {
  if (end - begin > 128) {
    const int64_t middle = begin + (end - begin) / 2;
    return sum_terms(begin, middle, term) + sum_terms(middle, end, term);
  }
  double sum = 0;
  for (int64_t i = begin; i < end; ++i) sum += term(i);
  return sum;
}

}  // namespace pd::plugins::host

#endif
