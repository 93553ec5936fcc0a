// ONNX Runtime's GroupQueryAttention: a rotary embedding, an update of the cache of keys and
// values, and causal attention over that cache.
//
// Each row of the batch keeps its tokens at the start of its part of the cache, and `seqlens_k` has
// the position of its last one. That stays on the device. The host knows only a bound for all rows,
// `total_sequence_length`, so the work on a cache that is updated in place follows that bound.
#include "composite/indices.hpp"
#include "ops/attention_parts.hpp"

namespace pd::onnx {
namespace {

class GroupQueryAttention {
 public:
  enum Input : uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastPositions,
    kTotalLength,
    kCos,
    kSin,
    kPositionIds,
    kBias,
    kSinks,
    kInputCount,
  };

  explicit GroupQueryAttention(const Operands& in) : in_(in), total_(in.integer(kTotalLength)) {
    split_inputs();
    check_lengths();
    if (!is_first_prompt()) find_positions();
    if (in.node.integer("do_rotary", 0) == 1) turn_queries_and_keys();
  }

  Results results() const {
    const Value keys = updated_cache(in_[kPastKey], key_);
    const Value values = updated_cache(in_[kPastValue], value_);
    AttentionBuilder attention(query_, keys.slice(2, 0, total_), values.slice(2, 0, total_),
                               in_.node.real("scale", 0), in_.node.real("softcap", 0));
    hide_keys(attention);
    const Value sinks = softmax_sinks();
    return {join_heads(sinks ? attention.result_with_sinks(sinks) : attention.result()), keys,
            values};
  }

 private:
  int64_t batch() const { return query_.dim(0); }
  int64_t length() const { return query_.dim(2); }
  // This is 0 in a layer that only reads the cache of another, and otherwise `length()`.
  int64_t new_keys() const { return key_.dim(2); }
  int64_t past_capacity() const { return in_[kPastKey] ? in_[kPastKey].dim(2) : 0; }
  bool is_in_place() const { return in_.in_place && total_ <= past_capacity(); }
  // Each row of a first prompt starts at position 0, and a shorter one ends in padding.
  bool is_first_prompt() const { return new_keys() == total_; }

  void split_inputs() {
    const int64_t heads = in_.node.integer("num_heads");
    const int64_t key_heads = in_.node.integer("kv_num_heads");
    if (in_[kKey]) {
      query_ = split_heads(in_[kQuery], heads, "query");
      key_ = split_heads(in_[kKey], key_heads, "key");
      value_ = split_heads(in_[kValue], key_heads, "value");
      with_checked_shape(in_[kKey], {batch(), new_keys() == 0 ? 0 : length(), -1}, "key");
      with_checked_shape(in_[kValue], in_[kKey].shape(), "value");
      return;
    }
    const Value packed = split_heads(in_[kQuery], heads + 2 * key_heads, "query");
    query_ = packed.slice(1, 0, heads);
    key_ = packed.slice(1, heads, heads + key_heads);
    value_ = packed.slice(1, heads + key_heads, packed.dim(1));
  }

  void check_lengths() const {
    if (const Value past = in_[kPastKey]) {
      with_checked_shape(past, {batch(), key_.dim(1), -1, key_.dim(3)}, "past_key");
      with_checked_shape(in_[kPastValue], past.shape(), "past_value");
    }
    require(in_[kLastPositions].size() == batch(), "'seqlens_k' has the shape ",
            in_[kLastPositions].shape(), ", but the batch has ", batch(), " rows");
    require(total_ >= std::max<int64_t>(length(), 1), "'total_sequence_length' is ", total_,
            ", but must be positive, and at least the length of 'query', ", length());
    require(total_ <= past_capacity() + new_keys(), "'total_sequence_length' is ", total_,
            ", but there are only ", past_capacity(), " past keys and ", new_keys(), " new ones");
  }

  // `seqlens_k`, as [batch, 1, 1, 1].
  Value last_positions() const {
    const int64_t fewest_keys = length() == total_ ? 1 : length();
    return in_range(in_[kLastPositions].reshape({batch(), 1, 1, 1}), fewest_keys - 1, total_ - 1,
                    "seqlens_k");
  }

  void find_positions() {
    const Value last = last_positions();
    is_filled_ = (arange(in_.place, total_) <= last).transpose(2, 3);
    if (length() == 1) {
      positions_ = last;
    } else {
      const Value first = maximum(last - (length() - 1), 0);
      positions_ = first + arange(in_.place, length()).unsqueeze(1);
    }
  }

  RotaryAngles angles() const {
    const RotaryAngles tables = RotaryAngles::from_tables(in_[kCos], in_[kSin]);
    if (const Value ids = in_[kPositionIds]) {
      if (length() != total_)
        return tables.at_position_ids(with_checked_shape(ids, {batch(), length()}, "position_ids"));
      // In a first prompt, every row counts on from the very first id.
      require(with_checked_shape(ids, {-1, -1}, "position_ids").size() > 0,
              "'position_ids' is empty");
      return tables.at_position_ids(ids.slice(0, 0, 1).slice(1, 0, 1) + arange(in_.place, total_));
    }
    require(tables.cos.dim(0) >= total_, "'cos_cache' has ", tables.cos.dim(0),
            " rows, but 'total_sequence_length' is ", total_);
    if (!is_first_prompt()) return tables.at(positions_.reshape({batch(), length()}));
    return {tables.cos.slice(0, 0, total_).unsqueeze(0),
            tables.sin.slice(0, 0, total_).unsqueeze(0)};
  }

