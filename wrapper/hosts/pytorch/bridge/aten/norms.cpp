// Layer, group, batch and weight norm. As on CUDA, the statistics that a layer or batch norm saves
// for a 16-bit input are float32.
#include <ATen/native/Resize.h>
#include <c10/util/accumulate.h>

#include "statistics.hpp"

namespace bridge::norms {
namespace {

// The parameters that are given have that shape, and one dtype: that of `x`, or the wide one.
void require_parameters(const Tensor& x, IntArrayRef shape,
                        std::initializer_list<std::reference_wrapper<const Tensor>> parameters) {
  const ScalarType widened = wide(x.scalar_type());
  require((widened == at::kFloat || widened == at::kDouble) && !x.is_cpu() && !x.is_neg());
  std::optional<ScalarType> shared;
  for (const Tensor& each : parameters) {
    if (!each.defined()) continue;
    require(each.sizes() == shape && shared.value_or(each.scalar_type()) == each.scalar_type());
    shared = each.scalar_type();
    require((shared == x.scalar_type() || shared == widened) && !each.is_neg());
  }
}

// Returns the first of the dims that are normalised.
int64_t first_normalised(const Tensor& x, IntArrayRef shape, const Tensor& weight,
                         const Tensor& bias) {
  require_parameters(x, shape, {weight, bias});
  const int64_t first = x.dim() - std::ssize(shape);
  require(!shape.empty() && first >= 0 && x.sizes().slice(first) == shape);
  require(std::ranges::count(shape, 0) == 0);
  return first;
}

// With no gradient to prepare for, the statistics are left out and this is one launch.
Tensor layer_norm(const Call& call, const Tensor& x, IntArrayRef shape, const Tensor& weight,
                  const Tensor& bias, double epsilon) {
  if (call.is_watched())
    return aten("native_layer_norm", {call[0], call[1], call[2], call[3], call[4]});
  require(epsilon >= 0);
  return builtin("layer_norm", {x, weight, bias},
                 {epsilon, first_normalised(x, shape, weight, bias)});
}

Results native_layer_norm(const Tensor& x, IntArrayRef shape, const Tensor& weight,
                          const Tensor& bias, double epsilon) {
  require(epsilon >= 0);
  const int64_t first = first_normalised(x, shape, weight, bias);
  const Results made = builtin_all("layer_norm", {x, weight, bias}, {epsilon, first});
  Dims per_row(x.sizes().slice(0, first));
  per_row.resize(x.dim(), 1);
  return {made[0], reshaped(made[1], per_row),
          reshaped(inverse_deviation_of(made[2], epsilon), per_row)};
}

Results layer_norm_backward(const Tensor& grad, const Tensor& x, IntArrayRef shape,
                            const Tensor& mean, const Tensor& inverse_deviation,
                            const Tensor& weight, const Tensor& bias, IntArrayRef wanted) {
  const int64_t first = first_normalised(x, shape, weight, bias);
  require(grad.dtype() == x.dtype() && grad.sizes() == x.sizes());
  const IntArrayRef rows = x.sizes().slice(0, first);
  return builtin_all("layer_norm_grad",
                     {x, weight, bias, reshaped(widen(mean), rows),
                      reshaped(variance_of(inverse_deviation), rows), grad},
                     {0.0, first},
                     {output_if(wanted[0]), output_if(wanted[1]), output_if(wanted[2])});
}

// A channels-last tensor goes to an op as a view in the format "NHWC", which needs no copy.
class Format {
 public:
  explicit Format(const Tensor& x) : channels_last_(is_channels_last(x)) {}

  const char* name() const { return channels_last_ ? "NHWC" : "NCHW"; }
  Tensor for_op(const Tensor& x) const { return channels_last_ ? x.movedim(1, -1) : x; }
  Tensor from_op(const Tensor& result) const {
    return channels_last_ && result.defined() ? result.movedim(-1, 1) : result;
  }

