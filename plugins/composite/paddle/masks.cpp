// The ops that write or pick the elements where a mask is true.
#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

void masked_fill(Context context, TensorRef x, TensorRef mask, TensorRef value, TensorMut out) {
  const Value result = allocated(context, out);
  if (out.size() == 0) return;
  store(result, "where", {mask, assigned(Value(value).to(x.dtype()), out.shape()), x});
}

void masked_fill_grad(Context context, TensorRef, TensorRef mask, TensorRef, TensorRef out_grad,
                      MaybeOut x_grad, MaybeOut value_grad) {
  if (value_grad) store_summed(allocated(context, value_grad), where(mask, out_grad, 0));
  if (x_grad) store_summed(allocated(context, x_grad), where(mask, 0, out_grad));
}

void masked_select(Context context, TensorRef x, TensorRef mask, TensorMut out) {
  const Dims shape = broadcast_dims(x.shape(), mask.shape());
  const auto flat = [&](const Value& each) {
    const Value all = each.expand(shape);
    return all.reshape({all.size()});
  };
  const Value positions = call("nonzero", {flat(mask)});
  store(allocated_as(context, out, {positions.dim(0)}), "gather_nd", {flat(x), positions});
}

// A running count of the mask says where each element went.
void masked_select_grad(Context context, TensorRef x, TensorRef mask, TensorRef out_grad,
                        TensorMut x_grad) {
  const Value result = allocated(context, x_grad);
  if (out_grad.size() == 0) return store(result, 0);
  const Value is_set = Value(mask).expand(broadcast_dims(x.shape(), mask.shape()));
  const Value counts = call("cumsum", {is_set.to(PD_DTYPE_INT64).reshape({-1})});
  const Value taken = take(out_grad, counts + -1, 0).reshape(is_set.shape());
  store_summed(result, where(is_set, taken, 0));
}

}  // namespace

void define_masks(Plugin& plugin) {
  define<masked_fill, Copyable>(plugin,
                                "masked_fill(Tensor x, Tensor mask, Tensor value) -> (Tensor out)",
                                "where:key", PD_OP_UPDATES_IN_PLACE);
  define<masked_fill_grad, Numbers>(plugin,
                                    "masked_fill_grad(Tensor x, Tensor mask, Tensor value, "
                                    "Tensor out_grad) -> (Tensor? x_grad, Tensor? value_grad)",
                                    "where:key fill:key sum:key");
  define<masked_select, Copyable>(plugin, "masked_select(Tensor x, Tensor mask) -> (Tensor out)",
                                  "nonzero:bool cast:bool gather_nd:key");
  define<masked_select_grad, Numbers>(
      plugin, "masked_select_grad(Tensor x, Tensor mask, Tensor out_grad) -> (Tensor x_grad)",
      "cast:bool cumsum:int64 add:int64 fill:int64 take_along_axis:key where:key fill:key sum:key");
}

}  // namespace pd::composite::paddle
