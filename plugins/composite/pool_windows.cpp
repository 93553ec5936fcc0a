#include "composite/pool_windows.hpp"

#include "composite/indices.hpp"
#include "composite/taps.hpp"

namespace pd::composite {
namespace {

bool is_regular(const PoolDim& dim) { return !dim.is_adaptive && dim.stays_inside(); }

// Only pool2d has such windows, so the dilation is 1.
bool has_window_outside(const PoolDim& dim) {
  return !dim.is_adaptive &&
         (dim.before >= dim.extent() || (dim.count - 1) * dim.stride - dim.before >= dim.length);
}

// The first and the last tap of each window that lie inside the dim. If there are none, the first
// is the greater.
struct Bounds {
  Value first, last;
};

Bounds bounds_of(Place place, const PoolDim& dim) {
  const auto each = [&](int64_t start, int64_t step) {
    return sequence(place, start, dim.count, step);
  };
  if (dim.is_adaptive)
    return {each(0, dim.length) / dim.count, each(dim.length - 1, dim.length) / dim.count};
  Bounds bounds{each(-dim.before, dim.stride), each(dim.extent() - 1 - dim.before, dim.stride)};
  const int64_t step = dim.dilation;
  if (dim.before > 0) {
    const Value lowest = maximum(bounds.first, 0);
    bounds.first =
        step == 1 ? lowest : bounds.first + (lowest - bounds.first + (step - 1)) / step * step;
  }
  if (dim.reach() > dim.before + dim.length) {
    const Value highest = minimum(bounds.last, dim.length - 1);
    bounds.last = step == 1 ? highest : bounds.first + (highest - bounds.first) / step * step;
  }
  return bounds;
}

// A window that has fewer taps inside than the others repeats its last one. That changes no
// maximum, and a sum masks the repeats.
Taps taps_of(const PoolDim& dim, const Bounds& bounds, bool masks) {
  Taps taps{dim.length, dim.count, dim.kernel};
  taps.stride = dim.stride;
  taps.dilation = dim.dilation;
  if (is_regular(dim)) return taps;
  taps.number = std::min(dim.kernel, (dim.length - 1) / dim.dilation + 1);
  const Value steps = sequence(bounds.first.place(), 0, taps.number, dim.dilation);
  const Value wanted = steps.unsqueeze(1) + bounds.first;
  if (masks) taps.mask = wanted <= bounds.last;
  taps.positions = minimum(wanted, bounds.last);
  if (has_window_outside(dim)) taps.positions = maximum(taps.positions, 0);
  return taps;
}

// A vector along spatial dim `d`, which broadcasts against the others.
Value along_dim(const Value& vector, size_t d, size_t rank) {
  Dims dims(rank - d, 1);
  dims[0] = vector.size();
  return vector.reshape(dims);
}

// Returns the maxima of a block of planes, and their indices if `bounds` is not empty. The last dim
// goes first, so that the first of equal elements wins.
std::vector<Value> max_of_planes(Value best, Span<Taps> taps, Span<Bounds> bounds) {
  Value indices;
  int64_t inner = 1, pixels = 1;  // the elements in the later dims, after and before pooling
  const int64_t planes = best.dim(0);
  for (size_t d = taps.size(); d-- > 0; inner *= taps[d].count, pixels *= taps[d].length) {
    const Value windows = gather(best.reshape({-1, taps[d].length, inner}), taps[d]).contiguous();
    best = max(windows, {1});
    if (bounds.empty()) continue;
    const Value tap = call("argmax", {windows}, {{"axis", 1}});
    const Value position =
        (taps[d].dilation == 1 ? tap : tap * taps[d].dilation) + bounds[d].first.unsqueeze(1);
    if (indices) {
      const Value within = indices.reshape({-1, taps[d].length, inner});
      const Value inside = minimum(position, taps[d].length - 1);
      indices = position * pixels + take(within, inside, 1);
    } else {
      indices = position;
    }
  }
  if (!indices) return {best.reshape({planes, -1})};
  return {best.reshape({planes, -1}), indices.reshape({planes, -1})};
}

struct Average {
  std::vector<Taps> taps;
  Value divisors;  // they broadcast against the result

