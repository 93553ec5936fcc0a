// attention and its gradient, a block of scores at a time. The query heads that share a key head
// are stacked into one matrix, so no key or value is repeated in memory.
#include "common/attention.hpp"

#include <limits>

#include "composite/definitions.hpp"
#include "composite/dims.hpp"

namespace pd::composite {
namespace {

using plugins::AttentionSpec;

constexpr double kHiddenScore = -std::numeric_limits<double>::infinity();

struct IndexRange {
  int64_t begin, end;
};

// Some key heads of some of the batch, and some queries of all the heads that share them.
struct QueryBlock {
  IndexRange batch, key_heads, queries;
  int64_t keys;  // how many its last query sees, but at least one

  // The block's part of a tensor of [batch, key heads, ...]. A dim that it broadcasts stays.
  Value heads_of(const Value& x) const { return cut(cut(x, 0, batch), 1, key_heads); }
  // The same for [batch, key heads, group, queries, ...], and with a last dim of keys.
  Value rows_of(const Value& x) const { return cut(heads_of(x), 3, queries); }
  Value scores_of(const Value& x) const { return cut(rows_of(x), 4, {0, keys}); }

  static Value cut(const Value& x, int64_t axis, IndexRange part) {
    return x.dim(axis) == 1 ? x : x.slice(axis, part.begin, part.end);
  }
};

// [batch, key heads, group, queries, n] as a stack of matrices.
Value stacked(const Value& x) {
  return x.reshape({x.dim(0), x.dim(1), x.dim(2) * x.dim(3), x.dim(4)});
}

class BlockedAttention {
 public:
  // `spec` has rows and keys.
  BlockedAttention(const AttentionSpec& spec, const Value& query, const Value& key,
                   const Value& value, const Value& mask)
      : spec_(spec), query_(grouped(query)), key_(key), value_(value), mask_(grouped(mask)) {
    const Place place = query.place();
    if (spec.keys_seen_by(0) < spec.keys) positions_ = arange(place, spec.queries + spec.keys);
    if (spec.dropout == 0) return;
    const auto evens = [&](int64_t count) { return arange(place, count).to(PD_DTYPE_INT32) * 2; };
    row_hashes_ = grouped(hashed(evens(spec.batch * spec.heads * spec.queries))
                              .reshape({spec.batch, spec.heads, spec.queries, 1}));
    key_hashes_ = hashed(evens(spec.keys) + 1);
  }

  // A view of a tensor that broadcasts to [batch, heads, queries, n], with its heads split into key
  // heads and their groups.
  Value grouped(const Value& x) const {
    if (!x) return x;
    const Value heads = with_rank(x, 4);
    const int64_t group = heads.dim(1) == 1 ? 1 : spec_.group();
    return heads.reshape({heads.dim(0), heads.dim(1) / group, group, heads.dim(2), heads.dim(3)});
  }

  // Calls visit(block, keys, values) for blocks that cover the queries, with the keys and values of
  // the block's heads in the wide dtype. Blocks of the same heads come in the order of their
  // queries.
  template <class Visit>
  void for_each_block(const Visit& visit) const {
    // A block has a few temporaries of this many elements.
    const int64_t budget = std::max(int64_t{1} << 20, query_.size());
    const int64_t sizes = spec_.size + spec_.value_size;
    const int64_t for_each_query = spec_.group() * std::max(spec_.keys, sizes);
    const int64_t queries = std::clamp<int64_t>(budget / for_each_query, 1, spec_.queries);
    const int64_t for_each_head = std::max(for_each_query * spec_.queries, spec_.keys * sizes / 2);
    const int64_t heads = std::clamp<int64_t>(budget / for_each_head, 1, spec_.key_heads);
    const int64_t batch = std::max<int64_t>(budget / for_each_head / spec_.key_heads, 1);
    for (int64_t b = 0; b < spec_.batch; b += batch) {
      for (int64_t h = 0; h < spec_.key_heads; h += heads) {
        QueryBlock block{{b, std::min(b + batch, spec_.batch)},
                         {h, std::min(h + heads, spec_.key_heads)},
                         {},
                         0};
        const Value keys = widened(block.heads_of(key_));
        const Value values = widened(block.heads_of(value_));
        for (int64_t q = 0; q < spec_.queries; q += queries) {
          block.queries = {q, std::min(q + queries, spec_.queries)};
          block.keys = std::max<int64_t>(spec_.keys_seen_by(block.queries.end - 1), 1);
          visit(block, keys.slice(2, 0, block.keys), values.slice(2, 0, block.keys));
        }
      }
    }
  }

