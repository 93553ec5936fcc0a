// sum, mean, max and min: a fold over each run of neighbouring axes.
#include <limits>
#include <memory>

#include "common/arithmetic.hpp"
#include "cuda/folds.hpp"
#include "cuda/loops.hpp"
#include "cuda/reduce.hpp"
#include "cuda/values.hpp"
#include "cuda/visit_among.hpp"

namespace pd::cuda {
namespace {

template <class T>
using TotalFor = std::conditional_t<std::is_same_v<T, double> || std::is_same_v<T, uint64_t>, T,
                                    std::conditional_t<std::is_integral_v<T>, int64_t, float>>;

template <class Total>
struct Sum : plugins::Add {
  static constexpr Total kIdentity = 0;
};

template <class Total>
struct Greatest : plugins::Maximum {
  using Limits = std::numeric_limits<Total>;
  static constexpr Total kIdentity = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
};

template <class Total>
struct Least : plugins::Minimum {
  using Limits = std::numeric_limits<Total>;
  static constexpr Total kIdentity = Limits::has_infinity ? Limits::infinity() : Limits::max();
};

// It is compiled for each dtype, so that no branch comes between its loads.
template <template <class> class Op, class T>
struct Reduction {
  using State = TotalFor<T>;
  State divisor;

  PD_HOST_DEVICE static State identity() { return Op<State>::kIdentity; }
  PD_HOST_DEVICE static State combine(State a, State b) { return Op<State>{}(a, b); }
  PD_HOST_DEVICE static State lift(Word<sizeof(T)> word, int64_t) {
    return convert<State>(from_word<T>(word));
  }
  // As a word, which is how the next pass reads it.
  PD_HOST_DEVICE void store(void* out, int64_t at, State total) const {
    static_cast<Word<sizeof(State)>*>(out)[at] = to_word(total / divisor);
  }
};

template <template <class> class Op, class T>
void queue_reduction(const ReducePass& pass, const void* x, void* out, TotalFor<T> divisor,
                     cudaStream_t stream) {
  queue_pass<Reduction<Op, T>, Word<sizeof(T)>, Loads::kUnrolled>({divisor}, pass, x, out, true,
                                                                  stream);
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
      auto next =
          std::make_unique<Scratch>(last && direct ? 0 : count_parts(pass) * sizeof(Total), stream);
      void* totals = last && direct ? result : next->data();
      const auto divisor = static_cast<Total>(last && averages ? like.size() / out.size() : 1);
      if (previous) {
        queue_reduction<Op, Total>(pass, previous->data(), totals, divisor, stream);
      } else {
        queue_reduction<Op, T>(pass, x, totals, divisor, stream);
      }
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
