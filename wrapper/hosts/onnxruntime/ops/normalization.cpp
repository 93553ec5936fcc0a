// The norms: first those over the last dims, and then those of channels and of any axes.
// Statistics are always computed in float32 or wider, whatever `stash_type` asks for.
#include "ops/table.hpp"

namespace pd::onnx {
namespace {

enum class Norm : uint8_t { kLayer, kRms };

// A scale or a bias, which broadcasts to `x`, as the flat row that our norms take. It is absent if
// the parameter is, or if that differs from row to row.
Value as_norm_row(const Value& parameter, const Value& x, int64_t axis) {
  if (!parameter) return {};
  const int64_t length = plugins::split_dims(x.shape(), axis, x.rank()).length;
  if (parameter.shape() == Shape{length}) return parameter;
  Value row = parameter.expand(x.shape());
  for (int64_t d = 0; d < axis; ++d) {
    if (row.dim(0) != 1 && row.strides()[0] != 0) return {};
    row = row.select(0, 0);
  }
  return row.reshape({length});
}

// Normalises the dims of `x` from `axis` on. It gives the result, and `with_statistics` also the
// mean, which an RMS norm leaves absent, and the inverse of the deviation.
Results normalize_rows(Norm norm, Value x, Value scale, Value bias, int64_t axis, float epsilon,
                       bool with_statistics) {
  Dims per_row = x.shape().to_vector();
  std::fill(per_row.begin() + axis, per_row.end(), 1);
  if (x.size() == 0) {
    const Value zeros = full(x.place(), PD_DTYPE_FLOAT32, per_row, 0);
    require(!with_statistics || zeros.size() == 0, "the rows of ", x.shape(), " are empty");
    return {x, zeros, zeros};
  }
  // The result has the dtype of the scale, so it must not be rounded to that of `x` first.
  if (scale.dtype() != x.dtype()) {
    x = scale.dtype() == PD_DTYPE_FLOAT64 ? x.to(PD_DTYPE_FLOAT64) : widened(x);
    scale = scale.to(x.dtype());
    bias = bias.to(x.dtype());
  }
  Value scale_row = as_norm_row(scale, x, axis), bias_row = as_norm_row(bias, x, axis);
  const bool is_fused = scale_row && (bias_row || !bias);
  if (!is_fused) {
    x = widened(x);
    scale_row = bias_row = Value();
  }
  Results results;
  if (norm == Norm::kLayer) {
    results = call_many(with_statistics ? 3 : 1, "layer_norm", {x, scale_row, bias_row},
                        {{"epsilon", epsilon}, {"begin_norm_axis", axis}});
    if (with_statistics) results[2] = call("rsqrt", {results[2] + epsilon});
  } else {
    const Shape row(x.shape().data() + axis, x.rank() - axis);
    results = call_many(with_statistics ? 2 : 1, "rms_norm", {x, scale_row},
                        {{"normalized_shape", row}, {"epsilon", epsilon}});
    results.insert(results.begin() + 1, Value());
  }
  results.resize(3);
  if (!is_fused) results[0] = results[0] * widened(scale);
  if (!is_fused && bias) results[0] = results[0] + widened(bias);
  return {results[0], results[1].reshape(per_row), results[2].reshape(per_row)};
}

float norm_epsilon(const Node& node) { return node.real("epsilon", 1e-5F); }

Results normalize_from_axis(Norm norm, const Operands& in) {
  const Node& node = in.node;
  return normalize_rows(norm, in[0], in[1], in[2],
                        checked_axis(node.integer("axis", -1), in[0].rank()), norm_epsilon(node),
                        node.has_output(1) || node.has_output(2));
}

Results layer_normalization(const Operands& in) { return normalize_from_axis(Norm::kLayer, in); }

Results rms_normalization(const Operands& in) {
  const Results results = normalize_from_axis(Norm::kRms, in);
  return {results[0], results[2]};
}

// Normalises the sum of the input, a skip connection and a bias. The sum is the last result.
Results normalize_sum(Norm norm, const Operands& in, const Value& beta, const Value& bias) {
  const Node& node = in.node;
  const Shape shape = in.values[0].shape();
  const int64_t axis = checked_axis(-1, shape.size());
  for (const Value& vector : {in[2], beta, bias}) {
    if (!vector) continue;
    require(vector.shape() == Shape{shape[axis]}, "a weight is ", vector.shape(),
            ", but the input is ", shape);
  }
  Value total = widened(in[0]) + widened(in[1]).expand(shape);
  if (bias) total = total + widened(bias);
  Results results = normalize_rows(norm, total, in[2], beta, axis, node.real("epsilon", 1e-12F),
                                   node.has_output(1) || node.has_output(2));
  results.push_back(total);
  return results;
}

Results skip_layer_normalization(const Operands& in) {
  return normalize_sum(Norm::kLayer, in, in[3], in[4]);
}

Results skip_rms_normalization(const Operands& in) {
  return normalize_sum(Norm::kRms, in, {}, in[3]);
}

const char* check_skip_rms_normalization(const Node& node) {
  return node.has_output(1) ? "an RMS norm has no mean to give" : nullptr;
}

int64_t channel_count(const Value& x) {
  require(x.rank() >= 2, "the input, ", x.shape(), ", has no dim for channels");
  return x.dim(1);
}

Results batch_normalization(const Operands& in) {
  const Node& node = in.node;
  Value x = in[0];
  if (x.rank() == 1) x = x.unsqueeze(1);
  const int64_t channels = channel_count(x);
  if (x.rank() > 5) x = x.reshape({x.dim(0), channels, plugins::split_at(x.shape(), 1).inner});
  const bool trains = node.integer("training_mode", 0) != 0;
  const DataType dtype = wide(x.dtype());
  Results results =
      call_many(trains ? 3 : 1, "batch_norm",
                {x, in[3].to(dtype), in[4].to(dtype), in[1].to(dtype), in[2].to(dtype)},
                {{"is_test", !trains},
                 {"momentum", node.real("momentum", 0.9F)},
                 {"epsilon", norm_epsilon(node)}});
  results[0] = results[0].reshape(in[0].shape());
  return results;
}

const char* check_batch_normalization(const Node& node) {
  if (node.integer("spatial", 1) == 0) return "it has statistics for each pixel";
  const size_t served = node.integer("training_mode", 0) != 0 ? 3 : 1;
  return node.outputs.size() > served ? "it gives statistics without training_mode" : nullptr;
}

Value normalize_groups(const Operands& in, const Value& scale, const Value& bias, int64_t groups) {
  if (in[0].size() == 0) return in[0];
  return call("group_norm", {in[0], scale, bias},
              {{"epsilon", norm_epsilon(in.node)}, {"groups", groups}});
}

Results instance_normalization(const Operands& in) {
  return {normalize_groups(in, in[1], in[2], channel_count(in[0]))};
}

Results group_normalization(const Operands& in) {
  const int64_t channels = channel_count(in[0]), groups = in.node.integer("num_groups");
  require(groups > 0 && channels % groups == 0, "num_groups is ", groups,
          ", which does not divide ", channels, " channels");
  // Before opset 21, the scale and the bias have a value for each group.
  const auto per_channel = [&](const Value& vector) {
    if (in.node.version >= 21) return vector;
    return vector.reshape({groups, 1}).expand({groups, channels / groups}).reshape({channels});
  };
  return {normalize_groups(in, per_channel(in[1]), per_channel(in[2]), groups)};
}

Results mean_variance_normalization(const Operands& in) {
  const Value x = widened(in[0]);
  Dims axes = in.node.has("axes") ? in.node.integers("axes") : Dims{0, 2, 3};
  for (int64_t& axis : axes) axis = checked_axis(axis, x.rank());
  const Results moments =
      call_many(2, "var_mean", {x},
                {{"axis", Shape(axes)}, {"keepdim", true}, {"correction", 0}, {"root", true}});
  return {(x - moments[1]) / (moments[0] + 1e-9)};
}

Results lp_normalization(const Operands& in) {
  const Value x = widened(in[0]);
  const int64_t axis = checked_axis(in.node.integer("axis", -1), x.rank());
  const int64_t order = in.node.integer("p", 2);
  require(order == 1 || order == 2, "p is ", order, "; it must be 1 or 2");
  const Value norms =
      call("vector_norm", {x}, {{"axis", Shape{axis}}, {"keepdim", true}, {"order", order}});
  return {where(norms == 0, 0, x / norms)};
}

// The mean square of each channel's neighbours is a pool over an image with a row for each channel.
Results local_response_normalization(const Operands& in) {
  const Node& node = in.node;
  const Value x = widened(in[0]);
  const int64_t channels = channel_count(x), size = node.integer("size");
  require(size > 0, "size is ", size, "; it must be above 0");
  if (x.size() == 0) return {x};
  const Value means = call("pool2d", {(x * x).reshape({x.dim(0), 1, channels, -1})},
                           {{"kernel_size", {size, 1}},
                            {"paddings", {(size - 1) / 2, size / 2, 0, 0}},
                            {"exclusive", false},
                            {"pooling_type", "avg"}});
  const Value bases = call("scale", {means.reshape(x.shape())},
                           {{"scale", node.real("alpha", 1e-4F)}, {"bias", node.real("bias", 1)}});
  return {x * pow(bases, -node.real("beta", 0.75F))};
}

}  // namespace

void add_normalization_rows(Table& table) {
  // ONNX Runtime has LayerNormalization as an op of its own in the opsets before 17.
  table.add("LayerNormalization", 1, layer_normalization).dtypes(kFloats);
  table.add("RMSNormalization", 23, rms_normalization).dtypes(kFloats);
  table.add("SimplifiedLayerNormalization", 1, rms_normalization)
      .dtypes(kFloats)
      .knows(2, "axis epsilon stash_type");
  table.add("com.microsoft.SkipLayerNormalization", 1, skip_layer_normalization)
      .dtypes(kFloats)
      .knows(5, "epsilon");
  table.add("com.microsoft.SkipSimplifiedLayerNormalization", 1, skip_rms_normalization)
      .dtypes(kFloats)
      .knows(4, "epsilon")
      .only_if(check_skip_rms_normalization);
  table.add("BatchNormalization", 7, batch_normalization)
      .dtypes(kFloats)
      .only_if(check_batch_normalization);
  table.add("InstanceNormalization", 6, instance_normalization).dtypes(kFloats);
  table.add("GroupNormalization", 18, group_normalization).dtypes(kFloats);
  table.add("MeanVarianceNormalization", 9, mean_variance_normalization).dtypes(kFloats);
  table.add("LpNormalization", 1, lp_normalization).dtypes(kFloats);
  table.add("LRN", 1, local_response_normalization).dtypes(kFloats);
}

}  // namespace pd::onnx
