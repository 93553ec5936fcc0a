// The formulas of the built-in patterns, as models spell them.
#ifndef PDPLUG_TESTS_UNIT_PROGRAMS_FORMULAS_HPP
#define PDPLUG_TESTS_UNIT_PROGRAMS_FORMULAS_HPP

#include <cmath>

#include "programs/speller.hpp"

namespace spelling {

// C++ leaves the order of a call's arguments open. It is the same for each run of one binary, which
// is all that the seeds need.

inline Ref rms_norm(Speller& s) {
  Ref x = s.wide(s[0]);
  Ref power = s.add(s.mean(s.square(x)), 0.25);
  Ref unit = s.either()   ? s.times(x, s.call("rsqrt", power))
             : s.either() ? s.call("divide", x, s.call("sqrt", power))
                          : s.times(x, s.call("divide", s.tensor_of(1, x), s.call("sqrt", power)));
  if (s.either()) return s.times(s.cast(unit, s[0].dtype()), s[1]);
  return s.cast(s.either() ? s.times(unit, s.wide(s[1])) : unit, s[0].dtype());
}

inline Ref layer_norm(Speller& s) {
  Ref centred = s.call("subtract", s[0], s.mean(s[0]));
  Ref variance =
      s.add(s.either() ? s.mean(s.square(centred))
                       : s.first_of_two("var_mean", {s[0]},
                                        {{"axis", {-1}}, {"keepdim", true}, {"correction", 0}}),
            0.25);
  Ref unit = s.either() ? s.call("divide", centred, s.call("sqrt", variance))
                        : s.times(centred, s.call("rsqrt", variance));
  return s.either() ? s.add(s.times(unit, s[1]), s[2]) : s.either() ? s.times(unit, s[1]) : unit;
}

inline Ref half_of_product(Speller& s, Ref x, Ref gate) {
  if (s.either()) return s.times(s.times(x, 0.5), gate);
  return s.either() ? s.times(s.times(x, gate), 0.5) : s.times(x, s.times(gate, 0.5));
}

inline Ref gelu(Speller& s) {
  return half_of_product(s, s[0], s.add(s.call("erf", s.times(s[0], 1 / std::sqrt(2))), 1));
}

inline Ref tanh_gelu(Speller& s) {
  Ref x = s[0];
  const double slope = std::sqrt(2 / M_PI);
  Ref angle = s.either() ? s.times(s.add(x, s.times(s.power(x, 3), 0.044715)), slope)
                         : s.times(s.times(x, slope), s.add(s.times(s.times(x, 0.044715), x), 1));
  return half_of_product(s, x, s.add(s.call("tanh", angle), 1));
}

inline Ref silu_of(Speller& s, Ref x) {
  return s.either() ? s.times(x, s.call("sigmoid", x))
                    : s.call("divide", x, s.add(s.call("exp", s.times(x, -1)), 1));
}
inline Ref silu(Speller& s) { return silu_of(s, s[0]); }

inline Ref swiglu(Speller& s) {
  if (s.either()) return s.times(s.call("silu", s[0]), s[1]);
  return s.times(s.cast(silu_of(s, s.wide(s[0])), s[0].dtype()), s[1]);
}

inline Ref split_swiglu(Speller& s) {
  return s.times(s.call("silu", s.half(s[0], 0)), s.half(s[0], 1));
}

inline Ref rotary_embedding(Speller& s) {
  Ref angles = s.concat(s[1], s[1]);
  Ref cos = s.call("cos", angles);
  Ref sin = s.call("sin", angles);
  Ref turned = s.concat(s.times(s.half(s[0], 1), -1), s.half(s[0], 0));
  return s.add(s.times(s[0], cos), s.times(turned, sin));
}

inline Ref rotary_by_halves(Speller& s) {
  return s.concat(
      s.call("subtract", s.times(s.half(s[0], 0), s[1]), s.times(s.half(s[0], 1), s[2])),
      s.add(s.times(s.half(s[0], 1), s[1]), s.times(s.half(s[0], 0), s[2])));
}

inline Ref linear(Speller& s) {
  if (s.either())
    return s.add(
        s.call("matmul", s[0], s[1], {{"transpose_x", s.either()}, {"transpose_y", s.either()}}),
        s[2]);
  Ref rows = s.call("matmul", s.reshaped(s[0], {16, 4}), s[1], {{"transpose_y", s.either()}});
  return s.add(s.reshaped(rows, {4, 4, 4}), s[2]);
}

// As PyTorch does it, a product may have the batch and the heads as one dim.
inline Ref product_of_heads(Speller& s, Ref x, Ref y, bool transpose_y, bool is_merged) {
  if (!is_merged) return s.call("matmul", x, y, {{"transpose_y", transpose_y}});
  Ref product = s.call("matmul", s.reshaped(x, {8, 4, 4}), s.reshaped(y, {8, 4, 4}),
                       {{"transpose_y", transpose_y}});
  return s.reshaped(product, {2, 4, 4, 4});
}

template <class Mask>
Ref attend(Speller& s, Ref key, Ref value, Mask&& mask, bool clears_nan = false) {
  const bool is_merged = s.either(), has_flag = s.either(), scales_each = s.either();
  Ref keys = has_flag ? key : s.transposed(key);
  Ref scores = scales_each ? product_of_heads(s, s.times(s[0], 0.75), s.times(keys, 0.625),
                                              has_flag, is_merged)
                           : s.times(product_of_heads(s, s[0], keys, has_flag, is_merged), 0.375);
  Ref weights = s.cast(s.softmax(s.wide(mask(scores))), s[0].dtype());
  Ref used =
      clears_nan ? s.where(s.call("isnan", weights), s.tensor_of(0, weights), weights) : weights;
  return product_of_heads(s, used, value, false, is_merged);
}

inline Ref attention(Speller& s) {
  return attend(s, s[1], s[2],
                // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the speller holds it
                [&](Ref scores) -> Ref { return s.either() ? s.add(scores, s[3]) : scores; });
}

inline Ref grouped_attention(Speller& s) {
  return attend(s, s.heads_twice(s[1]), s.heads_twice(s[2]),
                [&](Ref scores) -> Ref { return s.add(scores, s[3]); });
}

inline Ref exported_attention(Speller& s) {
  return attend(s, s[1], s[2], [&](Ref scores) -> Ref { return s.add(scores, s[3]); }, true);
}

inline Ref biased_attention(Speller& s) {
  return attend(s, s[1], s[2], [&](Ref scores) -> Ref { return s.add(s.add(scores, s[3]), s[4]); });
}

// Compares each element of the fourth input with its row's greatest, so no row is all one way.
inline Ref compared(Speller& s, const char* comparison) {
  return s.call(comparison, s[3], s.call("max", s[3], {{"axis", {-1}}, {"keepdim", true}}));
}

inline Ref attention_where_seen(Speller& s) {
  Ref is_seen = compared(s, "not_equal");
  return attend(s, s[1], s[2], [&](Ref scores) -> Ref {
    return s.where(is_seen, scores, s.tensor_of(-HUGE_VAL, scores));
  });
}

inline Ref attention_where_hidden(Speller& s) {
  Ref is_hidden = compared(s, "equal");
  return attend(s, s[1], s[2], [&](Ref scores) -> Ref {
    return s.where(is_hidden, s.tensor_of(-HUGE_VAL, scores), scores);
  });
}

inline Ref called_attention(Speller& s) {
  Ref key = s.heads_twice(s[1]);
  Ref value = s.heads_twice(s[2]);
  return s.first_of_two("attention", {s[0], key, value, s[3]}, {{"scale", s.either() ? 0 : 0.25}});
}

struct Formula {
  const char* name;
  Ref (*spell)(Speller&);
  std::vector<Longs> inputs;  // with equal dims, so that a wrong axis is no error
  const char* fused_ops;
};

inline std::vector<Formula> formulas() {
  const Longs cube{4, 4, 4}, row{4}, heads{2, 4, 4, 4}, few_heads{2, 2, 4, 4}, mask{2, 1, 4, 4};
  return {
      {"RMS norm", rms_norm, {cube, row}, "rms_norm"},
      {"layer norm", layer_norm, {cube, row, row}, "layer_norm"},
      {"GELU", gelu, {cube}, "gelu"},
      {"GELU with tanh", tanh_gelu, {cube}, "gelu"},
      {"SiLU", silu, {cube}, "silu"},
      {"SwiGLU", swiglu, {cube, cube}, "swiglu"},
      {"SwiGLU of halves", split_swiglu, {{4, 8}}, "swiglu"},
      {"rotary", rotary_embedding, {cube, {4, 2}}, "concat cos sin rotary_embedding"},
      {"rotary by halves", rotary_by_halves, {{2, 2, 4}, {2, 2}, {2, 2}}, "rotary_embedding"},
      {"linear", linear, {cube, {4, 4}, row}, "linear"},
      {"attention", attention, {heads, heads, heads, mask}, "attention"},
      {"grouped attention", grouped_attention, {heads, few_heads, few_heads, mask}, "attention"},
      {"exported attention", exported_attention, {heads, heads, heads, mask}, "attention"},
      {"biased attention", biased_attention, {heads, heads, heads, cube, mask}, "add attention"},
      {"where seen", attention_where_seen, {heads, heads, heads, mask}, "max not_equal attention"},
      {"where hidden",
       attention_where_hidden,
       {heads, heads, heads, mask},
       "max equal bitwise_not attention"},
      {"called attention", called_attention, {heads, few_heads, few_heads, mask}, "attention"},
  };
}

}  // namespace spelling

#endif
