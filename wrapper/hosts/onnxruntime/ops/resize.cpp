// Resize, Upsample and GridSample. A resizing that follows PyTorch's rules is one call of `resize`.
// Any other goes an axis at a time, and reads pixels at positions that are worked out here.
#include <cmath>
#include <numeric>

#include "ops/table.hpp"

namespace pd::onnx {
namespace {

// How one axis changes. ONNX gives scales in float32.
struct ResizedAxis {
  int64_t axis, from, to;
  float scale;
};

// The axes that change, in order.
std::vector<ResizedAxis> resized_axes(const Operands& in) {
  const Node& node = in.node;
  const Value x = in[0];
  Dims axes = node.integers("axes");
  if (axes.empty()) {
    axes.resize(x.rank());
    std::iota(axes.begin(), axes.end(), 0);
  }
  const std::vector<float> listed = node.reals("scales");
  const std::vector<double> scales = node.has("scales")
                                         ? std::vector<double>(listed.begin(), listed.end())
                                         : in.reals(node.version < 11 ? 1 : 2);
  const Dims sizes = in.integers(3);
  require(scales.empty() || sizes.empty(), "it has both scales and sizes");
  require(scales.size() + sizes.size() == axes.size(), "expected ", axes.size(),
          " scales or sizes, but got ", scales.size() + sizes.size());

  const std::string policy = node.text("keep_aspect_ratio_policy", "stretch");
  std::map<int64_t, ResizedAxis> all;
  std::optional<float> common;  // the scale that keeps the aspect ratio
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = checked_axis(axes[i], x.rank()), from = x.dim(axis);
    ResizedAxis resized{axis, from, 0, 1};
    if (sizes.empty()) {
      resized.scale = static_cast<float>(scales[i]);
    } else if (sizes[i] != from) {
      resized.scale = static_cast<float>(sizes[i]) / static_cast<float>(from);
    }
    require(resized.scale > 0 && std::isfinite(resized.scale), "cannot scale axis ", axis, " of ",
            x.shape(), " by ", resized.scale);
    if (!sizes.empty()) resized.to = sizes[i];
    if (!sizes.empty() && policy != "stretch" &&
        (!common || (resized.scale < *common) == (policy == "not_larger")))
      common = resized.scale;
    require(all.emplace(axis, resized).second, "the axis ", axis, " is listed twice");
  }

  std::vector<ResizedAxis> changed;
  for (auto& [axis, resized] : all) {
    auto to = static_cast<double>(resized.to);
    if (sizes.empty()) to = std::floor(static_cast<double>(resized.from) * resized.scale);
    if (common) {
      resized.scale = *common;
      to = std::round(static_cast<float>(resized.from) * resized.scale);
    }
    require(to <= INT32_MAX, "axis ", axis, " would have ", to, " elements, which is too many");
    resized.to = static_cast<int64_t>(to);
    if (resized.to != resized.from || resized.scale != 1) changed.push_back(resized);
  }
  return changed;
}

// The attributes that say which pixels an element of the result is made from.
struct Interpolation {
  explicit Interpolation(const Node& node)
      : mode(node.text("mode", "nearest")),
        transform(node.text("coordinate_transformation_mode",
                            node.version < 11 ? "asymmetric" : "half_pixel")),
        rounding(node.text("nearest_mode", node.version < 11 ? "" : "round_prefer_floor")),
        cubic_a(node.real("cubic_coeff_a", -0.75F)),
        antialias(node.integer("antialias", 0) != 0),
        exclude_outside(node.integer("exclude_outside", 0) != 0) {}

  // Where an element of the result lies in the input. This is in float32, as in ONNX Runtime,
  // because the rounding can decide which pixel is the nearest.
  float source(const ResizedAxis& resized, int64_t index) const {
    const auto at = static_cast<float>(index);
    const auto from = static_cast<float>(resized.from), to = static_cast<float>(resized.to);
    if (transform == "asymmetric") return at / resized.scale;
    if (transform == "align_corners") return to > 1 ? at * (from - 1) / (to - 1) : 0;
    if (transform == "pytorch_half_pixel" && to == 1) return 0;
    if (transform == "half_pixel_symmetric") {
      const float shift = from / 2 * (1 - to / (from * resized.scale));
      return static_cast<float>(shift + (at + 0.5) / resized.scale - 0.5);
    }
    const float centre = (at + 0.5F) / resized.scale;
    return transform == "tf_half_pixel_for_nn" ? centre : centre - 0.5F;
  }

