// Paddle's forms of RMS norm, instance norm and the gradient of group norm.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// Under AMP, a norm's input and its parameters may each be wide or not. The built-in ops take
// parameters that are wide or like the input.
Value as_parameter_for(const Value& x, const Value& parameter) {
  return !parameter || parameter.dtype() == x.dtype() ? parameter : parameter.to(wide(x.dtype()));
}

// One of Paddle's outputs, for an op that gives it in the shape and dtype of `like`. Either may be
// absent.
class NormOutput {
 public:
  NormOutput(Value out, const Value& like) : out_(like ? std::move(out) : Value()) {
    if (!out_) return;
    target_ = out_.dtype() == like.dtype() ? out_.reshape(like.shape())
                                           : empty(out_.place(), like.dtype(), like.shape());
  }
  const Value& target() const { return target_; }
  void finish() const {
    if (out_ && out_.dtype() != target_.dtype()) store(out_, target_);
  }

 private:
  Value out_, target_;
};

// The dims of `x` from `begin` on, which are normalised together, and those before them.
struct NormalisedDims {
  NormalisedDims(const Value& x, int64_t begin) {
    const auto split = x.shape().begin() + axis_index(begin, x.rank());
    outer.assign(x.shape().begin(), split);
    inner.assign(split, x.shape().end());
  }
  Dims outer, inner;
};

// Paddle leaves the shape of some of these outputs to the kernel.
Value allocated_invvar(Context context, const MaybeOut& invvar, const Value& x, int64_t begin) {
  if (invvar && !invvar->has_storage()) invvar->set_shape(NormalisedDims(x, begin).outer);
  return allocated(context, invvar);
}

void store_rms_norm(const Value& x, const Value& scale, int64_t begin, double epsilon,
                    const Value& out, const Value& invvar) {
  const NormalisedDims dims(x, begin);
  const Value input = out.dtype() == x.dtype() ? x : widened(x);
  const NormOutput result(out, input);
  call_into("rms_norm", {input, as_parameter_for(input, scale)},
            {{"normalized_shape", Shape(dims.inner)}, {"epsilon", epsilon}},
            {result.target(), invvar.reshape(dims.outer)});
  result.finish();
}

void store_rms_gradients(const Value& x, const Value& scale, const Value& invvar,
                         const Value& out_grad, int64_t begin, const Value& x_grad,
                         const Value& scale_grad) {
  const NormalisedDims dims(x, begin);
  const Value input = out_grad.dtype() == x.dtype() ? x : widened(x);
  const Value weights = as_parameter_for(input, scale);
  const NormOutput for_x(x_grad, input), for_scale(scale_grad, weights);
  call_into("rms_norm_grad",
            {input, weights, invvar.reshape(dims.outer), out_grad.to(input.dtype())},
            {{"normalized_shape", Shape(dims.inner)}}, {for_x.target(), for_scale.target()});
  for_x.finish();
  for_scale.finish();
}

int64_t first_normalised(Span<int64_t> normalized_shape) {
  return -std::max<int64_t>(static_cast<int64_t>(normalized_shape.size()), 1);
}

void rms_norm(Context context, TensorRef x, MaybeIn scale, Span<int64_t> normalized_shape,
              double epsilon, TensorMut out, MaybeOut invvar) {
  store_rms_norm(x, scale, first_normalised(normalized_shape), epsilon, allocated(context, out),
                 allocated(context, invvar));
}

void rms_norm_grad(Context context, TensorRef x, MaybeIn scale, TensorRef invvar,
                   TensorRef out_grad, Span<int64_t> normalized_shape, double, MaybeOut x_grad,
                   MaybeOut scale_grad) {
  store_rms_gradients(x, scale, invvar, out_grad, first_normalised(normalized_shape),
                      allocated(context, x_grad), allocated(context, scale_grad));
}

void rms_norm_ext(Context context, TensorRef x, TensorRef scale, float epsilon, TensorMut out,
                  MaybeOut invvar) {
  store_rms_norm(x, scale, -1, epsilon, allocated(context, out),
                 allocated_invvar(context, invvar, x, -1));
}

void rms_norm_ext_grad(Context context, TensorRef x, TensorRef scale, TensorRef invvar,
                       TensorRef out_grad, float, MaybeOut x_grad, MaybeOut scale_grad) {
  store_rms_gradients(x, scale, invvar, out_grad, -1, allocated(context, x_grad),
                      allocated(context, scale_grad));
}

