#include <limits>

#include "common/arithmetic.hpp"
#include "cuda/index.hpp"
#include "cuda/layer_plan.hpp"
#include "cuda/layers.hpp"
#include "cuda/loops.hpp"
#include "cuda/resources.hpp"

namespace pd::cuda {
namespace {

template <class T>
using TotalFor = std::conditional_t<std::is_same_v<T, double> || std::is_same_v<T, uint64_t>, T,
                                    std::conditional_t<std::is_integral_v<T>, int64_t, float>>;

template <class Total>
struct Sum {
  static constexpr Total kIdentity = 0;
  __device__ static Total combine(Total a, Total b) { return plugins::Add{}(a, b); }
};

template <class Total>
struct Greatest {
  using Limits = std::numeric_limits<Total>;
  static constexpr Total kIdentity = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  __device__ static Total combine(Total a, Total b) {
    return a > b || a != a ? a : b;
  }  // a NaN wins
};

template <class Total>
struct Least {
  using Limits = std::numeric_limits<Total>;
  static constexpr Total kIdentity = Limits::has_infinity ? Limits::infinity() : Limits::max();
  __device__ static Total combine(Total a, Total b) { return plugins::Minimum{}(a, b); }
};

// The order of the sums depends on the shape alone, so a result is the same on every run.
template <class Op, class T, class Total>
__global__ void __launch_bounds__(kThreads)
    reduce_pass(const T* x, Total* out, ReducePass pass, Total divisor) {
  __shared__ Total totals[kThreads];
  const AxisSplit& shape = pass.shape;
  const int along = threadIdx.x / pass.inner_threads % pass.length_threads;
  const int per_outer = pass.inner_threads * pass.length_threads;
  const int64_t inner_blocks = ceil_div<int64_t>(shape.inner, pass.inner_threads);
  for (int64_t block = blockIdx.x; block < pass.blocks; block += gridDim.x) {
    const int64_t inner =
        block % inner_blocks * pass.inner_threads + threadIdx.x % pass.inner_threads;
    const int64_t part = block / inner_blocks % pass.parts;
    const int64_t outer =
        block / inner_blocks / pass.parts * (kThreads / per_outer) + threadIdx.x / per_outer;
    const bool inside = inner < shape.inner && outer < shape.outer;
    const int64_t end = inside ? ::min(shape.length, (part + 1) * pass.part_length) : 0;
    const T* line = x + outer * shape.length * shape.inner + inner;

    Total total = Op::kIdentity;
#pragma unroll 8
    for (int64_t i = part * pass.part_length + along; i < end; i += pass.length_threads) {
      total = Op::combine(total, convert<Total>(load(line + i * shape.inner)));
    }
    for (int distance = pass.length_threads / 2; distance > 0; distance /= 2) {
      totals[threadIdx.x] = total;
      __syncthreads();
      if (along < distance)
        total = Op::combine(total, totals[threadIdx.x + distance * pass.inner_threads]);
      __syncthreads();
    }
    if (inside && along == 0)
      out[(outer * pass.parts + part) * shape.inner + inner] = total / divisor;
  }
}

void queue_cast(plugins::Operand to, plugins::Operand from, int64_t count, cudaStream_t stream) {
  plugins::Loop<2> loop;
  loop.rank = 1;
  loop.dims[0] = count;
  loop.strides[0][0] = loop.strides[1][0] = 1;
  loop.operands[0] = to;
  loop.operands[1] = from;
  if (count > 0) queue_copy(loop, stream);
}

// Reduces `x`, which holds `dtype` in the shape of `like`. Totals stay wide until the very end.
template <template <class> class Op>
void reduce(Context context, const void* x, DataType dtype, TensorRef like, Shape axes,
            bool averages, TensorMut out) {
  void* result = context.allocate(out, out.dtype());
  if (out.size() == 0) return;
  const auto stream = context.stream<cudaStream_t>();
  const std::vector<ReducePass> passes = plan_reduction(like.shape(), axes);
  visit_among(OrderedTypes{}, dtype, [&](auto type) {
    using T = typename decltype(type)::type;
    using Total = TotalFor<T>;
    const bool direct = out.dtype() == dtype_of<Total>;
    std::unique_ptr<Scratch> previous;
    for (const ReducePass& pass : passes) {
      const bool last = &pass == &passes.back();
      const auto count = static_cast<size_t>(pass.shape.outer * pass.parts * pass.shape.inner);
      auto next = std::make_unique<Scratch>(last && direct ? 0 : count * sizeof(Total), stream);
      const auto queue = [&](const auto* source) {
        reduce_pass<Op<Total>><<<blocks_for(pass.blocks * kThreads), kThreads, 0, stream>>>(
            source, static_cast<Total*>(last && direct ? result : next->data()), pass,
            static_cast<Total>(last && averages ? like.size() / out.size() : 1));
        check_launch();
      };
      previous ? queue(static_cast<const Total*>(previous->data()))
               : queue(static_cast<const T*>(x));
      previous = std::move(next);
    }
    if (!direct)
      queue_cast({result, out.dtype()}, {previous->data(), dtype_of<Total>}, out.size(), stream);
  });
}

}  // namespace

// With a dtype given, each element is cast to it before the sum.
void sum(Context context, TensorRef x, IntArray axes, DataType dtype, bool, TensorMut out) {
  if (dtype == PD_DTYPE_UNDEFINED || dtype == x.dtype())
    return reduce<Sum>(context, x.raw_data(), x.dtype(), x, axes, false, out);
  const auto stream = context.stream<cudaStream_t>();
  const Scratch cast(static_cast<size_t>(x.size()) * size_of(dtype), stream);
  queue_cast({cast.data(), dtype}, {const_cast<void*>(x.raw_data()), x.dtype()}, x.size(), stream);
  reduce<Sum>(context, cast.data(), dtype, x, axes, false, out);
}

void mean(Context context, TensorRef x, IntArray axes, bool, TensorMut out) {
  reduce<Sum>(context, x.raw_data(), x.dtype(), x, axes, true, out);
}

void max(Context context, TensorRef x, IntArray axes, bool, TensorMut out) {
  reduce<Greatest>(context, x.raw_data(), x.dtype(), x, axes, false, out);
}

void min(Context context, TensorRef x, IntArray axes, bool, TensorMut out) {
  reduce<Least>(context, x.raw_data(), x.dtype(), x, axes, false, out);
}

}  // namespace pd::cuda
