#include "composite/taps.hpp"

#include "composite/indices.hpp"
#include "composite/windows.hpp"

namespace pd::composite {
namespace {

Value strided_taps(const Value& x, const Taps& taps) {
  const Shape steps = x.strides();
  return x.as_strided({x.dim(0), taps.number, taps.count, x.dim(2)},
                      {steps[0], steps[1] * taps.dilation, steps[1] * taps.stride, steps[2]});
}

// The positions as indices into `x`, which is [outer, length, inner].
Value indices_into(const Value& x, const Value& positions) {
  return positions.reshape({1, -1, 1}).expand({x.dim(0), positions.size(), x.dim(2)});
}

Value weighted(Value terms, const Taps& taps) {
  if (taps.weights) terms = terms * taps.weights.unsqueeze(2);
  return taps.mask ? where(taps.mask.unsqueeze(2), terms, 0) : terms;
}

Value sum_along(const Value& x, const Taps& taps) {
  const Value terms = weighted(gather(x, taps), taps);
  return taps.number == 1 ? terms : sum(terms, {1});
}

Value spread_along(const Value& grad, const Taps& taps) {
  const Place place = grad.place();
  const int64_t outer = grad.dim(0), inner = grad.dim(2);
  const Value terms =
      weighted(grad.unsqueeze(1), taps).expand({outer, taps.number, taps.count, inner});
  Value sums = full(place, grad.dtype(), {outer, taps.length, inner}, 0);
  const bool overlap = taps.count > 1 && (taps.number - 1) * taps.dilation >= taps.stride;
  if (!taps.positions && !overlap) {
    store(strided_taps(sums, taps), terms);
    return sums;
  }
  const Value positions = taps.positions
                              ? taps.positions
                              : sequence(place, 0, taps.number, taps.dilation).unsqueeze(1) +
                                    sequence(place, 0, taps.count, taps.stride);
  put(sums, indices_into(sums, positions), terms.reshape({outer, -1, inner}), 1, "add");
  return sums;
}

// Applies `along` to each dim of each plane, the last dim first.
Value map_dims(const Value& x, Span<Taps> taps, Value (*along)(const Value&, const Taps&)) {
  return map_planes(x, taps, [&](Value block) {
    Dims dims = block.shape().to_vector();
    int64_t inner = 1;
    for (size_t d = taps.size(); d > 0; inner *= dims[d--]) {
      if (taps[d - 1].is_identity()) continue;
      block = along(block.reshape({-1, dims[d], inner}), taps[d - 1]);
      dims[d] = block.dim(-2);
    }
    return std::vector{block.reshape(dims)};
  })[0];
}

}  // namespace

Value sequence(Place place, int64_t start, int64_t count, int64_t step) {
  Value result = empty(place, PD_DTYPE_INT64, {count});
  store(result, "arange", {}, {{"start", start}, {"end", start + count * step}, {"step", step}});
  return result;
}

Value gather(const Value& x, const Taps& taps) {
  if (!taps.positions) return strided_taps(x, taps);
  return take(x, indices_into(x, taps.positions), 1)
      .reshape({x.dim(0), taps.number, taps.count, x.dim(2)});
}

std::vector<Value> map_planes(const Value& x, Span<Taps> taps,
                              const std::function<std::vector<Value>(const Value&)>& body) {
  Dims dims(x.shape().end() - taps.size(), x.shape().end());
  dims.insert(dims.begin(), -1);
  const Value planes = x.reshape(dims);
  double area = 1, growth = 1;  // at most, of a plane between two steps, and within a step
  for (const Taps& each : taps) {
    const auto longest = static_cast<double>(std::max(each.length, each.count));
    area *= longest;
    growth = std::max(growth, static_cast<double>(each.number * each.count) / longest);
  }
  const int64_t step =
      std::max<int64_t>(static_cast<int64_t>(kWindowBlockElements / area / growth), 1);
  if (step >= planes.dim(0)) return body(planes);
  std::vector<Value> results;
  for (int64_t first = 0; first < planes.dim(0); first += step) {
    const std::vector<Value> parts = body(planes.slice(0, first, first + step));
    for (size_t i = 0; i < parts.size(); ++i) {
      dims = parts[i].shape().to_vector();
      dims[0] = planes.dim(0);
      if (first == 0) results.push_back(empty(x.place(), parts[i].dtype(), dims));
      store(results[i].slice(0, first, first + step), parts[i]);
    }
  }
  return results;
}

Value sum_taps(const Value& x, Span<Taps> taps) { return map_dims(x, taps, sum_along); }

Value spread_to_taps(const Value& grad, Span<Taps> taps) {
  return map_dims(grad, taps, spread_along);
}

}  // namespace pd::composite
