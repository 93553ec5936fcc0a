// arange, tril and gather_nd: a thread for each item of the output, so neighbours write neighbours.
#include "cuda/grids.hpp"
#include "cuda/launch.cuh"
#include "cuda/run.hpp"
#include "cuda/values.hpp"

namespace pd::cuda {
namespace {

template <class Item>
struct ItemKernel {
  using Shared = void;
  Item item;
  int64_t count;

  PD_HOST_DEVICE void operator()(int64_t block, uint32_t thread) const {
    const int64_t i = block * kThreads + thread;
    if (i < count) item(i);
  }
};

template <class Item>
void queue_items(const Item& item, int64_t count, cudaStream_t stream) {
  LaunchOn{stream}.grid(ItemKernel<Item>{item, count}, ceil_div<int64_t>(count, kThreads));
}

template <class Number>
struct RangeItem {
  Operand out;
  Number start;
  Number step;

  PD_HOST_DEVICE void operator()(int64_t i) const {
    store(i, plugins::Add{}(start, plugins::Multiply{}(static_cast<Number>(i), step)),
          OrderedTypes{});
  }

  template <class T, class... Rest>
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
      const int64_t id = index_at(tuple * depth + d);
      valid = id >= -dims[d] && id < dims[d];
      slice = slice * dims[d] + id + (id < 0 ? dims[d] : 0);
      if (!valid && (unit == 0 || units == 0)) {
        fault->index = id;
        fault->raise(ValueFault::kGatherIndex);
      }
    }
    if (units > 0) out[i] = valid ? x[slice * units + unit] : Unit{};
  }

  PD_HOST_DEVICE int64_t index_at(int64_t at) const {
    return index.dtype == PD_DTYPE_INT32 ? static_cast<const int32_t*>(index.data)[at]
                                         : static_cast<const int64_t*>(index.data)[at];
  }
};

}  // namespace

void queue_range(Operand out, int64_t count, int64_t start, int64_t step, cudaStream_t stream) {
  queue_items(RangeItem<int64_t>{out, start, step}, count, stream);
}

void queue_range(Operand out, int64_t count, double start, double step, cudaStream_t stream) {
  queue_items(RangeItem<double>{out, start, step}, count, stream);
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
