// Attention and its gradient, a block of rows at a time, as matrix products with a softmax between.
#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "cpu/ops/attention.hpp"
#include "cpu/ops/float_rows.hpp"

namespace pd::plugins::host {
namespace {

constexpr int64_t rows_per_block = 96;

// These two turn scores into their softmax, or zeros if all are -inf, and return their logsumexp.
float normalise_scores(float* scores, int64_t count) {
  const FloatRows& simd = float_rows();
  float peak = 0, greatest_weight = 0;
  simd.max.each_row(&peak, scores, 1, count);
  if (peak == -INFINITY) {
    std::fill_n(scores, count, 0.0F);
    return peak;
  }
  simd.softmax(scores, scores, count);
  simd.max.each_row(&greatest_weight, scores, 1, count);
  return peak - std::log(greatest_weight);
}

double normalise_scores(double* scores, int64_t count) {
  double peak = -std::numeric_limits<double>::infinity();
  for (int64_t j = 0; j < count; ++j) {
    if (std::isnan(scores[j]) || scores[j] > peak) peak = scores[j];
  }
  if (std::isinf(peak) && peak < 0) {
    std::fill_n(scores, count, 0.0);
    return peak;
  }
  double sum = 0;
  for (int64_t j = 0; j < count; ++j) sum += scores[j] = std::exp(scores[j] - peak);
  for (int64_t j = 0; j < count; ++j) scores[j] /= sum;
  return peak + std::log(sum);
}

class Dropout {
 public:
  explicit Dropout(const AttentionSpec& spec)
      : spec_(spec), columns_(spec.dropout > 0 ? spec.keys : 0) {
    for (size_t j = 0; j < columns_.size(); ++j) columns_[j] = hash(2 * j + 1);
  }

  // Applies it to the weights of the row with that number, or to their gradients.
  template <class W>
  void apply(W* weights, int64_t count, int64_t number) const {
    if (spec_.dropout == 0) return;
    const uint32_t row = hash(2 * number);
    const int32_t least = spec_.least_kept();
    const W factor = W(1 / (1 - spec_.dropout));
    for (int64_t j = 0; j < count; ++j)
      weights[j] *= static_cast<int32_t>(row * columns_[j]) >= least ? factor : 0;
  }

 private:
  uint32_t hash(uint64_t index) const {
    auto n = static_cast<uint32_t>(index);
    for (int round = 0; round < AttentionSpec::hash_rounds; ++round) {
      n = (n + static_cast<uint32_t>(spec_.seed)) * uint32_t{AttentionSpec::hash_factor};
      n += (n >> 16U) & 32767U;
    }
    return n | 1U;
  }

  const AttentionSpec& spec_;
  std::vector<uint32_t> columns_;
};

// Dense rows, which start as junk.
template <class W>
class WorkRows {
 public:
  WorkRows(int64_t rows, int64_t cols) : cols_(cols), values_(new W[rows * cols]) {}
  W* operator[](int64_t row) const { return values_.get() + row * cols_; }
  TypedMatrix matrix() const { return typed_rows(values_.get(), cols_); }

 private:
  int64_t cols_;
  std::unique_ptr<W[]> values_;
};

// The steps on one block of rows. W is the type that they compute in.
template <class W>
class RowAttention {
 public:
  RowAttention(const AttentionSpec& spec, const AttentionInputs& in, const Dropout& dropout,
               const RowBlock& block, int threads)
      : spec_(spec),
        in_(in),
        dropout_(dropout),
        block_(block),
        threads_(threads),
        rows_(block.size()),
        keys_(block.keys_seen().end),
        queries_(rows_, spec.size),
        weights_(rows_, keys_),
        logsumexp_(rows_, 1) {
    block.read(queries_.matrix(), in.query, {0, spec.size});
    multiply(weights_.matrix(), queries_.matrix(), block.key_head_of(in.key).transposed(), rows_,
             keys_, spec.size);
    const WorkRows<W> mask(1, in.mask ? keys_ : 0);
    for (int64_t row = 0; row < rows_; ++row) *logsumexp_[row] = weigh(row, mask);
  }

