// Shapes, and the ops that only rearrange elements. Most give a view, and so launch nothing.
#include <numeric>

#include "ops/table.hpp"

namespace pd::onnx {
namespace {

Results shape_as_tensor(const Operands& in) {
  const auto rank = static_cast<int64_t>(in[0].rank());
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clamped(in.node.integer("start", 0));
  const int64_t end = std::max(clamped(in.node.integer("end", rank)), start);
  const Shape shape = in[0].shape();
  return {in.upload(Dims(shape.begin() + start, shape.begin() + end), {end - start})};
}

Results size_as_tensor(const Operands& in) { return {in.upload({in[0].size()}, {})}; }

// The product of the dims above 0, or 0 if that overflows.
int64_t product_of_positive(Shape dims) {
  int64_t product = 1;
  for (const int64_t dim : dims) {
    if (dim > 0 && __builtin_mul_overflow(product, dim, &product)) return 0;
  }
  return product;
}

Results reshape_to(const Operands& in) {
  const Value x = in[0];
  const Dims wanted = in.integers(1);
  const auto require_fit = [&](bool fits) {
    require(fits, "cannot reshape ", x.shape(), " to ", Shape(wanted));
  };
  Dims dims = wanted;
  for (size_t d = 0; d < dims.size(); ++d) {
    if (dims[d] != 0 || in.node.integer("allowzero", 0) != 0) continue;
    require_fit(d < x.rank());
    dims[d] = x.shape()[d];
  }
  const bool has_zero = std::count(dims.begin(), dims.end(), 0) > 0;
  if (const auto unknown = std::find(dims.begin(), dims.end(), -1); unknown != dims.end()) {
    // Beside a dim of 0 any length would fit, so the other dims decide, as in ONNX Runtime.
    const int64_t total = has_zero ? product_of_positive(x.shape()) : x.size();
    const int64_t known = product_of_positive(dims);
    require_fit(known > 0 && total % known == 0);
    *unknown = total / known;
  }
  for (const int64_t dim : dims) require_fit(dim >= 0);
  const bool is_empty = std::count(dims.begin(), dims.end(), 0) > 0;
  require_fit(x.size() == 0 ? is_empty : !is_empty && product_of_positive(dims) == x.size());
  return {x.reshape(dims)};
}

Results flatten_to_matrix(const Operands& in) {
  const Shape shape = in[0].shape();
  int64_t axis = in.node.integer("axis", 1);
  if (axis != static_cast<int64_t>(shape.size())) axis = checked_axis(axis, shape.size());
  const plugins::AxisSplit split = plugins::split_dims(shape, 0, axis);
  return {in[0].reshape({split.length, split.inner})};
}

Results squeeze_axes(const Operands& in) {
  const Value x = in[0];
  const Dims axes = in.integers("axes", 1);
  std::vector<bool> is_named(x.rank(), axes.empty());
  for (const int64_t axis : axes) {
    is_named[checked_axis(axis, x.rank())] = true;
    require(x.dim(axis) == 1, "the axis ", axis, " of ", x.shape(), " is not 1");
  }
  Dims dims;
  for (size_t d = 0; d < x.rank(); ++d) {
    if (!is_named[d] || x.shape()[d] != 1) dims.push_back(x.shape()[d]);
  }
  return {x.reshape(dims)};
}

Results unsqueeze_axes(const Operands& in) {
  Dims axes = in.integers("axes", 1);
  for (int64_t& axis : axes) axis = checked_axis(axis, in[0].rank() + axes.size());
  std::sort(axes.begin(), axes.end());
  require(std::adjacent_find(axes.begin(), axes.end()) == axes.end(), "an axis is named twice");
  Dims dims = in[0].shape().to_vector();
  for (const int64_t axis : axes) dims.insert(dims.begin() + axis, 1);
  return {in[0].reshape(dims)};
}

Results transpose_axes(const Operands& in) {
  Dims axes = in.node.integers("perm");
  if (axes.empty()) {
    axes.resize(in[0].rank());
    std::iota(axes.rbegin(), axes.rend(), 0);
  }
  return {in[0].permute(axes)};
}

Results slice_axes(const Operands& in) {
  const Dims starts = in.integers("starts", 1), ends = in.integers("ends", 2);
  Dims axes = in.integers("axes", 3), steps = in.integers(4);
  if (axes.empty()) {
    axes.resize(starts.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  if (steps.empty()) steps.assign(starts.size(), 1);
  require(
      ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
      "the starts, ends, axes and steps differ in length");
  Value x = in[0];
  std::vector<bool> is_sliced(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = checked_axis(axes[i], x.rank());
    require(!is_sliced[axis], "the axis ", axis, " is named twice");
    is_sliced[axis] = true;
    // Unlike in Python, a backward slice that starts before the first element starts at it. ONNX
    // Runtime also takes the greatest integer to mean "to the end" in either direction.
    const int64_t start = std::max(starts[i], -x.dim(axis));
    const bool runs_to_first = steps[i] < 0 && (ends[i] == INT32_MAX || ends[i] == INT64_MAX);
    x = x.slice(axis, start, runs_to_first ? INT64_MIN : ends[i], steps[i]);
  }
  return {x};
}

// From opset 18 on, the last of the equal parts may be shorter.
Dims equal_parts(const Node& node, int64_t length) {
  const auto count = static_cast<int64_t>(node.outputs.size());
  require(node.integer("num_outputs", count) == count, "num_outputs is not the count of outputs");
  require(node.has("num_outputs") || length % count == 0, "cannot split ", length, " into ", count,
          " equal parts");
  const int64_t longest = length / count + (length % count != 0 ? 1 : 0);
  Dims sizes(count);
  for (int64_t& size : sizes) length -= size = std::min(longest, length);
  return sizes;
}

Results split_along_axis(const Operands& in) {
  const int64_t axis = checked_axis(in.node.integer("axis", 0), in[0].rank());
  const int64_t length = in[0].dim(axis);
  Dims sizes = in.integers("split", 1);
  if (sizes.empty()) sizes = equal_parts(in.node, length);
  Results parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > length - start) break;
    parts.push_back(in[0].slice(axis, start, start + size));
    start += size;
  }
  require(start == length && parts.size() == sizes.size() && sizes.size() == in.node.outputs.size(),
          "cannot split ", length, " into ", in.node.outputs.size(), " parts of ", Shape(sizes));
  return parts;
}

// ONNX Runtime passes over a part that adds nothing, whatever its other dims. Exporters rely on
// that.
Results concat_inputs(const Operands& in) {
  const int64_t axis = in.node.integer("axis");
  const auto has_elements = [](const Value& part) { return part.size() > 0; };
  const bool is_empty = std::none_of(in.values.begin(), in.values.end(), has_elements);
  std::vector<TensorRef> parts;
  for (const Value& part : in.values) {
    const int64_t length =
        part.rank() == 1 ? part.size() : part.dim(checked_axis(axis, part.rank()));
    if (is_empty || length > 0) parts.emplace_back(part.tensor());
  }
  checked_axis(axis, parts[0].rank());
  if (parts.size() == 1) return {parts[0]};
  return {Value(pd::call("pdplug::concat", {TensorList(parts)}, {{"axis", axis}}))};
}

// The input and the shape broadcast to each other.
Results expand_to(const Operands& in) {
  const Value x = in[0];
  Dims dims = in.integers(1);
  for (const int64_t dim : dims) require(dim >= 0, "the shape ", Shape(dims), " is negative");
  if (dims.size() < x.rank()) dims.insert(dims.begin(), x.rank() - dims.size(), 1);
  const size_t added = dims.size() - x.rank();
  for (size_t d = added; d < dims.size(); ++d) {
    if (dims[d] == 1) dims[d] = x.shape()[d - added];
  }
  return {x.expand(dims)};
}

// Each axis gets one of its repeats in front, and the two are then merged.
Results tile_axes(const Operands& in) {
  const Value x = in[0];
  const Dims repeats = in.integers(1);
  require(repeats.size() == x.rank(), "the repeats ", Shape(repeats), " do not match the shape ",
          x.shape());
  Dims spaced, repeated, merged(x.rank());
  for (size_t d = 0; d < x.rank(); ++d) {
    require(repeats[d] >= 0 && !__builtin_mul_overflow(repeats[d], x.shape()[d], &merged[d]),
            "cannot repeat an axis ", repeats[d], " times");
    spaced.insert(spaced.end(), {1, x.shape()[d]});
    repeated.insert(repeated.end(), {repeats[d], x.shape()[d]});
  }
  return {x.reshape(spaced).expand(repeated).reshape(merged)};
}

// The arguments of DepthToSpace and SpaceToDepth.
struct PixelBlocks {
  explicit PixelBlocks(const Operands& in) : side(in.node.integer("blocksize")) {
    const std::string mode = in.node.text("mode", "DCR");
    require(mode == "DCR" || mode == "CRD", "the mode '", mode, "' is unknown");
    require(side > 0, "the block size ", side, " is not positive");
    require(in[0].rank() == 4, "the input must have rank 4, but its shape is ", in[0].shape());
    is_channel_first = mode == "CRD";
  }

