// The ops that go by an element's position. Their tensors are dense.
#include "common/scalars.hpp"
#include "common/tensor_loop.hpp"
#include "cuda/grids.hpp"
#include "cuda/ops.hpp"
#include "cuda/reduce.hpp"
#include "cuda/values.hpp"

namespace pd::cuda {
namespace {

using plugins::operand_of;

void arange_of(Context context, Scalar start, Scalar end, Scalar step, DataType dtype,
               TensorMut out) {
  plugins::visit_range(start, end, step, out, [&](auto first, auto by) {
    const Operand result{context.allocate(out, dtype), dtype};
    if (out.size() > 0) queue_range(result, out.size(), first, by, context.stream<cudaStream_t>());
  });
}

template <class T>
void arange(Context context, Scalar start, Scalar end, Scalar step, TensorMut out) {
  arange_of(context, start, end, step, dtype_of<T>, out);
}

void uniform(Context context, IntArray shape, DataType dtype, Scalar min, Scalar max, int32_t seed,
             TensorMut out) {
  if (out.shape() != shape) out.set_shape(shape);
  const Operand result{context.allocate(out, dtype), dtype};
  const plugins::UniformSequence sequence({context, seed}, dtype, min.to<double>(),
                                          max.to<double>());
  if (out.size() > 0) queue_uniform(result, out.size(), sequence, context.stream<cudaStream_t>());
}

void integer_matmul(Context context, TensorRef x, TensorRef y, bool transpose_x, bool transpose_y,
                    TensorMut out) {
  void* result = context.allocate(out, x.dtype());
  if (out.size() == 0) return;
  queue_integer_matmul(result, operand_of(x), y.raw_data(),
                       plan_matmul(x.shape(), y.shape(), transpose_x, transpose_y),
                       context.stream<cudaStream_t>());
}

void tril(Context context, TensorRef x, int32_t diagonal, TensorMut out) {
  void* result = context.allocate(out, x.dtype());
  if (out.size() == 0) return;
  queue_tril(result, operand_of(x), plugins::split_at(x.shape(), -2), diagonal,
             context.stream<cudaStream_t>());
}

void gather_nd(Context context, TensorRef x, TensorRef index, TensorMut out) {
  require(index.dtype() == PD_DTYPE_INT32 || index.dtype() == PD_DTYPE_INT64, "index is ",
          index.dtype(), ", not int32 or int64");
  void* result = context.allocate(out, x.dtype());
  if (out.size() == 0 && index.size() == 0) return;
  const AxisSplit tuples = plugins::split_at(index.shape(), -1);
  queue_gather(result, x.raw_data(), {x.shape().data(), static_cast<size_t>(tuples.length)},
               out.size() / tuples.outer * static_cast<int64_t>(size_of(x.dtype())),
               operand_of(index), tuples.outer, context.stream<cudaStream_t>());
}

void argmax(Context context, TensorRef x, Scalar axis, bool, bool flatten, DataType dtype,
            TensorMut out) {
  const DataType index_dtype = dtype == PD_DTYPE_INT32 ? dtype : PD_DTYPE_INT64;
  const Operand result{context.allocate(out, index_dtype), index_dtype};
  if (out.size() == 0) return;
  require(x.size() > 0, "input 'x' is empty, so it has no greatest element");
  queue_argmax(result, operand_of(x), plugins::scan_split(x, axis, flatten),
               context.stream<cudaStream_t>());
}

void argsort(Context context, TensorRef x, int32_t axis, bool descending, bool /*stable*/,
             TensorMut out, TensorMut indices) {
  void* sorted = context.allocate(out, x.dtype());
  auto* order = context.allocate<int64_t>(indices);
  if (out.size() == 0) return;
  queue_argsort(sorted, order, operand_of(x), plugins::split_at(x.shape(), axis), descending,
                context.stream<cudaStream_t>());
}

void cumsum(Context context, TensorRef x, Scalar axis, bool flatten, bool exclusive, bool reverse,
            TensorMut out) {
  void* result = context.allocate(out, x.dtype());
  if (out.size() == 0) return;
  queue_cumsum(result, operand_of(x), plugins::scan_split(x, axis, flatten), exclusive, reverse,
               context.stream<cudaStream_t>());
}

void log_softmax(Context context, TensorRef x, int32_t axis, TensorMut out) {
  void* result = context.allocate(out, x.dtype());
  if (out.size() == 0) return;
  queue_log_softmax(result, operand_of(x), plugins::split_at(x.shape(), axis),
                    context.stream<cudaStream_t>());
}

void rms_norm(Context context, TensorRef x, std::optional<TensorRef> scale,
              Span<int64_t> normalized_shape, double epsilon, TensorMut out,
              std::optional<TensorMut> invvar) {
  void* result = context.allocate(out, x.dtype());
  void* factors = invvar ? context.allocate(*invvar, plugins::wide(x.dtype())) : nullptr;
  if (out.size() == 0) return;
  const size_t first_axis = x.rank() - std::max<size_t>(normalized_shape.size(), 1);
  queue_rms_norm(result, factors, operand_of(x), scale ? operand_of(*scale) : Operand{},
                 plugins::split_dims(x.shape(), first_axis, x.rank()), epsilon,
                 context.stream<cudaStream_t>());
}

}  // namespace

void register_grid_ops(Plugin& plugin) {
  using plugins::RealTypes;
  plugin.kernel("arange", PD_FOR_TYPES(arange, RealTypes));
  plugin.kernel<uniform, plugins::FloatTypes>("uniform");
  plugin.kernel<integer_matmul, int32_t, int64_t>("matmul");
  plugin.kernel<tril, AllTypes>("tril");
  plugin.kernel<gather_nd, AllTypes>("gather_nd", KernelOptions().input(1, PD_DTYPE_UNDEFINED));
  plugin.kernel<argmax, RealTypes, bool>("argmax", KernelOptions().output(0, PD_DTYPE_UNDEFINED));
  plugin.kernel<argsort, RealTypes, bool>("argsort", KernelOptions().output(1, PD_DTYPE_INT64));
  plugin.kernel<sum, OrderedTypes>("sum", KernelOptions().output(0, PD_DTYPE_UNDEFINED));
  plugin.kernel<mean, plugins::FloatTypes>("mean");
  plugin.kernel<max, OrderedTypes>("max");
  plugin.kernel<min, OrderedTypes>("min");
  plugin.kernel<cumsum, RealTypes>("cumsum");
  plugin.kernel<log_softmax, plugins::FloatTypes>("log_softmax");
  plugin.kernel<rms_norm, plugins::FloatTypes>(
      "rms_norm", KernelOptions().input(1, PD_DTYPE_UNDEFINED).output(1, PD_DTYPE_UNDEFINED));
}

}  // namespace pd::cuda
