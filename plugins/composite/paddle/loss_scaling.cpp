// The scaling of the loss that keeps float16 gradients from vanishing.
#include "composite/paddle/optimizer_state.hpp"

namespace pd::composite::paddle {
namespace {

// Paddle leaves the values unspecified once it has found one that is not finite.
void check_finite_and_unscale(Context context, Span<TensorRef> x, TensorRef scale,
                              Span<TensorMut> out, TensorMut found_infinite) {
  require_lengths(x.size(), {out.size()});
  const Value found = full(scale.place(), PD_DTYPE_FLOAT32, {}, 0);
  const Value inverse = 1 / one_number(scale, found);
  for (size_t i = 0; i < x.size(); ++i)
    call_into("unscale_and_check", {x[i], inverse, found}, {}, {allocated(context, out[i]), found});
  store(allocated(context, found_infinite), found);
}

void update_loss_scaling(Context context, Span<TensorRef> x, TensorRef found_infinite,
                         TensorRef scale, TensorRef good_steps, TensorRef bad_steps,
                         int32_t incr_every_n_steps, int32_t decr_every_n_nan_or_inf,
                         float incr_ratio, float decr_ratio, Scalar stop_update,
                         Span<TensorMut> out, TensorMut scale_out, TensorMut good_steps_out,
                         TensorMut bad_steps_out) {
  require_lengths(x.size(), {out.size()});
  require(found_infinite.size() == 1, "found_infinite must have 1 element");
  const Value found = Value(found_infinite).reshape({});
  for (size_t i = 0; i < x.size(); ++i)
    store(allocated(context, out[i]), "where", {found, constant(x[i], 0), x[i]});

  Value next = scale, good = good_steps, bad = bad_steps;
  if (!stop_update.to<bool>()) {
    // The built-in op counts the good steps. Paddle backs off only after a run of bad ones.
    const std::vector<Value> grown =
        call_many(2, "update_loss_scale", {next, good, found.to(PD_DTYPE_FLOAT32)},
                  {{"growth", incr_ratio}, {"backoff", 1}, {"interval", incr_every_n_steps}});
    bad = where(found, bad + 1, 0);
    const Value backs_off = found & (bad == decr_every_n_nan_or_inf);
    next = where(backs_off, maximum(next * decr_ratio, 1), grown[0]);
    good = grown[1];
    bad = where(backs_off, 0, bad);
  }
  store(allocated(context, scale_out), next);
  store(allocated(context, good_steps_out), good);
  store(allocated(context, bad_steps_out), bad);
}

}  // namespace

void define_loss_scaling(Plugin& plugin) {
  // The built-in op's scale is float32, which would cost float64 its precision.
  define<check_finite_and_unscale, float16, bfloat16, float>(
      plugin,
      "check_finite_and_unscale(Tensor[] x, Tensor scale) -> (Tensor[] out, Tensor found_infinite)",
      "unscale_and_check:key divide", PD_OP_UPDATES_IN_PLACE);
  define<update_loss_scaling, Floats>(
      plugin,
      "update_loss_scaling(Tensor[] x, Tensor found_infinite, Tensor scale, Tensor good_steps, "
      "Tensor bad_steps, int incr_every_n_steps, int decr_every_n_nan_or_inf, float incr_ratio, "
      "float decr_ratio, Scalar stop_update) "
      "-> (Tensor[] out, Tensor scale_out, Tensor good_steps_out, Tensor bad_steps_out)",
      "update_loss_scale where:key fill:key where multiply maximum cast:bool bitwise_and:bool "
      "add:int32 equal:int32 where:int32 fill:int32 cast:int32",
      PD_OP_UPDATES_IN_PLACE);
}

}  // namespace pd::composite::paddle
