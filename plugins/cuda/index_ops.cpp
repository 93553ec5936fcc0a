// take_along_axis and put_along_axis, which take any strides, and check_range.
#include "common/axes.hpp"
#include "common/tensor_loop.hpp"
#include "cuda/along_axis.hpp"
#include "cuda/loops.hpp"
#include "cuda/ops.hpp"

namespace pd::cuda {
namespace {

AxisLoop axis_loop(TensorRef indexed, TensorRef indices, TensorRef plain, int32_t axis) {
  AxisLoop along{{}, static_cast<int>(plugins::axis_index(axis, indices.rank())), 1, 0};
  plugins::Loop<3>& loop = along.loop;
  loop.rank = std::max(static_cast<int>(indices.rank()), 1);
  loop.dims[0] = 1;
  std::copy(indices.shape().begin(), indices.shape().end(), loop.dims);
  plugins::add_input(loop, AxisLoop::kIndexed, indexed);
  plugins::add_input(loop, AxisLoop::kIndices, indices);
  plugins::add_input(loop, AxisLoop::kPlain, plain);
  if (indexed.rank() > 0) along.axis_size = indexed.shape()[along.axis];
  along.axis_stride = std::exchange(loop.strides[AxisLoop::kIndexed][along.axis], 0);
  return along;
}

void take_along_axis(Context context, TensorRef arr, TensorRef indices, int32_t axis,
                     TensorMut out) {
  context.allocate(out, arr.dtype());
  if (out.size() > 0)
    queue_take(axis_loop(arr, indices, out, axis), context.stream<cudaStream_t>());
}

void put_along_axis(Context context, TensorRef arr, TensorRef indices, TensorRef values,
                    int32_t axis, std::string_view reduce, bool include_self, TensorMut out) {
  const Combine reduction = plugins::combine_named(reduce);
  // pdplug's inference has checked these two, but Paddle's may not have.
  const DataType dtype = arr.dtype();
  require(values.dtype() == dtype, "input 'values' is ", values.dtype(), ", but 'arr' is ", dtype);
  require(
      reduction == Combine::assign || (dtype != PD_DTYPE_COMPLEX64 && dtype != PD_DTYPE_COMPLEX128),
      "input 'arr' is ", dtype, ", so 'reduce' must be 'assign'");
  const auto stream = context.stream<cudaStream_t>();
  plugins::Loop<2> copy;
  if (plugins::prepare_elementwise(copy, context, out, dtype, {arr}) &&
      (arr.raw_data() != out.raw_data() || arr.strides() != out.strides()))
    queue_copy(copy, stream);
  if (indices.size() > 0)
    queue_put(axis_loop(out, indices, values, axis), reduction, include_self, stream);
}

void check_range(Context context, TensorRef x, int64_t min, int64_t max, std::string_view name,
                 TensorMut out) {
  auto* result = context.allocate<int64_t>(out);
  if (out.size() == 0) return;
  queue_check_range(result, plugins::operand_of(x), x.size(), Range::named(name, min, max),
                    context.stream<cudaStream_t>());
}

}  // namespace

void register_index_ops(Plugin& plugin) {
  const KernelOptions indexed = KernelOptions().strided().input(1, PD_DTYPE_UNDEFINED);
  plugin.kernel<take_along_axis, AllTypes>("take_along_axis", indexed);
  plugin.kernel<put_along_axis, AllTypes>("put_along_axis", indexed);
  plugin.kernel<check_range, int32_t, int64_t>("check_range",
                                               KernelOptions().output(0, PD_DTYPE_INT64));
}

}  // namespace pd::cuda
