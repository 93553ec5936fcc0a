// The built-in patterns for fusion: how models spell the fused ops out. docs/fusion.md defines the
// language. A vendor's plugin can declare anything that is declared here.
#include "composite/definitions.hpp"

namespace pd::composite {
namespace {

// A weight is applied before the result is rounded to 16 bits in some models, and after in others.
constexpr const char* kRmsNorm = R"(
  wide = maybe_cast(x);
  squares = multiply(wide, wide) | elementwise_pow(wide, 2);
  power = add(mean(squares, axis = -1, keepdim = true), $epsilon);
  factor = rsqrt(power) | reciprocal(sqrt(power)) | divide(1, sqrt(power))
         | elementwise_pow(power, -0.5);
  unit = maybe_cast(multiply(wide, factor) | divide(wide, sqrt(power)));
  maybe_cast(multiply(unit, maybe_cast(weight))) | unit
  -> rms_norm(x, compact(weight), epsilon = $epsilon))";

constexpr const char* kLayerNorm = R"(
  wide = maybe_cast(x);
  centred = subtract(wide, mean(wide, axis = -1, keepdim = true));
  squares = multiply(centred, centred) | elementwise_pow(centred, 2);
  variance = add(mean(squares, axis = -1, keepdim = true)
                 | var_mean(wide, axis = -1, keepdim = true, correction = 0), $epsilon);
  unit = maybe_cast(divide(centred, sqrt(variance)) | multiply(centred, rsqrt(variance)));
  scaled = multiply(unit, maybe_cast(weight)) | unit;
  maybe_cast(add(scaled, maybe_cast(bias)) | scaled)
  -> layer_norm(x, compact(weight), compact(bias), epsilon = $epsilon, begin_norm_axis = -1))";

constexpr const char* kGelu = R"(
  wide = maybe_cast(x);
  gate = add(erf(multiply(wide, 0.70710678118654752)), 1);
  maybe_cast(multiply(multiply(wide, 0.5), gate) | multiply(multiply(wide, gate), 0.5)
             | multiply(wide, multiply(gate, 0.5)))
  -> gelu(x))";

// The long number is sqrt(2 / pi).
constexpr const char* kTanhGelu = R"(
  wide = maybe_cast(x);
  cube = elementwise_pow(wide, 3) | multiply(multiply(wide, wide), wide);
  small_square = multiply(multiply(wide, 0.044715), wide) | multiply(multiply(wide, wide), 0.044715);
  angle = multiply(add(wide, multiply(cube, 0.044715)), 0.79788456080286536)
        | multiply(multiply(wide, 0.79788456080286536), add(small_square, 1));
  gate = add(tanh(angle), 1);
  maybe_cast(multiply(multiply(wide, 0.5), gate) | multiply(multiply(wide, gate), 0.5)
             | multiply(wide, multiply(gate, 0.5)))
  -> gelu(x, approximate = true))";

constexpr const char* kSilu = R"(
  wide = maybe_cast(x);
  maybe_cast(multiply(wide, sigmoid(wide)) | divide(wide, add(exp(multiply(wide, -1)), 1)))
  -> silu(x))";

// The gate and the value are the halves of one tensor.
constexpr const char* kSplitSwiglu = R"(
  gate = maybe_cast(first_half(x));
  opened = silu(gate) | multiply(gate, sigmoid(gate));
  maybe_cast(multiply(maybe_cast(opened), maybe_cast(second_half(x))))
  -> swiglu(x))";

constexpr const char* kSwiglu = R"(
  gate = maybe_cast(x);
  opened = silu(gate) | multiply(gate, sigmoid(gate)) | divide(gate, add(exp(multiply(gate, -1)), 1));
  maybe_cast(multiply(maybe_cast(opened), maybe_cast(y)))
  -> swiglu(x, y))";

// The first form has tables as wide as `x`, and is a rotation only if their halves are equal.
constexpr const char* kRotaryEmbedding = R"(
  wide = maybe_cast(x);
  a = first_half(wide);
  b = second_half(wide);
  maybe_cast(
    add(multiply(wide, equal_halves(cos)),
        multiply(concat([multiply(b, -1), a], axis = -1), equal_halves(sin)))
    | concat([subtract(multiply(a, cos), multiply(b, sin)),
              add(multiply(b, cos), multiply(a, sin))], axis = -1))
  -> rotary_embedding(x, compact(cos), compact(sin)))";

constexpr const char* kLinear = R"(
  add(matmul(x, weight, transpose_x = $for_x, transpose_y = $for_weight), bias)
  -> linear(x, compact(weight), compact(bias),
            transpose_x = $for_x, transpose_weight = $for_weight))";

// A model that calls `attention` itself may still repeat the keys and values for each query head.
constexpr const char* kGroupedAttention = R"(
  attention(query, repeated_heads(key), repeated_heads(value), mask,
            scale = $scale, causal = $causal, seed = _)
  -> attention(query, key, value, mask, scale = $scale, causal = $causal))";

// `masked` says how the scores are masked, and `mask` what `attention` is then given. A `where`
// must hide with -inf: with a finite number, a row that sees no key would average the values.
// `weights` says what multiplies the values.
std::string attention_pattern(const std::string& masked, const std::string& mask,
                              const std::string& weights = "shares") {
  return R"(
    queries = multiply(query, $a) | query;
    all_keys = repeated_heads(key) | key;
    keys = multiply(all_keys, $b) | all_keys;
    product = matmul(queries, keys, transpose_y = true) | matmul(queries, transposed(keys));
    scores = maybe_cast(multiply(product, $c) | product);
    shares = maybe_cast(softmax(maybe_cast()" +
         masked + R"(), axis = -1));
    weights = )" +
         weights + R"(;
    values = repeated_heads(value) | value;
    matmul(weights, values) | matmul(weights, transposed(values), transpose_y = true)
    -> attention(query, key, value, )" +
         mask + ", scale = $a * $b * $c)";
}

}  // namespace

void define_patterns(Plugin& plugin) {
  for (const char* pattern : {kRmsNorm, kLayerNorm, kGelu, kTanhGelu, kSilu, kSplitSwiglu, kSwiglu,
                              kRotaryEmbedding, kLinear, kGroupedAttention})
    plugin.pattern(pattern);
  const std::pair<const char*, const char*> masks[] = {
      {"add(scores, mask) | where(mask, scores, -inf) | where(bitwise_not(mask), -inf, scores)"
       " | scores",
       "compact(mask)"},
      {"where(hidden, -inf, scores)", "bitwise_not(compact(hidden))"},
      {"add(add(scores, bias), mask)", "add(compact(bias), compact(mask))"}};
  for (const auto& [masked, mask] : masks) plugin.pattern(attention_pattern(masked, mask).c_str());
  // PyTorch's ONNX exporter gives zeros for a row that sees no key, as `attention` does.
  plugin.pattern(attention_pattern("add(scores, mask) | scores", "compact(mask)",
                                   "where(isnan(shares), 0, shares)")
                     .c_str());
}

}  // namespace pd::composite
