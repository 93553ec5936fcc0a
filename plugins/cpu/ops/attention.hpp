// What the two ways of computing attention share. Both work on one key head at a time, with the
// queries of all the heads that share it. Those are its "rows", which are numbered head by head.
#ifndef PDPLUG_PLUGINS_CPU_OPS_ATTENTION_HPP
#define PDPLUG_PLUGINS_CPU_OPS_ATTENTION_HPP

#include "common/attention.hpp"
#include "cpu/mixed_gemm.hpp"
#include "cpu/ops/launch.hpp"

namespace pd::plugins::host {

// A tensor of [batch, heads, length, size] with any strides. A dim that it broadcasts has stride 0.
struct Heads {
  void* data = nullptr;
  DataType dtype = PD_DTYPE_UNDEFINED;
  int64_t strides[4] = {};

  explicit operator bool() const { return dtype != PD_DTYPE_UNDEFINED; }

  Heads at(Buffer buffer) const {
    return {buffer.data, buffer.dtype, {strides[0], strides[1], strides[2], strides[3]}};
  }
  TypedMatrix head(int64_t batch, int64_t index) const {
    const TypedMatrix corners{{data, strides[0], strides[1]}, dtype};
    return {{corners.from(batch, index).matrix.data, strides[2], strides[3]}, dtype};
  }
};

// Some rows of one key head.
class RowBlock {
 public:
  // `unit` counts the key heads of the whole batch.
  RowBlock(const AttentionSpec& spec, int64_t unit, Interval rows)
      : spec_(spec), batch_(unit / spec.key_heads), key_head_(unit % spec.key_heads), rows_(rows) {}

  int64_t size() const { return rows_.size(); }
  int64_t query(int64_t row) const { return (rows_.begin + row) % spec_.queries; }
  // The row's number among those of the whole batch.
  int64_t number(int64_t row) const {
    return (batch_ * spec_.heads + key_head_ * spec_.group()) * spec_.queries + rows_.begin + row;
  }
  // The fewest and the most keys that a row sees.
  Interval keys_seen() const {
    const bool spans_heads = query(0) + size() > spec_.queries;
    return {spec_.keys_seen_by(spans_heads ? 0 : query(0)),
            spec_.keys_seen_by(spans_heads ? spec_.queries - 1 : query(size() - 1))};
  }

  // The block's head of a tensor that has key heads.
  TypedMatrix key_head_of(const Heads& tensor) const { return tensor.head(batch_, key_head_); }
  // A tensor that has query heads, from one of the block's rows on.
  TypedMatrix row_of(const Heads& tensor, int64_t row) const {
    const int64_t head = key_head_ * spec_.group() + (rows_.begin + row) / spec_.queries;
    return tensor.head(batch_, head).from(query(row), 0);
  }

  // These convert some columns of the block's rows, between such a tensor and a matrix.
  void read(TypedMatrix to, const Heads& from, Interval cols) const {
    for (int64_t row = 0; row < size(); row += rest_of_head(row))
      convert_matrix(to.from(row, 0), row_of(from, row).from(0, cols.begin), rest_of_head(row),
                     cols.size());
  }
  void write(const Heads& to, TypedMatrix from, int64_t cols) const {
    for (int64_t row = 0; row < size() && cols > 0; row += rest_of_head(row))
      convert_matrix(row_of(to, row), from.from(row, 0), rest_of_head(row), cols);
  }

 private:
  int64_t rest_of_head(int64_t row) const {
    return std::min(size() - row, spec_.queries - query(row));
  }

  const AttentionSpec& spec_;
  int64_t batch_, key_head_;
  Interval rows_;
};

// The mask may be absent.
struct AttentionInputs {
  Heads query, key, value, mask;
};

// About how many multiplications the rows of one key head take as long as.
inline double cost_of_rows(const AttentionSpec& spec, int64_t rows) {
  return (static_cast<double>(rows) + 8) * static_cast<double>(spec.keys) *
         static_cast<double>(spec.size + spec.value_size);
}

// In these, `spec` has rows, and `logsumexp`, which may be absent, has a last dim of 1.

// attention_tiles.cpp: the fast way for many rows. It computes in float32, and has no dropout.
void attend_in_tiles(const AttentionSpec& spec, const AttentionInputs& in, const Heads& out,
                     const Heads& logsumexp);

// attention_rows.cpp: the general way, which holds whole rows of scores.
void attend_by_rows(const AttentionSpec& spec, const AttentionInputs& in, const Heads& out,
                    const Heads& logsumexp);
// Any of `grads` may be absent. That of the mask is added to, and has the dtype that is computed
// in. Unlike the others, this takes a `spec` with no rows.
void differentiate_by_rows(const AttentionSpec& spec, const AttentionInputs& in,
                           const Heads& out_grad, const AttentionInputs& grads);

}  // namespace pd::plugins::host

#endif
