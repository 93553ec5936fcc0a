// The ops that choose elements by index or position. A zero of every dtype is all zero bytes.
#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/axes.hpp"
#include "cpu/long_sum.hpp"
#include "cpu/ops/axis_walk.hpp"
#include "cpu/ops/index_mover.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"

namespace pd::plugins::host {
namespace {

// Fills each of the `rows` rows of `to` with the row of `from` that source(row) gives, or with
// zeros if that is negative.
template <class Source>
void gather_rows(Buffer to, Buffer from, int64_t rows, const Source& source) {
  if (to.size == 0) return;
  const int64_t bytes = to.size / rows * static_cast<int64_t>(size_of(to.dtype));
  parallel_items(rows, 2 * bytes + 64, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      char* target = to.as<char>() + row * bytes;
      if (const int64_t index = source(row); index >= 0) {
        std::memcpy(target, from.as<char>() + index * bytes, bytes);
      } else {
        std::memset(target, 0, bytes);
      }
    }
  });
}

ReadAs<int64_t> checked_ids(Buffer x, int64_t rows) {
  ReadAs<int64_t> ids(x);
  for (int64_t i = 0; i < x.size; ++i) {
    if (ids[i] >= 0 && ids[i] < rows) continue;
    fail(PD_ERROR_OUT_OF_RANGE, "input 'x' holds the index ", ids[i], " at position ", i,
         ", but 'weight' has ", rows, " rows");
  }
  return ids;
}

void embedding(Context context, TensorRef x, TensorRef weight, int64_t padding_idx, TensorMut out) {
  const int64_t rows = weight.shape()[0];
  launch(context, {input(x), input(weight), output(context, out, weight.dtype())},
         [=](Buffer indices, Buffer table, Buffer to) {
           const ReadAs<int64_t> ids = checked_ids(indices, rows);
           gather_rows(to, table, indices.size,
                       [&](int64_t i) { return ids[i] == padding_idx ? -1 : ids[i]; });
         });
}

// float64 sums for the rows that have too many terms for float32. Every other row's is null.
class LongRowSums {
 public:
  LongRowSums(Span<int64_t> ids, int64_t rows, int64_t width) {
    if (ids.size() <= max_float_terms) return;
    starts_.resize(rows);
    for (const int64_t id : ids) ++starts_[id];
    int64_t size = 0;
    for (int64_t& start : starts_)
      start = start > max_float_terms ? std::exchange(size, size + width) : kNone;
    sums_.resize(size);
  }

  double* of(int64_t row) {
    return sums_.empty() || starts_[row] == kNone ? nullptr : &sums_[starts_[row]];
  }

 private:
  static constexpr int64_t kNone = -1;
  std::vector<int64_t> starts_;  // in `sums_`, by row. At first it counts each row's terms.
  std::vector<double> sums_;
};

void embedding_grad(Context context, TensorRef x, TensorRef weight, TensorRef out_grad,
                    int64_t padding_idx, TensorMut weight_grad) {
  const int64_t rows = weight.shape()[0];
  const int64_t width = weight.shape()[1];
  const auto job = [=](Buffer indices, Buffer from, Buffer to) {
    const ReadAs<int64_t> ids = checked_ids(indices, rows);
    visit_wide_float(to.dtype, [&](auto type) {
      using W = typename decltype(type)::type;
      const ReadAs<W> terms(from);
      const WriteAs<W> sums(to);
      LongRowSums long_sums({ids.data(), static_cast<size_t>(indices.size)}, rows, width);
      // Each thread owns some rows of the result, so their terms are added in order.
      parallel_items(rows, width * sizeof(W), [&](int64_t begin, int64_t end) {
        std::fill(sums.data() + begin * width, sums.data() + end * width, W{0});
        for (int64_t i = 0; i < indices.size; ++i) {
          if (ids[i] < begin || ids[i] >= end || ids[i] == padding_idx) continue;
          const auto add_to = [&](auto* sum) {
            for (int64_t col = 0; col < width; ++col) sum[col] += terms[i * width + col];
          };
          double* long_sum = long_sums.of(ids[i]);
          long_sum ? add_to(long_sum) : add_to(sums.data() + ids[i] * width);
        }
        for (int64_t row = begin; row < end; ++row) {
          if (const double* sum = long_sums.of(row))
            std::copy_n(sum, width, sums.data() + row * width);
        }
      });
      sums.finish();
    });
  };
  launch(context, {input(x), input(out_grad), output(context, weight_grad, weight.dtype())}, job);
}

// Returns the offset of each element of a strided tensor, in row-major order.
std::vector<int64_t> element_offsets(Shape dims, Shape strides) {
  std::vector<int64_t> offsets{0};
  for (size_t d = dims.size(); d-- > 0;) {
    const size_t inner = offsets.size();
    offsets.resize(inner * dims[d]);
    for (size_t i = inner; i < offsets.size(); ++i) offsets[i] = offsets[i - inner] + strides[d];
  }
  return offsets;
}

