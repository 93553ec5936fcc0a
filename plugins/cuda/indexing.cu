// arange, uniform, tril, gather_nd and the matmul of integers: a thread for each item of the
// output, so neighbours write neighbours.
#include "cuda/grids.hpp"
#include "cuda/items.hpp"
#include "cuda/run.hpp"
#include "cuda/values.hpp"

namespace pd::cuda {
namespace {

template <class Number>
struct RangeSequence {
  Number start;
  Number step;

  PD_HOST_DEVICE Number operator()(int64_t i) const {
    return plugins::Add{}(start, plugins::Multiply{}(static_cast<Number>(i), step));
  }
};

// Writes number i of a sequence, converted to the output's dtype, which is among `Types`.
template <class Sequence, class Types = OrderedTypes>
struct SequenceItem {
  Operand out;
  Sequence sequence;

  PD_HOST_DEVICE void operator()(int64_t i) const { store(i, sequence(i), Types{}); }

  template <class Number, class T, class... Rest>
  PD_HOST_DEVICE void store(int64_t i, Number value, TypeList<T, Rest...>) const {
    if (out.dtype == dtype_of<T>) {
      static_cast<T*>(out.data)[i] = convert<T>(value);
    } else if constexpr (sizeof...(Rest) > 0) {
      store(i, value, TypeList<Rest...>{});
    }
  }
};

// A zero of every dtype is all zero bytes.
template <class Bits>
struct TrilItem {
  Bits* out;
  const Bits* x;
  AxisSplit shape;
  int32_t diagonal;

  PD_HOST_DEVICE void operator()(int64_t i) const {
    const bool kept = i % shape.inner <= i / shape.inner % shape.length + diagonal;
    store_one(out + i, kept ? load_one(x + i) : Bits{});
  }
};

// Slices move as units of whatever size their alignment allows.
template <class Unit>
struct GatherItem {
  Unit* out;
  const Unit* x;
  Operand index;
  int64_t units;  // in a slice
  volatile ValueFault* fault;
  int depth;
  int64_t dims[PD_MAX_RANK];

  PD_HOST_DEVICE void operator()(int64_t i) const {
    // An empty slice has one item too, so that its index is checked.
    const int64_t tuple = units > 0 ? i / units : i;
    const int64_t unit = i - tuple * units;
    uint64_t slice = 0;  // may overflow if `x` is empty, and is then not used
    bool valid = true;
    for (int d = 0; d < depth && valid; ++d) {
      const int64_t id = index_at(index, tuple * depth + d);
      valid = id >= -dims[d] && id < dims[d];
      slice = slice * dims[d] + id + (id < 0 ? dims[d] : 0);
      if (!valid && (unit == 0 || units == 0)) {
        fault->index = id;
        fault->raise(ValueFault::kGatherIndex);
      }
    }
    if (units > 0) out[i] = valid ? x[slice * units + unit] : Unit{};
  }
};

// cuBLASLt has no product of int32 or int64. One that wraps has the same bits without a sign.
template <class Bits>
struct ProductItem {
  Bits* out;
  const Bits* x;
  const Bits* y;
  int64_t m, n, k;
  bool transpose_x, transpose_y;
  Walk batch;

  PD_HOST_DEVICE void operator()(int64_t i) const {
    const Walk::Offsets at = batch(i / (m * n));
    const int64_t row = i / n % m;
    const int64_t column = i % n;
    Bits total = 0;
    for (int64_t j = 0; j < k; ++j) {
      total += x[at.of[1] + (transpose_x ? j * m + row : row * k + j)] *
               y[at.of[2] + (transpose_y ? column * k + j : j * n + column)];
    }
    out[at.of[0] + row * n + column] = total;
  }
};

}  // namespace

void queue_range(Operand out, int64_t count, int64_t start, int64_t step, cudaStream_t stream) {
  queue_items(SequenceItem<RangeSequence<int64_t>>{out, {start, step}}, count, stream);
}

void queue_range(Operand out, int64_t count, double start, double step, cudaStream_t stream) {
  queue_items(SequenceItem<RangeSequence<double>>{out, {start, step}}, count, stream);
}

void queue_uniform(Operand out, int64_t count, const plugins::UniformSequence& sequence,
                   cudaStream_t stream) {
  queue_items(SequenceItem<plugins::UniformSequence, plugins::FloatTypes>{out, sequence}, count,
              stream);
}

void queue_integer_matmul(void* out, Operand x, const void* y, const MatmulPlan& plan,
                          cudaStream_t stream) {
  const auto queue = [&](auto size) {
    using Bits = Word<decltype(size)::value>;
    queue_items(ProductItem<Bits>{static_cast<Bits*>(out), static_cast<const Bits*>(x.data),
                                  static_cast<const Bits*>(y), plan.m, plan.n, plan.k,
                                  plan.transpose_x, plan.transpose_y, Walk(plan.batch)},
                plan.batch.numel() * plan.m * plan.n, stream);
  };
  visit_size(x.dtype, queue, std::integer_sequence<int, 4, 8>{});
}

void queue_tril(void* out, Operand x, AxisSplit shape, int32_t diagonal, cudaStream_t stream) {
  visit_size(x.dtype, [&](auto size) {
    using Bits = Word<decltype(size)::value>;
    queue_items(
        TrilItem<Bits>{static_cast<Bits*>(out), static_cast<const Bits*>(x.data), shape, diagonal},
        shape.outer * shape.length * shape.inner, stream);
  });
}

void queue_gather(void* out, const void* x, Shape dims, int64_t slice_bytes, Operand index,
                  int64_t tuples, cudaStream_t stream) {
  visit_unit(static_cast<size_t>(slice_bytes), x, out, [&](auto unit) {
    using Unit = decltype(unit);
    GatherItem<Unit> item{static_cast<Unit*>(out),
                          static_cast<const Unit*>(x),
                          index,
                          slice_bytes / int64_t{sizeof(Unit)},
                          value_fault(),
                          static_cast<int>(dims.size()),
                          {}};
    std::copy(dims.begin(), dims.end(), item.dims);
    queue_items(item, tuples * std::max<int64_t>(item.units, 1), stream);
  });
}

}  // namespace pd::cuda
