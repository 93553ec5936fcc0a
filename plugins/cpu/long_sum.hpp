// Sums of very many float32 matrices. One float32 accumulator rounds away more of each term as it
// grows, and past 2^24 equal terms it stops growing. So a long sum is made from two halves.
#ifndef PDPLUG_PLUGINS_CPU_LONG_SUM_HPP
#define PDPLUG_PLUGINS_CPU_LONG_SUM_HPP

#include <algorithm>
#include <cstdint>
#include <memory>

#include "cpu/gemm.hpp"
#include "cpu/window.hpp"

namespace pd::plugins::host {

// The most terms that one float32 accumulator takes. If they are all equal, which is a bad case,
// their sum is off by about 2 parts in 10,000.
inline constexpr int64_t max_float_terms = int64_t{1} << 14;

// Makes `out`, which is float32 [rows, cols], the sum of `terms`. `write_sum(Matrix to, Interval
// part)` does that for a part of at most `max_part` terms. The part that comes first is given `out`
// itself, and the others a row-major temporary.
template <class WriteSum>
void sum_in_halves(Matrix out, int64_t rows, int64_t cols, Interval terms, int64_t max_part,
                   const WriteSum& write_sum) {
  if (terms.size() <= std::max<int64_t>(max_part, 1)) return write_sum(out, terms);
  const int64_t middle = terms.begin + terms.size() / 2;
  sum_in_halves(out, rows, cols, {terms.begin, middle}, max_part, write_sum);
  const std::unique_ptr<float[]> rest(new float[rows * cols]);
  sum_in_halves({rest.get(), cols, 1}, rows, cols, {middle, terms.end}, max_part, write_sum);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < cols; ++col) out.at<float>(row, col) += rest[row * cols + col];
  }
}

}  // namespace pd::plugins::host

#endif
