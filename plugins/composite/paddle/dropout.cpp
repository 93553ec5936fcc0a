// Dropout. Paddle's mask is a uint8 of 0 or 1 for each element, which is read here as a bool.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// What the elements that are kept are multiplied by.
double dropout_factor(Scalar p, bool is_test, std::string_view mode) {
  const auto dropped = p.to<double>();
  require(dropped >= 0 && dropped <= 1, "p is ", dropped, "; it must be from 0 to 1");
  if (mode != "upscale_in_train") return is_test ? 1 - dropped : 1;
  return is_test || dropped == 1 ? 1 : 1 / (1 - dropped);
}

void store_scaled(const Value& out, const Value& x, double factor) {
  if (factor == 1) return store(out, x);
  store(out, "scale", {x}, {{"scale", factor}});
}

void dropout(Context context, TensorRef x, MaybeIn seed_tensor, Scalar p, bool is_test,
             std::string_view mode, int32_t seed, bool fix_seed, TensorMut out, MaybeOut mask) {
  const double factor = dropout_factor(p, is_test, mode);
  const Value result = allocated(context, out);
  const Value given_mask = allocated(context, mask);
  if (is_test) return store_scaled(result, x, factor);

  if (!fix_seed) seed = 0;
  if (seed_tensor) {  // this waits for the device, since a random op takes its seed as a number
    require(seed_tensor->size() > 0, "the seed tensor is empty");
    seed = Value(seed_tensor).to(PD_DTYPE_INT32).tensor().to_vector<int32_t>()[0];
  }
  const Value kept =
      mask ? given_mask.bits_as(PD_DTYPE_BOOL) : empty(x.place(), PD_DTYPE_BOOL, x.shape());
  call_into("random_mask", {},
            {{"shape", kept.shape()}, {"chance", 1 - p.to<double>()}, {"seed", seed}}, {kept});
  // Not `masked_scale`, which turns an infinity that is dropped into NaN.
  store(result, "where", {kept, x, constant(x, 0)});
  if (factor != 1) store_scaled(result, result, factor);
}

void dropout_grad(Context context, TensorRef mask, TensorRef out_grad, Scalar p, bool is_test,
                  std::string_view mode, TensorMut x_grad) {
  const double factor = dropout_factor(p, is_test, mode);
  const Value result = allocated(context, x_grad);
  if (is_test) return store_scaled(result, out_grad, factor);
  const Value kept = Value(mask).bits_as(PD_DTYPE_BOOL);
  store(result, "masked_scale", {out_grad, kept}, {{"scale", factor}});
}

}  // namespace

void define_dropout(Plugin& plugin) {
  define<dropout, Floats>(
      plugin,
      "dropout(Tensor x, Tensor? seed_tensor, Scalar p, bool is_test, str mode, int seed, "
      "bool fix_seed) -> (Tensor out, Tensor? mask)",
      "random_mask:bool where:key fill:key scale:key", PD_OP_UPDATES_IN_PLACE);
  define<dropout_grad, Floats, uint8_t>(
      plugin,
      "dropout_grad(Tensor mask, Tensor out_grad, Scalar p, bool is_test, str mode) "
      "-> (Tensor x_grad)",
      "masked_scale:float32 scale:float32");
}

}  // namespace pd::composite::paddle
