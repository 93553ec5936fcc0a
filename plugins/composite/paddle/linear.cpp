// A product with a bias in one op, and the gradient of an embedding that counts its rows.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

void store_linear_gradients(const Value& x, const Value& weight, const Value& out_grad,
                            bool transpose_x, bool transpose_weight, const Value& x_grad,
                            const Value& weight_grad, const Value& bias_grad) {
  if (x_grad || weight_grad) {
    call_into("matmul_grad", {x, weight, out_grad},
              {{"transpose_x", transpose_x}, {"transpose_y", transpose_weight}},
              {x_grad, weight_grad});
  }
  if (bias_grad) store(bias_grad, sum_to(widened(out_grad), bias_grad.shape()));
}

void linear_v2(Context context, TensorRef input, TensorRef weight, TensorRef bias,
               bool transpose_weight, TensorMut out) {
  call_into("linear", {input, weight, bias}, {{"transpose_weight", transpose_weight}},
            {allocated(context, out)});
}

void linear_v2_grad(Context context, TensorRef input, TensorRef weight, TensorRef,
                    TensorRef out_grad, bool transpose_weight, MaybeOut input_grad,
                    MaybeOut weight_grad, MaybeOut bias_grad) {
  store_linear_gradients(input, weight, out_grad, false, transpose_weight,
                         allocated(context, input_grad), allocated(context, weight_grad),
                         allocated(context, bias_grad));
}

// The gradient of an activation would need `reserve_space` in the format of NVIDIA's library.
void refuse_epilogue(std::string_view activation) {
  if (activation != "none")
    fail(PD_ERROR_UNSUPPORTED, "the activation ", activation, " must be a call of its own");
}

void gemm_epilogue(Context context, TensorRef x, TensorRef y, TensorRef bias, bool trans_x,
                   bool trans_y, std::string_view activation, TensorMut out, MaybeOut) {
  refuse_epilogue(activation);
  call_into("linear", {x, y, bias}, {{"transpose_x", trans_x}, {"transpose_weight", trans_y}},
            {allocated(context, out)});
}

void gemm_epilogue_grad(Context context, TensorRef x, TensorRef y, MaybeIn, TensorRef out_grad,
                        bool trans_x, bool trans_y, std::string_view activation, MaybeOut x_grad,
                        MaybeOut y_grad, MaybeOut bias_grad) {
  refuse_epilogue(activation);
  store_linear_gradients(x, y, out_grad, trans_x, trans_y, allocated(context, x_grad),
                         allocated(context, y_grad), allocated(context, bias_grad));
}

// Each row gets the mean of its gradients, and not their sum.
void scaled_embedding_grad(Context context, TensorRef x, TensorRef, TensorRef out_grad,
                           int64_t padding_idx, TensorMut weight_grad) {
  const Value result = allocated(context, weight_grad), grads = widened(out_grad);
  if (result.size() == 0) return;
  const auto sum_by_row = [&](const Value& terms) {
    const Value table = empty(terms.place(), terms.dtype(), {result.dim(0), terms.dim(-1)});
    return call("embedding_grad", {x, table, terms}, {{"padding_idx", padding_idx}});
  };
  const Value ones = full(grads.place(), grads.dtype(), grads.slice(-1, 0, 1).shape(), 1);
  store(result, "divide", {sum_by_row(grads), maximum(sum_by_row(ones), 1)});
}

}  // namespace

void define_linear(Plugin& plugin) {
  define<linear_v2, Floats>(
      plugin,
      "linear_v2(Tensor input, Tensor weight, Tensor bias, bool transpose_weight) -> (Tensor out)",
      "linear:key");
  define<linear_v2_grad, Floats>(
      plugin,
      "linear_v2_grad(Tensor input, Tensor weight, Tensor bias, Tensor out_grad, "
      "bool transpose_weight) -> (Tensor? input_grad, Tensor? weight_grad, Tensor? bias_grad)",
      "matmul_grad:key sum");
  define<gemm_epilogue, Floats>(
      plugin,
      "fused_gemm_epilogue(Tensor x, Tensor y, Tensor bias, bool trans_x, bool trans_y, "
      "str activation) -> (Tensor out, Tensor? reserve_space)",
      "linear:key");
  define<gemm_epilogue_grad, Floats>(
      plugin,
      "fused_gemm_epilogue_grad(Tensor x, Tensor y, Tensor? reserve_space, Tensor out_grad, "
      "bool trans_x, bool trans_y, str activation) "
      "-> (Tensor? x_grad, Tensor? y_grad, Tensor? bias_grad)",
      "matmul_grad:key sum");
  define<scaled_embedding_grad, Floats, int32_t, int64_t>(
      plugin,
      "embedding_with_scaled_gradient_grad(Tensor x, Tensor weight, Tensor out_grad, "
      "int64 padding_idx) -> (Tensor weight_grad)",
      "embedding_grad:float32 maximum:float32 divide:float32");
}

}  // namespace pd::composite::paddle