  Value scaled_queries(const QueryBlock& block) const {
    return stacked(widened(block.rows_of(query_)) * spec_.scale);
  }

  // These are stacked, as all that follows is.
  struct Softmax {
    Value weights;  // NaN in a row that sees no key
    Value peaks;    // each row's greatest score
    Value blind;    // whether each row sees no key; absent if none can
  };

  Softmax softmax(const QueryBlock& block, const Value& queries, const Value& keys,
                  bool wants_peaks) const {
    Value scores = unstacked(matmul(queries, keys, false, true));
    if (mask_) {
      const Value mask = block.scores_of(mask_);
      scores = mask.dtype() == PD_DTYPE_BOOL ? where(mask, scores, kHiddenScore)
                                             : scores + widened(mask);
    }
    if (spec_.keys_seen_by(block.queries.begin) < block.keys)
      scores = where(is_future(block), kHiddenScore, scores);
    scores = stacked(scores);
    const bool may_be_blind = mask_ || spec_.keys_seen_by(block.queries.begin) == 0;
    const Value peaks = may_be_blind || wants_peaks ? max(scores, {-1}) : Value();
    return {call("softmax", {scores}), peaks, may_be_blind ? peaks == kHiddenScore : Value()};
  }

  // Applies dropout to weights, or to their gradients.
  Value dropped(const QueryBlock& block, const Value& weights) const {
    if (spec_.dropout == 0) return weights;
    const Value is_dropped =
        stacked(block.rows_of(row_hashes_)) * key_hashes_.slice(0, 0, block.keys) <
        spec_.least_kept();
    return where(is_dropped, 0, weights * (1 / (1 - spec_.dropout)));
  }

  Value unstacked(const Value& x) const {
    return x.reshape({x.dim(0), x.dim(1), spec_.group(), x.dim(2) / spec_.group(), x.dim(3)});
  }

 private:
  // Whether each of the block's keys comes after each of its queries.
  Value is_future(const QueryBlock& block) const {
    const int64_t ahead = std::max<int64_t>(spec_.diagonal, 0), behind = ahead - spec_.diagonal;
    return positions_.slice(0, block.queries.begin + ahead, block.queries.end + ahead)
               .unsqueeze(1) < positions_.slice(0, behind, behind + block.keys);
  }

  Value hashed(Value n) const {
    for (int round = 0; round < AttentionSpec::hash_rounds; ++round) {
      n = (n + spec_.seed) * AttentionSpec::hash_factor;
      n = n + (n & 0x7fff0000) / 0x10000;
    }
    return n | 1;
  }

  const AttentionSpec& spec_;
  Value query_, key_, value_, mask_;
  Value positions_;                // for the causal rule
  Value row_hashes_, key_hashes_;  // for dropout
};

void attention(Context context, TensorRef query, TensorRef key, TensorRef value, MaybeIn mask,
               double scale, std::string_view causal, double dropout, int32_t seed, TensorMut out,
               MaybeOut logsumexp) {
  const AttentionSpec spec(query, key, value, scale, causal, dropout, seed);
  const Value result = allocated(context, out), sums = allocated(context, logsumexp);
  if (!spec.has_rows() || spec.keys == 0) {
    store(result, 0);
    return store(sums, kHiddenScore);
  }
  const BlockedAttention all(spec, query, key, value, mask);
  all.for_each_block([&](const QueryBlock& block, const Value& keys, const Value& values) {
    const auto [weights, peaks, blind] =
        all.softmax(block, all.scaled_queries(block), keys, bool(sums));
    const Value product = matmul(all.dropped(block, weights), values);
    store(block.rows_of(all.grouped(result)), blind ? where(blind, 0, product) : product);
    if (!sums) return;
    // The greatest weight is 1 over the sum of the exponentials.
    const Value logs = peaks - log(max(weights, {-1}));
    store(block.rows_of(all.grouped(sums.unsqueeze(-1))), blind ? where(blind, peaks, logs) : logs);
  });
}

// Sums the gradient of the keys or of the values over the query blocks of some heads.
class KeyGradient {
 public:
  KeyGradient(const AttentionSpec& spec, Value out) : spec_(spec), out_(std::move(out)) {}
  explicit operator bool() const { return out_ && out_.size() > 0; }