// The norm of `x + bias + residual`. That sum is also the next layer's residual.
void residual_rms_norm(Context context, TensorRef x, MaybeIn bias, MaybeIn residual,
                       TensorRef norm_weight, MaybeIn norm_bias, float epsilon,
                       int32_t begin_norm_axis, float quant_scale, int32_t, float, float,
                       TensorMut out, MaybeOut residual_out, MaybeOut inv_var) {
  if (quant_scale > 0) fail(PD_ERROR_UNSUPPORTED, "the result cannot be quantised");
  const Value result = allocated(context, out), sums = allocated(context, residual_out);
  const Value factors = allocated_invvar(context, inv_var, x, begin_norm_axis);
  const Dims row = NormalisedDims(x, begin_norm_axis).inner;
  Value input = x;
  if (residual) {  // Paddle ignores a bias that comes without one
    input = widened(x) + widened(residual);
    if (bias) input = input + widened(bias).reshape(row);
    store(sums, input);
  }
  if (!norm_bias)
    return store_rms_norm(input, norm_weight, begin_norm_axis, epsilon, result, factors);
  const Value scaled = empty(result.place(), wide(x.dtype()), result.shape());
  store_rms_norm(input, norm_weight, begin_norm_axis, epsilon, scaled, factors);
  store(result, "add", {scaled, widened(norm_bias).reshape(row)});
}

void residual_rms_norm_grad(Context context, TensorRef x, MaybeIn, MaybeIn residual,
                            TensorRef norm_weight, MaybeIn norm_bias, TensorRef inv_var,
                            TensorRef out_grad, float, int32_t begin_norm_axis, float,
                            MaybeOut x_grad, MaybeOut norm_weight_grad, MaybeOut norm_bias_grad) {
  if (residual) fail(PD_ERROR_UNSUPPORTED, "Paddle's op gives a residual no gradient");
  store_rms_gradients(x, norm_weight, inv_var, out_grad, begin_norm_axis,
                      allocated(context, x_grad), allocated(context, norm_weight_grad));
  if (!norm_bias || !norm_bias_grad) return;
  store(allocated(context, norm_bias_grad),
        sum_to(widened(out_grad), NormalisedDims(x, begin_norm_axis).inner));
}

void store_group_gradients(const Value& x, const Value& scale, const Value& mean,
                           const Value& variance, const Value& y_grad, Span<Attr> attrs,
                           const Value& x_grad, const Value& scale_grad, const Value& bias_grad) {
  const Value weights = as_parameter_for(x, scale);
  // The bias gives only a shape and a dtype, and Paddle may have dropped its data.
  const Value bias =
      bias_grad ? empty(x.place(), weights ? weights.dtype() : wide(x.dtype()), bias_grad.shape())
                : Value();
  const NormOutput for_scale(scale_grad, weights), for_bias(bias_grad, bias);
  call_into("group_norm_backward", {x, weights, bias, mean, variance, y_grad}, attrs,
            {x_grad, for_scale.target(), for_bias.target()});
  for_scale.finish();
  for_bias.finish();
}

void group_norm_grad(Context context, TensorRef x, MaybeIn scale, MaybeIn bias, TensorRef,
                     TensorRef mean, TensorRef variance, TensorRef y_grad, double epsilon,
                     int32_t groups, std::string_view data_format, MaybeOut x_grad,
                     MaybeOut scale_grad, MaybeOut bias_grad) {
  store_group_gradients(x, scale, mean, variance, y_grad,
                        {{"epsilon", epsilon},
                         {"groups", groups},
                         {"data_format", data_format == "NHWC" ? "NHWC" : "NCHW"}},
                        allocated(context, x_grad),
                        scale ? allocated(context, scale_grad) : Value(),
                        bias ? allocated(context, bias_grad) : Value());
}

// Each channel is a group. `saved_variance` is `1 / sqrt(variance + epsilon)`.
void instance_norm(Context context, TensorRef x, MaybeIn scale, MaybeIn bias, float epsilon,
                   TensorMut y, MaybeOut saved_mean, MaybeOut saved_variance) {
  const Value result = allocated(context, y);
  if (x.size() == 0) return;
  const Dims statistics{result.dim(0), result.dim(1)};
  const Value variance = empty(result.place(), wide(x.dtype()), statistics);
  call_into("group_norm", {x, as_parameter_for(x, scale), as_parameter_for(x, bias)},
            {{"epsilon", epsilon}, {"groups", result.dim(1)}},
            {result, allocated(context, saved_mean).reshape(statistics), variance});
  store(allocated(context, saved_variance).reshape(statistics), "rsqrt", {variance + epsilon});
}

