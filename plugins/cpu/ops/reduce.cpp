// A long axis is cut into chunks of a fixed length, whose results are then reduced in the same way.
// That keeps sums accurate, and gives threads work even when there is only one result.
#include "cpu/ops/reduce.hpp"

#include <pdplug/error.hpp>

#include <algorithm>
#include <memory>

#include "cpu/ops/element_loops.hpp"
#include "cpu/ops/float_rows.hpp"

namespace pd::plugins::host {
namespace {

constexpr int64_t row_chunk = 4096;
constexpr int64_t column_chunk = 128;
// How many columns are folded together, when read in place and when converted first.
constexpr int64_t strip_in_place = 2048;
constexpr int64_t strip_converted = 64;

template <class Op, class T>
T fold_in_pairs(const T* x, int64_t count) {
  const Op op;
  if (count > 128) {
    return op(fold_in_pairs<Op>(x, count / 2), fold_in_pairs<Op>(x + count / 2, count - count / 2));
  }
  T result = x[0];
  int64_t i = 1;
  for (; i + 4 <= count; i += 4)
    result = op(result, op(op(x[i], x[i + 1]), op(x[i + 2], x[i + 3])));
  for (; i < count; ++i) result = op(result, x[i]);
  return result;
}

template <class Op, class T>
constexpr Fold<T> plain_fold = {
    [](T* out, const T* in, int64_t rows, int64_t cols) {
      for (int64_t r = 0; r < rows; ++r) out[r] = fold_in_pairs<Op>(in + r * cols, cols);
    },
    [](T* out, const T* in, int64_t rows, int64_t cols, int64_t stride) {
      fold_columns<Op>(out, in, rows, cols, stride);
    }};

template <class T>
Fold<T> fold_for(Reducer reducer) {
  if constexpr (std::is_same_v<T, float>) {
    const FloatRows& simd = float_rows();
    return reducer == Reducer::max ? simd.max : reducer == Reducer::min ? simd.min : simd.sum;
  } else {
    return reducer == Reducer::max   ? plain_fold<Maximum, T>
           : reducer == Reducer::min ? plain_fold<Minimum, T>
                                     : plain_fold<Add, T>;
  }
}

// [outer, length] into [outer, chunks].
template <class T>
void fold_row_chunks(Fold<T> fold, T* out, Buffer x, AxisSplit split) {
  const int64_t chunks = pieces_of(split.length, row_chunk);
  const int64_t longest = std::min(split.length, row_chunk);
  const int64_t rows_per_call = row_chunk / longest;
  parallel_items(split.outer * chunks, longest * sizeof(T), [&](int64_t begin, int64_t end) {
    T scratch[row_chunk];
    for (int64_t item = begin; item < end; item += rows_per_call) {
      const int64_t rows = std::min(rows_per_call, end - item);
      const int64_t col = item % chunks * row_chunk;
      const int64_t cols = std::min(row_chunk, split.length - col);
      const Buffer part = x.part(item / chunks * split.length + col, rows * cols);
      fold.each_row(out + item, read_block(part, scratch), rows, cols);
    }
  });
}

// `x` starts at the strip's first element.
template <class T>
void fold_strip(Fold<T> fold, T* out, Buffer x, int64_t rows, int64_t cols, int64_t stride) {
  if (x.dtype == dtype_of<T>) return fold.each_column(out, x.as<T>(), rows, cols, stride);
  T scratch[column_chunk * strip_converted];
  if (cols == stride) {
    read_block(x.part(0, rows * cols), scratch);
  } else {
    for (int64_t r = 0; r < rows; ++r) read_block(x.part(r * stride, cols), scratch + r * cols);
  }
  fold.each_column(out, scratch, rows, cols, cols);
}

// [outer, length, inner] into [outer, chunks, inner].
template <class T>
void fold_column_chunks(Fold<T> fold, T* out, Buffer x, AxisSplit split) {
  const int64_t chunks = pieces_of(split.length, column_chunk);
  const int64_t width =
      std::min(split.inner, x.dtype == dtype_of<T> ? strip_in_place : strip_converted);
  const int64_t strips = pieces_of(split.inner, width);
  const int64_t bytes = std::min(split.length, column_chunk) * width * sizeof(T);
  parallel_items(split.outer * chunks * strips, bytes, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      const int64_t chunk = item / strips;
      const int64_t row = chunk % chunks * column_chunk;
      const int64_t col = item % strips * width;
      const int64_t first = (chunk / chunks * split.length + row) * split.inner + col;
      fold_strip(fold, out + chunk * split.inner + col, x.part(first, x.size - first),
                 std::min(column_chunk, split.length - row), std::min(width, split.inner - col),
                 split.inner);
    }
  });
}

template <class T>
void fold_steps(Fold<T> fold, T* out, Buffer x, Span<AxisSplit> steps) {
  std::unique_ptr<T[]> held;
  for (const AxisSplit& step : steps) {
    AxisSplit split = step;
    do {
      const int64_t chunks = pieces_of(split.length, split.inner == 1 ? row_chunk : column_chunk);
      const int64_t size = split.outer * chunks * split.inner;
      const bool last = chunks == 1 && &step + 1 == steps.end();
      std::unique_ptr<T[]> partial(last ? nullptr : new T[size]);
      T* to = last ? out : partial.get();
      (split.inner == 1 ? fold_row_chunks<T> : fold_column_chunks<T>)(fold, to, x, split);
      x = buffer_of(to, size);
      held = std::move(partial);
      split.length = chunks;
    } while (split.length > 1);
  }
}

}  // namespace

Reduction::Reduction(Shape shape, uint64_t mask) {
  if (std::count(shape.begin(), shape.end(), 0) > 0) return;
  // From the last dim to the first. A dim of 1 does not part two runs.
  AxisSplit rest{split_dims(shape, 0, 0).inner, 1, 1};
  for (size_t d = shape.size(); d-- > 0;) {
    if (shape[d] == 1) continue;
    if ((mask >> d & 1U) != 0) {
      rest.length *= shape[d];
    } else {
      if (rest.length > 1) steps_[step_count_++] = rest;
      rest.length = 1;
      rest.inner *= shape[d];
    }
    rest.outer /= shape[d];
  }
  if (rest.length > 1) steps_[step_count_++] = rest;
}

void reduce_over(Reducer reducer, Buffer out, Buffer x, const Reduction& reduction) {
  if (out.size == 0) return;
  if (out.size == x.size) return convert_elements(out, x);
  require(x.size > 0 || reducer == Reducer::sum || reducer == Reducer::mean,
          "input 'x' is empty, so it has no greatest or least element");
  visit_accumulator(out.dtype, [&](auto type) {
    using T = typename decltype(type)::type;
    const WriteAs<T> result(out);
    if (x.size == 0) std::fill_n(result.data(), out.size, T{0});
    fold_steps(fold_for<T>(reducer), result.data(), x, reduction.steps());
    if (reducer == Reducer::mean) {
      const int64_t count = x.size / out.size;
      for (int64_t i = 0; i < out.size; ++i) {
        result[i] = convert<T>(static_cast<double>(result[i]) / static_cast<double>(count));
      }
    }
    result.finish();
  });
}

}  // namespace pd::plugins::host
