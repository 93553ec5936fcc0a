// Softmax and the normalisation layers, and their gradients.
#include "ops/builtin/normalisation.hpp"
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

void describe_softmax(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  op.attr(0).axis_of(x, x.axis_count());
  op.describe_like(0, x);
}

void describe_softmax_grad(const OpArguments& op) {
  describe_softmax(op);
  op.input(1).require_like(op.input(0));
}

// Checks the arguments that layer_norm and its gradient share. Returns the dims before
// `begin_norm_axis`, which are the shape of the mean and the variance.
Dims layer_norm_rows(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  return normalised_rows(x, op.attr(1).axis_of(x), op.attr(0), {op.input(1), op.input(2)});
}

void describe_layer_norm(const OpArguments& op) {
  const Dims rows = layer_norm_rows(op);
  op.describe_like(0, op.input(0));
  for (const size_t i : {1, 2}) op.describe(i, widened(op.input(0).dtype()), rows);
}

void describe_layer_norm_grad(const OpArguments& op) {
  const Input x = op.input(0);
  const int64_t rows = element_count(layer_norm_rows(op));
  for (const size_t i : {3, 4})
    op.input(i).require_dtype(widened(x.dtype())).require_elements(rows);
  op.input(5).require_like(x);
  for (const size_t i : {0, 1, 2}) op.describe_like(i, op.input(i));
}

int64_t channel_count(Input x, const Attribute& format) {
  return x.dim(format.one_of({"NCHW", "NHWC"}) == 0 ? 1 : x.rank() - 1);
}

// Returns the number of channels of `x`. Checks that the inputs from 1 to `last` have one value for
// each channel.
int64_t batch_norm_channels(const OpArguments& op, const Attribute& format, size_t last) {
  const Input x = op.input(0).require_dtype(op.dtypes()).require_rank(2, 5);
  const int64_t channels = channel_count(x, format);
  for (size_t i = 1; i <= last; ++i)
    op.input(i).require_dtype(widened(x.dtype())).require_shape({&channels, 1});
  return channels;
}

void describe_batch_norm(const OpArguments& op) {
  const Input x = op.input(0);
  const int64_t channels = batch_norm_channels(op, op.attr(3), 4);
  op.attr(2).check_at_least(0);
  const bool uses_given_statistics = (op.attr(0).flag() && !op.attr(5).flag()) || op.attr(4).flag();
  if (!uses_given_statistics && x.tensor().numel() == 0)
    x.refuse_shape(", so it has no statistics to train with");
  op.describe_like(0, x);
  for (const size_t i : {1, 2, 3, 4}) op.describe(i, widened(x.dtype()), {&channels, 1});
}

void describe_batch_norm_grad(const OpArguments& op) {
  const Input x = op.input(0);
  const int64_t channels = batch_norm_channels(op, op.attr(2), 6);
  op.attr(1).check_at_least(0);
  for (const Attribute& global : {op.attr(3), op.attr(4)}) {
    if (!global.flag()) continue;
    op.required_input(3, global);
    op.required_input(4, global);
  }
  op.input(8).require_like(x);
  op.describe_like(0, x);
  for (const size_t i : {1, 2}) op.describe(i, widened(x.dtype()), {&channels, 1});
}

// Checks an optional input with a value for each channel of `x`, in the dtype of `x` or wide.
void check_per_channel(Input parameter, Input x, int64_t channels) {
  parameter.require_dtype_or_widened(x).require_shape({&channels, 1});
}

void describe_batch_norm_training(const OpArguments& op) {
  const Input x = op.input(0);
  const int64_t channels = batch_norm_channels(op, op.attr(2), 0);
  for (const size_t i : {1, 2, 3, 4}) check_per_channel(op.input(i), x, channels);
  op.attr(1).check_at_least(0);
  const int64_t elements = x.tensor().numel();
  if (elements == 0 || (elements > 0 && elements == channels))
    x.refuse_shape(", but an unbiased variance needs two values or more in each channel");
  op.describe_like(0, x);
  for (const size_t i : {1, 2}) op.describe_like(i, op.input(i));
  for (const size_t i : {3, 4}) op.describe(i, widened(x.dtype()), {&channels, 1});
}

// Checks the arguments that group_norm and its gradient share. Returns the shape of the mean and
// the variance.
std::array<int64_t, 2> group_norm_groups(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes()).require_rank(2, PD_MAX_RANK);
  const int64_t channels = channel_count(x, op.attr(2));
  if (element_count(dims_from(x.dims(), 1)) == 0) x.refuse_shape(", so its groups are empty");
  for (const size_t i : {1, 2}) check_per_channel(op.input(i), x, channels);
  op.attr(0).check_at_least(0);
  const Attribute groups = op.attr(1);
  groups.check_at_least(1);
  if (channels > 0 && channels % groups.integer() != 0)
    groups.refuse("is ", groups.integer(), ", which does not divide ", channels, " channels");
  return {x.dim(0), groups.integer()};
}

