// rms_norm, rotary_embedding and swiglu.
#include <algorithm>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

// Returns the dims of `x` that rms_norm keeps apart.
Shape rms_row_shape(const Call& call) {
  Shape shape = call.input("x").shape;
  shape.resize(shape.size() - std::max<size_t>(call.integers("normalized_shape").size(), 1));
  return shape;
}

Approx rms_scale(const Call& call, int64_t i) {
  return call.has("scale") ? call.input("scale")[i] : 1;
}

Results rms_norm(const Call& call) {
  const Input x = call.input("x");
  const Shape rows = rms_row_shape(call);
  const int64_t length = count(x.shape, rows.size());
  Approxes out(x.size), invvar;
  for (int64_t first = 0; first < x.size; first += length) {
    Sum squares;
    for (int64_t i = first; i < first + length; ++i) squares += x[i] * x[i];
    invvar.push_back(1 / sqrt(squares.total() / length + call.real("epsilon")));
    for (int64_t i = 0; i < length; ++i)
      out[first + i] = x[first + i] * invvar.back() * rms_scale(call, i);
  }
  return {within_error(x.dtype, x.shape, out), within_error(wide(x.dtype), rows, invvar)};
}

Results rms_norm_grad(const Call& call) {
  const Input x = call.input("x"), out_grad = call.input("out_grad");
  const int64_t length = count(x.shape, rms_row_shape(call).size());
  Approxes x_grad(x.size);
  std::vector<Sum> scale_grad(length);
  for (int64_t first = 0; first < x.size; first += length) {
    const Approx invvar = add_ulps(call.input("invvar")[first / length], 4);
    const auto unit = [&](int64_t i) { return x[first + i] * invvar; };
    const auto unit_grad = [&](int64_t i) { return out_grad[first + i] * rms_scale(call, i); };
    Sum along;
    for (int64_t i = 0; i < length; ++i) along += unit_grad(i) * unit(i);
    const Approx through_mean = along.total() / length;
    for (int64_t i = 0; i < length; ++i) {
      x_grad[first + i] = invvar * (unit_grad(i) - unit(i) * through_mean);
      scale_grad[i] += out_grad[first + i] * unit(i);
    }
  }
  Results results{within_error(x.dtype, x.shape, x_grad), {}};
  if (call.has("scale")) {
    const Input scale = call.input("scale");
    results[1] = within_error(scale.dtype, scale.shape, totals(scale_grad));
  }
  return results;
}

Results rotary_embedding(const Call& call) {
  const Input x = call.input("x"), cos = call.input("cos"), sin = call.input("sin");
  const int64_t width = x.shape.back(), pairs = cos.shape.back();
  const Indices angles = broadcast_sources(cos.shape, with_dim(x.shape, -1, pairs));
  const bool interleaved = call.flag("interleaved");
  Approxes out(x.size);
  for (int64_t i = 0; i < x.size; ++i) out[i] = x[i];
  for (int64_t i = 0; i < static_cast<int64_t>(angles.size()); ++i) {
    const int64_t a = i / pairs * width + i % pairs * (interleaved ? 2 : 1);
    const int64_t b = a + (interleaved ? 1 : pairs);
    out[a] = x[a] * cos[angles[i]] - x[b] * sin[angles[i]];
    out[b] = x[b] * cos[angles[i]] + x[a] * sin[angles[i]];
  }
  return {within_error(x.dtype, x.shape, out)};
}

// Where swiglu finds the two factors of each element of its result.
struct GatedPairs {
  explicit GatedPairs(const Call& call)
      : is_split(!call.has("y")),
        x(call.input("x")),
        y(call.input(is_split ? "x" : "y")),
        shape(is_split ? with_dim(x.shape, -1, x.shape.back() / 2) : x.shape) {}

  int64_t in_x(int64_t i) const { return is_split ? i + i / shape.back() * shape.back() : i; }
  int64_t in_y(int64_t i) const { return is_split ? in_x(i) + shape.back() : i; }
  Approx sigmoid(int64_t i) const { return 1 / (1 + exp(-add_ulps(x[in_x(i)]))); }

  bool is_split;
  Input x, y;
  Shape shape;
};

Results swiglu(const Call& call) {
  const GatedPairs pairs(call);
  Approxes out(count(pairs.shape));
  for (int64_t i = 0; i < count(pairs.shape); ++i)
    out[i] = pairs.x[pairs.in_x(i)] * pairs.sigmoid(i) * pairs.y[pairs.in_y(i)];
  return {within_error(call.key, pairs.shape, out)};
}

