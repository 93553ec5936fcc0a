// RotaryEmbedding, as ONNX defines it and as ONNX Runtime does.
#include "ops/attention_parts.hpp"

namespace pd::onnx {
namespace {

// The input as [batch, heads, length, size]. `heads` is used only if they are joined.
Value heads_to_turn(const Value& x, int64_t heads) {
  if (x.rank() == 3) return split_heads(x, heads, "input");
  return with_checked_shape(x, {-1, -1, -1, -1}, "input");
}

Results turn_heads(const Operands& in, const Value& heads, const RotaryAngles& angles) {
  const int64_t asked = in.node.integer("rotary_embedding_dim", 0);
  const int64_t turned = asked == 0 ? heads.dim(3) : asked;
  require(turned == 2 * angles.cos.dim(-1) && turned <= heads.dim(3), "cannot turn ", turned,
          " elements of heads of ", heads.dim(3), " by the ", angles.cos.dim(-1),
          " angles in a row of 'cos_cache'");
  const Value result = angles.turn(heads, in.node.integer("interleaved", 0) != 0);
  return {in[0].rank() == 3 ? join_heads(result) : result};
}

Results onnx_rotary_embedding(const Operands& in) {
  const Value heads = heads_to_turn(in[0], in.node.integer("num_heads", 0));
  const int64_t batch = heads.dim(0), length = heads.dim(2);
  if (!in[3]) {
    const Value cos = with_checked_shape(in[1], {batch, length, -1}, "cos_cache");
    return turn_heads(in, heads, {cos, with_checked_shape(in[2], cos.shape(), "sin_cache")});
  }
  const Value ids = with_checked_shape(in[3], {batch, length}, "position_ids");
  return turn_heads(in, heads, RotaryAngles::from_tables(in[1], in[2]).at_position_ids(ids));
}

Results microsoft_rotary_embedding(const Operands& in) {
  const RotaryAngles tables = RotaryAngles::from_tables(in[2], in[3]);
  require(tables.cos.dim(1) > 0, "the rows of 'cos_cache' are empty");
  // Without a count of heads, they are as long as the tables can turn.
  const int64_t count = in.node.integer("num_heads", 0);
  const Value heads =
      heads_to_turn(in[0], count > 0 ? count : in[0].dim(-1) / (2 * tables.cos.dim(1)));
  const int64_t batch = heads.dim(0), length = heads.dim(2);
  // A single id is the position of each row's first token.
  const Value ids = in[1].rank() < 2 && in[1].size() == 1
                        ? (arange(in.place, length) + in[1]).unsqueeze(0)
                        : with_checked_shape(in[1], {batch, length}, "position_ids");
  return turn_heads(in, heads, tables.at_position_ids(ids));
}

}  // namespace

void add_rotary_rows(Table& table) {
  table.add("RotaryEmbedding", 23, onnx_rotary_embedding).dtypes(kFloats);
  // ONNX Runtime's own kernels do not use `scale` either.
  table.add("com.microsoft.RotaryEmbedding", 1, microsoft_rotary_embedding)
      .dtypes(kFloats)
      .knows(4, "interleaved num_heads rotary_embedding_dim scale");
}

}  // namespace pd::onnx
