// The losses that compare each element with a target of its own, and their gradients.
#include <cmath>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

// The loss of one element, and its derivative.
struct Loss {
  Approx value, slope;
};

Approx at_least(Approx a, Real least) { return a.value < least ? add_ulps(least) : a; }

Loss binary_cross_entropy(Approx p, Approx target) {
  const Approx value =
      -(target * at_least(log(p), -100)) - (1 - target) * at_least(log(1 - p), -100);
  return {value, (p - target) / at_least(p * (1 - p), 1e-12F)};
}

Loss loss_of(const std::string& kind, Approx delta, Approx input, Approx target) {
  if (kind == "binary_cross_entropy") return binary_cross_entropy(input, target);
  const Approx error = input - target;
  if (kind == "squared") return {error * error, 2 * error};
  const Approx unit = kind == "huber" ? 1 : delta;
  if (std::fabs(error.value) < delta.value) return {error * error / unit * 0.5L, error / unit};
  const Approx steepness = kind == "huber" ? delta : 1;
  const Real sign = std::isnan(error.value) ? kNaN : (error.value > 0) - (error.value < 0);
  return {steepness * (sign * error - delta * 0.5L), steepness * sign};
}

// Returns each element's loss, or its slope, times its weight.
Approxes weighted(const Call& call, Approx Loss::* part) {
  const Input input = call.input("input"), target = call.input("target");
  const std::string kind = call.text("kind");
  const Approx delta = add_ulps(call.real("delta"));
  Approxes out(input.size);
  for (int64_t i = 0; i < input.size; ++i) {
    out[i] = loss_of(kind, delta, input[i], target[i]).*part;
    if (call.has("weight")) out[i] = out[i] * call.input("weight")[i];
  }
  return out;
}

Results elementwise_loss(const Call& call) {
  const Approxes losses = weighted(call, &Loss::value);
  const std::string reduction = call.text("reduction");
  if (reduction == "none") return {within_error(call.key, call.input("input").shape, losses)};
  Sum sum;
  for (const Approx& loss : losses) sum += loss;
  const Approx total = reduction == "mean" ? sum.total() / losses.size() : sum.total();
  return {within_error(call.key, {}, {total})};
}

Results elementwise_loss_grad(const Call& call) {
  const Input out_grad = call.input("out_grad");
  const std::string reduction = call.text("reduction");
  Approxes grads = weighted(call, &Loss::slope);
  for (size_t i = 0; i < grads.size(); ++i) {
    grads[i] = grads[i] * out_grad[out_grad.shape.empty() ? 0 : i];
    if (reduction == "mean") grads[i] = grads[i] / grads.size();
  }
  return {within_error(call.key, call.input("input").shape, grads)};
}

// Cases.

void elementwise_loss_cases(CaseList& list) {
  for (const auto& [label, x] : list.common_shapes()) list.add(label, {x, list.random(x.shape)});
  for (const std::string kind : {"squared", "huber", "smooth_l1", "binary_cross_entropy"}) {
    const auto values = [&] {
      return kind == "binary_cross_entropy" ? list.random_between(0.01, 0.99, {67})
                                            : list.random({67});
    };
    const std::string attrs = "kind=" + kind + " delta=1.5 reduction=";
    list.add(kind, {values(), values()}, attrs + "none");
    list.add(kind + ", weighted sum", {values(), values(), list.random_between(0.25, 2, {67})},
             attrs + "sum");
  }
  list.add("NaN and infinity",
           {list.filled({kNaN, kInfinity, -kInfinity, 1}, {4}), list.random({4})},
           "kind=huber reduction=none");
  list.add("delta of 0", {list.random({19}), list.filled({5, -5}, {19})},
           "kind=smooth_l1 delta=0 reduction=none");
  list.add("chances of 0 and 1", {list.filled({0, 0, 1, 1}, {4}), list.filled({0, 1}, {4})},
           "kind=binary_cross_entropy reduction=none");
}

void elementwise_loss_grad_cases(CaseList& list) {
  list.add_gradients_of("elementwise_loss");
  list.add("one out_grad for all",
           {list.random({19}), list.random({19}), kOmitted, list.random({})}, "reduction=none");
  list.add("an out_grad for each",
           {list.random({19}), list.random({19}), kOmitted, list.random({19})});
}

void elementwise_loss_faults(CaseList& list) {
  const Array halves = list.filled({0.5}, {3});
  const std::string kind = "kind=binary_cross_entropy";
  list.add("input is above 1", {with_value(halves, 1, 1.25), halves}, kind);
  list.add("target is negative", {halves, with_value(halves, 2, -0.25)}, kind);
}

}  // namespace

Family elementwise_loss_ops() {
  return {{"elementwise_loss", elementwise_loss, elementwise_loss_cases, elementwise_loss_faults},
          {"elementwise_loss_grad", elementwise_loss_grad, elementwise_loss_grad_cases}};
}

}  // namespace check::ops