Results swiglu_grad(const Call& call) {
  const GatedPairs pairs(call);
  const Input out_grad = call.input("out_grad");
  Approxes x_grad(pairs.x.size), y_grad(pairs.y.size);
  for (int64_t i = 0; i < out_grad.size; ++i) {
    const Approx x = pairs.x[pairs.in_x(i)], sigmoid = pairs.sigmoid(i);
    x_grad[pairs.in_x(i)] =
        out_grad[i] * pairs.y[pairs.in_y(i)] * (sigmoid * (1 + x * (1 - sigmoid)));
    (pairs.is_split ? x_grad : y_grad)[pairs.in_y(i)] = out_grad[i] * (x * sigmoid);
  }
  return {within_error(call.key, pairs.x.shape, x_grad),
          pairs.is_split ? Expected{} : within_error(call.key, pairs.y.shape, y_grad)};
}

// Cases.

void rms_norm_cases(CaseList& list) {
  const CaseRow rows[] = {{"one element", {1}, "", {1}},
                          {"no rows", {0, 3}, "", {3}},
                          {"small", {2, 3}, "epsilon=0.5", {3}},
                          {"two dims", {2, 3, 5}, "normalized_shape=[3,5]", {3, 5}},
                          {"flat scale", {2, 3, 5}, "normalized_shape=[3,5]", {15}},
                          {"tail", {2, 3, 67}, "normalized_shape=[67] epsilon=0", {67}},
                          {"whole vectors", {2, 128}, "", {128}},
                          {"many rows", {131, 3}, "", {3}},
                          {"long rows", {2, 1031}, "", {1031}}};
  for (const CaseRow& row : rows)
    list.add(row.label, {list.random(row.x), list.random(row.y)}, row.attrs);
  list.add("no scale", {list.random({3, 19})});
  list.add("wide scale", {list.random({3, 19}), list.random({19}, wide(list.dtype))});
  list.add("zeros", {list.filled({0}, {2, 19}), list.random({19})});
  list.add("squares past 16 bits", {list.random_between(-30000, 30000, {2, 19})});
  list.add("NaN and infinity", {list.non_finite_lines(1), list.random({67})});
}

void rms_norm_grad_cases(CaseList& list) {
  for (const ForwardCase& f : list.forward_cases("rms_norm"))
    list.add(f.label, {f.inputs[0], f.inputs[1], f.outputs[1], list.random(f.inputs[0].shape)},
             f.attrs);
}

void rotary_embedding_cases(CaseList& list) {
  const CaseRow rows[] = {
      {"one pair", {2}, "", {1}},
      {"no rows", {0, 4}, "", {2}},
      {"no pairs", {2, 3}, "", {0}},
      {"heads first", {2, 3, 5, 8}, "", {2, 1, 5, 4}},
      {"positions first", {2, 5, 3, 8}, "", {5, 1, 4}},
      {"part of each row", {3, 11}, "", {3, 3}},
      {"one token, head size 64", {2, 3, 1, 64}, "", {1, 32}},
      {"one token, a position for each sequence", {2, 3, 1, 8}, "", {2, 1, 1, 4}},
      {"half of each head of 128", {1, 2, 2, 128}, "", {2, 32}},
      {"tail", {3, 134}, "", {3, 67}}};
  for (const CaseRow& row : rows) {
    for (const bool interleaved : {false, true}) {
      const PD_DataType type = interleaved ? wide(list.dtype) : list.dtype;
      list.add(row.label + std::string(interleaved ? ", interleaved" : ""),
               {list.random(row.x), list.random_between(-1, 1, row.y, type),
                list.random_between(-1, 1, row.y, type)},
               interleaved ? "interleaved=true" : "");
    }
  }
}

void swiglu_cases(CaseList& list) {
  for (const auto& [label, x] : list.common_shapes()) list.add(label, {x, list.random(x.shape)});
  // The second half starts at each alignment, from one element to a whole vector.
  for (const Shape& shape :
       {Shape{2}, {0, 4}, {3, 0}, {2, 3, 134}, {3, 36}, {3, 40}, {3, 48}, {2, 128}})
    list.add("halves of " + text_of(shape), {list.random(shape)});
  list.add("far from 0", {list.filled({-1000, -60, -20, 20, 60, 1000}, {67}), list.random({67})});
  list.add("NaN and infinity", {list.non_finite_lines(1), list.random({9, 67})});
}

void swiglu_grad_cases(CaseList& list) { list.add_gradients_of("swiglu"); }

}  // namespace

Family transformer_ops() {
  return {{"rms_norm", rms_norm, rms_norm_cases},
          {"rms_norm_grad", rms_norm_grad, rms_norm_grad_cases},
          {"rotary_embedding", rotary_embedding, rotary_embedding_cases},
          {"swiglu", swiglu, swiglu_cases},
          {"swiglu_grad", swiglu_grad, swiglu_grad_cases}};
}

}  // namespace check::ops
