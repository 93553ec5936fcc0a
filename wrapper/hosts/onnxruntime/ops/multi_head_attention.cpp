// ONNX Runtime's MultiHeadAttention, and its Attention, which first projects its input. Its tools
// write these into encoders such as BERT, and into decoders such as GPT-2 and Whisper.
#include "ops/attention_parts.hpp"

namespace pd::onnx {
namespace {

// Whether each key is padding, as [batch, 1, queries or 1, keys]. A mask with one dim has each
// row's end, and may go on with each row's start. Any other has a 0 for padding.
Value is_padding_key(const Value& mask, const AttentionBuilder& attention) {
  const int64_t batch = attention.batch(), keys = attention.keys();
  if (mask.rank() == 2)
    return (with_checked_shape(mask, {batch, keys}, "mask") < 1).reshape({batch, 1, 1, keys});
  if (mask.rank() != 1)
    return (with_checked_shape(mask, {batch, attention.queries(), keys}, "mask") < 1).unsqueeze(1);
  // The longest form goes on with running sums of the lengths, which say nothing more.
  require(mask.size() == batch || mask.size() == 2 * batch || mask.size() == 3 * batch + 2,
          "'mask' has the shape ", mask.shape(), ", which does not fit a batch of ", batch);
  const Value bounds = mask.to(PD_DTYPE_INT64).reshape({mask.size(), 1, 1, 1});
  const Value positions = arange(mask.place(), keys);
  Value is_after = bounds.slice(0, 0, batch) <= positions;
  if (mask.size() != 2 * batch) return is_after;
  return is_after | (positions < bounds.slice(0, batch, 2 * batch));
}

// Padding only lowers a score, so a row that is all padding still attends to its keys.
Value attend_with_padding(const Node& node, AttentionBuilder attention, int64_t past_length,
                          const Value& mask, const Value& bias) {
  if (mask) {
    const Value penalty =
        full(mask.place(), PD_DTYPE_FLOAT32, {}, node.real("mask_filter_value", -10000));
    attention.add_mask(where(is_padding_key(mask, attention), penalty, 0), "mask");
  }
  if (bias) {
    with_checked_shape(bias, {-1, -1, attention.queries(), attention.keys()}, "attention_bias");
    attention.add_mask(bias, "attention_bias");
  }
  if (node.integer("unidirectional", 0) == 1 && attention.queries() > 1) {
    // ONNX Runtime's own providers disagree on what the other keys would mean.
    require(attention.keys() - past_length <= attention.queries(),
            "a unidirectional attention must not have more new keys than queries");
    attention.make_causal(past_length);
  }
  return join_heads(attention.result());
}

Results multi_head_attention(const Operands& in) {
  const int64_t heads = in.node.integer("num_heads");
  const Value bias = in[3], past_key = in[6];
  // Keys and values whose heads are split come from a cache, and already have their bias.
  const bool are_split = in[1].rank() == 4;
  const int64_t size = in[0].dim(-1), value_size = in[2].dim(-1) * (are_split ? in[2].dim(1) : 1);
  if (bias) with_checked_shape(bias, {2 * size + value_size}, "bias");
  const auto heads_of = [&](int64_t index, int64_t width, const char* name) -> Value {
    const Value x = in[index];
    if (are_split && index > 0) return with_checked_shape(x, {-1, heads, -1, -1}, name);
    with_checked_shape(x, {-1, -1, width}, name);
    return split_heads(bias ? x + bias.slice(0, index * size, index * size + width) : x, heads,
                       name);
  };
  const Value query = heads_of(0, size, "query");
  const Value key = append_to_past(past_key, heads_of(1, size, "key"), "past_key");
  const Value value = append_to_past(in[7], heads_of(2, value_size, "value"), "past_value");
  const AttentionBuilder attention(query, key, value, in.node.real("scale", 0));
  return {attend_with_padding(in.node, attention, past_key ? past_key.dim(2) : 0, in[4], in[5]),
          key, value};
}

const char* check_multi_head_attention(const Node& node) {
  if (!node.has_input(1) || !node.has_input(2)) return "its keys or values are packed";
  if (node.has_input(6) != node.has_input(7)) return "it has only one of past_key and past_value";
  return node.has_output(3) ? "it gives its scores" : nullptr;
}

// The widths of the queries, the keys and the values among the columns of the weights.
Dims projection_widths(const Node& node, int64_t columns) {
  Dims widths =
      node.has("qkv_hidden_sizes") ? node.integers("qkv_hidden_sizes") : Dims(3, columns / 3);
  const auto is_in_range = [&](int64_t width) { return width > 0 && width <= columns; };
  require(widths.size() == 3 && std::all_of(widths.begin(), widths.end(), is_in_range) &&
              widths[0] + widths[1] + widths[2] == columns,
          "the ", columns, " columns of 'weights' cannot be split into ", Shape(widths));
  return widths;
}

Results projecting_attention(const Operands& in) {
  const Value x = with_checked_shape(in[0], {-1, -1, -1}, "input");
  const Value weights = with_checked_shape(in[1], {x.dim(2), -1}, "weights");
  if (in[2]) with_checked_shape(in[2], {weights.dim(1)}, "bias");
  const Dims widths = projection_widths(in.node, weights.dim(1));
  const Value projected = call("linear", {x, weights, in[2]});
  const auto heads_of = [&](int64_t start, int64_t width, const char* name) {
    return split_heads(projected.slice(2, start, start + width), in.node.integer("num_heads"),
                       name);
  };
  const Value query = heads_of(0, widths[0], "query");
  Value key = heads_of(widths[0], widths[1], "key");
  Value value = heads_of(widths[0] + widths[1], widths[2], "value");

  // The keys and the values are stacked in `past` and in `present`.
  const Value past = in[4];
  Value present;
  if (past || in.node.has_output(1)) {
    with_checked_shape(value, key.shape(), "value");
    present = concat({key.unsqueeze(0), value.unsqueeze(0)}, 0);
    if (past) {
      with_checked_shape(past, {2, key.dim(0), key.dim(1), -1, key.dim(3)}, "past");
      present = concat({past, present}, 3);
    }
    key = present.select(0, 0);
    value = present.select(0, 1);
  }
  const AttentionBuilder attention(query, key, value, in.node.real("scale", 0));
  return {attend_with_padding(in.node, attention, past ? past.dim(3) : 0, in[3], in[5]), present};
}

}  // namespace

void add_multi_head_attention_rows(Table& table) {
  table.add("com.microsoft.MultiHeadAttention", 1, multi_head_attention)
      .dtypes(kFloats)
      .has_cache(6)
      .knows(8, "mask_filter_value num_heads scale unidirectional")
      .only_if(check_multi_head_attention);
  table.add("com.microsoft.Attention", 1, projecting_attention)
      .dtypes(kFloats)
      .has_cache(4)
      .knows(6, "mask_filter_value num_heads qkv_hidden_sizes scale unidirectional");
}

}  // namespace pd::onnx
