#include "ops/windows.hpp"

#include "ops/table.hpp"

namespace pd::onnx {
namespace {

// Our ops have the same limit, and it keeps the arithmetic here from overflowing.
void check_window_values(std::string_view name, Shape values, size_t count, int64_t least) {
  require(values.size() == count, name, " is ", values, "; expected ", count, " values");
  for (const int64_t value : values) {
    require(value >= least && value <= INT32_MAX, name, " is ", values, "; each must be from ",
            least, " to ", INT32_MAX);
  }
}

}  // namespace

Dims window_attribute(const Node& node, std::string_view name, size_t count, int64_t least) {
  Dims values = node.integers(name);
  if (values.empty()) values.assign(count, least);
  check_window_values(name, values, count, least);
  return values;
}

Dims spatial_dims(const Value& x) {
  require(x.rank() >= 3 && x.rank() <= 5, "expected a rank from 3 to 5, but got ", x.shape());
  return {x.shape().begin() + 2, x.shape().end()};
}

const char* check_spatial_rank(const Node& node) {
  const std::optional<Dims>& shape = node.input(0).shape;
  const size_t count = shape ? shape->size() : node.integers("kernel_shape").size() + 2;
  return count > 5 ? "it has more than three spatial dims" : nullptr;
}

const char* check_auto_pad(const Node& node, Shape kernel) {
  if (!pads_to_same_size(node)) return nullptr;
  const Dims strides = node.integers("strides");
  for (size_t d = 0; d < strides.size(); ++d) {
    if (strides[d] > 2 && (d >= kernel.size() || strides[d] - 1 > kernel[d]))
      return "its auto_pad could be negative";
  }
  return nullptr;
}

Dims kernel_of_filter(const Node& node, const Value& filter) {
  Dims kernel = spatial_dims(filter);
  const Dims declared = node.integers("kernel_shape");
  require(declared.empty() || declared == kernel, "kernel_shape is ", Shape(declared),
          ", but the filter is ", filter.shape());
  return kernel;
}

const char* check_convolution(const Node& node, size_t filter_input) {
  Dims kernel = node.integers("kernel_shape");
  const std::optional<Dims>& filter = node.input(filter_input).shape;
  if (filter && filter->size() > 2) kernel.assign(filter->begin() + 2, filter->end());
  const char* reason = check_auto_pad(node, kernel);
  return reason ? reason : check_spatial_rank(node);
}

Windows::Windows(const Node& node, Dims image_dims, Dims kernel_dims)
    : image(std::move(image_dims)),
      kernel(std::move(kernel_dims)),
      strides(window_attribute(node, "strides", rank(), 1)),
      dilations(window_attribute(node, "dilations", rank(), 1)),
      before(window_attribute(node, "pads", 2 * rank(), 0)),
      after(before.begin() + static_cast<ptrdiff_t>(rank()), before.end()) {
  check_window_values("the size of the image", image, rank(), 1);
  check_window_values("the size of the kernel", kernel, rank(), 1);
  before.resize(rank());
  if (node.text("auto_pad", "") == "VALID") before = after = Dims(rank(), 0);
}

Windows Windows::over(const Node& node, const Value& x, Dims kernel_dims) {
  Windows windows(node, spatial_dims(x), std::move(kernel_dims));
  const bool rounds_up = node.integer("ceil_mode", 0) != 0;
  for (size_t d = 0; d < windows.rank(); ++d) {
    const int64_t length = windows.image[d], stride = windows.strides[d];
    int64_t &before = windows.before[d], &after = windows.after[d];
    if (pads_to_same_size(node)) {
      const int64_t reach = (length - 1) / stride * stride + windows.extent(d);
      const int64_t total = std::max<int64_t>(reach - length, 0);
      before = padding_before(node, total);
      after = total - before;
    }
    int64_t last_start = before + length + after - windows.extent(d);
    // Rounding up adds no window that starts after the end of the image. ONNX rounds toward zero
    // otherwise, so an image that is a little too small still has one window.
    if (rounds_up || last_start < 0) {
      windows.ceil_mode = true;
      last_start = std::min(last_start + stride, before + length) - 1;
    }
    require(last_start >= 0, "even padded, the input, ", x.shape(), ", is smaller than a window");
    windows.counts.push_back(last_start / stride + 1);
  }
  return windows;
}

Dims Windows::reached_after() const {
  Dims padding(rank());
  for (size_t d = 0; d < rank(); ++d) {
    const int64_t reach = (counts[d] - 1) * strides[d] + extent(d);
    padding[d] = std::max<int64_t>(reach - before[d] - image[d], 0);
  }
  return padding;
}

bool pads_to_same_size(const Node& node) {
  const std::string mode = node.text("auto_pad", "");
  if (mode == "SAME_UPPER" || mode == "SAME_LOWER") return true;
  require(mode.empty() || mode == "NOTSET" || mode == "VALID", "auto_pad '", mode, "' is unknown");
  return false;
}

int64_t padding_before(const Node& node, int64_t total) {
  return node.text("auto_pad", "") == "SAME_UPPER" ? total / 2 : total - total / 2;
}

Value pad_images(const Value& x, Shape before, Shape after, Number value, const char* mode) {
  Dims paddings(2 * (x.rank() - before.size()), 0);
  for (size_t d = 0; d < before.size(); ++d) paddings.insert(paddings.end(), {before[d], after[d]});
  if (paddings == Dims(paddings.size(), 0)) return x;
  return call("pad_nd", {x}, {{"paddings", Shape(paddings)}, {"mode", mode}, value.named("value")});
}

Value pad_with_tensor(const Value& x, Shape before, Shape after, const Value& value) {
  const size_t first = x.rank() - before.size();
  Dims dims = x.shape().to_vector();
  for (size_t d = 0; d < before.size(); ++d) dims[first + d] += before[d] + after[d];
  Value result = empty(x.place(), x.dtype(), dims);
  store(result, value);
  Value middle = result;
  for (size_t d = 0; d < before.size(); ++d) {
    const auto axis = static_cast<int64_t>(first + d);
    middle = middle.slice(axis, before[d], before[d] + x.dim(axis));
  }
  store(middle, x);
  return result;
}

Value crop_images(Value x, Shape size) {
  auto axis = static_cast<int64_t>(x.rank() - size.size());
  for (const int64_t length : size) {
    if (x.dim(axis) != length) x = x.slice(axis, 0, length);
    ++axis;
  }
  return x;
}

}  // namespace pd::onnx
