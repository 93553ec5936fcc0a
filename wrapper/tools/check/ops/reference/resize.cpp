// resize and grid_sample. Each element of a result is a weighted sum of pixels.
#include <algorithm>
#include <cmath>

#include "ops/catalog.hpp"

namespace check::ops {
namespace {

struct Tap {
  int64_t pixel;
  Approx weight;
};
using Taps = std::vector<Tap>;

// Returns the taps of a plane, from those of its leading dims and those of a last dim of `size`.
Taps joined_taps(const Taps& leading, const Taps& last, int64_t size) {
  Taps taps;
  for (const Tap& a : leading) {
    for (const Tap& b : last) {
      // A weight of exactly 1 is no multiplication, so it adds no error.
      const bool is_one = a.weight.value == 1 && a.weight.error == 0;
      taps.push_back({a.pixel * size + b.pixel, is_one ? b.weight : a.weight * b.weight});
    }
  }
  return taps;
}

Approx weighted_sum(const Input& x, int64_t first, const Taps& taps) {
  if (taps.size() == 1 && taps[0].weight.value == 1 && taps[0].weight.error == 0)
    return x[first + taps[0].pixel];
  Sum sum;
  for (const Tap& tap : taps) sum.add_product(x[first + tap.pixel], tap.weight);
  return sum.total();
}

// The weight of a pixel at that distance. `a` is the cubic filter's parameter.
Approx filter_weight(bool is_cubic, Real a, Approx distance) {
  const Real d = std::fabs(distance.value);
  if (!is_cubic) return {std::fmax(1 - d, 0), distance.error + 1};
  const Real weight = d < 1   ? ((a + 2) * d - (a + 3)) * d * d + 1
                      : d < 2 ? a * (d - 1) * (d - 2) * (d - 2)
                              : 0;
  // No slope exceeds 1.5, or in the outer lobes 0.75. The rest is for evaluating the polynomial.
  return {weight, (d < 1 ? 1.5L : 0.75L) * distance.error + 6};
}

Real scale_of(const Call& call, size_t d) {
  std::string text = call.text("scales");
  if (text == "[]") return 0;
  for (size_t skipped = 0; skipped < d; ++skipped) text.erase(1, text.find(','));
  return std::stod(text.substr(1));
}

// Returns the taps of element `i`, along a dim that is resized from `in` to `out`.
Taps taps_along(const Call& call, size_t d, int64_t in, int64_t out, int64_t i) {
  const std::string mode = call.text("mode");
  const Real scale = scale_of(call, d);
  const bool aligns = call.flag("align_corners"), antialias = call.flag("antialias");
  Real step = scale > 0 ? 1 / scale : static_cast<Real>(in) / out;
  if (aligns) step = out > 1 ? static_cast<Real>(in - 1) / (out - 1) : 0;
  if (in == out && step == 1) return {{i, 1}};
  if (mode == "nearest" || mode == "nearest-exact") {
    const float from = static_cast<float>(i) + (mode == "nearest" ? 0.0F : 0.5F);
    return {{std::min(static_cast<int64_t>(from * static_cast<float>(step)), in - 1), 1}};
  }
  const bool is_cubic = mode == "cubic";
  const Approx centre =
      aligns && !antialias ? add_ulps(step * i, 1.5) : add_ulps(step * (i + 0.5L), 1.5) - 0.5L;
  const Real stretch = antialias ? std::fmax(step, 1) : 1;
  // The margin takes in the pixels that a rounded centre may reach.
  const Real radius = (is_cubic ? 2 : 1) * stretch + 1e-3L;
  Taps taps;
  Sum total;
  for (int64_t p = std::ceil(centre.value - radius); p <= centre.value + radius; ++p) {
    if (antialias && (p < 0 || p >= in)) continue;
    const Approx distance = antialias ? (p - centre) / stretch : p - centre;
    taps.push_back({std::clamp<int64_t>(p, 0, in - 1),
                    filter_weight(is_cubic, antialias ? -0.5L : -0.75L, distance)});
    total += taps.back().weight;
  }
  for (Tap& tap : taps) tap.weight = antialias ? tap.weight / total.total() : tap.weight;
  return taps;
}

Shape with_size(const Call& call, Shape shape) {
  const Shape size = call.integers("size");
  std::copy_backward(size.begin(), size.end(), shape.end());
  return shape;
}

// Returns the taps of an element of the result. Their pixels count through the whole of x.
Taps resize_taps(const Call& call, const Shape& in, const Shape& out, int64_t index) {
  const size_t first = in.size() - call.integers("size").size();
  const Shape at = coordinates(index, out);
  Taps taps{{index / count(out, first), 1}};
  for (size_t d = first; d < in.size(); ++d)
    taps = joined_taps(taps, taps_along(call, d - first, in[d], out[d], at[d]), in[d]);
  return taps;
}

Results resize(const Call& call) {
  const Input x = call.input("x");
  const Shape shape = with_size(call, x.shape);
  Approxes out(count(shape));
  for (int64_t i = 0; i < count(shape); ++i)
    out[i] = weighted_sum(x, 0, resize_taps(call, x.shape, shape, i));
  return {within_error(x.dtype, shape, out)};
}

Results resize_grad(const Call& call) {
  const Input out_grad = call.input("out_grad");
  const Shape shape = with_size(call, out_grad.shape);
  std::vector<Sum> x_grad(count(shape));
  for (int64_t i = 0; i < out_grad.size; ++i) {
    for (const Tap& tap : resize_taps(call, shape, out_grad.shape, i))
      x_grad[tap.pixel].add_product(out_grad[i], tap.weight);
  }
  return {within_error(call.key, shape, totals(x_grad))};
}

// What a coordinate of the grid reads along its dim: the taps, and their weights' derivatives.
struct Reading {
  Taps taps, slopes;
};

Reading read_along(const Call& call, Real coordinate, int64_t size) {
  const bool aligns = call.flag("align_corners");
  const std::string padding = call.text("padding_mode");
  const Real last = size - 1, edge = aligns ? 0 : -0.5L, span = last - 2 * edge;
  Real slope = span / 2, at = edge + (coordinate + 1) * slope;
  const Real error = 2 * (std::fabs(at) + size);
  if (padding == "reflection" && span > 0) {
    const Real turned = at - edge - 2 * span * std::round((at - edge) / (2 * span));
    at = edge + std::fabs(turned);
    slope *= turned < 0 ? -1 : 1;
  }
  if (padding != "zeros" && (at <= 0 || at >= last)) {
    at = std::clamp<Real>(at, 0, last);
    slope = 0;
  }
  Reading reading;
  const auto add = [&](Real pixel, Approx weight, Real derivative) {
    if (pixel < 0 || pixel > last) return;
    reading.taps.push_back({static_cast<int64_t>(pixel), weight});
    reading.slopes.push_back({static_cast<int64_t>(pixel), derivative});
  };
  if (call.text("mode") == "nearest") {
    add(std::nearbyint(at), 1, 0);
  } else {
    const Real below = std::floor(at);
    add(below, {1 - (at - below), error}, -slope);
    add(below + 1, {at - below, error}, slope);
  }
  return reading;
}

// The elements of grid_sample's result, each with its point of the grid and its plane of x.
struct Sampling {
  const Call& call;
  const Input x = call.input("x"), grid = call.input("grid");
  const int64_t rank = grid.shape.back();

