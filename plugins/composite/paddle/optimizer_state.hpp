// What the optimizers' composites share. Paddle gives each of them its inputs as its outputs, so
// none reads an input after it has written the output of that name.
#ifndef PDPLUG_PLUGINS_COMPOSITE_PADDLE_OPTIMIZER_STATE_HPP
#define PDPLUG_PLUGINS_COMPOSITE_PADDLE_OPTIMIZER_STATE_HPP

#include "composite/optimizer_steps.hpp"
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {

// A tensor that a step updates, in the dtype that it is computed in. The step reads `old`, writes
// `next`, and calls `finish`. Only a 16-bit tensor without a master copy needs new memory.
struct OptimizerState {
  OptimizerState() = default;  // all absent

  OptimizerState(Context context, TensorRef input, const MaybeOut& out)
      : old(widened(input)), next(allocated(context, out)) {
    require(out.has_value(), "an output that the optimizer updates is missing");
    if (next.dtype() == old.dtype()) return;
    rounded = next;
    next = input.dtype() == old.dtype() ? empty(old.place(), old.dtype(), old.shape()) : old;
  }

  void finish() const { store(rounded, next); }

  Value old, next;
  Value rounded;  // the 16-bit output, if there is one
};

// The state of a parameter, which is its master copy if that is in use.
inline OptimizerState weights_of(Context context, TensorRef param, TensorMut param_out,
                                 bool multi_precision, const MaybeIn& master,
                                 const MaybeOut& master_out) {
  if (!multi_precision || !master) return {context, param, param_out};
  OptimizerState weights(context, *master, master_out);
  weights.rounded = allocated(context, param_out);
  return weights;
}

// Subtracts `rate * direction`. It needs "sgd".
inline void descend(const OptimizerState& weights, const Value& rate, const Value& direction) {
  call_into("sgd", {weights.old, rate, direction, Value()}, {}, {weights.next});
  weights.finish();
}

// For the ops that update many parameters, each of whose lists has an item for every one.
inline void require_lengths(size_t parameters, std::initializer_list<size_t> lengths) {
  for (const size_t length : lengths)
    require(length == parameters, "a list has ", length, " items for ", parameters, " parameters");
}
inline MaybeIn item_of(const MaybeList& list, size_t index) {
  return list && index < list->size() ? MaybeIn((*list)[index]) : std::nullopt;
}
inline MaybeOut item_of(Span<TensorMut> list, size_t index) {
  return index < list.size() ? MaybeOut(list[index]) : std::nullopt;
}

}  // namespace pd::composite::paddle

#endif