  Average(const Value& like, const PoolDims& dims, Divisor divisor) {
    const Place place = like.place();
    double common = 1;  // the part of the divisor that all the windows share
    for (size_t d = 0; d < dims.size(); ++d) {
      const PoolDim& dim = dims[d];
      const Bounds bounds = is_regular(dim) ? Bounds() : bounds_of(place, dim);
      taps.push_back(taps_of(dim, bounds, true));
      if (divisor.fixed != 0) continue;
      const int64_t padded = dim.before + dim.length + dim.after;
      const bool exclusive = divisor.exclusive || dim.is_adaptive;
      if (is_regular(dim) || (!exclusive && dim.reach() <= padded)) {
        common *= static_cast<double>(dim.kernel);
        continue;
      }
      Value counts = exclusive
                         ? bounds.last - bounds.first + 1
                         : minimum(padded - sequence(place, 0, dim.count, dim.stride), dim.kernel);
      if (has_window_outside(dim)) counts = maximum(counts, 1);
      multiply(along_dim(counts, d, dims.size()).to(wide(like.dtype())));
    }
    if (divisor.fixed != 0) common = static_cast<double>(divisor.fixed);
    if (!divisors || common != 1) multiply(full(place, wide(like.dtype()), {}, common));
  }

  void multiply(const Value& factor) { divisors = divisors ? divisors * factor : factor; }
};

}  // namespace

PoolDim adaptive_windows(int64_t length, int64_t count) {
  const int64_t whole = length / count;
  if (length % count == 0) return {{length, count, whole, whole}};
  return {{length, count, whole + 2}, true};
}

void pool_max(const Value& x, const PoolDims& dims, const Value& out, const Value& indices) {
  if (x.size() == 0) return;
  std::vector<Bounds> bounds;
  std::vector<Taps> taps;
  for (const PoolDim& dim : dims) {
    bounds.push_back(indices || !is_regular(dim) ? bounds_of(x.place(), dim) : Bounds());
    taps.push_back(taps_of(dim, bounds.back(), false));
  }
  const std::vector<Value> results = map_planes(x, taps, [&](const Value& block) {
    return max_of_planes(widened(block), taps, indices ? Span<Bounds>(bounds) : Span<Bounds>());
  });
  store(out, results[0]);
  if (!indices) return;
  Value found = results[1].reshape(indices.shape());
  for (size_t d = 0; d < dims.size(); ++d) {
    if (has_window_outside(dims[d]))
      found = where(along_dim(bounds[d].last < bounds[d].first, d, dims.size()), -1, found);
  }
  store(indices, found);
}

void add_at_indices(const Value& out_grad, const Value& indices, const Value& x_grad) {
  if (x_grad.size() == 0) return;
  const int64_t planes = x_grad.dim(0) * x_grad.dim(1);
  const Value sums =
      full(x_grad.place(), wide(x_grad.dtype()), {planes, x_grad.size() / planes}, 0);
  put(sums, indices.reshape({planes, -1}), widened(out_grad).reshape({planes, -1}), 1, "add");
  store(x_grad, sums);
}

void pool_average(const Value& x, const PoolDims& dims, Divisor divisor, const Value& out) {
  if (x.size() == 0) return;
  const Average average(x, dims, divisor);
  store(out, "divide", {sum_taps(widened(x), average.taps).reshape(out.shape()), average.divisors});
}

void pool_average_grad(const Value& out_grad, const PoolDims& dims, Divisor divisor,
                       const Value& x_grad) {
  if (x_grad.size() == 0) return;
  const Average average(x_grad, dims, divisor);
  store(x_grad, spread_to_taps(widened(out_grad) / average.divisors, average.taps));
}

std::string pool_needs() {
  return std::string(kTapsNeeds) +
         " max argmax divide subtract:int64 multiply:int64 divide:int64 maximum:int64 minimum:int64"
         " less_than:int64 less_equal:int64 where:int64 take_along_axis:int64 fill:int64 "
         "cast:int64";
}

}  // namespace pd::composite
