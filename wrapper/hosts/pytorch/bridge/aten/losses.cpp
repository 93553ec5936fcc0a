// Losses. PyTorch's cross entropy is log_softmax and then nll_loss. It also makes l1_loss,
// soft_margin_loss and binary_cross_entropy_with_logits out of other ATen ops.
#include <ATen/core/Reduction.h>

#include "mapping.hpp"

namespace bridge::losses {
namespace {

// The inputs of the nll_loss ops. 16-bit floats are widened, since a mean takes one more step.
struct NllInputs {
  Tensor scores, target, weight;
  bool is_reduced;

  NllInputs(const Tensor& x, const Tensor& labels, const Tensor& weights, int64_t reduction)
      : is_reduced(reduction != at::Reduction::None || x.dim() == 1) {
    require_floats({x, weights});
    require((x.dim() == 1 || x.dim() == 2 || x.dim() == 4) && x.numel() > 0);
    require(labels.scalar_type() == at::kLong);
    Dims sizes(x.sizes());
    int64_t* const classes = sizes.begin() + (x.dim() == 1 ? 0 : 1);
    require(!weights.defined() || weights.sizes() == IntArrayRef(*classes));
    sizes.erase(classes);
    require(labels.sizes() == IntArrayRef(sizes));
    scores = x.dim() == 1 ? x.unsqueeze(0) : x;
    target = x.dim() == 1 ? labels.to(x.device()).unsqueeze(0) : labels;
    weight = widen(weights);
  }

  // Returns the labels, made valid. A bad one is reported as 'target', and not by the kernel's
  // name.
  Tensor checked_target(int64_t ignored) const {
    const Tensor is_ignored = target.eq(ignored);
    const Tensor classes = builtin("check_range", {target.masked_fill(is_ignored, 0)},
                                   {0, scores.size(1) - 1, "target"});
    return builtin("where", {is_ignored, target, classes});
  }
};

// The mean is taken here, since PyTorch's is NaN when no weight is left, and pdplug's is the sum.
Results nll_loss(const Tensor& x, const Tensor& target, const Tensor& weight, int64_t reduction,
                 int64_t ignored) {
  const NllInputs in(x, target, weight, reduction);
  Results results =
      builtin_all("nll_loss", {widen(in.scores), in.checked_target(ignored), in.weight},
                  {ignored, in.is_reduced ? "sum" : "none"});
  if (reduction == at::Reduction::Mean) results[0] = builtin("divide", {results[0], results[1]});
  for (Tensor& result : results) result = converted(result, x.scalar_type());
  return results;
}

Tensor nll_loss_backward(const Tensor& grad, const Tensor& x, const Tensor& target,
                         const Tensor& weight, int64_t reduction, int64_t ignored,
                         const Tensor& total_weight) {
  require_floats({x, grad, total_weight});
  const NllInputs in(x, target, weight, reduction);
  require(grad.sizes() == (in.is_reduced ? IntArrayRef() : target.sizes()));
  const Tensor total = widen(total_weight);
  const Tensor each =
      reduction == at::Reduction::Mean ? builtin("divide", {widen(grad), total}) : widen(grad);
  const Tensor result = builtin(
      "nll_loss_grad", {widen(in.scores), in.checked_target(ignored), in.weight, total, each},
      {ignored, in.is_reduced ? "sum" : "none"});
  return converted(reshaped(result, x.sizes()), x.scalar_type());
}

Tensor expanded(const Tensor& x, IntArrayRef sizes) {
  return !x.defined() || x.sizes() == sizes ? x : x.expand(sizes);
}

// Serves a loss that takes (input, target, [weight,] reduction, [delta]), and its gradient, which
// takes the result's gradient before those.
void run_elementwise_loss(Call& call, std::string_view kind, bool is_backward) {
  const bool has_weight = kind == "binary_cross_entropy";
  size_t next = 0;
  const Tensor grad = is_backward ? call[next++].toTensor() : Tensor();
  const Tensor& x = call[next++].toTensor();
  const Tensor& target = call[next++].toTensor();
  const Tensor weight = has_weight ? unbox(call[next++], As<Tensor>()) : Tensor();
  const int64_t reduction = call[next++].toInt();
  const double delta = unbox(call[next], As<double>());
  require_floats({x, target, weight, grad});
  require(kind == "huber" ? delta > 0 : delta >= 0);
  Dims sizes(x.sizes());
  if (x.sizes() != target.sizes()) {
    require(!has_weight && !is_backward);
    sizes = Dims(
        aten_all("broadcast_tensors", {std::vector{x, target}})[0].toTensorVector()[0].sizes());
  }
  const char* how = reduction == at::Reduction::None   ? "none"
                    : reduction == at::Reduction::Mean ? "mean"
                                                       : "sum";
  const std::string kind_text(kind);
  const std::initializer_list<Attr> attrs{kind_text.c_str(), delta, how};
  if (is_backward) {
    const Tensor each = grad.dim() == 0 ? grad : expanded(grad, sizes);
    const Tensor result =
        builtin("elementwise_loss_grad", {x, target, expanded(weight, sizes), each}, attrs);
    // PyTorch gives this gradient the strides of the input, and the others row-major ones.
    call.give(kind == "binary_cross_entropy" ? arrange_like(result, x) : result);
  } else {
    call.give(builtin("elementwise_loss",
                      {expanded(x, sizes), expanded(target, sizes), expanded(weight, sizes)},
                      attrs));
  }
}

void map_elementwise_loss(const std::string& name, const char* kind) {
  map_boxed(name, [kind](Call& call) { run_elementwise_loss(call, kind, false); },
            {.layout = Layout::kElementwise});
  map_boxed(
      name + "_backward", [kind](Call& call) { run_elementwise_loss(call, kind, true); },
      kOwnLayout);
}

const Family kLosses([] {
  map("nll_loss_forward nll_loss2d_forward", nll_loss);
  map("nll_loss_backward nll_loss2d_backward", nll_loss_backward);
  map_elementwise_loss("mse_loss", "squared");
  map_elementwise_loss("huber_loss", "huber");
  map_elementwise_loss("smooth_l1_loss", "smooth_l1");
  map_elementwise_loss("binary_cross_entropy", "binary_cross_entropy");
});

}  // namespace
}  // namespace bridge::losses