  // Adds the product of `factors`, transposed, and `rows`.
  void add(const QueryBlock& block, const Value& factors, const Value& rows) {
    const Value part = block.heads_of(out_), terms = matmul(factors, rows, true);
    if (block.queries.begin == 0 && block.keys == spec_.keys) {
      sums_ = terms;
    } else {
      if (block.queries.begin == 0) sums_ = full(part.place(), terms.dtype(), part.shape(), 0);
      add_to(sums_.slice(2, 0, block.keys), terms);
    }
    if (block.queries.end == spec_.queries) store(part, sums_);
  }

 private:
  const AttentionSpec& spec_;
  Value out_, sums_;
};

// It works the softmax out again, since `logsumexp` loses the count of a row of very low scores.
void attention_grad(Context context, TensorRef query, TensorRef key, TensorRef value, MaybeIn mask,
                    TensorRef, TensorRef, TensorRef out_grad, double scale, std::string_view causal,
                    double dropout, int32_t seed, MaybeOut query_grad, MaybeOut key_grad,
                    MaybeOut value_grad, MaybeOut mask_grad) {
  const AttentionSpec spec(query, key, value, scale, causal, dropout, seed);
  const Value for_query = allocated(context, query_grad), for_key = allocated(context, key_grad),
              for_value = allocated(context, value_grad), for_mask = allocated(context, mask_grad);
  if (!spec.has_rows() || spec.keys == 0) {
    for (const Value& grad : {for_query, for_key, for_value, for_mask}) store(grad, 0);
    return;
  }
  const BlockedAttention all(spec, query, key, value, mask);
  KeyGradient key_sums(spec, for_key), value_sums(spec, for_value);
  const Value mask_sums =
      for_mask ? full(for_mask.place(), wide(query.dtype()), for_mask.shape(), 0) : Value();
  all.for_each_block([&](const QueryBlock& block, const Value& keys, const Value& values) {
    const Value queries = all.scaled_queries(block);
    const Value pulls = stacked(widened(block.rows_of(all.grouped(out_grad))));
    auto [weights, peaks, blind] = all.softmax(block, queries, keys, false);
    if (blind) weights = where(blind, 0, weights);
    if (value_sums) value_sums.add(block, all.dropped(block, weights), pulls);
    const Value score_grads =
        call("softmax_grad", {weights, all.dropped(block, matmul(pulls, values, false, true))});
    if (key_sums) key_sums.add(block, score_grads, queries);
    if (for_query)
      store(block.rows_of(all.grouped(for_query)), matmul(score_grads, keys) * spec.scale);
    if (!for_mask) return;
    const Value part = block.scores_of(all.grouped(mask_sums));
    add_to(part, sum_to(all.unstacked(score_grads), part.shape()));
  });
  if (for_mask) store(for_mask, mask_sums);
}

}  // namespace

// Dropout's integer arithmetic is left out of the needs, so that a device without it keeps the
// rest.
void define_attention(Plugin& plugin) {
  const std::string shared =
      "matmul softmax multiply add where max equal arange:int64 less_than:int64";
  define<attention>(plugin, "attention", shared + " subtract log");
  define<attention_grad>(plugin, "attention_grad", shared + " softmax_grad sum");
}

}  // namespace pd::composite