 private:
  bool channels_last_;
};

void require_groups(const Tensor& x, int64_t batch, int64_t channels, int64_t area,
                    int64_t groups) {
  require(x.dim() >= 2 && x.size(0) == batch && x.size(1) == channels && channels > 0);
  require(area > 0 && c10::multiply_integers(x.sizes().slice(2)) == area);
  require(groups > 0 && channels % groups == 0);
}

Results group_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t batch,
                   int64_t channels, int64_t area, int64_t groups, double epsilon) {
  require_parameters(x, {channels}, {weight, bias});
  require_groups(x, batch, channels, area, groups);
  require(epsilon >= 0);
  const Format format(x);
  const Results made =
      builtin_all("group_norm", {format.for_op(x), weight, bias}, {epsilon, groups, format.name()});
  const ScalarType saved = (weight.defined() ? weight : bias.defined() ? bias : x).scalar_type();
  return {format.from_op(made[0]), converted(made[1], saved),
          converted(inverse_deviation_of(made[2], epsilon), saved)};
}

Results group_norm_backward(const Tensor& grad, const Tensor& x, const Tensor& mean,
                            const Tensor& inverse_deviation, const Tensor& weight, int64_t batch,
                            int64_t channels, int64_t area, int64_t groups, IntArrayRef wanted) {
  require_parameters(x, {channels}, {weight});
  require_parameters(x, {batch, groups}, {mean, inverse_deviation});
  require_groups(x, batch, channels, area, groups);
  require(grad.dtype() == x.dtype() && grad.sizes() == x.sizes());
  // The op needs only the bias's dtype, which the statistics were saved in.
  const Tensor bias = wanted[2] ? new_tensor(x.device(), mean.scalar_type(), {channels}) : Tensor();
  const Format format(x);
  Results grads = builtin_all("group_norm_backward",
                              {format.for_op(x), weight, bias, widen(mean),
                               variance_of(inverse_deviation), format.for_op(grad)},
                              {0.0, groups, format.name()},
                              {output_if(wanted[0]), output_if(wanted[1]), output_if(wanted[2])});
  grads[0] = format.from_op(grads[0]);
  return grads;
}

void require_channels(const Tensor& x,
                      std::initializer_list<std::reference_wrapper<const Tensor>> parameters) {
  require(x.dim() >= 2 && x.dim() <= 5 && x.numel() > 0);
  require_parameters(x, {x.size(1)}, parameters);
}

Results batch_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& mean,
                   const Tensor& variance, bool training, double momentum, double epsilon) {
  require_channels(x, {weight, bias, mean, variance});
  require(epsilon >= 0 && mean.defined() == variance.defined());
  const Format format(x);
  if (training) {
    require(x.numel() > x.size(1));
    const Results made =
        builtin_all("batch_norm_training", {format.for_op(x), mean, variance, weight, bias},
                    {momentum, epsilon, format.name()}, {Output(), mean, variance});
    return {format.from_op(made[0]), made[3], made[4]};
  }
  require(mean.defined());
  const Tensor result = builtin(
      "batch_norm", {format.for_op(x), widen(mean), widen(variance), widen(weight), widen(bias)},
      {true, {}, epsilon, format.name()});
  const auto unused = [&] { return new_tensor(x.device(), wide(x.scalar_type()), {0}); };
  return {format.from_op(result), unused(), unused()};
}

Results batch_norm_without_history(const Tensor& x, const Tensor& weight, const Tensor& bias,
                                   bool training, double momentum, double epsilon) {
  return batch_norm(x, weight, bias, {}, {}, training, momentum, epsilon);
}

Results batch_norm_with_update(const Tensor& x, const Tensor& weight, const Tensor& bias,
                               const Tensor& mean, const Tensor& variance, double momentum,
                               double epsilon) {
  Results results = batch_norm(x, weight, bias, mean, variance, true, momentum, epsilon);
  results.push_back(new_tensor(x.device(), at::kByte, {0}));  // cuDNN's reserve space
  return results;
}