  Shape shape() const {
    Shape dims(grid.shape.begin(), grid.shape.end() - 1);
    dims.insert(dims.begin() + 1, x.shape[1]);
    return dims;
  }
  int64_t points() const { return count(grid.shape, 1) / rank; }
  int64_t plane(int64_t index) const { return index / points() * count(x.shape, 2); }
  // Returns the element of the grid that has the coordinate along spatial dim `d`.
  int64_t coordinate(int64_t index, int64_t d) const {
    return (index / points() / x.shape[1] * points() + index % points()) * rank + rank - 1 - d;
  }
  // With a dim as `derived`, these are the taps of the derivative by that dim's coordinate.
  Taps taps(int64_t index, int64_t derived = -1) const {
    Taps all{{0, 1}};
    for (int64_t d = 0; d < rank; ++d) {
      const Reading reading = read_along(call, grid[coordinate(index, d)].value, x.shape[2 + d]);
      all = joined_taps(all, d == derived ? reading.slopes : reading.taps, x.shape[2 + d]);
    }
    return all;
  }
};

Results grid_sample(const Call& call) {
  const Sampling s{call};
  Approxes out(count(s.shape()));
  for (int64_t i = 0; i < count(s.shape()); ++i) out[i] = weighted_sum(s.x, s.plane(i), s.taps(i));
  return {within_error(call.key, s.shape(), out)};
}

Results grid_sample_grad(const Call& call) {
  const Sampling s{call};
  const Input out_grad = call.input("out_grad");
  std::vector<Sum> x_grad(s.x.size), grid_grad(s.grid.size);
  for (int64_t i = 0; i < out_grad.size; ++i) {
    for (const Tap& tap : s.taps(i))
      x_grad[s.plane(i) + tap.pixel].add_product(out_grad[i], tap.weight);
    for (int64_t d = 0; d < s.rank; ++d)
      grid_grad[s.coordinate(i, d)] += out_grad[i] * weighted_sum(s.x, s.plane(i), s.taps(i, d));
  }
  return {within_error(call.key, s.x.shape, totals(x_grad)),
          within_error(call.key, s.grid.shape, totals(grid_grad))};
}

// Cases.

void resize_cases(CaseList& list) {
  const CaseRow rows[] = {
      {"empty", {0, 1, 2, 2}, "size=[3,3] mode=linear"},
      {"nearest", {1, 2, 3, 7}, "size=[5,4]"},
      {"nearest, doubling", {2, 2, 2, 3}, "size=[4,6]"},
      {"nearest, same size", {1, 2, 3}, "size=[3]"},
      {"nearest, where float32 falls short of a pixel", {1, 1, 26}, "size=[22]"},
      {"nearest, scales", {1, 1, 3, 4, 5}, "size=[5,2,8] scales=[1.7,0.6,1.7]"},
      {"nearest-exact", {1, 2, 3, 7}, "size=[5,4] mode=nearest-exact"},
      {"linear", {2, 2, 4}, "size=[7] mode=linear"},
      {"linear, 2-D", {1, 2, 5, 3}, "size=[3,5] mode=linear"},
      {"linear, 3-D, one dim kept", {1, 1, 2, 3, 3}, "size=[3,3,2] mode=linear"},
      {"linear, align_corners", {1, 2, 3, 4}, "size=[1,6] mode=linear align_corners=true"},
      {"linear, scales", {1, 2, 3, 4}, "size=[5,2] mode=linear scales=[1.7,0.6]"},
      {"linear, antialias", {1, 2, 8, 3}, "size=[3,4] mode=linear antialias=true"},
      {"cubic", {1, 2, 3, 5}, "size=[5,3] mode=cubic"},
      {"cubic, align_corners", {1, 2, 3, 1}, "size=[6,2] mode=cubic align_corners=true"},
      {"cubic, antialias", {1, 1, 3, 11}, "size=[3,4] mode=cubic antialias=true"}};
  for (const CaseRow& row : rows) list.add(row.label, {list.random(row.x)}, row.attrs);
  list.add("nearest, NaN and infinity", {list.filled({kNaN, 1, -kInfinity}, {1, 1, 2, 3})},
           "size=[3,5]");
}

void resize_grad_cases(CaseList& list) {
  for (const auto& [label, in, out, attrs] : list.forward_cases("resize")) {
    const Shape size(in[0].shape.begin() + 2, in[0].shape.end());
    list.add(label, {list.random(out[0].shape)},
             "size=" + text_of(size) + attrs.substr(attrs.find(' ')));
  }
}

void grid_sample_cases(CaseList& list) {
  // The coordinates are odd multiples of 1/64, so none is where a result or a gradient jumps.
  const auto add = [&](const std::string& label, const Shape& x, const Shape& points,
                       const std::string& attrs, int64_t reach) {
    std::vector<Real> grid(count(points));
    for (Real& value : grid) value = (2 * list.random_integer(-reach, reach - 1) + 1) / 64.0L;
    list.add(label, {list.random(x), list.filled(grid, points)}, attrs);
  };
  add("empty", {0, 2, 2, 2}, {0, 1, 2, 2}, "", 32);
  add("3-D", {1, 2, 2, 3, 4}, {1, 2, 1, 3, 3}, "", 40);
  add("one pixel", {1, 2, 1, 1}, {1, 2, 2, 2}, "padding_mode=reflection", 40);
  for (const std::string options :
       {"", "align_corners=false", "padding_mode=border", "padding_mode=reflection",
        "padding_mode=reflection align_corners=false", "mode=nearest",
        "mode=nearest padding_mode=border align_corners=false"}) {
    const bool reflects = options.find("reflection") != std::string::npos;
    add(options.empty() ? "small" : options, {2, 2, 3, 4}, {2, 2, 3, 2}, options,
        reflects ? 120 : 44);
  }
}

void grid_sample_grad_cases(CaseList& list) { list.add_gradients_of("grid_sample"); }

}  // namespace

Family resize_ops() {
  return {{"grid_sample", grid_sample, grid_sample_cases},
          {"grid_sample_grad", grid_sample_grad, grid_sample_grad_cases},
          {"resize", resize, resize_cases},
          {"resize_grad", resize_grad, resize_grad_cases}};
}

}  // namespace check::ops
