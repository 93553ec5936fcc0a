// matmul and its gradient.
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/stacks.hpp"

namespace pd::plugins::host {
namespace {

// Launches out = a b, for stacks that describe these arguments.
void launch_product(Context context, const Argument (&arguments)[3], const Stack& out,
                    const Stack& a, const Stack& b) {
  launch(context, arguments, [out, a, b](Buffer out_data, Buffer a_data, Buffer b_data) {
    if (out.numel() == 0) return;
    const WideStack result(out.at(out_data));
    multiply_stacks(result.get(), a.at(a_data), b.at(b_data));
    result.write();
  });
}

void matmul(Context context, TensorRef x, TensorRef y, bool transpose_x, bool transpose_y,
            TensorMut out) {
  const Roles roles = roles_of(x, y, transpose_x, transpose_y);
  const Argument result = output(context, out, x.dtype());
  launch_product(context, {result, input(x), input(y)}, roles.result(Stack(out)),
                 roles.left(Stack(x)), roles.right(Stack(y)));
}

void matmul_grad(Context context, TensorRef x, TensorRef y, TensorRef out_grad, bool transpose_x,
                 bool transpose_y, std::optional<TensorMut> x_grad,
                 std::optional<TensorMut> y_grad) {
  const Roles roles = roles_of(x, y, transpose_x, transpose_y);
  const Stack grad = roles.result(Stack(out_grad));
  if (x_grad) {
    const Argument result = output(context, x_grad, x.dtype());
    launch_product(context, {result, input(out_grad), input(y)}, roles.left(Stack(*x_grad)), grad,
                   roles.right(Stack(y)).transposed());
  }
  if (y_grad) {
    const Argument result = output(context, y_grad, x.dtype());
    launch_product(context, {result, input(x), input(out_grad)}, roles.right(Stack(*y_grad)),
                   roles.left(Stack(x)).transposed(), grad);
  }
}

}  // namespace

void register_matmul(Plugin& plugin) {
  const KernelOptions strided = KernelOptions().strided();
  plugin.kernel<matmul, FloatTypes, int32_t, int64_t>("matmul", strided);
  plugin.kernel<matmul_grad, FloatTypes>("matmul_grad", strided);
}

}  // namespace pd::plugins::host
