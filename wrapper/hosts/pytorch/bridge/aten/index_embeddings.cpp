// Embeddings, and bags of them.
#include "indexing.hpp"

namespace bridge::indexing {
namespace {

// The embedding ops check their indices, but under another name. A device with no kernel for
// check_range keeps that name, since the composite would only run an embedding too.
Tensor rows_to_look_up(const Call& call, const Tensor& indices, const Tensor& weight) {
  require(weight.dim() == 2 && holds_indices(indices));
  const PD_KernelInfo* kernel = checked(PD_GetKernelOn, "pdplug::check_range",
                                        place_of(call.device), dtype_of(indices.scalar_type()));
  if (!kernel || kernel->needs) return indices;
  return in_range(call, indices, 0, weight.size(0) - 1, "indices");
}

Tensor embedding(const Call& call, const Tensor& weight, const Tensor& indices) {
  return builtin("embedding", {rows_to_look_up(call, indices, weight), weight});
}

// The gradient ops want the table only for its shape and dtype.
Tensor table_for(const Tensor& grad, int64_t rows, int64_t padding) {
  require_floats({grad});
  require(grad.dim() > 0 && padding >= -1 && padding < rows);
  return new_tensor(grad.device(), grad.scalar_type(), {rows, grad.size(-1)});
}

Tensor embedding_backward(const Tensor& grad, const Tensor& indices, int64_t rows, int64_t padding,
                          bool scales_by_frequency) {
  require(!scales_by_frequency && holds_indices(indices));
  return builtin("embedding_grad", {indices, table_for(grad, rows, padding), grad}, {padding});
}

const char* bag_mode(int64_t mode) {
  constexpr const char* kModes[] = {"sum", "mean", "max"};
  require(mode >= 0 && mode < 3);
  return kModes[mode];
}

// The last three results are only for the gradient, and are not quite the CPU's. So this declines
// whenever the gradient would.
template <bool kHasGradient>
Results embedding_bag(const Call& call, const Tensor& weight, const Tensor& indices,
                      const Tensor& offsets, bool scales_by_frequency, int64_t mode, bool sparse,
                      const Tensor& scales, bool includes_end, int64_t padding) {
  require_floats({weight, scales});
  require(!kHasGradient || (!scales_by_frequency && !sparse));
  require(weight.dim() == 2 && indices.dim() == 1);
  require(offsets.dim() == 1 && offsets.numel() >= includes_end && holds_indices(offsets));
  require(!scales.defined() || (mode == 0 && scales.sizes() == indices.sizes()));
  require(padding >= -1 && padding < weight.size(0));
  const char* mode_name = bag_mode(mode);
  const Tensor rows = rows_to_look_up(call, indices, weight);
  const int64_t bags = offsets.numel() - includes_end;
  if (bags > 0) in_range(call, offsets.select(0, 0), 0, 0, "offsets[0]");
  if (includes_end)
    in_range(call, offsets.select(0, -1), indices.numel(), indices.numel(), "offsets[-1]");
  Results results = builtin_all("embedding_bag", {rows, weight, offsets.narrow(0, 0, bags), scales},
                                {mode_name, padding});
  if (!results[3].defined()) results[3] = new_tensor(call.device, at::kLong, {0});
  return results;
}

Tensor embedding_bag_backward(const Tensor& grad, const Tensor& indices, const Tensor& /*offsets*/,
                              const Tensor& bags, const Tensor& sizes, const Tensor& max_rows,
                              int64_t rows, bool scales_by_frequency, int64_t mode, bool sparse,
                              const Tensor& scales, int64_t padding) {
  require(!scales_by_frequency && !sparse && bags.sizes() == indices.sizes());
  return builtin_all("embedding_bag_grad",
                     {indices, table_for(grad, rows, padding), bags, sizes, scales,
                      mode == 2 ? max_rows : Tensor(), grad},
                     {bag_mode(mode), padding}, {Output(), output_if(false)})[0];
}

// The gradient of a sum with respect to its scales depends on neither them nor the bags' sizes.
Tensor scales_backward(const Call& call, const Tensor& grad, const Tensor& weight,
                       const Tensor& indices, const Tensor& /*offsets*/, const Tensor& bags,
                       int64_t mode, int64_t padding) {
  require_floats({grad, weight});
  require(mode == 0 && grad.dim() == 2 && bags.sizes() == indices.sizes());
  return builtin_all("embedding_bag_grad",
                     {indices,
                      weight,
                      converted(bags, at::kLong),
                      zeros(call, at::kLong, {grad.size(0)}),
                      zeros(call, grad.scalar_type(), indices.sizes()),
                      {},
                      grad},
                     {"sum", padding}, {output_if(false), Output()})[1];
}

const Family kEmbeddings([] {
  map("embedding", embedding);
  map("embedding_dense_backward", embedding_backward);
  map("_embedding_bag", embedding_bag<true>);
  map("_embedding_bag_forward_only", embedding_bag<false>);
  map("_embedding_bag_backward", embedding_bag_backward);
  map("_embedding_bag_per_sample_weights_backward", scales_backward);
});

}  // namespace
}  // namespace bridge::indexing
