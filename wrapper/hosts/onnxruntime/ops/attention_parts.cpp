#include "ops/attention_parts.hpp"

#include <cmath>
#include <limits>

#include "composite/indices.hpp"

namespace pd::onnx {
namespace {

constexpr double kHiddenScore = -std::numeric_limits<double>::infinity();

// Either of the bool masks may be absent.
Value both_masks(const Value& first, const Value& second) {
  if (first && second) return first & second;
  return first ? first : second;
}

}  // namespace

Value with_checked_shape(const Value& x, Shape shape, const char* name) {
  require(bool(x), "'", name, "' must be given");
  require(x.rank() == shape.size(), "'", name, "' has the shape ", x.shape(), ", but must have ",
          shape.size(), " dims");
  for (size_t d = 0; d < shape.size(); ++d) {
    require(shape[d] == -1 || x.shape()[d] == shape[d], "'", name, "' has the shape ", x.shape(),
            ", but its dim ", d, " must be ", shape[d]);
  }
  return x;
}

Value split_heads(const Value& x, int64_t heads, const char* name) {
  with_checked_shape(x, {-1, -1, -1}, name);
  require(heads > 0 && x.dim(2) % heads == 0, "'", name, "' has the shape ", x.shape(),
          ", whose last dim cannot be split into ", heads, " heads");
  return x.reshape({x.dim(0), x.dim(1), heads, x.dim(2) / heads}).transpose(1, 2);
}

Value join_heads(const Value& x) {
  return x.transpose(1, 2).reshape({x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Value append_to_past(const Value& past, const Value& latest, const char* name) {
  if (!past) return latest;
  with_checked_shape(past, {latest.dim(0), latest.dim(1), -1, latest.dim(3)}, name);
  return concat({past, latest}, 2);
}

RotaryAngles RotaryAngles::from_tables(const Value& cos, const Value& sin) {
  with_checked_shape(cos, {-1, -1}, "cos_cache");
  return {cos, with_checked_shape(sin, cos.shape(), "sin_cache")};
}

RotaryAngles RotaryAngles::at_position_ids(const Value& ids) const {
  if (ids.size() == 0) return at(ids);
  require(cos.dim(0) > 0, "'cos_cache' has no rows");
  return at(in_range(ids, 0, cos.dim(0) - 1, "position_ids"));
}

RotaryAngles RotaryAngles::at(const Value& positions) const {
  return {call("embedding", {positions, cos}), call("embedding", {positions, sin})};
}

// The op is given its rows in the order that they have in memory, so that a kernel which takes only
// dense tensors needs no copy.
Value RotaryAngles::turn(const Value& x, bool interleaved) const {
  const int64_t heads_axis = x.strides()[1] < x.strides()[2] ? 2 : 1;
  return call("rotary_embedding",
              {x.transpose(1, heads_axis), cos.unsqueeze(heads_axis), sin.unsqueeze(heads_axis)},
              {{"interleaved", interleaved}})
      .transpose(1, heads_axis);
}

AttentionBuilder::AttentionBuilder(Value query, Value key, Value value, double scale,
                                   double softcap)
    : query_(std::move(query)),
      key_(std::move(key)),
      value_(std::move(value)),
      scale_(scale),
      softcap_(softcap) {
  with_checked_shape(key_, {batch(), -1, -1, query_.dim(3)}, "key");
  with_checked_shape(value_, {batch(), key_.dim(1), keys(), -1}, "value");
  require(key_.dim(1) > 0 && query_.dim(1) % key_.dim(1) == 0, "the ", key_.dim(1),
          " heads of the keys do not divide the ", query_.dim(1), " of the queries");
  require(query_.dim(3) > 0, "the heads of the queries are empty");
}

void AttentionBuilder::add_mask(const Value& mask, const char* name) {
  const Dims scores{batch(), query_.dim(1), queries(), keys()};
  bool broadcasts = mask.rank() <= scores.size();
  for (size_t d = 0; broadcasts && d < mask.rank(); ++d)
    broadcasts = mask.shape()[d] == 1 || mask.shape()[d] == scores[d + 4 - mask.rank()];
  require(broadcasts, "'", name, "' has the shape ", mask.shape(),
          ", which does not broadcast to that of the scores, ", Shape(scores));
  if (mask.dtype() == PD_DTYPE_BOOL) {
    visible_ = both_masks(visible_, mask);
  } else if (bias_) {
    bias_ = widened(bias_) + mask.to(wide(query_.dtype()));
  } else {
    bias_ = mask.dtype() == query_.dtype() ? mask : mask.to(wide(query_.dtype()));
  }
}

void AttentionBuilder::add_window(const Value& positions, int64_t before, int64_t after) {
  // A bound that is too far to hide any key is skipped, so no sum overflows.
  const auto can_hide = [&](int64_t bound) { return bound >= 0 && bound < keys() + queries(); };
  const auto moved = [&](int64_t by) { return by == 0 ? positions : positions + by; };
  const Value key_positions = arange(key_.place(), keys());
  if (can_hide(before)) visible_ = both_masks(visible_, moved(-before) <= key_positions);
  if (can_hide(after)) visible_ = both_masks(visible_, key_positions <= moved(after));
}

Value AttentionBuilder::result() const { return softcap_ > 0 ? steps().result : call_fused(1)[0]; }

// A sink leaves the keys the share sum / (sum + exp(sink)) of the weight.
Value AttentionBuilder::result_with_sinks(const Value& sinks) const {
  const std::vector<Value> outputs = call_fused(2);
  const Value shares = call("sigmoid", {outputs[1] - widened(sinks).unsqueeze(-1)});
  return widened(outputs[0]) * shares.unsqueeze(-1);
}

AttentionBuilder::Steps AttentionBuilder::steps() const {
  // The queries of all the heads that share a key head are the rows of one matrix.
  const int64_t heads = query_.dim(1), key_heads = key_.dim(1);
  const auto product = [&](const Value& x, const Value& y, bool transpose_y) {
    const Value rows = x.reshape({batch(), key_heads, heads / key_heads * queries(), x.dim(3)});
    const Value stacked = matmul(rows, widened(y), false, transpose_y);
    return stacked.reshape({batch(), heads, queries(), stacked.dim(3)});
  };
  const double scale = scale_ != 0 ? scale_ : 1 / std::sqrt(static_cast<double>(query_.dim(3)));
  const Value visible = both_masks(visible_, causal_mask());
  Steps steps;
  steps.scaled = product(widened(query_) * scale, key_, true);
  steps.capped = softcap_ > 0 ? tanh(steps.scaled / softcap_) * softcap_ : steps.scaled;
  steps.masked = bias_ ? steps.capped + widened(bias_) : steps.capped;
  if (visible) steps.masked = where(visible, steps.masked, kHiddenScore);
  steps.weights = call("softmax", {steps.masked});
  // As in the fused op, a query that sees no key gives zeros.
  if ((visible || bias_) && keys() > 0)
    steps.weights = where(max(steps.masked, {-1}) == kHiddenScore, 0, steps.weights);
  steps.result = product(steps.weights, without_junk(value_), false);
  return steps;
}

Value AttentionBuilder::causal_mask() const {
  if (!causal_offset_) return {};
  const Place place = key_.place();
  return arange(place, keys()) <= (arange(place, queries()) + *causal_offset_).unsqueeze(1);
}

Value AttentionBuilder::without_junk(const Value& x) const {
  return is_filled_ ? where(is_filled_, x, 0) : x;
}

std::vector<Value> AttentionBuilder::call_fused(size_t output_count) const {
  const char* causal = "none";
  Value mask = visible_;
  if (causal_offset_ == 0) {
    causal = "top_left";
  } else if (causal_offset_ == keys() - queries()) {
    causal = "bottom_right";
  } else {
    mask = both_masks(mask, causal_mask());
  }
  if (bias_) mask = mask ? where(mask, bias_, kHiddenScore) : bias_;
  // The op needs finite values, and finite keys unless a bool mask hides them.
  return call_many(output_count, "attention",
                   {query_, bias_ ? without_junk(key_) : key_, without_junk(value_), mask},
                   {{"scale", scale_}, {"causal", causal}});
}

}  // namespace pd::onnx