void describe_group_norm(const OpArguments& op) {
  const std::array<int64_t, 2> groups = group_norm_groups(op);
  op.describe_like(0, op.input(0));
  for (const size_t i : {1, 2}) op.describe(i, widened(op.input(0).dtype()), groups);
}

void describe_group_norm_backward(const OpArguments& op) {
  const Input x = op.input(0);
  const std::array<int64_t, 2> groups = group_norm_groups(op);
  for (const size_t i : {3, 4}) op.input(i).require_dtype(widened(x.dtype())).require_shape(groups);
  op.input(5).require_like(x);
  for (const size_t i : {0, 1, 2}) op.describe_like(i, op.input(i));
}

void check_weight_norm(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  op.input(1).require_dtype_of(x).require_elements(x.dim(op.attr(0).axis_of(x)));
}

void describe_weight_norm(const OpArguments& op) {
  check_weight_norm(op);
  op.describe_like(0, op.input(0));
  op.describe(1, widened(op.input(0).dtype()), op.input(1).dims());
}

void describe_weight_norm_grad(const OpArguments& op) {
  check_weight_norm(op);
  op.input(2).require_dtype(widened(op.input(0).dtype())).require_shape(op.input(1).dims());
  op.input(3).require_like(op.input(0));
  for (const size_t i : {0, 1}) op.describe_like(i, op.input(i));
}

constexpr Samples kSoftmaxSamples{"x=[2,3,4] axis=1; x=[3,4]", "x=[2048,1024]"};
constexpr Samples kSoftmaxGradSamples{"out=[3,4] out_grad=[3,4] axis=0",
                                      "out=[2048,1024] out_grad=[2048,1024]"};

