// rms_norm, rotary_embedding and swiglu.
#include "composite/definitions.hpp"
#include "composite/dims.hpp"

namespace pd::composite {
namespace {

// `x` as a wide matrix, with a row for each set of elements that is normalised.
Value rms_rows(const Value& x, Span<int64_t> normalized_shape) {
  return wide_rows(x, -std::max<int64_t>(static_cast<int64_t>(normalized_shape.size()), 1));
}

void rms_norm(Context context, TensorRef x, MaybeIn scale, Span<int64_t> normalized_shape,
              double epsilon, TensorMut out, MaybeOut invvar) {
  const Value result = allocated(context, out), factors = allocated(context, invvar);
  if (x.size() == 0) return;
  const Value rows = rms_rows(x, normalized_shape);
  const Value factor = call("rsqrt", {mean_over(rows * rows, {1}) + epsilon});
  store(factors, factor);
  Value scaled = rows * factor;
  if (scale) scaled = scaled * widened(scale).reshape({-1});
  store(result, scaled);
}

void rms_norm_grad(Context context, TensorRef x, MaybeIn scale, TensorRef invvar,
                   TensorRef out_grad, Span<int64_t> normalized_shape, double, MaybeOut x_grad,
                   MaybeOut scale_grad) {
  const Value for_x = allocated(context, x_grad), for_scale = allocated(context, scale_grad);
  if (x.size() == 0) return store(for_scale, 0);
  const Value factor = Value(invvar).reshape({-1, 1});
  const Value unit = rms_rows(x, normalized_shape) * factor;
  Value pulls = rms_rows(out_grad, normalized_shape);
  if (for_scale) store(for_scale, sum(pulls * unit, {0}));
  if (!for_x) return;
  if (scale) pulls = pulls * widened(scale).reshape({-1});
  store(for_x, factor * (pulls - unit * mean_over(pulls * unit, {1})));
}

void rotary_embedding(Context context, TensorRef x, TensorRef cos, TensorRef sin, bool interleaved,
                      TensorMut out) {
  const Value result = allocated(context, out);
  if (x.size() == 0) return;
  const Value cosines = widened(cos), sines = widened(sin);
  const int64_t pairs = cosines.dim(-1), width = result.dim(-1);
  store(result.slice(-1, 2 * pairs, width), Value(x).slice(-1, 2 * pairs, width));
  if (pairs == 0) return;
  const auto side = [&](const Value& all, int64_t which) {
    return interleaved ? all.slice(-1, which, 2 * pairs, 2)
                       : all.slice(-1, which * pairs, (which + 1) * pairs);
  };
  const Value a = widened(side(x, 0)), b = widened(side(x, 1));
  store(side(result, 0), "subtract", {a * cosines, b * sines});
  store(side(result, 1), "add", {b * cosines, a * sines});
}

// swiglu's two factors, or their gradients: `x` and `y`, or if `is_split` the halves of `x`.
std::pair<Value, Value> gate_and_value(const Value& x, const Value& y, bool is_split) {
  if (!is_split || !x) return {x, y};
  const int64_t half = x.dim(-1) / 2;
  return {x.slice(-1, 0, half), x.slice(-1, half, 2 * half)};
}

void swiglu(Context context, TensorRef x, MaybeIn y, TensorMut out) {
  const Value result = allocated(context, out);
  if (x.size() == 0) return;
  const auto [gate, value] = gate_and_value(x, y, !y);
  store(result, "multiply", {call("silu", {widened(gate)}), widened(value)});
}

void swiglu_grad(Context context, TensorRef x, MaybeIn y, TensorRef out_grad, MaybeOut x_grad,
                 MaybeOut y_grad) {
  const Value for_x = allocated(context, x_grad), for_y = allocated(context, y_grad);
  if (x.size() == 0) return;
  const auto [gate, value] = gate_and_value(x, y, !y);
  const auto [for_gate, for_value] = gate_and_value(for_x, for_y, !y);
  const Value wide_gate = widened(gate), pulls = widened(out_grad);
  const Value opened = call("silu", {wide_gate});
  if (for_gate) store(for_gate, "silu_grad", {wide_gate, opened, pulls * widened(value)});
  store(for_value, "multiply", {pulls, opened});
}

}  // namespace

void define_transformer(Plugin& plugin) {
  define<rms_norm>(plugin, "rms_norm", "multiply mean add rsqrt");
  define<rms_norm_grad>(plugin, "rms_norm_grad", "multiply mean subtract sum");
  define<rotary_embedding>(plugin, "rotary_embedding", "multiply add subtract");
  define<swiglu>(plugin, "swiglu", "silu multiply");
  define<swiglu_grad>(plugin, "swiglu_grad", "silu silu_grad multiply");
}

}  // namespace pd::composite
