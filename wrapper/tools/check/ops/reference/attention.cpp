// attention and its gradient. A row is one query of one head, with a score for each key.
#include <algorithm>
#include <cmath>

#include "ops/catalog.hpp"
#include "ops/reference/products.hpp"

namespace check::ops {
namespace {

class AttentionRows {
 public:
  explicit AttentionRows(const Call& call)
      : query(call.input("query")),
        key(call.input("key")),
        value(call.input("value")),
        shape(query.shape.begin(), query.shape.end() - 1),
        keys(key.shape[2]),
        size(query.shape[3]),
        value_size(value.shape[3]),
        scale(call.real("scale") != 0 ? call.real("scale") : 1 / std::sqrt(Real(size))),
        call_(call) {
    if (call.has("mask"))
      in_mask = broadcast_sources(call.input("mask").shape, with_dim(query.shape, -1, keys));
  }

  // Returns which of all the keys, counted over batch, heads and length, is a row's key `j`.
  int64_t key_of(int64_t row, int64_t j) const {
    return row / shape[2] / (shape[1] / key.shape[1]) * keys + j;
  }

  // A kernel may apply the scale before the product: to the queries, or in float32 its root to both
  // factors. TF32 then cuts a factor that it could have held.
  Approx query_factor(int64_t i) const {
    const bool scales_exactly = std::fabs(scale) == std::ldexp(1.0L, std::ilogb(scale));
    const bool is_exact = !error_rules.tf32 || (scales_exactly && query.dtype != PD_DTYPE_FLOAT32);
    return is_exact ? query[i] : add_ulps(query[i]);
  }
  Approx key_factor(int64_t i) const {
    return error_rules.tf32 && key.dtype == PD_DTYPE_FLOAT32 ? add_ulps(key[i]) : key[i];
  }

  struct Softmax {
    Approxes weights;
    Approx logsumexp;
  };

  Softmax softmax(int64_t row) const {
    Approxes terms(keys);
    Real peak = -kInfinity;
    for (int64_t j = 0; j < keys; ++j) {
      terms[j] = score(row, j);
      if (std::isnan(terms[j].value) || terms[j].value > peak) peak = terms[j].value;
    }
    if (peak == -kInfinity) return {Approxes(keys), -kInfinity};
    // A kernel that works in blocks rescales as it finds greater peaks, which adds a few ulps.
    Sum sum;
    for (Approx& term : terms) sum += term = add_ulps(exp(term - peak), 4);
    for (Approx& term : terms) term = term / sum.total();
    return {terms, peak + log(sum.total())};
  }

  // Returns what dropout multiplies a weight by.
  Approx dropout_factor(int64_t row, int64_t j) const {
    const Real dropout = call_.real("dropout");
    if (dropout == 0) return 1;
    const Real draw = wrapped(hash(2 * row) * hash(2 * j + 1), PD_DTYPE_INT32);
    return draw >= std::floor(dropout * 0x1p32L) - 0x1p31L ? add_ulps(1 / (1 - dropout), 2) : 0;
  }

  const Input query, key, value;
  const Shape shape;  // of the rows
  const int64_t keys, size, value_size;
  const Real scale;
  Indices in_mask;  // for each score

 private:
  Approx score(int64_t row, int64_t j) const {
    const std::string causal = call_.text("causal");
    if (causal != "none" && j > row % shape[2] + (causal == "top_left" ? 0 : keys - shape[2]))
      return -kInfinity;
    Sum dot;
    for (int64_t e = 0; e < size; ++e)
      dot.add_matrix_product(query_factor(row * size + e), key_factor(key_of(row, j) * size + e));
    const Approx scaled = dot.total() * add_ulps(scale);
    if (!call_.has("mask")) return scaled;
    const Input mask = call_.input("mask");
    const Approx given = mask[in_mask[row * keys + j]];
    if (mask.dtype == PD_DTYPE_BOOL) return given.value != 0 ? scaled : -kInfinity;
    return scaled + given;
  }

  uint64_t hash(uint64_t n) const {
    for (int round = 0; round < 3; ++round) {
      n = (n + bits_of(call_.real("seed"))) * 739982445;
      n += (n >> 16U) & 32767U;
    }
    return n | 1U;
  }

