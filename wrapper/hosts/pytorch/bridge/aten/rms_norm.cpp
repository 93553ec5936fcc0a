// rms_norm, which PyTorch hands to _fused_rms_norm.
#include <algorithm>
#include <limits>

#include "mapping.hpp"

namespace bridge::rms {
namespace {

// Under torch.compile, PyTorch checks a symbolic size against `x` and then passes on its bits,
// which read as a huge negative number. The real sizes are then the last of `x`.
IntArrayRef without_symbols(IntArrayRef shape, const Tensor& x) {
  const bool are_numbers = std::ranges::all_of(shape, c10::SymInt::check_range);
  return are_numbers ? shape : x.sizes().slice(x.dim() - shape.size());
}

Results forward(const Tensor& x, IntArrayRef shape, const Tensor& weight,
                std::optional<double> epsilon) {
  require_floats({x, weight});
  require(!shape.empty() && std::ssize(shape) <= x.dim() && x.numel() > 0);
  shape = without_symbols(shape, x);
  const double least = x.scalar_type() == at::kDouble ? std::numeric_limits<double>::epsilon()
                                                      : std::numeric_limits<float>::epsilon();
  require(epsilon.value_or(least) >= 0);
  const Results results = builtin_all("rms_norm", {x, weight}, {shape, epsilon.value_or(least)});
  Dims kept(x.sizes());
  std::fill(kept.end() - shape.size(), kept.end(), 1);
  return {results[0], reshaped(results[1], kept)};
}

// The CPU has no kernel for this, so it takes every call that `forward` may have declined.
Results backward(const Tensor& grad, const Tensor& x, IntArrayRef shape, const Tensor& factors,
                 const Tensor& weight, IntArrayRef wanted) {
  shape = without_symbols(shape, x);
  const bool wants_weight = wanted[1] && weight.defined();
  if (x.numel() == 0)
    return {wanted[0] ? x.new_zeros(x.sizes()) : Tensor(),
            wants_weight ? weight.new_zeros(shape) : Tensor()};
  const bool is_mixed = weight.defined() && weight.dtype() != x.dtype();
  Results grads =
      builtin_all("rms_norm_grad",
                  {x, is_mixed ? converted(weight, wide(x.scalar_type())) : weight, factors, grad},
                  {shape}, {output_if(wanted[0]), output_if(wants_weight)});
  if (wants_weight) grads[1] = converted(grads[1], weight.scalar_type());
  return grads;
}

const Family kRmsNorm([] {
  map("_fused_rms_norm", forward, {.or_composite = true});
  map("_fused_rms_norm_backward", backward);
});

}  // namespace
}  // namespace bridge::rms
