// The products of matrices and vectors that are not `matmul`, and their gradients.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// `bmm` and `mv` are `matmul` for certain ranks, which Paddle has checked.
void plain_product(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), "matmul", {x, y});
}

void plain_product_grad(Context context, TensorRef x, TensorRef y, TensorRef out_grad,
                        MaybeOut x_grad, MaybeOut y_grad) {
  call_into("matmul_grad", {x, y, out_grad}, {},
            {allocated(context, x_grad), allocated(context, y_grad)});
}

void addmm(Context context, TensorRef input, TensorRef x, TensorRef y, float beta, float alpha,
           TensorMut out) {
  store(allocated(context, out), "linear", {x, y, input}, {{"alpha", alpha}, {"beta", beta}});
}

void addmm_grad(Context context, TensorRef input, TensorRef x, TensorRef y, TensorRef out_grad,
                float alpha, float beta, MaybeOut input_grad, MaybeOut x_grad, MaybeOut y_grad) {
  if (input_grad)
    store(allocated(context, input_grad), sum_to(widened(out_grad), input.shape()) * beta);
  store(allocated(context, x_grad), "linear", {out_grad, y, Value()},
        {{"transpose_weight", true}, {"alpha", alpha}});
  store(allocated(context, y_grad), "linear", {x, out_grad, Value()},
        {{"transpose_x", true}, {"alpha", alpha}});
}

// One product for each row.
void dot(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), matmul(Value(x).unsqueeze(-2), Value(y).unsqueeze(-1)));
}

void dot_grad(Context context, TensorRef x, TensorRef y, TensorRef out_grad, MaybeOut x_grad,
              MaybeOut y_grad) {
  const Value grad =
      x.rank() == 1 ? Value(out_grad).reshape({1}) : Value(out_grad).reshape({x.shape()[0], 1});
  store(allocated(context, x_grad), "multiply", {grad, y});
  store(allocated(context, y_grad), "multiply", {grad, x});
}

}  // namespace

void define_products(Plugin& plugin) {
  const std::string of_two = "(Tensor x, Tensor y) -> (Tensor out)";
  const std::string to_two =
      "(Tensor x, Tensor y, Tensor out_grad) -> (Tensor? x_grad, Tensor? y_grad)";
  const std::string of_three =
      "(Tensor input, Tensor x, Tensor y, float beta, float alpha) -> (Tensor out)";
  const std::string to_three =
      "(Tensor input, Tensor x, Tensor y, Tensor out_grad, float alpha, float beta)"
      " -> (Tensor? input_grad, Tensor? x_grad, Tensor? y_grad)";
  for (const char* name : {"bmm", "mv"})
    define<plain_product, Floats>(plugin, name + of_two, "matmul:key");
  for (const char* name : {"bmm_grad", "mv_grad"})
    define<plain_product_grad, Floats>(plugin, name + to_two, "matmul_grad:key");
  for (const char* name : {"addmm", "baddbmm"})
    define<addmm, Floats>(plugin, name + of_three, "linear:key");
  for (const char* name : {"addmm_grad", "baddbmm_grad"})
    define<addmm_grad, Floats>(plugin, name + to_three, "linear:key sum multiply");
  define<dot, Floats, int32_t, int64_t>(plugin, "dot" + of_two, "matmul:key");
  define<dot_grad, Floats>(plugin, "dot_grad" + to_two, "multiply:key");
}

}  // namespace pd::composite::paddle
