// grid_sample and its gradient. A point reads the corners of the cell that it is in, one by one.
#include "composite/definitions.hpp"
#include "composite/indices.hpp"

namespace pd::composite {
namespace {

struct Sampling {
  std::string_view mode, padding;
  bool align_corners;
};

// The pixel on one side of each point, along one dim. Each Value is [batch, 1, points].
struct Side {
  Value offset;  // in a plane. It is clamped, so it can be read even if the pixel is outside.
  Value is_inside, weight;
  Value slope;  // the derivative of the weight by the grid's coordinate
};

// Returns one side for "nearest", and otherwise two. `stride` is that of the dim in a plane.
std::vector<Side> sides_of(const Value& coordinates, int64_t size, int64_t stride,
                           const Sampling& options, bool with_slopes) {
  const auto last = static_cast<double>(size - 1);
  const double edge = options.align_corners ? 0 : -0.5, span = last - 2 * edge;
  Value from_edge = (coordinates + 1) * (span / 2);
  Value slope = with_slopes ? constant(coordinates, span / 2) : Value();
  if (options.padding == "reflection" && span > 0) {
    const Value turned = from_edge - floor(from_edge / (2 * span) + 0.5) * (2 * span);
    from_edge = abs(turned);
    if (slope) slope = where(turned < 0, -span / 2, slope);
  }
  Value at = from_edge + edge;
  if (options.padding != "zeros") {
    if (slope) slope = where((at > 0) & (at < last), slope, 0);
    at = minimum(maximum(at, 0), last);
  }
  const auto side = [&](const Value& pixel, const Value& weight, const Value& derivative) {
    const Value index = minimum(maximum(pixel.to(PD_DTYPE_INT64), 0), size - 1);
    return Side{index * stride, index.to(pixel.dtype()) == pixel, weight, derivative};
  };
  if (options.mode == "nearest")
    return {side(call("round", {at}), constant(at, 1), constant(at, 0))};
  const Value below = floor(at), part = at - below;
  return {side(below, 1 - part, slope ? -slope : slope), side(below + 1, part, slope)};
}

// One side in each dim.
struct Corner {
  std::vector<Side> sides;

  Value joined(Value Side::* field, const char* op) const {
    Value result = sides[0].*field;
    for (size_t d = 1; d < sides.size(); ++d) result = binary(op, result, sides[d].*field);
    return result;
  }
  Value indices(Shape shape) const { return joined(&Side::offset, "add").expand(shape); }
  Value weights() const { return joined(&Side::weight, "multiply"); }
  Value only_inside(const Value& terms) const {
    return where(joined(&Side::is_inside, "bitwise_and"), terms, 0);
  }
};

std::vector<Corner> corners_of(const Value& x, const Value& grid, const Sampling& options,
                               bool with_slopes) {
  const int64_t rank = grid.dim(-1);
  const Value points = widened(grid).reshape({grid.dim(0), 1, -1, rank});
  std::vector<Corner> corners(1);
  // The coordinates start with that of the last dim.
  for (int64_t d = 0, stride = 1; d < rank; ++d) {
    std::vector<Corner> more;
    for (const Side& side :
         sides_of(points.select(3, d), x.dim(-1 - d), stride, options, with_slopes)) {
      for (const Corner& corner : corners) more.emplace_back(corner).sides.push_back(side);
    }
    corners = std::move(more);
    stride *= x.dim(-1 - d);
  }
  return corners;
}

Value as_planes(const Value& x) { return widened(x).reshape({x.dim(0), x.dim(1), -1}); }

void grid_sample(Context context, TensorRef x, TensorRef grid, std::string_view mode,
                 std::string_view padding, bool align_corners, TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Value planes = as_planes(x);
  const Dims shape{result.dim(0), result.dim(1), result.size() / result.dim(0) / result.dim(1)};
  Value total;
  for (const Corner& corner : corners_of(x, grid, {mode, padding, align_corners}, false)) {
    const Value term =
        corner.only_inside(take(planes, corner.indices(shape), 2) * corner.weights());
    total = total ? total + term : term;
  }
  store(result, total);
}

void grid_sample_grad(Context context, TensorRef x, TensorRef grid, TensorRef out_grad,
                      std::string_view mode, std::string_view padding, bool align_corners,
                      MaybeOut x_grad, MaybeOut grid_grad) {
  const Value for_x = allocated(context, x_grad), for_grid = allocated(context, grid_grad);
  if (out_grad.size() == 0) {
    store(for_x, 0);
    return store(for_grid, 0);
  }
  const Value planes = as_planes(x), grads = as_planes(out_grad);
  const Value sums = for_x ? full(planes.place(), planes.dtype(), planes.shape(), 0) : Value();
  std::vector<Value> pulls(for_grid ? for_grid.dim(-1) : 0);  // on each coordinate
  for (const Corner& corner : corners_of(x, grid, {mode, padding, align_corners}, !pulls.empty())) {
    const Value indices = corner.indices(grads.shape());
    if (sums) put(sums, indices, corner.only_inside(grads * corner.weights()), 2, "add");
    const Value weight_grad = for_grid ? sum(take(planes, indices, 2) * grads, {1}) : Value();
    for (size_t d = 0; d < pulls.size(); ++d) {
      Corner derived = corner;
      derived.sides[d].weight = corner.sides[d].slope;
      const Value term = corner.only_inside(weight_grad * derived.weights());
      pulls[d] = pulls[d] ? pulls[d] + term : term;
    }
  }
  store(for_x, sums);
  for (size_t d = 0; d < pulls.size(); ++d)
    store(for_grid.select(-1, static_cast<int64_t>(d)), pulls[d]);
}

}  // namespace

void define_grid_sample(Plugin& plugin) {
  const std::string needs =
      "add subtract multiply divide floor round abs maximum minimum less_than equal where "
      "take_along_axis bitwise_and:bool add:int64 multiply:int64 maximum:int64 minimum:int64 "
      "fill:int64 cast:int64";
  define<grid_sample>(plugin, "grid_sample", needs);
  define<grid_sample_grad>(plugin, "grid_sample_grad", needs + " sum put_along_axis");
}

}  // namespace pd::composite
