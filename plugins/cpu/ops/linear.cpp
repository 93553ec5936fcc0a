// linear and quantized_linear: a product, and then its scale and bias before it is rounded.
#include <vector>

#include "cpu/engine.hpp"
#include "cpu/mixed_gemm.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/stacks.hpp"

namespace pd::plugins::host {
namespace {

// product = alpha * product + beta * bias. Integers are computed without a sign, so that they wrap.
class Epilogue {
 public:
  Epilogue() = default;
  Epilogue(Scalar alpha, Scalar beta)
      : alpha_(alpha.to<double>()),
        beta_(beta.to<double>()),
        integer_alpha_(alpha.to<int64_t>()),
        integer_beta_(beta.to<int64_t>()) {}

  // `bias`, if there is one, has the dims of `product`.
  void apply(const Stack& product, const std::optional<Stack>& bias, Buffer bias_data) const {
    if (!bias && alpha_ == 1) return;
    const WideStack wide_bias(bias ? bias->at(bias_data) : product);
    wide_bias.read();
    Loop<3> loop;
    loop.rank = product.rank;
    std::copy_n(product.dims, loop.rank, loop.dims);
    for (int k = 0; k < 3; ++k) {
      const Stack& operand = k < 2 ? product : wide_bias.get();
      loop.operands[k] = operand.operands[0];
      std::copy_n(operand.strides[0], loop.rank, loop.strides[k]);
    }
    simplify(loop);
    if (bias && alpha_ == 1 && beta_ == 1) return binary(BinaryOp::add, loop);
    map(loop, {bias ? row_for<true>(product.dtype()) : row_for<false>(product.dtype()), this});
  }

 private:
  template <class T, bool HasBias>
  static void row(const void* context, void* const* operands, int64_t count) {
    const auto& self = *static_cast<const Epilogue*>(context);
    const T alpha = std::is_integral_v<T> ? T(self.integer_alpha_) : T(self.alpha_);
    const T beta = std::is_integral_v<T> ? T(self.integer_beta_) : T(self.beta_);
    auto* out = static_cast<T*>(operands[0]);
    const auto* product = static_cast<const T*>(operands[1]);
    const auto* bias = static_cast<const T*>(operands[2]);
    for (int64_t i = 0; i < count; ++i)
      out[i] = HasBias ? alpha * product[i] + beta * bias[i] : alpha * product[i];
  }

  template <bool HasBias>
  static RowFunction row_for(DataType dtype) {
    if (dtype == PD_DTYPE_FLOAT32) return row<float, HasBias>;
    if (dtype == PD_DTYPE_FLOAT64) return row<double, HasBias>;
    return dtype == PD_DTYPE_INT32 ? row<uint32_t, HasBias> : row<uint64_t, HasBias>;
  }

  double alpha_ = 1, beta_ = 1;
  int64_t integer_alpha_ = 1, integer_beta_ = 1;
};

// `tensor`, repeated to the shape of `out`.
Stack broadcast_stack(TensorRef tensor, TensorMut out) {
  Stack stack(out);
  add_input<1>(stack, 0, tensor);
  return stack;
}

void linear(Context context, TensorRef x, TensorRef weight, MaybeIn bias, bool transpose_x,
            bool transpose_weight, Scalar alpha, Scalar beta, DataType dtype, TensorMut out) {
  const Roles roles = roles_of(x, weight, transpose_x, transpose_weight);
  const Argument result = output(context, out, dtype == PD_DTYPE_UNDEFINED ? x.dtype() : dtype);
  if (out.size() == 0) return;
  if (beta.to<double>() == 0) bias.reset();
  std::optional<Stack> addend;
  if (bias) addend = roles.result(broadcast_stack(*bias, out));
  launch(context, {result, input(x), input(weight), input(bias)},
         [to = roles.result(Stack(out)), a = roles.left(Stack(x)), b = roles.right(Stack(weight)),
          addend, epilogue = Epilogue(alpha, beta)](Buffer out_data, Buffer a_data, Buffer b_data,
                                                    Buffer bias_data) {
           const WideStack product(to.at(out_data));
           multiply_stacks(product.get(), a.at(a_data), b.at(b_data));
           epilogue.apply(product.get(), addend, bias_data);
           product.write();
         });
}

// Where a matrix's elements lie, before its address is known.
struct MatrixLayout {
  explicit MatrixLayout(const MaybeIn& tensor)
      : row_stride(tensor ? tensor->strides()[0] : 0),
        col_stride(tensor ? tensor->strides()[1] : 0) {}
  TypedMatrix at(Buffer buffer) const {
    return {{buffer.data, row_stride, col_stride}, buffer.dtype};
  }

  int64_t row_stride, col_stride;
};

void quantized_linear(Context context, TensorRef x, TensorRef weight, TensorRef scales,
                      MaybeIn offsets, MaybeIn bias, int64_t group_size, TensorMut out) {
  const Argument result = output(context, out, x.dtype());
  if (out.size() == 0) return;
  const int64_t depth = x.shape()[x.rank() - 1];
  const int64_t outputs = weight.shape()[0];
  std::optional<Stack> addend;
  if (bias) addend = broadcast_stack(*bias, out);
  const auto job = [=, to = Stack(out), a = Stack(x), level_layout = MatrixLayout(weight),
                    scale_layout = MatrixLayout(scales), offset_layout = MatrixLayout(offsets)](
                       Buffer out_data, Buffer a_data, Buffer levels, Buffer scale_data,
                       Buffer offset_data, Buffer bias_data) {
    const DataType dtype = wide(a.dtype());
    // Both start as zeros, which is the product if the depth is 0.
    std::vector<char> rows(a.numel() * size_of(dtype)), sums(to.numel() * size_of(dtype));
    const Stack product = dense_wide_stack(to, sums.data());
    if (depth > 0) {
      copy_stack(dense_wide_stack(a, rows.data()), a.at(a_data));
      quantized_gemm({dtype,
                      to.numel() / outputs,
                      outputs,
                      depth,
                      {sums.data(), outputs, 1},
                      {rows.data(), depth, 1},
                      {},
                      true},
                     {level_layout.at(levels), scale_layout.at(scale_data),
                      offset_layout.at(offset_data), group_size > 0 ? group_size : depth},
                     thread_count());
    }
    Epilogue().apply(product, addend, bias_data);
    copy_stack(to.at(out_data), product);
  };
  launch(context, {result, input(x), input(weight), input(scales), input(offsets), input(bias)},
         job);
}

}  // namespace

void register_linear(Plugin& plugin) {
  const KernelOptions strided = KernelOptions().strided();
  plugin.kernel<linear, FloatTypes, int32_t, int64_t>("linear", strided);
  plugin.kernel<quantized_linear, FloatTypes>("quantized_linear", strided);
}

}  // namespace pd::plugins::host
