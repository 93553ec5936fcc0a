// The data-movement and elementwise ops, which take any strides.
#include "common/elementwise_kernels.hpp"
#include "common/kernels.hpp"
#include "cuda/functions.hpp"
#include "cuda/loops.hpp"
#include "cuda/ops.hpp"

namespace pd::cuda {
namespace {

using plugins::Loop, plugins::prepare_elementwise;

struct RunOnStream {
  static void copy(Context context, const Loop<2>& loop) {
    queue_copy(loop, context.stream<cudaStream_t>());
  }
  static void fill(Context context, const Loop<1>& loop, const plugins::Element& value) {
    queue_fill(loop, value, context.stream<cudaStream_t>());
  }
  static void binary(Context context, plugins::BinaryOp op, const Loop<3>& loop) {
    queue_binary(op, loop, context.stream<cudaStream_t>());
  }
};

void map_unary(Context context, const Unary& function, TensorRef x, TensorMut out) {
  Loop<2> loop;
  if (prepare_elementwise(loop, context, out, x.dtype(), {x}))
    queue_function(function, loop, context.stream<cudaStream_t>());
}

template <class Family>
void map_binary(Context context, const Family& function, TensorRef x, TensorRef y, TensorMut out,
                DataType dtype) {
  Loop<3> loop;
  if (prepare_elementwise(loop, context, out, dtype, {x, y}))
    queue_function(function, loop, context.stream<cudaStream_t>());
}

struct ElementwiseBackend {
  template <class F>
  static void map(Context context, const F& function, TensorRef x, TensorMut out) {
    map_unary(context, Unary::of(function), x, out);
  }

  static void map(Context context, const plugins::Power& power, TensorRef x, TensorMut out) {
    if (power.exponent == 2) return map(context, plugins::FixedPower<2>{}, x, out);
    if (power.exponent == 3) return map(context, plugins::FixedPower<3>{}, x, out);
    map_unary(context, Unary::of(power), x, out);
  }

  template <class F>
  static void map(Context context, const F& function, TensorRef x, TensorRef y, TensorMut out,
                  DataType dtype) {
    using Family = std::conditional_t<is_in_family<F, 2, true>(), Comparison, Binary>;
    const bool may_fault = std::is_same_v<F, plugins::Divide> && !plugins::is_float(dtype);
    map_binary(context, Family::of(function, may_fault ? value_fault() : nullptr), x, y, out,
               dtype);
  }

  static void where(Context context, TensorRef condition, TensorRef x, TensorRef y, TensorMut out) {
    Loop<4> loop;
    if (prepare_elementwise(loop, context, out, x.dtype(), {condition, x, y}))
      queue_where(loop, context.stream<cudaStream_t>());
  }
};

}  // namespace

void register_map_ops(Plugin& plugin) {
  plugins::Kernels<RunOnStream>::register_all(plugin);
  plugins::ElementwiseKernels<ElementwiseBackend>::register_all(plugin);
}

}  // namespace pd::cuda
