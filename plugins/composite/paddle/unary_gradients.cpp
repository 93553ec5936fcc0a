// The gradients of the functions of one element. Paddle gives each either the function's input,
// `x`, or its result, `out`.
#include <cmath>

#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

using UnaryGradient = Value (*)(const Value& saved, const Value& grad);

Value abs_gradient(const Value& x, const Value& grad) { return grad * call("sign", {x}); }
Value square_gradient(const Value& x, const Value& grad) { return grad * (x + x); }
Value sqrt_gradient(const Value& out, const Value& grad) { return grad / (out + out); }
Value rsqrt_gradient(const Value& out, const Value& grad) { return grad * -0.5 * out * out * out; }
Value reciprocal_gradient(const Value& out, const Value& grad) { return -grad * out * out; }

Value exp_gradient(const Value& out, const Value& grad) { return grad * out; }
Value expm1_gradient(const Value& out, const Value& grad) { return grad * (out + 1); }
Value log_gradient(const Value& x, const Value& grad) { return grad / x; }
Value log1p_gradient(const Value& x, const Value& grad) { return grad / (x + 1); }
Value log2_gradient(const Value& x, const Value& grad) { return grad / (x * M_LN2); }
Value log10_gradient(const Value& x, const Value& grad) { return grad / (x * M_LN10); }
Value erf_gradient(const Value& x, const Value& grad) { return grad * exp(-x * x) * M_2_SQRTPI; }
Value erfinv_gradient(const Value& out, const Value& grad) {
  return grad * exp(out * out) / M_2_SQRTPI;
}

Value sin_gradient(const Value& x, const Value& grad) { return grad * cos(x); }
Value cos_gradient(const Value& x, const Value& grad) { return -grad * sin(x); }
Value tan_gradient(const Value& x, const Value& grad) { return grad / pow(cos(x), 2); }
Value asin_gradient(const Value& x, const Value& grad) { return grad / sqrt(1 - x * x); }
Value acos_gradient(const Value& x, const Value& grad) { return asin_gradient(x, -grad); }
Value atan_gradient(const Value& x, const Value& grad) { return grad / (x * x + 1); }
Value sinh_gradient(const Value& x, const Value& grad) { return grad * call("cosh", {x}); }
Value cosh_gradient(const Value& x, const Value& grad) { return grad * call("sinh", {x}); }
Value asinh_gradient(const Value& x, const Value& grad) { return grad / sqrt(x * x + 1); }
Value acosh_gradient(const Value& x, const Value& grad) { return grad / sqrt(x * x - 1); }
Value atanh_gradient(const Value& x, const Value& grad) { return grad / (1 - x * x); }

template <UnaryGradient Gradient>
void unary_grad(Context context, TensorRef saved, TensorRef out_grad, TensorMut x_grad) {
  store(allocated(context, x_grad), Gradient(widened(saved), widened(out_grad)));
}

template <UnaryGradient Gradient>
void define_unary_grad(Plugin& plugin, const std::string& name, const char* saved,
                       const char* needs) {
  define<unary_grad<Gradient>, Floats>(
      plugin, name + "(Tensor " + saved + ", Tensor out_grad) -> (Tensor x_grad)", needs,
      PD_OP_ELEMENTWISE);
}

void rounding_grad(Context context, TensorRef, TensorMut x_grad) {
  store(allocated(context, x_grad), 0);
}

void pow_grad(Context context, TensorRef x, TensorRef out_grad, Scalar y, TensorMut x_grad) {
  const auto power = y.to<double>();
  if (power == 0) return store(allocated(context, x_grad), 0);
  const Value base = widened(x);
  store(allocated(context, x_grad), "multiply",
        {widened(out_grad) * power, power == 2 ? base : pow(base, power - 1)});
}

// Outside its range the result is constant if `eps` has clipped it, and otherwise NaN.
void logit_grad(Context context, TensorRef x, TensorRef out_grad, double eps, TensorMut x_grad) {
  const Value value = widened(x);
  store(allocated(context, x_grad), where((value < eps) | (value > 1 - eps), eps == 0 ? NAN : 0,
                                          widened(out_grad) / (value * (1 - value))));
}

