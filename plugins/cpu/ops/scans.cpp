// argmax and cumsum, which walk along one axis in order.
#include <algorithm>

#include "common/scalars.hpp"
#include "cpu/ops/float_rows.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/reduce.hpp"
#include "cpu/ops/rows.hpp"

namespace pd::plugins::host {
namespace {

constexpr int64_t search_block = 512;

// The first NaN beats everything.
template <class T>
bool beats(T value, T best) {
  return !(value <= best) && !plugins::detail::is_nan(best);
}

template <class T>
T greatest_of(const T* values, int64_t count) {
  T best = values[0];
  if constexpr (std::is_same_v<T, float>) {
    float_rows().max.each_row(&best, values, 1, count);
  } else {
    for (int64_t i = 1; i < count; ++i) best = Maximum{}(best, values[i]);
  }
  return best;
}

// Finds the best block by its greatest value, and searches only that one.
template <class T>
int64_t argmax_of_row(Buffer row) {
  T scratch[search_block];
  const auto size_at = [&](int64_t first) { return std::min(search_block, row.size - first); };
  const auto block_at = [&](int64_t first) {
    return read_block(row.part(first, size_at(first)), scratch);
  };
  T best{};
  int64_t best_first = 0;
  for (int64_t first = 0; first < row.size; first += search_block) {
    const T greatest = greatest_of(block_at(first), size_at(first));
    if (first > 0 && !beats(greatest, best)) continue;
    best = greatest;
    best_first = first;
  }
  const T* values = block_at(best_first);
  const auto ties = [best](T value) { return !beats(best, value); };
  return best_first + (std::find_if(values, values + size_at(best_first), ties) - values);
}

// `x` starts at the first of `cols` columns, which are at most search_block.
template <class T>
void argmax_of_columns(int64_t* out, Buffer x, AxisSplit split, int64_t cols) {
  T scratch[search_block];
  T best[search_block];
  std::copy_n(read_block(x.part(0, cols), scratch), cols, best);
  std::fill_n(out, cols, 0);
  for (int64_t row = 1; row < split.length; ++row) {
    const T* values = read_block(x.part(row * split.inner, cols), scratch);
    for (int64_t i = 0; i < cols; ++i) {
      if (!beats(values[i], best[i])) continue;
      best[i] = values[i];
      out[i] = row;
    }
  }
}

template <class T>
void argmax_along(int64_t* out, Buffer x, AxisSplit split) {
  const int64_t strips = pieces_of(split.inner, search_block);
  const int64_t bytes = split.length * std::min(split.inner, search_block) * sizeof(T);
  parallel_items(split.outer * strips, bytes, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      const int64_t outer = item / strips;
      const int64_t col = item % strips * search_block;
      const int64_t plane = split.length * split.inner;
      const Buffer part = x.part(outer * plane + col, plane - col);
      if (split.inner == 1) {
        out[outer] = argmax_of_row<T>(part);
      } else {
        argmax_of_columns<T>(out + outer * split.inner + col, part, split,
                             std::min(search_block, split.inner - col));
      }
    }
  });
}

void argmax(Context context, TensorRef x, Scalar axis, bool, bool flatten, DataType dtype,
            TensorMut out) {
  const AxisSplit split = scan_split(x, axis, flatten);
  const Argument result = output(context, out, dtype == PD_DTYPE_INT32 ? dtype : PD_DTYPE_INT64);
  if (out.size() == 0) return;
  require(split.length > 0, "input 'x' is empty, so it has no greatest element");
  launch(context, {input(x), result}, [split](Buffer from, Buffer to) {
    const WriteAs<int64_t> indices(to);
    visit_accumulator(from.dtype, [&](auto type) {
      argmax_along<typename decltype(type)::type>(indices.data(), from, split);
    });
    indices.finish();
  });
}

struct RunningSum {
  int64_t length;
  bool exclusive;
  bool reverse;

  template <class T>
  void operator()(int64_t, T* out, const T* x, const T*) const {
    T sum = 0;
    for (int64_t step = 0; step < length; ++step) {
      const int64_t i = reverse ? length - 1 - step : step;
      const T next = sum + x[i];
      out[i] = exclusive ? sum : next;
      sum = next;
    }
  }
};

void cumsum(Context context, TensorRef x, Scalar axis, bool flatten, bool exclusive, bool reverse,
            TensorMut out) {
  const AxisSplit split = scan_split(x, axis, flatten);
  const RunningSum scan{split.length, exclusive, reverse};
  launch(context, {input(x), output(context, out, x.dtype())}, [=](Buffer from, Buffer to) {
    if (is_float(from.dtype)) return for_each_row<double>(split, to, from, {}, scan);
    // Sums that wrap have the same bits with and without a sign.
    from.dtype = to.dtype = without_sign(from.dtype);
    for_each_row<uint64_t>(split, to, from, {}, scan);
  });
}

}  // namespace

void register_scans(Plugin& plugin) {
  plugin.kernel<argmax, RealTypes, bool>("argmax", KernelOptions().output(0, PD_DTYPE_UNDEFINED));
  plugin.kernel<cumsum, RealTypes>("cumsum");
}

}  // namespace pd::plugins::host
