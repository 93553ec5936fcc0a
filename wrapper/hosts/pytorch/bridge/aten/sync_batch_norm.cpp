// The steps of SyncBatchNorm, which the CPU lacks. Whatever has the input's size is done by batch
// norm with given statistics, or by its gradient. As on CUDA, a 16-bit input's are float32.
#include "statistics.hpp"

namespace bridge::sync_batch_norm {
namespace {

Results statistics(const Tensor& x, double epsilon) {
  TORCH_CHECK(x.dim() >= 2, "batch_norm_stats needs an input of 2 or more dims, got ", x.sizes());
  std::vector<int64_t> others{0};
  for (int64_t dim = 2; dim < x.dim(); ++dim) others.push_back(dim);
  const Stack moments = aten_all("var_mean.correction", {widen(x), others, 0});
  return {moments[1].toTensor(), inverse_deviation_of(moments[0].toTensor(), epsilon)};
}

Tensor normalise(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& mean,
                 const Tensor& inverse_deviation) {
  const auto optional = [](const Tensor& each) {
    return each.defined() ? IValue(widen(each)) : IValue();
  };
  return aten("native_batch_norm", {x, optional(weight), optional(bias), widen(mean),
                                    variance_of(inverse_deviation), false, 0.0, 0.0});
}

// Each rank gives a row of `means` and of `inverse_deviations`, and one of `counts`.
Results combine(const Tensor&, const Tensor& means, const Tensor& inverse_deviations,
                const Tensor& running_mean, const Tensor& running_variance, double momentum,
                double epsilon, const Tensor& counts) {
  TORCH_CHECK(means.dim() == 2 && inverse_deviations.sizes() == means.sizes() &&
                  counts.numel() == means.size(0),
              "expected a row of statistics and a count for each rank, got ", means.sizes(), ", ",
              inverse_deviations.sizes(), " and ", counts.sizes());
  const Tensor column = converted(counts, wide(means.scalar_type())).reshape({-1, 1});
  const Tensor total = column.sum(), shares = column.div(total);
  const Tensor mean = shares.mul(means).sum(0);
  const Tensor spreads = variance_of(inverse_deviations).sub(epsilon).add(means.sub(mean).square());
  // A rank with no elements has an inverse deviation of 0.
  const Tensor variance = spreads.masked_fill(column.eq(0), 0).mul(shares).sum(0).clamp_min(0);
  const auto update = [&](const Tensor& running, const Tensor& now) {
    if (running.defined()) running.copy_(running.to(now.scalar_type()).lerp(now, momentum));
  };
  update(running_mean, mean);
  update(running_variance, variance.mul(total.div(total.sub(1))));
  return {mean, inverse_deviation_of(variance, epsilon)};
}

Results combine_equal(const Tensor& x, const Tensor& means, const Tensor& inverse_deviations,
                      const Tensor& running_mean, const Tensor& running_variance, double momentum,
                      double epsilon, int64_t count) {
  const Tensor counts = scalar_on(means.device(), at::kLong, count).expand({means.size(0)});
  return combine(x, means, inverse_deviations, running_mean, running_variance, momentum, epsilon,
                 counts);
}

// The sums of `grad` and of `grad * (x - mean)`, and the gradients of the weight and the bias.
Results reduce_gradient(const Tensor& grad, const Tensor& x, const Tensor& mean,
                        const Tensor& inverse_deviation, const Tensor& weight, bool for_input,
                        bool for_weight, bool for_bias) {
  const Tensor ones = widen(mean).new_ones(mean.sizes());
  const Stack sums =
      aten_all("native_batch_norm_backward", {grad, x, ones, widen(mean), ones, IValue(), IValue(),
                                              false, 0.0, c10::List<bool>({false, true, true})});
  const Tensor centred = sums[1].toTensor(), plain = sums[2].toTensor(), absent;
  const ScalarType type = (weight.defined() ? weight : plain).scalar_type();
  return {for_input ? plain : absent, for_input ? centred : absent,
          for_weight ? converted(centred.mul(inverse_deviation), type) : absent,
          for_bias ? plain.to(type, false, true) : absent};
}

// The sums are now those of all the ranks.
Tensor input_gradient(const Tensor& grad, const Tensor& x, const Tensor& mean,
                      const Tensor& inverse_deviation, const Tensor& weight, const Tensor& plain,
                      const Tensor& centred, const Tensor& counts) {
  const Tensor total = counts.sum();
  const Tensor through_statistics = normalise(widen(x), centred.mul(inverse_deviation).div(total),
                                              plain.div(total), mean, inverse_deviation);
  Dims per_channel(x.dim(), 1);
  per_channel[1] = x.size(1);
  const Tensor scale = weight.defined() ? inverse_deviation.mul(weight) : inverse_deviation;
  return converted(grad.sub(through_statistics).mul(scale.reshape(per_channel)), x.scalar_type());
}

const Family kSyncBatchNorm([] {
  map("batch_norm_stats", statistics);
  map("batch_norm_elemt", normalise, kOwnLayout);
  map("batch_norm_gather_stats_with_counts", combine, {.with_out = false});
  map("batch_norm_gather_stats", combine_equal, {.with_out = false});
  map("batch_norm_backward_reduce", reduce_gradient);
  map("batch_norm_backward_elemt", input_gradient, kOwnLayout);
});

}  // namespace
}  // namespace bridge::sync_batch_norm