void clip_grad(Context context, TensorRef x, TensorRef out_grad, Scalar min, Scalar max,
               TensorMut x_grad) {
  const Value value = x;
  store(allocated(context, x_grad), "where",
        {(value >= min) & (value <= max), out_grad, constant(out_grad, 0)});
}

}  // namespace

void define_unary_gradients(Plugin& plugin) {
  define_unary_grad<abs_gradient>(plugin, "abs_grad", "x", "sign multiply");
  define_unary_grad<square_gradient>(plugin, "square_grad", "x", "add multiply");
  define_unary_grad<sqrt_gradient>(plugin, "sqrt_grad", "out", "add divide");
  define_unary_grad<rsqrt_gradient>(plugin, "rsqrt_grad", "out", "multiply");
  define_unary_grad<reciprocal_gradient>(plugin, "reciprocal_grad", "out", "multiply");
  define_unary_grad<exp_gradient>(plugin, "exp_grad", "out", "multiply");
  define_unary_grad<expm1_gradient>(plugin, "expm1_grad", "out", "add multiply");
  define_unary_grad<log_gradient>(plugin, "log_grad", "x", "divide");
  define_unary_grad<log1p_gradient>(plugin, "log1p_grad", "x", "add divide");
  define_unary_grad<log2_gradient>(plugin, "log2_grad", "x", "multiply divide");
  define_unary_grad<log10_gradient>(plugin, "log10_grad", "x", "multiply divide");
  define_unary_grad<erf_gradient>(plugin, "erf_grad", "x", "exp multiply");
  define_unary_grad<erfinv_gradient>(plugin, "erfinv_grad", "out", "exp multiply divide");
  define_unary_grad<sin_gradient>(plugin, "sin_grad", "x", "cos multiply");
  define_unary_grad<cos_gradient>(plugin, "cos_grad", "x", "sin multiply");
  define_unary_grad<tan_gradient>(plugin, "tan_grad", "x", "cos pow divide");
  define_unary_grad<asin_gradient>(plugin, "asin_grad", "x", "sqrt subtract multiply divide");
  define_unary_grad<acos_gradient>(plugin, "acos_grad", "x", "sqrt subtract multiply divide");
  define_unary_grad<atan_gradient>(plugin, "atan_grad", "x", "add multiply divide");
  define_unary_grad<sinh_gradient>(plugin, "sinh_grad", "x", "cosh multiply");
  define_unary_grad<cosh_gradient>(plugin, "cosh_grad", "x", "sinh multiply");
  define_unary_grad<asinh_gradient>(plugin, "asinh_grad", "x", "sqrt add multiply divide");
  define_unary_grad<acosh_gradient>(plugin, "acosh_grad", "x", "sqrt subtract multiply divide");
  define_unary_grad<atanh_gradient>(plugin, "atanh_grad", "x", "subtract multiply divide");
  for (const std::string name : {"ceil_grad", "floor_grad", "round_grad", "trunc_grad"}) {
    define<rounding_grad, Floats>(plugin, name + "(Tensor out_grad) -> (Tensor x_grad)", "fill:key",
                                  PD_OP_ELEMENTWISE);
  }
  define<pow_grad, Floats>(plugin,
                           "pow_grad(Tensor x, Tensor out_grad, Scalar y) -> (Tensor x_grad)",
                           "pow multiply fill:key", PD_OP_ELEMENTWISE);
  define<logit_grad, Floats>(
      plugin, "logit_grad(Tensor x, Tensor out_grad, double eps) -> (Tensor x_grad)",
      "subtract multiply divide less_than bitwise_or:bool where", PD_OP_ELEMENTWISE);
  define<clip_grad, Floats>(
      plugin, "clip_grad(Tensor x, Tensor out_grad, Scalar min, Scalar max) -> (Tensor x_grad)",
      "less_equal:key bitwise_and:bool where:key fill:key", PD_OP_ELEMENTWISE);
}

}  // namespace pd::composite::paddle