constexpr OpRow kNormalisationOps[] = {
    {kSince1_0, kTransformers, kFused, "softmax(Tensor x, int axis = -1) -> (Tensor out)",
     "`exp(x)`, divided by its sum along the axis. A row with a NaN or +inf, or of -inf alone, "
     "gives NaN.",
     infer<kFloats, describe_softmax>, kSoftmaxSamples},
    {kSince1_0, kTransformers, kFused, "log_softmax(Tensor x, int axis = -1) -> (Tensor out)",
     "The logarithm of `softmax`, without its underflow.", infer<kFloats, describe_softmax>,
     kSoftmaxSamples},
    {kSince1_0, kTransformers, kFused,
     "layer_norm(Tensor x, Tensor? scale, Tensor? bias, float epsilon = 1e-5, "
     "int begin_norm_axis = 1) -> (Tensor out, Tensor? mean, Tensor? variance)",
     "Normalises over the dims from `begin_norm_axis` on. `scale` and `bias` are flat or of those "
     "dims, and may be wide. `mean` and the biased `variance` are wide.",
     infer<kFloats, describe_layer_norm>,
     Samples{"x=[2,3,4] scale=[4] bias=[4] begin_norm_axis=2; "
             "x=[3,4] scale=wide[4] bias=wide[4] epsilon=0.125",
             "x=[2048,1024] scale=wide[1024] bias=wide[1024]"}},
    {kSince1_0, kConvolutions, kFused,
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
     infer<kFloats, describe_batch_norm>,
     Samples{"x=[2,4,5,5] mean=wide[4] variance=wide[4] scale=wide[4] bias=wide[4]",
             "x=[8,64,56,56] mean=wide[64] variance=wide[64] scale=wide[64] bias=wide[64]"}},
    {kSince1_0, kTorchTraining, kFused,
     "softmax_grad(Tensor out, Tensor out_grad, int axis = -1) -> (Tensor x_grad)",
     "The gradient of `softmax`, from its result.", infer<kFloats, describe_softmax_grad>,
     kSoftmaxGradSamples},
    {kSince1_0, kTorchTraining, kFused,
     "log_softmax_grad(Tensor out, Tensor out_grad, int axis = -1) -> (Tensor x_grad)",
     "The gradient of `log_softmax`, from its result.", infer<kFloats, describe_softmax_grad>,
     kSoftmaxGradSamples},
    {kSince1_0, kTorchTraining, kFused,
     "layer_norm_grad(Tensor x, Tensor? scale, Tensor? bias, Tensor mean, Tensor variance, "
     "Tensor out_grad, float epsilon = 1e-5, int begin_norm_axis = 1) "
     "-> (Tensor? x_grad, Tensor? scale_grad, Tensor? bias_grad)",
     "The gradients of `layer_norm`, for the inputs that are given. The data of `bias` is not "
     "read.",
     infer<kFloats, describe_layer_norm_grad>,
     Samples{"x=[3,4] scale=[4] bias=[4] mean=wide[3] variance=wide[3] out_grad=[3,4]",
             "x=[2048,1024] scale=wide[1024] bias=wide[1024] mean=wide[2048] variance=wide[2048] "
             "out_grad=[2048,1024]"}},
    {kSince1_0, kTorchTraining, kFused,
     "batch_norm_grad(Tensor x, Tensor? scale, Tensor? bias, Tensor? mean_out, "
     "Tensor? variance_out, Tensor saved_mean, Tensor saved_variance, Tensor? reserve_space, "
     "Tensor out_grad, float momentum = 0.9, float epsilon = 1e-5, str data_format = \"NCHW\", "
     "bool is_test = false, bool use_global_stats = false, bool trainable_statistics = false) "
     "-> (Tensor? x_grad, Tensor? scale_grad, Tensor? bias_grad)",
     "The gradients of `batch_norm`. With `is_test` or `use_global_stats`, `mean_out` and "
     "`variance_out` are the statistics, as constants, and the saved ones are not read.",
     infer<kFloats, describe_batch_norm_grad>,
     Samples{
         "x=[2,4,5,5] scale=wide[4] bias=wide[4] mean_out=wide[4] variance_out=wide[4] "
         "saved_mean=wide[4] saved_variance=wide[4] out_grad=[2,4,5,5]",
         "x=[8,64,56,56] scale=wide[64] bias=wide[64] saved_mean=wide[64] saved_variance=wide[64] "
         "out_grad=[8,64,56,56]"}},
    {kSince1_1, kConvolutions, kFused,
     "group_norm(Tensor x, Tensor? scale, Tensor? bias, double epsilon = 1e-5, int groups = 1, "
     "str data_format = \"NCHW\") -> (Tensor y, Tensor? mean, Tensor? variance)",
     "Normalises each sample's channels in `groups` equal groups. `scale` and `bias` have a value "
     "for each channel, and may be wide. `mean` and the biased `variance` are wide, and [batch, "
     "groups].",
     infer<kFloats, describe_group_norm>,
     Samples{"x=[2,6,3,4] scale=[6] bias=[6] groups=2; x=[2,3,4,6] groups=3 data_format=NHWC",
             "x=[2,320,64,64] scale=[320] bias=[320] groups=32"}},
    {kSince1_1, kTorchTraining, kFused,
     "group_norm_backward(Tensor x, Tensor? scale, Tensor? bias, Tensor mean, Tensor variance, "
     "Tensor y_grad, double epsilon = 1e-5, int groups = 1, str data_format = \"NCHW\") "
     "-> (Tensor? x_grad, Tensor? scale_grad, Tensor? bias_grad)",
     "The gradients of `group_norm`, for the inputs that are given. The data of `bias` is not "
     "read. Unlike Paddle's `group_norm_grad`, it does not need the result.",
     infer<kFloats, describe_group_norm_backward>,
     Samples{"x=[2,6,3] scale=[6] bias=[6] mean=wide[2,2] variance=wide[2,2] y_grad=[2,6,3] "
             "groups=2",
             "x=[2,320,64,64] scale=[320] bias=[320] mean=wide[2,32] variance=wide[2,32]>0 "
             "y_grad=[2,320,64,64] groups=32"}},
    {kSince1_1, kTorchTraining, kComposite,
     "batch_norm_training(Tensor x, Tensor? mean, Tensor? variance, Tensor? scale, Tensor? bias, "
     "double momentum = 0.1, float epsilon = 1e-5, str data_format = \"NCHW\") "
     "-> (Tensor y, Tensor? mean_out, Tensor? variance_out, Tensor? saved_mean, "
     "Tensor? saved_variance)",
     "`batch_norm` with the batch's statistics, and with PyTorch's rule for the running ones: "
     "`mean_out` is `mean * (1 - momentum) + batch_mean * momentum`, and `variance_out` likewise, "
     "from the unbiased variance. They may be `mean` and `variance` themselves. The four vectors "
     "need not be wide.",
     infer<kFloats, describe_batch_norm_training>,
     Samples{"x=[2,4,5] mean=wide[4] variance=wide[4] scale=[4] bias=[4]; x=[3,4]",
             "x=[8,64,56,56] mean=wide[64] variance=wide[64] scale=wide[64] bias=wide[64]"},
     Schema::kUpdatesInPlace},
    {kSince1_1, kConvolutions, kComposite,
     "weight_norm(Tensor x, Tensor scale, int axis = 0) -> (Tensor out, Tensor? norm)",
     "Gives slice `i` along the axis the Euclidean norm `scale[i]`. `norm` has the norms that the "
     "slices had. It is wide, and shaped like `scale`.",
     infer<kFloats, describe_weight_norm>,
     Samples{"x=[3,4,2] scale=[3]", "x=[1024,64,128] scale=[128] axis=2"}},
    {kSince1_1, kTorchTraining, kComposite,
     "weight_norm_grad(Tensor x, Tensor scale, Tensor norm, Tensor out_grad, int axis = 0) "
     "-> (Tensor? x_grad, Tensor? scale_grad)",
     "The gradients of `weight_norm`.", infer<kFloats, describe_weight_norm_grad>,
     Samples{"x=[3,4,2] scale=[3] norm=wide[3]>0 out_grad=[3,4,2]",
             "x=[1024,64,128] scale=[128] norm=wide[128]>0 out_grad=[1024,64,128] axis=2"}},
};

}  // namespace

OpRows normalisation_ops() { return rows_of(kNormalisationOps); }

}  // namespace pdplug