// The dtypes are checked first, because the call cannot be declined once the running statistics
// have changed.
void batch_norm_into(const Call& call, const Tensor& x, const Tensor& weight, const Tensor& bias,
                     const Tensor& mean, const Tensor& variance, bool training, double momentum,
                     double epsilon) {
  const Values outs = call.arguments.slice(8);
  for (size_t i = 0; i < 3; ++i)
    require(outs[i].toTensor().scalar_type() == (i == 0 ? x.scalar_type() : wide(x.scalar_type())));
  const Results results = batch_norm(x, weight, bias, mean, variance, training, momentum, epsilon);
  for (size_t i = 0; i < 3; ++i) {
    at::native::resize_output(outs[i].toTensor(), results[i].sizes());
    copy_tensor(outs[i].toTensor(), results[i]);
  }
}

Results batch_norm_backward(const Tensor& grad, const Tensor& x, const Tensor& weight,
                            const Tensor& running_mean, const Tensor& running_variance,
                            const Tensor& saved_mean, const Tensor& inverse_deviation,
                            bool training, double epsilon, IntArrayRef wanted) {
  const Tensor& given_mean = training ? saved_mean : running_mean;
  const Tensor& given_spread = training ? inverse_deviation : running_variance;
  require_channels(x, {weight});
  require_channels(x, {given_mean, given_spread});
  require(given_mean.defined() && given_spread.defined() && epsilon >= 0);
  require(grad.dtype() == x.dtype() && grad.sizes() == x.sizes());
  const Tensor mean = widen(given_mean), spread = widen(given_spread), absent;
  const Format format(x);
  const Results grads =
      builtin_all("batch_norm_grad",
                  {format.for_op(x), widen(weight), absent, training ? absent : mean,
                   training ? absent : spread, mean, spread, absent, format.for_op(grad)},
                  {{}, epsilon, format.name(), {}, !training},
                  {output_if(wanted[0]), output_if(wanted[1]), output_if(wanted[2])});
  const ScalarType type = (weight.defined() ? weight : x).scalar_type();
  return {format.from_op(grads[0]), converted(grads[1], type), converted(grads[2], type)};
}

void require_slices(const Tensor& x, const Tensor& scale, int64_t dim) {
  require_floats({x, scale});
  require(x.numel() > 0 && x.dim() > 0 && (dim == 0 || dim == x.dim() - 1));
  require(scale.numel() == x.size(dim));
}

Results weight_norm(const Tensor& x, const Tensor& scale, int64_t dim) {
  require_slices(x, scale, dim);
  return builtin_all("weight_norm", {x, scale}, {dim});
}

Results weight_norm_backward(const Tensor& grad, const Tensor& x, const Tensor& scale,
                             const Tensor& norm, int64_t dim) {
  require_slices(x, scale, dim);
  require(grad.dtype() == x.dtype() && grad.sizes() == x.sizes() && norm.sizes() == scale.sizes());
  return builtin_all("weight_norm_grad", {x, scale, widen(norm), grad}, {dim});
}

const Family kNorms([] {
  map("layer_norm", layer_norm, {.above_autograd = true});
  map("native_layer_norm", native_layer_norm);
  map("native_layer_norm_backward", layer_norm_backward);
  map("native_group_norm", group_norm, kOwnLayout);
  map("native_group_norm_backward", group_norm_backward, kOwnLayout);
  map("native_batch_norm _native_batch_norm_legit", batch_norm,
      {.layout = Layout::kAsReturned, .with_out = false});
  map("native_batch_norm.out _native_batch_norm_legit.out", batch_norm_into);
  map("_native_batch_norm_legit.no_stats", batch_norm_without_history, kOwnLayout);
  map("_batch_norm_with_update", batch_norm_with_update);
  map("native_batch_norm_backward batch_norm_backward", batch_norm_backward, kOwnLayout);
  map("_weight_norm_interface", weight_norm);
  map("_weight_norm_interface_backward", weight_norm_backward);
});

}  // namespace
}  // namespace bridge::norms