  void turn_queries_and_keys() {
    const bool interleaved = in_.node.integer("rotary_interleaved", 0) == 1;
    const RotaryAngles rows = angles();
    query_ = rows.turn(query_, interleaved);
    if (new_keys() > 0) key_ = rows.turn(key_, interleaved);
  }

  // A new cache has the past's tokens, and zeros in place of its junk.
  Value new_cache(const Value& past, const Value& latest) const {
    const int64_t capacity = std::max(total_, past_capacity());
    const int64_t kept = total_ - new_keys();
    Value cache =
        empty(in_.place, latest.dtype(), {batch(), latest.dim(1), capacity, latest.dim(3)});
    if (kept > 0) {
      store(cache.slice(2, 0, kept), "where",
            {is_filled_.slice(2, 0, kept), past.slice(2, 0, kept), constant(past, 0)});
    }
    store(cache.slice(2, is_first_prompt() ? total_ : kept, capacity), 0);
    return cache;
  }

  Value updated_cache(const Value& past, const Value& latest) const {
    Value cache = is_in_place() ? past : new_cache(past, latest);
    if (is_first_prompt()) {
      store(cache.slice(2, 0, total_), latest);
    } else if (latest.size() > 0) {
      put(cache, positions_.expand(latest.shape()), latest, 2);
    }
    return cache;
  }

  void hide_keys(AttentionBuilder& attention) const {
    // The window counts the query's own key.
    const int64_t window = in_.node.integer("local_window_size", -1);
    const int64_t before = window > 0 && window < total_ ? window - 1 : -1;
    if (const Value bias = in_[kBias]) {
      with_checked_shape(bias, {-1, -1, length(), -1}, "attention_bias");
      require(bias.dim(3) >= total_, "'attention_bias' has the shape ", bias.shape(),
              ", but 'total_sequence_length' is ", total_);
      attention.add_mask(bias.slice(3, 0, total_), "attention_bias");
    }
    if (is_first_prompt()) {
      attention.make_causal(0);
      // The causal rule hides the padding from every token. This mask only makes the padding's own
      // results, which are unspecified, equal to ONNX Runtime's. A single row is spared its cost.
      if (batch() > 1)
        attention.add_mask(arange(in_.place, total_) <= last_positions(), "seqlens_k");
      if (before >= 0) attention.add_window(arange(in_.place, total_).unsqueeze(1), before, -1);
      return;
    }
    if (is_in_place()) attention.allow_junk(is_filled_);
    // A single query is the last token, and so sees all the keys that are filled.
    if (length() == 1) attention.add_mask(is_filled_.transpose(2, 3), "seqlens_k");
    if (length() > 1 || before >= 0)
      attention.add_window(positions_, before, length() > 1 ? 0 : -1);
  }

  // A smooth softmax is one whose sinks are all 0.
  Value softmax_sinks() const {
    if (in_[kSinks]) return with_checked_shape(in_[kSinks], {query_.dim(1)}, "head_sink");
    return in_.node.integer("smooth_softmax", 0) == 1 ? constant(query_, 0) : Value();
  }

  const Operands& in_;
  int64_t total_;
  Value query_, key_, value_;  // of the new tokens, as [batch, heads, length, size]
  // These two are absent in a first prompt.
  Value positions_;  // of the new tokens, as [batch, 1, length, 1]
  Value is_filled_;  // whether each place in the updated cache has a token, as [batch, 1, total, 1]
};

const char* check_group_query_attention(const Node& node) {
  using Op = GroupQueryAttention;
  constexpr int64_t kMostHeads = int64_t{1} << 30;
  for (const char* attribute : {"num_heads", "kv_num_heads"}) {
    if (node.integer(attribute) < 1 || node.integer(attribute) > kMostHeads)
      return "its count of heads is out of range";
  }
  if (node.has_input(Op::kKey) != node.has_input(Op::kValue) ||
      node.has_input(Op::kPastKey) != node.has_input(Op::kPastValue))
    return "it has keys without values, or values without keys";
  if (node.text("k_quant_type", "NONE") != "NONE" || node.text("v_quant_type", "NONE") != "NONE")
    return "its cache is quantized";
  for (const size_t past : {Op::kPastKey, Op::kPastValue}) {
    if (node.has_input(past) && node.input(past).dtype != node.input(Op::kQuery).dtype)
      return "its cache and its queries differ in type";
  }
  if (node.integer("causal", 1) != 1) return "it is not causal";
  if (node.integer("local_window_size", -1) == 0) return "its window is empty";
  if (node.has_output(3)) return "it gives its scores";
  const bool has_sinks = node.has_input(Op::kSinks) || node.integer("smooth_softmax", 0) == 1;
  return has_sinks && node.real("softcap", 0) > 0 ? "it has both a softcap and sinks" : nullptr;
}

}  // namespace

void add_group_query_attention_rows(Table& table) {
  using Op = GroupQueryAttention;
  table
      .add("com.microsoft.GroupQueryAttention", 1,
           [](const Operands& in) { return Op(in).results(); })
      .dtypes(kFloats)
      .reads_on_host({Op::kTotalLength})
      .has_cache(Op::kPastKey)
      .updates(Op::kPastKey, 1)
      .updates(Op::kPastValue, 2)
      .knows(Op::kInputCount,
             "causal do_rotary k_quant_type kv_num_heads local_window_size num_heads "
             "qk_norm_epsilon rotary_interleaved scale smooth_softmax softcap v_quant_type")
      .only_if(check_group_query_attention);
}

}  // namespace pd::onnx