  Dims nearest_pixels(const ResizedAxis& resized) const {
    constexpr float kTie = 1e-6F;  // a point this close to the middle of two pixels is a tie
    Dims pixels(static_cast<size_t>(resized.to));
    for (int64_t i = 0; i < resized.to; ++i) {
      const float at = source(resized, i), below = std::floor(at), part = at - below;
      bool goes_up = part > 0 && (rounding == "ceil" || (rounding.empty() && resized.scale < 1));
      if (rounding == "round_prefer_floor") goes_up = part - 0.5F > kTie;
      if (rounding == "round_prefer_ceil") goes_up = part - 0.5F >= -kTie;
      const int64_t pixel = static_cast<int64_t>(below) + (goes_up ? 1 : 0);
      pixels[i] = std::clamp<int64_t>(pixel, 0, resized.from - 1);
    }
    return pixels;
  }

  double weight(double distance) const {
    if (mode == "linear") return std::max(1 - distance, 0.0);
    if (distance < 1) return ((cubic_a + 2) * distance - (cubic_a + 3)) * distance * distance + 1;
    return distance < 2 ? cubic_a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
  }

  bool follows_pytorch(const ResizedAxis& resized) const {
    if (mode == "nearest") {
      const Dims pixels = nearest_pixels(resized);
      const auto step = static_cast<float>(1 / static_cast<double>(resized.scale));
      for (int64_t i = 0; i < resized.to; ++i) {
        if (pixels[i] != static_cast<int64_t>(static_cast<float>(i) * step)) return false;
      }
      return true;
    }
    if (antialias || exclude_outside || (mode == "cubic" && cubic_a != -0.75)) return false;
    return transform == "half_pixel" || transform == "align_corners" ||
           (transform == "pytorch_half_pixel" && resized.to > 1);
  }

  std::string mode, transform;
  std::string rounding;  // empty before opset 11, which rounds up only to shrink an axis
  double cubic_a;
  bool antialias, exclude_outside;
};

Value select_pixels(const Operands& in, const Value& x, int64_t axis, const Dims& pixels) {
  const Value indices = in.upload(pixels, {static_cast<int64_t>(pixels.size())});
  return call("index_select", {x, indices}, {{"axis", axis}});
}

// Each element of the result is a weighted sum of a few pixels, which are called its taps.
Value interpolate_axis(const Operands& in, const Value& x, const ResizedAxis& resized,
                       const Interpolation& how) {
  const double stretch = how.antialias ? std::max(1.0 / resized.scale, 1.0) : 1;
  const double radius = (how.mode == "cubic" ? 2 : 1) * stretch;
  const auto taps = static_cast<int64_t>(std::ceil(2 * radius));
  Dims pixels(static_cast<size_t>(taps * resized.to));
  std::vector<double> weights(pixels.size());
  for (int64_t i = 0; i < resized.to; ++i) {
    const double at = how.source(resized, i);
    double total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t pixel = static_cast<int64_t>(std::floor(at - radius)) + 1 + tap;
      const int64_t slot = tap * resized.to + i;
      pixels[slot] = std::clamp<int64_t>(pixel, 0, resized.from - 1);
      if (pixels[slot] != pixel && how.exclude_outside) continue;
      total += weights[slot] = how.weight(std::abs(static_cast<double>(pixel) - at) / stretch);
    }
    for (int64_t tap = 0; tap < taps; ++tap) weights[tap * resized.to + i] /= total;
  }
  const plugins::AxisSplit split = plugins::split_at(x.shape(), resized.axis);
  const Value terms = select_pixels(in, x, resized.axis, pixels)
                          .reshape({split.outer, taps, resized.to, split.inner});
  const Tensor factors = Tensor::from(Span<double>(weights), {taps, resized.to, 1}, Place::host());
  Dims shape = x.shape().to_vector();
  shape[resized.axis] = resized.to;
  return sum(terms * Value(factors.to(in.place, x.dtype())), {1}).reshape(shape);
}

