// resize and its gradient. The taps and their weights are worked out on the device.
#include <cmath>

#include "composite/definitions.hpp"
#include "composite/taps.hpp"

namespace pd::composite {
namespace {

// For numbers above -1, so that no device needs `floor`.
Value floor_to_integers(const Value& x) { return (x + 1).to(PD_DTYPE_INT64) - 1; }

Value clamped(const Value& x, int64_t highest) { return minimum(maximum(x, 0), highest); }

// The weights of pixels at those distances. `a` sets the depth of the cubic's negative lobes.
Value cubic_weights(const Value& distances, double a) {
  const Value d = minimum(distances, 2), beyond = d - 2;
  return where(d < 1, (d * (a + 2) - (a + 3)) * d * d + 1, (d - 1) * a * beyond * beyond);
}

struct Resizing {
  Place place;
  DataType dtype;  // that of the arithmetic
  std::string_view mode;
  bool align_corners, antialias;

  bool is_nearest() const { return mode == "nearest" || mode == "nearest-exact"; }

  // The distance in the input between two neighbours in the result.
  double step(int64_t in, int64_t out, double scale) const {
    if (align_corners)
      return out > 1 ? static_cast<double>(in - 1) / static_cast<double>(out - 1) : 0;
    return scale > 0 ? 1 / scale : static_cast<double>(in) / static_cast<double>(out);
  }

  Taps taps(int64_t in, int64_t out, double step) const {
    if (in == out && step == 1) return {in, out, 1};
    const Value index = arange(place, out).to(is_nearest() ? PD_DTYPE_FLOAT32 : dtype);
    if (is_nearest()) {
      const Value from = (mode == "nearest" ? index : index + 0.5) * step;
      return {in, out, 1, minimum(from.to(PD_DTYPE_INT64), in - 1).unsqueeze(0)};
    }
    const Value centres = align_corners && !antialias ? index * step : (index + 0.5) * step - 0.5;
    return antialias ? widened_taps(in, centres, std::max(step, 1.0)) : plain_taps(in, centres);
  }

  Taps plain_taps(int64_t in, const Value& centres) const {
    const int64_t radius = mode == "cubic" ? 2 : 1;
    const Value at = radius == 1 ? maximum(centres, 0) : centres;
    const Value positions = sequence(place, 1 - radius, 2 * radius).unsqueeze(1) +
                            (radius == 1 ? at.to(PD_DTYPE_INT64) : floor_to_integers(at));
    const Value distances = abs(positions.to(dtype) - at);
    return {in, centres.size(), 2 * radius, clamped(positions, in - 1),
            radius == 1 ? 1 - distances : cubic_weights(distances, -0.75)};
  }

  // The taps of an element near an edge are moved inside, where the spare ones have no weight.
  Taps widened_taps(int64_t in, const Value& centres, double stretch) const {
    const double radius = (mode == "cubic" ? 2 : 1) * stretch;
    const int64_t number = std::min(static_cast<int64_t>(std::ceil(2 * radius)) + 1, in);
    const Value first = clamped((centres + (1 - radius)).to(PD_DTYPE_INT64), in - number);
    const Value positions = arange(place, number).unsqueeze(1) + first;
    const Value distances = abs(positions.to(dtype) - centres) / stretch;
    const Value weights =
        mode == "cubic" ? cubic_weights(distances, -0.5) : maximum(1 - distances, 0);
    return {in, centres.size(), number, positions, weights / sum(weights, {0})};
  }
};

// The last dims of the input and of the result, with the steps between them.
struct ResizedDims {
  ResizedDims(const Value& x, const Value& out, size_t count, Span<double> scales,
              const Resizing& how)
      : how(how),
        from(x.shape().end() - count, x.shape().end()),
        to(out.shape().end() - count, out.shape().end()) {
    for (size_t d = 0; d < count; ++d)
      steps.push_back(how.step(from[d], to[d], scales.empty() ? 0 : scales[d]));
  }

  std::vector<Taps> taps() const {
    std::vector<Taps> all;
    all.reserve(steps.size());
    for (size_t d = 0; d < steps.size(); ++d) all.push_back(how.taps(from[d], to[d], steps[d]));
    return all;
  }

  // If each pixel is only repeated, returns the result's shape as [planes, pixels, repeats, pixels,
  // repeats...], and otherwise nothing. The step is exact in float32 only for a power of two.
  Dims repeats(int64_t size) const {
    if (!how.is_nearest() || 2 * steps.size() >= PD_MAX_RANK) return {};
    Dims dims{size};
    for (size_t d = 0; d < steps.size(); ++d) {
      const int64_t times = to[d] / from[d];
      if (times * from[d] != to[d] || (times & (times - 1)) != 0 ||
          steps[d] * static_cast<double>(times) != 1)
        return {};
      dims[0] /= to[d];
      dims.push_back(from[d]);
      dims.push_back(times);
    }
    return dims;
  }

  Resizing how;
  Dims from, to;
  std::vector<double> steps;
};

Dims without_repeats(Dims dims) {
  for (size_t d = 2; d < dims.size(); d += 2) dims[d] = 1;
  return dims;
}

void resize(Context context, TensorRef x, Shape size, std::string_view mode, bool align_corners,
            Span<double> scales, bool antialias, TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const ResizedDims dims(x, result, size.size(), scales,
                         {result.place(), wide(x.dtype()), mode, align_corners, antialias});
  if (const Dims repeats = dims.repeats(result.size()); !repeats.empty()) {
    const Value repeated = Value(x).reshape(without_repeats(repeats)).expand(repeats);
    return store(result.tensor().is_contiguous() ? result.reshape(repeats) : result, repeated);
  }
  store(result, sum_taps(widened(x), dims.taps()));
}

void resize_grad(Context context, TensorRef out_grad, Shape size, std::string_view mode,
                 bool align_corners, Span<double> scales, bool antialias, TensorMut x_grad) {
  const Value result = allocated(context, x_grad), grad = widened(out_grad);
  if (result.size() == 0) return;
  const ResizedDims dims(result, grad, size.size(), scales,
                         {result.place(), grad.dtype(), mode, align_corners, antialias});
  const Dims repeats = dims.repeats(grad.size());
  store(result, repeats.empty() ? spread_to_taps(grad, dims.taps())
                                : sum_to(grad.reshape(repeats), without_repeats(repeats)));
}

}  // namespace

void define_resize(Plugin& plugin) {
  const std::string needs = std::string(kTapsNeeds) +
                            " add subtract divide abs maximum minimum less_than add:float32"
                            " multiply:float32 subtract:int64 maximum:int64 minimum:int64"
                            " fill:int64 cast:int64";
  define<resize>(plugin, "resize", needs);
  define<resize_grad>(plugin, "resize_grad", needs);
}

}  // namespace pd::composite
