// What the rows for attention, its caches and its rotary embeddings have in common.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_OPS_ATTENTION_PARTS_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_OPS_ATTENTION_PARTS_HPP

#include "ops/table.hpp"

namespace pd::onnx {

// Gives `x`, after failing unless it is given and has that shape, in which -1 stands for any dim.
Value with_checked_shape(const Value& x, Shape shape, const char* name);

// Views [batch, length, heads * size] as [batch, heads, length, size].
Value split_heads(const Value& x, int64_t heads, const char* name);
// The reverse.
Value join_heads(const Value& x);

// `latest` after `past` in the dim of the length, or `latest` alone if there is no `past`.
Value append_to_past(const Value& past, const Value& latest, const char* name);

// The cosines and sines of a rotary embedding, whose last dim counts the pairs that are turned.
struct RotaryAngles {
  Value cos, sin;

  // For tables with a row for each position. It fails unless they are matrices of one shape.
  static RotaryAngles from_tables(const Value& cos, const Value& sin);
  // The tables' rows for `ids`, a model's input of [batch, length].
  RotaryAngles at_position_ids(const Value& ids) const;
  // The same for positions that are known to be in range.
  RotaryAngles at(const Value& positions) const;
  // Turns `x`, of [batch, heads, length, size], by angles of [batch, length, pairs].
  Value turn(const Value& x, bool interleaved) const;
};

// One attention, on tensors of [batch, heads, length, size]. A lowering says what hides a key from
// a query, in any order, and then asks for the result.
class AttentionBuilder {
 public:
  // A `scale` of 0 means 1 / sqrt(size), and a `softcap` of 0 leaves the scores as they are.
  AttentionBuilder(Value query, Value key, Value value, double scale, double softcap = 0);

  int64_t batch() const { return query_.dim(0); }
  int64_t queries() const { return query_.dim(2); }
  int64_t keys() const { return key_.dim(2); }

  // A mask broadcasts to [batch, heads, queries, keys]. It is false for a hidden key, or else holds
  // numbers that are added to the scores.
  void add_mask(const Value& mask, const char* name);
  // Query i sees no key after i + offset.
  void make_causal(int64_t offset) { causal_offset_ = offset; }
  // A query sees at most so many keys before and after its position, or any number for -1.
  // `positions` is int64, and broadcasts to [batch, 1, queries, 1].
  void add_window(const Value& positions, int64_t before, int64_t after);
  // The keys and values may hold anything, even NaN, where `is_filled` is false. That is a bool
  // tensor of [batch, 1, keys, 1], and a mask or a window must hide those keys.
  void allow_junk(const Value& is_filled) { is_filled_ = is_filled; }

  // The result, of [batch, heads, queries, size of a value].
  Value result() const;
  // The same if each head's softmax has one more score, from `sinks`, whose value is 0. There must
  // be no softcap.
  Value result_with_sinks(const Value& sinks) const;

  // The result, and the scores after each step, which our fused op does not give.
  struct Steps {
    Value scaled, capped, masked, weights, result;
  };
  Steps steps() const;

 private:
  Value causal_mask() const;
  Value without_junk(const Value& x) const;
  std::vector<Value> call_fused(size_t output_count) const;

  Value query_, key_, value_;
  double scale_, softcap_;
  Value visible_, bias_, is_filled_;
  std::optional<int64_t> causal_offset_;
};

}  // namespace pd::onnx

#endif
