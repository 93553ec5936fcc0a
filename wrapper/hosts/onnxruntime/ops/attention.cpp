// ONNX's own Attention.
#include <cmath>
#include <limits>

#include "composite/indices.hpp"
#include "ops/attention_parts.hpp"

namespace pd::onnx {
namespace {

// A mask that is too short hides the keys that it does not reach.
Value mask_for_all_keys(const Value& mask, int64_t keys) {
  if (mask.rank() == 0 || mask.dim(-1) >= keys) return mask;
  Dims rest = mask.shape().to_vector();
  rest.back() = keys - rest.back();
  if (mask.dtype() == PD_DTYPE_BOOL)
    return concat({mask, full(mask.place(), PD_DTYPE_BOOL, rest, false)}, -1);
  const DataType dtype = is_float(mask.dtype()) ? mask.dtype() : PD_DTYPE_FLOAT32;
  return concat(
      {mask.to(dtype), full(mask.place(), dtype, rest, -std::numeric_limits<double>::infinity())},
      -1);
}

// Hides the keys of each row of the batch that are past its count, and gives the position of each
// row's first query among its keys.
Value hide_padding(AttentionBuilder& attention, const Value& counts) {
  const int64_t batch = attention.batch(), keys = attention.keys();
  const Value lengths =
      in_range(with_checked_shape(counts, {batch}, "nonpad_kv_seqlen"), 0, keys, "nonpad_kv_seqlen")
          .reshape({batch, 1, 1, 1});
  const Value is_filled = arange(counts.place(), keys) < lengths;
  attention.add_mask(is_filled, "nonpad_kv_seqlen");
  attention.allow_junk(is_filled.transpose(2, 3));
  return lengths - attention.queries();
}

void hide_keys(AttentionBuilder& attention, const Operands& in) {
  const Value mask = in[3], past_key = in[4], counts = in[6];
  const bool is_causal = in.node.integer("is_causal", 0) != 0;
  const int64_t before = in.node.integer("left_window_size", -1);
  const int64_t after = in.node.integer("right_window_size", -1);
  const auto query_indices = [&] { return arange(in.place, attention.queries()).unsqueeze(1); };
  if (mask) attention.add_mask(mask_for_all_keys(mask, attention.keys()), "attn_mask");
  if (counts) {
    const Value offsets = hide_padding(attention, counts);
    attention.add_window(query_indices() + offsets, before, is_causal ? 0 : after);
    return;
  }
  const int64_t offset = past_key ? past_key.dim(2) : 0;
  if (is_causal) attention.make_causal(offset);
  if (before >= 0 || after >= 0) attention.add_window(query_indices() + offset, before, after);
}

Results onnx_attention(const Operands& in) {
  const Node& node = in.node;
  const bool has_joined_heads = in[0].rank() == 3;
  const auto heads_of = [&](size_t index, const char* name, const char* count) -> Value {
    if (has_joined_heads) return split_heads(in[index], node.integer(count), name);
    return with_checked_shape(in[index], {-1, -1, -1, -1}, name);
  };
  const Value query = heads_of(0, "Q", "q_num_heads");
  const Value key = append_to_past(in[4], heads_of(1, "K", "kv_num_heads"), "past_key");
  const Value value = append_to_past(in[5], heads_of(2, "V", "kv_num_heads"), "past_value");
  AttentionBuilder attention(query, key, value, node.real("scale", 0), node.real("softcap", 0));
  hide_keys(attention, in);

  const auto like_query = [&](const Value& x) { return has_joined_heads ? join_heads(x) : x; };
  if (!node.has_output(3)) return {like_query(attention.result()), key, value};
  const AttentionBuilder::Steps steps = attention.steps();
  const Value by_mode[] = {steps.scaled, steps.capped, steps.masked, steps.weights};
  return {like_query(steps.result), key, value, by_mode[node.integer("qk_matmul_output_mode", 0)]};
}

// `softmax_precision` is not looked at, since a softmax is always in float32 or better.
const char* check_onnx_attention(const Node& node) {
  const float scale = node.real("scale", 1);
  const int64_t mode = node.integer("qk_matmul_output_mode", 0);
  if (node.input(2).dtype != node.input(0).dtype) return "its values and queries differ in type";
  if (scale == 0 || !std::isfinite(scale)) return "its scale is 0 or not finite";
  if (mode < 0 || mode > 3) return "its qk_matmul_output_mode is unknown";
  if (node.has_input(4) != node.has_input(5)) return "it has only one of past_key and past_value";
  if (node.has_input(4) && node.has_input(6)) return "it has both a past and nonpad_kv_seqlen";
  if (node.integer("left_window_size", -1) < -1 || node.integer("right_window_size", -1) < -1)
    return "its window's size is below -1";
  return nullptr;
}

}  // namespace

void add_attention_rows(Table& table) {
  table.add("Attention", 23, onnx_attention)
      .dtypes(kFloats)
      .has_cache(4)
      .only_if(check_onnx_attention);
}

}  // namespace pd::onnx