// `x` may have any strides, so that a few lookups in a large view do not copy it.
void gather_nd(Context context, TensorRef x, TensorRef index, TensorMut out) {
  const int64_t depth = index.shape()[index.rank() - 1];
  const int64_t tuples = split_at(index.shape(), -1).outer;
  const auto job = [=, dims = x.shape().to_vector(), strides = x.strides().to_vector(),
                    is_dense = x.is_contiguous()](Buffer from, Buffer indices, Buffer to) {
    const ReadAs<int64_t> ids(indices);
    for (int64_t i = 0; i < indices.size; ++i) {
      const int64_t size = dims[i % depth];
      if (ids[i] >= -size && ids[i] < size) continue;
      fail(PD_ERROR_OUT_OF_RANGE, "input 'index' holds ", ids[i], " at position ", i, ", but dim ",
           i % depth, " of 'x' has the size ", size);
    }
    if (to.size == 0) return;
    const int64_t width = to.size / tuples;
    const auto size = static_cast<int64_t>(size_of(to.dtype));
    const size_t rest = dims.size() - depth;
    std::vector<int64_t> offsets;
    // A slice with gaps is taken as a line of elements, which starts at its lowest address.
    int64_t lowest = 0;
    int64_t span = 0;
    if (!is_dense) {
      offsets = element_offsets({dims.data() + depth, rest}, {strides.data() + depth, rest});
      lowest = *std::min_element(offsets.begin(), offsets.end());
      for (int64_t& offset : offsets) span = std::max(span, (offset -= lowest) + 1);
    }
    const IndexMover take(IndexMover::Move::take, to.dtype, to.size);
    parallel_items(tuples, 2 * width * size + 64, [&](int64_t begin, int64_t end) {
      for (int64_t tuple = begin; tuple < end; ++tuple) {
        char* source = from.as<char>();
        char* target = to.as<char>() + tuple * width * size;
        for (int64_t d = 0; d < depth; ++d) {
          const int64_t id = ids[tuple * depth + d];
          source += (id < 0 ? id + dims[d] : id) * strides[d] * size;
        }
        if (is_dense) {
          std::memcpy(target, source, width * size);
        } else {
          const Strand as_indices{reinterpret_cast<char*>(offsets.data()), sizeof(int64_t)};
          const IndexRun line{
              {source + lowest * size, 0}, as_indices, {target, size}, width, true, span, size};
          take.move_line(line);
        }
      }
    });
  };
  launch(context, {input(x), input(index), output(context, out, x.dtype())}, job);
}

void tril(Context context, TensorRef x, int32_t diagonal, TensorMut out) {
  const AxisSplit split = split_at(x.shape(), -2);
  launch(context, {input(x), output(context, out, x.dtype())}, [=](Buffer from, Buffer to) {
    if (to.size == 0) return;
    const auto size = static_cast<int64_t>(size_of(to.dtype));
    const int64_t bytes = split.inner * size;
    parallel_items(split.outer * split.length, 2 * bytes, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t kept =
            std::clamp<int64_t>(row % split.length + diagonal + 1, 0, split.inner) * size;
        std::memmove(to.as<char>() + row * bytes, from.as<char>() + row * bytes, kept);
        std::memset(to.as<char>() + row * bytes + kept, 0, bytes - kept);
      }
    });
  });
}

void take_along_axis(Context context, TensorRef arr, TensorRef indices, int32_t axis,
                     TensorMut out) {
  const Argument result = output(context, out, arr.dtype());
  const auto job = [walk = AxisWalk(arr, indices, out, axis)](Buffer from, Buffer ids, Buffer to) {
    const IndexMover take(IndexMover::Move::take, to.dtype, to.size);
    walk.for_each_tile(from, ids, to, AxisWalk::Lines::split, std::cref(take));
  };
  launch(context, {input(arr), input(indices), result}, job);
}

// The result is whole even if this fails, because later work in the queue may index with it.
void check_range(Context context, TensorRef x, int64_t min, int64_t max, std::string_view name,
                 TensorMut out) {
  const auto job = [=, name = std::string(name)](Buffer from, Buffer to) {
    auto* values = to.as<int64_t>();
    convert_elements(to, from);
    const auto is_outside = [=](int64_t value) { return value < min || value > max; };
    int64_t* bad = std::find_if(values, values + to.size, is_outside);
    if (bad == values + to.size) return;
    const int64_t value = *bad;
    std::transform(bad, values + to.size, bad,
                   [=](int64_t each) { return std::max(std::min(each, max), min); });
    fail(PD_ERROR_OUT_OF_RANGE, "'", name, "' holds ", value, " at position ", bad - values,
         ", which is outside [", min, ", ", max, "]");
  };
  launch(context, {input(x), output(context, out, PD_DTYPE_INT64)}, job);
}

}  // namespace

void register_indexing(Plugin& plugin) {
  plugin.kernel<check_range, int32_t, int64_t>("check_range",
                                               KernelOptions().output(0, PD_DTYPE_INT64));
  plugin.kernel<take_along_axis, AllTypes>("take_along_axis", indexed_by(1).strided());
  plugin.kernel<embedding, AllTypes>("embedding", indexed_by(0));
  plugin.kernel<embedding_grad, FloatTypes>("embedding_grad", indexed_by(0));
  plugin.kernel<gather_nd, AllTypes>("gather_nd", indexed_by(1).input(0, PD_LAYOUT_STRIDED));
  plugin.kernel<tril, AllTypes>("tril");
}

}  // namespace pd::plugins::host
