// Softmax, layer_norm and batch_norm, and their gradients.
#include "ops/builtin/definition.hpp"

namespace pdplug {
namespace {

void describe_softmax(const OpArguments& op) {
  const Input x = op.input(0).of(kFloats);
  op.attr(0).axis_of(x, x.axis_count());
  op.describe_like(0, x);
}

void describe_softmax_grad(const OpArguments& op) {
  describe_softmax(op);
  op.input(1).like(op.input(0));
}

// The dims that have statistics of their own, after the checks that layer_norm's gradient shares.
Dims layer_norm_rows(const OpArguments& op) {
  const Input x = op.input(0).of(kFloats);
  const size_t begin = op.attr(1).axis_of(x);
  const Dims normalised = dims_from(x.dims(), begin);
  const int64_t length = count_of(normalised);
  if (length == 0) x.refuse_shape("; cannot normalise over the empty dims ", normalised);
  op.attr(0).check_at_least(0);
  for (const Input parameter : {op.input(1), op.input(2)}) {
    if (!parameter) continue;
    if (parameter.dtype() != widened(x.dtype())) parameter.typed_as(x);
    if (!may_agree(parameter.dims(), {&length, 1}) && !may_agree(parameter.dims(), normalised))
      parameter.refuse_shape(", but the normalised dims are ", normalised);
  }
  return {x.dims().data(), begin};
}

void describe_layer_norm(const OpArguments& op) {
  const Dims rows = layer_norm_rows(op);
  op.describe_like(0, op.input(0));
  for (const size_t i : {1, 2}) op.describe(i, widened(op.input(0).dtype()), rows);
}

void describe_layer_norm_grad(const OpArguments& op) {
  const Input x = op.input(0);
  const int64_t rows = count_of(layer_norm_rows(op));
  for (const size_t i : {3, 4}) op.input(i).of(widened(x.dtype())).with_elements(rows);
  op.input(5).like(x);
  for (const size_t i : {0, 1, 2}) op.describe_like(i, op.input(i));
}

// Checks `x`, and the inputs from 1 to `last`, which have a value for each channel.
int64_t batch_norm_channels(const OpArguments& op, const Setting& format, size_t last) {
  const Input x = op.input(0).of(kFloats).of_rank(2, 5);
  const int64_t channels = x.dim(format.one_of({"NCHW", "NHWC"}) == 0 ? 1 : x.rank() - 1);
  for (size_t i = 1; i <= last; ++i) op.input(i).of(widened(x.dtype())).shaped({&channels, 1});
  return channels;
}

void describe_batch_norm(const OpArguments& op) {
  const Input x = op.input(0);
  const int64_t channels = batch_norm_channels(op, op.attr(3), 4);
  op.attr(2).check_at_least(0);
  const bool global = (op.attr(0).flag() && !op.attr(5).flag()) || op.attr(4).flag();
  if (!global && x.tensor().numel() == 0) x.refuse_shape(", so it has no statistics to train with");
  op.describe_like(0, x);
  for (const size_t i : {1, 2, 3, 4}) op.describe(i, widened(x.dtype()), {&channels, 1});
}

void describe_batch_norm_grad(const OpArguments& op) {
  const Input x = op.input(0);
  const int64_t channels = batch_norm_channels(op, op.attr(2), 6);
  op.attr(1).check_at_least(0);
  for (const Setting& global : {op.attr(3), op.attr(4)}) {
    if (!global.flag()) continue;
    op.needed_input(3, global);
    op.needed_input(4, global);
  }
  op.input(8).like(x);
  op.describe_like(0, x);
  for (const size_t i : {1, 2}) op.describe(i, widened(x.dtype()), {&channels, 1});
}

constexpr Definition kNormalisationOps[] = {
    {kTransformers, "softmax(Tensor x, int axis = -1) -> (Tensor out)",
     "`exp(x)`, divided by its sum along the axis. A row with a NaN or +inf, or of -inf alone, "
     "gives NaN.",
     infer<describe_softmax>},
    {kTransformers, "log_softmax(Tensor x, int axis = -1) -> (Tensor out)",
     "The logarithm of `softmax`, without its underflow.", infer<describe_softmax>},
    {kTransformers,
     "layer_norm(Tensor x, Tensor? scale, Tensor? bias, float epsilon = 1e-5, "
     "int begin_norm_axis = 1) -> (Tensor out, Tensor? mean, Tensor? variance)",
     "Normalises over the dims from `begin_norm_axis` on. `scale` and `bias` are flat or of those "
     "dims, and may be wide. `mean` and the biased `variance` are wide.",
     infer<describe_layer_norm>},
    {kConvolutions,
     "batch_norm(Tensor x, Tensor mean, Tensor variance, Tensor? scale, Tensor? bias, "
     "bool is_test = false, float momentum = 0.9, float epsilon = 1e-5, "
     "str data_format = \"NCHW\", bool use_global_stats = false, "
     "bool trainable_statistics = false) -> (Tensor out, Tensor? mean_out, Tensor? variance_out, "
     "Tensor? saved_mean, Tensor? saved_variance, Tensor? reserve_space)",
     "Normalises each channel of `x`, which has rank 2 to 5; the other tensors are wide vectors. "
     "With `use_global_stats`, or `is_test` without `trainable_statistics`, it uses `mean` and "
     "`variance` and copies them out. Otherwise it uses the batch's mean and biased variance, and "
     "`mean_out` is `mean * momentum + batch_mean * (1 - momentum)`; `variance_out` likewise. "
     "`saved_mean` is the mean that was used, and `saved_variance` is `1 / sqrt(variance + "
     "epsilon)` for the variance that was. `reserve_space` is never made.",
     infer<describe_batch_norm>},
    {kTorchTraining, "softmax_grad(Tensor out, Tensor out_grad, int axis = -1) -> (Tensor x_grad)",
     "The gradient of `softmax`, from its result.", infer<describe_softmax_grad>},
    {kTorchTraining,
     "log_softmax_grad(Tensor out, Tensor out_grad, int axis = -1) -> (Tensor x_grad)",
     "The gradient of `log_softmax`, from its result.", infer<describe_softmax_grad>},
    {kTorchTraining,
     "layer_norm_grad(Tensor x, Tensor? scale, Tensor? bias, Tensor mean, Tensor variance, "
     "Tensor out_grad, float epsilon = 1e-5, int begin_norm_axis = 1) "
     "-> (Tensor? x_grad, Tensor? scale_grad, Tensor? bias_grad)",
     "The gradients of `layer_norm`, for the inputs that are given. The data of `bias` is not "
     "read.",
     infer<describe_layer_norm_grad>},
    {kTorchTraining,
     "batch_norm_grad(Tensor x, Tensor? scale, Tensor? bias, Tensor? mean_out, "
     "Tensor? variance_out, Tensor saved_mean, Tensor saved_variance, Tensor? reserve_space, "
     "Tensor out_grad, float momentum = 0.9, float epsilon = 1e-5, str data_format = \"NCHW\", "
     "bool is_test = false, bool use_global_stats = false, bool trainable_statistics = false) "
     "-> (Tensor? x_grad, Tensor? scale_grad, Tensor? bias_grad)",
     "The gradients of `batch_norm`. With `is_test` or `use_global_stats`, `mean_out` and "
     "`variance_out` are the statistics, as constants, and the saved ones are not read.",
     infer<describe_batch_norm_grad>},
};

}  // namespace

Definitions normalisation_ops() { return all_of(kNormalisationOps); }

}  // namespace pdplug