  void write_results(const Heads& out, const Heads& logsumexp) const {
    for (int64_t row = 0; row < rows_; ++row)
      dropout_.apply(weights_[row], keys_, block_.number(row));
    write_product(out, weights_, in_.value, spec_.value_size);
    if (logsumexp) block_.write(logsumexp, logsumexp_.matrix(), 1);
  }

  // Writes the gradient of the queries, and adds to the others.
  void add_gradients(const Heads& out_grad, const AttentionInputs& grads, TypedMatrix key_sums,
                     TypedMatrix value_sums) const {
    const WorkRows<W> pulls(rows_, spec_.value_size), score_grads(rows_, keys_);
    block_.read(pulls.matrix(), out_grad, {0, spec_.value_size});
    multiply(score_grads.matrix(), pulls.matrix(), block_.key_head_of(in_.value).transposed(),
             rows_, keys_, spec_.value_size);
    for (int64_t row = 0; row < rows_; ++row) differentiate(row, score_grads[row], grads.mask);
    if (grads.query) write_product(grads.query, score_grads, in_.key, spec_.size);
    if (grads.key)
      multiply(key_sums, score_grads.matrix().transposed(), queries_.matrix(), keys_, spec_.size,
               rows_, true);
    if (grads.value)
      multiply(value_sums, weights_.matrix().transposed(), pulls.matrix(), keys_, spec_.value_size,
               rows_, true);
  }

 private:
  // Any size may be 0. If the depth is, `out` is dense.
  void multiply(TypedMatrix out, TypedMatrix a, TypedMatrix b, int64_t m, int64_t n, int64_t depth,
                bool accumulate = false) const {
    if (m == 0 || n == 0) return;
    if (depth == 0) return void(std::fill_n(static_cast<W*>(out.matrix.data), m * n, W{0}));
    mixed_gemm({dtype_of<W>, m, n, depth, out.matrix, a.matrix, b.matrix, accumulate}, b.dtype,
               threads_);
  }

  // Writes the product of a number for each score and the keys or values.
  void write_product(const Heads& out, const WorkRows<W>& factors, const Heads& by_key,
                     int64_t size) const {
    const WorkRows<W> product(rows_, size);
    multiply(product.matrix(), factors.matrix(), block_.key_head_of(by_key), rows_, size, keys_);
    block_.write(out, product.matrix(), size);
  }

  // Turns a row's dot products into its softmax, and returns its logsumexp.
  W weigh(int64_t row, const WorkRows<W>& mask_row) const {
    constexpr W hidden = -std::numeric_limits<W>::infinity();
    const int64_t seen = spec_.keys_seen_by(block_.query(row));
    W* const scores = weights_[row];
    std::fill(scores + seen, scores + keys_, W{0});
    if (seen == 0) return hidden;
    const W scale = W(spec_.scale);
    const W* const mask = mask_row[0];
    if (in_.mask) convert_matrix(mask_row.matrix(), block_.row_of(in_.mask, row), 1, seen);
    if (!in_.mask) {
      for (int64_t j = 0; j < seen; ++j) scores[j] *= scale;
    } else if (in_.mask.dtype == PD_DTYPE_BOOL) {
      for (int64_t j = 0; j < seen; ++j) scores[j] = mask[j] != 0 ? scores[j] * scale : hidden;
    } else {
      for (int64_t j = 0; j < seen; ++j) scores[j] = scores[j] * scale + mask[j];
    }
    return normalise_scores(scores, seen);
  }