void instance_norm_grad(Context context, TensorRef x, MaybeIn scale, MaybeIn bias,
                        TensorRef saved_mean, TensorRef saved_variance, TensorRef y_grad, float,
                        MaybeOut x_grad, MaybeOut scale_grad, MaybeOut bias_grad) {
  const Value for_x = allocated(context, x_grad);
  const Value for_scale = scale ? allocated(context, scale_grad) : Value();
  const Value for_bias = bias ? allocated(context, bias_grad) : Value();
  if (x.size() == 0) {
    store(for_scale, 0);
    return store(for_bias, 0);
  }
  const Dims statistics{x.shape()[0], x.shape()[1]};
  const Value inverse = Value(saved_variance).reshape(statistics);
  store_group_gradients(x, scale, Value(saved_mean).reshape(statistics), 1 / (inverse * inverse),
                        y_grad, {{"epsilon", 0.0}, {"groups", statistics[1]}}, for_x, for_scale,
                        for_bias);
}

void define_rms_norms(Plugin& plugin) {
  const std::string forward = "rms_norm:key rms_norm";
  const std::string backward = "rms_norm_grad:key rms_norm_grad";
  define<rms_norm, Floats>(
      plugin,
      "rms_norm(Tensor x, Tensor? scale, int64[] normalized_shape, double epsilon) "
      "-> (Tensor out, Tensor? invvar)",
      forward);
  define<rms_norm_grad, Floats>(
      plugin,
      "rms_norm_grad(Tensor x, Tensor? scale, Tensor invvar, Tensor out_grad, "
      "int64[] normalized_shape, double epsilon) -> (Tensor? x_grad, Tensor? scale_grad)",
      backward);
  define<rms_norm_ext, Floats>(
      plugin,
      "fused_rms_norm_ext(Tensor x, Tensor scale, float epsilon) -> (Tensor out, Tensor? invvar)",
      forward);
  define<rms_norm_ext_grad, Floats>(
      plugin,
      "fused_rms_norm_ext_grad(Tensor x, Tensor scale, Tensor invvar, Tensor out_grad, "
      "float epsilon) -> (Tensor? x_grad, Tensor? scale_grad)",
      backward);
  const std::string inputs =
      "(Tensor x, Tensor? bias, Tensor? residual, Tensor norm_weight, Tensor? norm_bias, ";
  const std::string attrs = "float epsilon, int begin_norm_axis, float quant_scale";
  define<residual_rms_norm, Floats>(
      plugin,
      "fused_rms_norm_quant" + inputs + attrs +
          ", int quant_round_type, float quant_max_bound, float quant_min_bound) "
          "-> (Tensor out, Tensor? residual_out, Tensor? inv_var)",
      forward + " add");
  define<residual_rms_norm_grad, Floats>(
      plugin,
      "fused_rms_norm_quant_grad" + inputs + "Tensor inv_var, Tensor out_grad, " + attrs +
          ") -> (Tensor? x_grad, Tensor? norm_weight_grad, Tensor? norm_bias_grad)",
      backward + " sum");
}

}  // namespace

void define_normalization(Plugin& plugin) {
  define_rms_norms(plugin);
  const std::string inputs = "(Tensor x, Tensor? scale, Tensor? bias, ";
  const std::string gradients = " -> (Tensor? x_grad, Tensor? scale_grad, Tensor? bias_grad)";
  define<group_norm_grad, Floats>(
      plugin,
      "group_norm_grad" + inputs +
          "Tensor y, Tensor mean, Tensor variance, Tensor y_grad, double epsilon, int groups, "
          "str data_format)" +
          gradients,
      "group_norm_backward:key");
  define<instance_norm, Floats>(
      plugin,
      "instance_norm" + inputs +
          "float epsilon) -> (Tensor y, Tensor? saved_mean, Tensor? saved_variance)",
      "group_norm:key add rsqrt");
  define<instance_norm_grad, Floats>(
      plugin,
      "instance_norm_grad" + inputs +
          "Tensor saved_mean, Tensor saved_variance, Tensor y_grad, float epsilon)" + gradients,
      "group_norm_backward:key multiply divide");
}

}  // namespace pd::composite::paddle