  const Call& call_;
};

Results attention(const Call& call) {
  const AttentionRows rows(call);
  const int64_t width = rows.value_size;
  std::vector<Sum> out(count(rows.shape) * width);
  Approxes logsumexp;
  for (int64_t row = 0; row < count(rows.shape); ++row) {
    const AttentionRows::Softmax softmax = rows.softmax(row);
    logsumexp.push_back(softmax.logsumexp);
    for (int64_t j = 0; j < rows.keys; ++j) {
      const Approx weight =
          rounded_factor(softmax.weights[j] * rows.dropout_factor(row, j), call.key);
      for (int64_t e = 0; e < width; ++e)
        out[row * width + e].add_matrix_product(weight,
                                                rows.value[rows.key_of(row, j) * width + e]);
    }
  }
  return {within_error(call.key, with_dim(rows.query.shape, -1, width), totals(out)),
          within_error(wide(call.key), rows.shape, logsumexp)};
}

// The errors allow for a kernel that works from the rounded `out` and `logsumexp`.
Results attention_grad(const Call& call) {
  const AttentionRows rows(call);
  const Input out = call.input("out"), out_grad = call.input("out_grad");
  const int64_t size = rows.size, width = rows.value_size;
  const bool has_mask_grad = call.has("mask") && call.input("mask").dtype != PD_DTYPE_BOOL;
  std::vector<Sum> query_grad(rows.query.size), key_grad(rows.key.size),
      value_grad(rows.value.size), mask_grad(has_mask_grad ? call.input("mask").size : 0);
  for (int64_t row = 0; row < count(rows.shape); ++row) {
    auto [weights, logsumexp] = rows.softmax(row);
    Approxes weight_grads(rows.keys);
    Sum from_weights, from_out;
    for (int64_t j = 0; j < rows.keys; ++j) {
      weights[j] = add_ulps(weights[j], logsumexp.error);
      const Approx factor = rows.dropout_factor(row, j);
      const Approx weight = rounded_factor(weights[j] * factor, call.key);
      Sum dot;
      for (int64_t e = 0, at = rows.key_of(row, j) * width; e < width; ++e) {
        dot.add_matrix_product(out_grad[row * width + e], rows.value[at + e]);
        value_grad[at + e].add_matrix_product(weight, out_grad[row * width + e]);
      }
      weight_grads[j] = dot.total() * factor;
      from_weights += weights[j] * weight_grads[j];
    }
    for (int64_t i = row * width; i < (row + 1) * width; ++i)
      from_out += out_grad[i] * rounded_factor(out[i], call.key);
    const Approx mean_grad(from_weights.total().value,
                           from_weights.total().error + from_out.total().error);
    for (int64_t j = 0; j < rows.keys; ++j) {
      const Approx score_grad =
          rounded_factor(weights[j] * (weight_grads[j] - mean_grad), call.key);
      if (has_mask_grad) mask_grad[rows.in_mask[row * rows.keys + j]] += score_grad;
      const Approx dot_grad = score_grad * add_ulps(rows.scale);
      for (int64_t e = 0, at = rows.key_of(row, j) * size; e < size; ++e) {
        query_grad[row * size + e].add_matrix_product(dot_grad, rows.key_factor(at + e));
        key_grad[at + e].add_matrix_product(dot_grad, rows.query_factor(row * size + e));
      }
    }
  }
  const auto like = [&](const char* name, const std::vector<Sum>& grad) {
    return within_error(call.input(name).dtype, call.input(name).shape, totals(grad));
  };
  return {like("query", query_grad), like("key", key_grad), like("value", value_grad),
          has_mask_grad ? like("mask", mask_grad) : Expected{}};
}

// Cases.

struct AttentionShape {
  int64_t batch, heads, key_heads, queries, keys, size, value_size;
};

// The gradient has neither case. It needs every key to be finite, and training has no cache.
constexpr const char* kHiddenNaN = "NaN in a key that a bool mask hides";
constexpr const char* kLongCache = "one token, head size 64, a long cache";

void add_attention(CaseList& list, const std::string& label, const AttentionShape& n,
                   const char* attrs = "", const Array& mask = kOmitted) {
  list.add(label,
           {list.random_between(-1, 1, {n.batch, n.heads, n.queries, n.size}),
            list.random_between(-1, 1, {n.batch, n.key_heads, n.keys, n.size}),
            list.random({n.batch, n.key_heads, n.keys, n.value_size}), mask},
           attrs);
}

// Backends have kernels for the head sizes of real models only, with one for decoding a few queries
// and another for many. Other shapes go to a general kernel, so they test none of those.
void add_attention_of_models(CaseList& list) {
  const struct {
    const char* label;
    int64_t batch, heads;
  } masks[] = {{"for all", 1, 1},
               {"for each sequence", 2, 1},
               {"for each head", 1, 4},
               {"for each sequence and head", 2, 4}};
  for (const auto& [label, batch, heads] : masks) {
    add_attention(list, std::string("one token, head size 64, a float mask ") + label,
                  {2, 4, 2, 1, 5, 64, 64}, "", list.random({batch, heads, 1, 5}));
    add_attention(list, std::string("two tokens, head size 64, a bool mask ") + label,
                  {2, 4, 2, 2, 3, 64, 64}, "",
                  list.random_integers(0, 1, {batch, heads, 2, 3}, PD_DTYPE_BOOL));
  }
  for (const auto& [group, size] : {std::pair{3, 128}, {4, 80}, {7, 96}, {8, 64}}) {
    add_attention(
        list, "head size " + std::to_string(size) + ", heads in groups of " + std::to_string(group),
        {1, 2 * group, 2, 1, 3, size, size});
  }
  add_attention(list, "head size 256", {1, 1, 1, 2, 3, 256, 256}, "causal=bottom_right");
  add_attention(list, "head size 192, values of 128", {1, 1, 1, 2, 3, 192, 128}, "causal=top_left");
  add_attention(list, "a prompt, head size 64", {1, 1, 1, 17, 17, 64, 64}, "causal=top_left");
  add_attention(list, "a prompt after a cache, head size 64", {1, 1, 1, 9, 16, 64, 64},
                "causal=bottom_right");
  add_attention(list, kLongCache, {1, 1, 1, 1, 1031, 64, 64});
  list.add("head size 64, products past float16's range",
           {list.random_between(32, 34, {1, 1, 2, 64}), list.random_between(32, 34, {1, 1, 3, 64}),
            list.random({1, 1, 3, 64})},
           "scale=0.001953125");
}

void attention_cases(CaseList& list) {
  const auto add = [&](const char* label, const AttentionShape& n, const char* attrs = "",
                       const Array& mask = kOmitted) {
    add_attention(list, label, n, attrs, mask);
  };
  const auto coins = [&](const Shape& shape) {
    return list.random_integers(0, 1, shape, PD_DTYPE_BOOL);
  };
  const AttentionShape small{2, 2, 2, 3, 5, 4, 4}, grouped{2, 4, 2, 3, 5, 4, 3};
  add("empty batch", {0, 2, 1, 3, 5, 4, 4});
  add("no queries", {1, 2, 1, 0, 5, 4, 4});
  add("no keys", {1, 2, 1, 3, 0, 4, 4});
  add("one key", {1, 1, 1, 2, 1, 3, 2});
  add("small", small);
  add("scale", small, "scale=-1.7");
  add("large scores", small, "scale=60");
  add("grouped heads", grouped);
  add("one token", {1, 3, 1, 1, 19, 16, 16});
  add("top left", grouped, "causal=top_left");
  add("top left, more queries", {1, 2, 1, 5, 3, 4, 4}, "causal=top_left");
  add("bottom right", grouped, "causal=bottom_right");
  add("bottom right, more queries", {1, 2, 1, 5, 3, 4, 4}, "causal=bottom_right");
  add("bool mask", grouped, "", coins({2, 4, 3, 5}));
  add("padding mask", grouped, "causal=top_left", coins({2, 1, 1, 5}));
  add("hidden rows", small, "", list.filled({1, 0, 1}, {3, 1}, PD_DTYPE_BOOL));
  add("float mask", grouped, "", list.random({3, 5}));
  add("wide mask for each head", grouped, "", list.random({4, 1, 5}, wide(list.dtype)));
  add("mask of -infinity", small, "", list.filled({0, 0, 0, 0, 0, -kInfinity}, {2, 1, 3, 5}));
  add("rows of -infinity", small, "", list.filled({0, -kInfinity, 1}, {3, 1}));
  add("dropout", grouped, "dropout=0.3 seed=12345");
  add("causal dropout", small, "causal=top_left dropout=0.5 seed=-7");
  add("many rows", {1, 2, 1, 35, 37, 3, 3}, "causal=bottom_right", coins({35, 37}));
  add("many keys", {1, 1, 1, 2, 531, 2, 2});
  add(kHiddenNaN, small, "", list.filled({1, 0, 1, 1, 1}, {5}, PD_DTYPE_BOOL));
  Array& key = list.last().inputs[1][0];
  key = with_value(key, small.size, kNaN);
  add("NaN in a query", small);
  Array& query = list.last().inputs[0][0];
  query = with_value(query, 5, kNaN);
  add_attention_of_models(list);
}

void attention_grad_cases(CaseList& list) {
  for (ForwardCase& f : list.forward_cases("attention")) {
    if (f.label == kHiddenNaN || f.label == kLongCache) continue;
    f.inputs.insert(f.inputs.end(), {f.outputs[0], f.outputs[1], list.random(f.outputs[0].shape)});
    list.add(f.label, f.inputs, f.attrs);
  }
}

}  // namespace

Family attention_ops() {
  return {{"attention", attention, attention_cases},
          {"attention_grad", attention_grad, attention_grad_cases}};
}

}  // namespace check::ops