Results resize(const Operands& in) {
  const Interpolation how(in.node);
  const std::vector<ResizedAxis> axes = resized_axes(in);
  Value x = in[0];
  Dims shape = x.shape().to_vector();
  std::vector<double> scales(x.rank(), 1);
  for (const ResizedAxis& resized : axes) {
    shape[resized.axis] = resized.to;
    scales[resized.axis] = resized.scale;
  }
  if (x.shape() == Shape(shape)) return {x};
  if (std::count(shape.begin(), shape.end(), 0) > 0) return {empty(in.place, x.dtype(), shape)};

  const bool is_nearest = how.mode == "nearest";
  const auto follows = [&](const ResizedAxis& resized) { return how.follows_pytorch(resized); };
  if (is_float(x.dtype()) && std::all_of(axes.begin(), axes.end(), follows)) {
    const auto first = static_cast<size_t>(axes[0].axis);
    return {call("resize", {x},
                 {{"size", Shape(&shape[first], x.rank() - first)},
                  {"mode", how.mode.c_str()},
                  {"align_corners", !is_nearest && how.transform == "align_corners"},
                  {"scales", Span<double>(&scales[first], x.rank() - first)}})};
  }
  for (const ResizedAxis& resized : axes) {
    if (how.antialias && resized.from == resized.to) continue;  // as in ONNX Runtime
    x = is_nearest ? select_pixels(in, x, resized.axis, how.nearest_pixels(resized))
                   : interpolate_axis(in, widened(x), resized, how);
  }
  return {x};
}

void check_choice(const char* attribute, const std::string& value, Span<const char*> choices) {
  require(std::find(choices.begin(), choices.end(), value) != choices.end(), attribute, " '", value,
          "' is not supported");
}

const char* check_resize(const Node& node) {
  const Interpolation how(node);
  check_choice("mode", how.mode, {"nearest", "linear", "cubic"});
  check_choice("coordinate_transformation_mode", how.transform,
               {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                "asymmetric", "tf_half_pixel_for_nn"});
  check_choice("nearest_mode", how.rounding,
               {"", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  check_choice("keep_aspect_ratio_policy", node.text("keep_aspect_ratio_policy", "stretch"),
               {"stretch", "not_larger", "not_smaller"});
  if (how.mode == "nearest") return how.antialias ? "it has no filter to antialias" : nullptr;
  return is_float(node.input(0).dtype) ? nullptr : "integers are not interpolated";
}

Results grid_sample(const Operands& in) {
  const Value x = in[0].dtype() == in[1].dtype() ? in[0] : widened(in[0]);
  const std::string padding = in.node.text("padding_mode", "zeros");
  return {call("grid_sample", {x, in[1].to(x.dtype())},
               {{"mode", in.node.text("mode", "linear") == "nearest" ? "nearest" : "bilinear"},
                {"padding_mode", padding.c_str()},
                {"align_corners", in.node.integer("align_corners", 0) != 0}})};
}

const char* check_grid_sample(const Node& node) {
  check_choice("mode", node.text("mode", "linear"), {"linear", "bilinear", "nearest"});
  const std::optional<Dims>& shape = node.input(0).shape;
  return !shape || shape->size() == 4 || shape->size() == 5 ? nullptr : "its rank is not 4 or 5";
}

}  // namespace

void add_resize_rows(Table& table) {
  table.add("Resize", 10, resize).reads_on_host({1, 2, 3}).only_if(check_resize).mark(Row::kGrows);
  table.add("Upsample", 7, resize).reads_on_host({1}).only_if(check_resize).mark(Row::kGrows);
  table.add("GridSample", 16, grid_sample).dtypes(kFloats).only_if(check_grid_sample);
}

}  // namespace pd::onnx