  int64_t side;
  bool is_channel_first;  // in the depth, where the alternative is the position in the block
};

Results depth_to_space(const Operands& in) {
  const auto [side, is_channel_first] = PixelBlocks(in);
  const Value x = in[0];
  const int64_t batch = x.dim(0), channels = x.dim(1) / side / side;
  const int64_t height = x.dim(2), width = x.dim(3);
  require(channels * side * side == x.dim(1), "blocks of ", side, " do not fit ", x.shape());
  const Value blocks =
      is_channel_first
          ? x.reshape({batch, channels, side, side, height, width}).permute({0, 1, 4, 2, 5, 3})
          : x.reshape({batch, side, side, channels, height, width}).permute({0, 3, 4, 1, 5, 2});
  return {blocks.reshape({batch, channels, height * side, width * side})};
}

Results space_to_depth(const Operands& in) {
  const auto [side, is_channel_first] = PixelBlocks(in);
  const Value x = in[0];
  const int64_t batch = x.dim(0), channels = x.dim(1);
  const int64_t height = x.dim(2) / side, width = x.dim(3) / side;
  require(x.dim(2) % side == 0 && x.dim(3) % side == 0, "blocks of ", side, " do not fit ",
          x.shape());
  const Value blocks = x.reshape({batch, channels, height, side, width, side});
  const Value deep =
      is_channel_first ? blocks.permute({0, 1, 3, 5, 2, 4}) : blocks.permute({0, 3, 5, 1, 2, 4});
  return {deep.reshape({batch, channels * side * side, height, width})};
}

}  // namespace

void add_view_rows(Table& table) {
  table.add("Concat", 4, concat_inputs);
  table.add("DepthToSpace", 1, depth_to_space);
  table.add("Expand", 8, expand_to).reads_on_host({1}).mark(Row::kGrows);
  table.add("Flatten", 1, flatten_to_matrix);
  table.add("Reshape", 5, reshape_to).reads_on_host({1});
  table.add("Shape", 1, shape_as_tensor).shape_of({0});
  table.add("Size", 1, size_as_tensor).shape_of({0});
  table.add("Slice", 1, slice_axes).reads_on_host({1, 2, 3, 4});
  table.add("SpaceToDepth", 1, space_to_depth);
  table.add("Split", 2, split_along_axis).reads_on_host({1});
  table.add("Squeeze", 1, squeeze_axes).reads_on_host({1});
  table.add("Tile", 6, tile_axes).reads_on_host({1}).mark(Row::kGrows);
  table.add("Transpose", 1, transpose_axes);
  table.add("Unsqueeze", 1, unsqueeze_axes).reads_on_host({1});
}

}  // namespace pd::onnx