  // Turns the gradients of a row's weights into those of its dot products, and drops its weights.
  void differentiate(int64_t row, W* grads, const Heads& mask_grad) const {
    if (keys_ == 0) return;
    W* const weights = weights_[row];
    dropout_.apply(grads, keys_, block_.number(row));
    W mean = 0;
    mixed_gemm(
        {dtype_of<W>, 1, 1, keys_, {&mean, 1, 1}, {weights, keys_, 1}, {grads, 1, keys_}, false},
        dtype_of<W>, 1);
    if (mask_grad) {
      const Matrix sums = block_.row_of(mask_grad, row).matrix;
      for (int64_t j = 0; j < keys_; ++j) sums.at<W>(0, j) += weights[j] * (grads[j] - mean);
    }
    const W scale = W(spec_.scale);
    for (int64_t j = 0; j < keys_; ++j) grads[j] = weights[j] * (grads[j] - mean) * scale;
    dropout_.apply(weights, keys_, block_.number(row));
  }

  const AttentionSpec& spec_;
  const AttentionInputs& in_;
  const Dropout& dropout_;
  const RowBlock& block_;
  int threads_;
  int64_t rows_, keys_;
  WorkRows<W> queries_, weights_, logsumexp_;
};

template <class W>
void differentiate_key_head(const AttentionSpec& spec, const AttentionInputs& in,
                            const Dropout& dropout, const Heads& out_grad,
                            const AttentionInputs& grads, int64_t unit, int threads) {
  std::vector<W> key_values(grads.key ? spec.keys * spec.size : 0);
  std::vector<W> value_values(grads.value ? spec.keys * spec.value_size : 0);
  const TypedMatrix key_sums = typed_rows(key_values.data(), spec.size);
  const TypedMatrix value_sums = typed_rows(value_values.data(), spec.value_size);
  const int64_t rows = spec.group() * spec.queries;
  for (int64_t first = 0; first < rows; first += rows_per_block) {
    const RowBlock block(spec, unit, {first, std::min(first + rows_per_block, rows)});
    RowAttention<W>(spec, in, dropout, block, threads)
        .add_gradients(out_grad, grads, key_sums, value_sums);
  }
  const RowBlock head(spec, unit, {0, rows});
  if (grads.key) convert_matrix(head.key_head_of(grads.key), key_sums, spec.keys, spec.size);
  if (grads.value)
    convert_matrix(head.key_head_of(grads.value), value_sums, spec.keys, spec.value_size);
}

}  // namespace

void attend_by_rows(const AttentionSpec& spec, const AttentionInputs& in, const Heads& out,
                    const Heads& logsumexp) {
  const Dropout dropout(spec);
  const int64_t rows = spec.group() * spec.queries;
  const int64_t blocks = pieces_of(rows, rows_per_block);
  const auto task = [&](int64_t index, int threads) {
    const int64_t first = index % blocks * rows_per_block;
    const RowBlock block(spec, index / blocks, {first, std::min(first + rows_per_block, rows)});
    visit_wide_float(out.dtype, [&](auto type) {
      RowAttention<typename decltype(type)::type>(spec, in, dropout, block, threads)
          .write_results(out, logsumexp);
    });
  };
  for_each_task(spec.batch * spec.key_heads * blocks,
                cost_of_rows(spec, std::min(rows, rows_per_block)), task);
}

void differentiate_by_rows(const AttentionSpec& spec, const AttentionInputs& in,
                           const Heads& out_grad, const AttentionInputs& grads) {
  const Dropout dropout(spec);
  const auto task = [&](int64_t unit, int threads) {
    (out_grad.dtype == PD_DTYPE_FLOAT64
         ? differentiate_key_head<double>
         : differentiate_key_head<float>)(spec, in, dropout, out_grad, grads, unit, threads);
  };
  const int64_t units = spec.batch * spec.key_heads;
  if (units == 0) return;
  if (!grads.mask)
    return for_each_task(units, 2.5 * cost_of_rows(spec, spec.group() * spec.queries), task);
  // Several heads may add to one element of the mask's gradient.
  for (int64_t unit = 0; unit < units; ++unit) task(unit, thread_count());
}

}  // namespace pd::plugins::host
