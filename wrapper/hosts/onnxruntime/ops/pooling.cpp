// The pools, and MaxUnpool. Each pool calls the first of these that can have its windows: the fused
// `pool2d`, our pool for up to three dims, or an op on an input that has been padded beforehand.
#include <cmath>

#include "ops/table.hpp"
#include "ops/windows.hpp"

namespace pd::onnx {
namespace {

Windows pool_windows(const Operands& in) {
  return Windows::over(in.node, in[0], in.node.integers("kernel_shape"));
}

const char* check_pool(const Node& node) {
  const Dims kernel = node.integers("kernel_shape"), pads = node.integers("pads");
  for (size_t i = 0; i < pads.size(); ++i) {
    if (kernel.empty() || pads[i] >= kernel[i % kernel.size()])
      return "a window could hold nothing but padding";
  }
  const Dims dilations = node.integers("dilations");
  if (pads_to_same_size(node) && dilations != Dims(dilations.size(), 1))
    return "ONNX and ONNX Runtime disagree on auto_pad with dilations";
  const char* reason = check_auto_pad(node, kernel);
  return reason ? reason : check_spatial_rank(node);
}

bool suits_pool2d(const Windows& windows) { return windows.rank() <= 2 && !windows.is_dilated(); }

// A row counts as an image with a height of 1. `pool2d` keeps a last window that starts after the
// image, which ONNX drops.
Value call_pool2d(const Value& x, const Windows& windows, const char* type, bool exclusive) {
  const bool is_row = windows.rank() == 1;
  const auto height = [&](const Dims& values, int64_t of_row) {
    return is_row ? of_row : values[0];
  };
  const Value result = call("pool2d", {is_row ? x.unsqueeze(2) : x},
                            {{"kernel_size", {height(windows.kernel, 1), windows.kernel.back()}},
                             {"strides", {height(windows.strides, 1), windows.strides.back()}},
                             {"paddings",
                              {height(windows.before, 0), height(windows.after, 0),
                               windows.before.back(), windows.after.back()}},
                             {"ceil_mode", windows.ceil_mode},
                             {"exclusive", exclusive},
                             {"pooling_type", type}});
  return crop_images(is_row ? result.select(2, 0) : result, windows.counts);
}

// Whether `max_pool` and `avg_pool` can add this padding themselves.
bool has_simple_padding(const Windows& windows) {
  for (size_t d = 0; d < windows.rank(); ++d) {
    if (2 * windows.before[d] > windows.kernel[d] || windows.dilations[d] > windows.image[d])
      return false;
  }
  return windows.before == windows.after;
}

// The place of each pixel in its image, counted by rows or by columns.
Value pixel_numbers(Place place, const Dims& image, int64_t pixels, bool by_columns) {
  const Value numbers = arange(place, pixels);
  if (!by_columns) return numbers.reshape(image);
  return numbers.reshape(Dims(image.rbegin(), image.rend())).transpose(0, -1);
}

Results max_pool(const Operands& in) {
  const Windows windows = pool_windows(in);
  const Value x = is_float(in[0].dtype()) ? in[0] : in[0].to(PD_DTYPE_FLOAT32);  // of 8 bits
  if (!in.node.has_output(1) && suits_pool2d(windows))
    return {call_pool2d(x, windows, "max", true)};

  const bool pads_first = !has_simple_padding(windows);
  const Dims none(windows.rank(), 0);
  const Dims before = pads_first ? windows.before : none;
  const Dims after = pads_first ? windows.reached_after() : none;
  Results results = call_many(2, "max_pool", {pad_images(x, before, after, -HUGE_VAL)},
                              {{"kernel_size", Shape(windows.kernel)},
                               {"strides", Shape(windows.strides)},
                               {"paddings", Shape(pads_first ? none : windows.before)},
                               {"ceil_mode", windows.ceil_mode && !pads_first},
                               {"dilations", Shape(windows.dilations)}});
  for (Value& result : results) result = crop_images(result, windows.counts);
  if (!in.node.has_output(1) || x.size() == 0) return results;

  // Our indices count through one padded image, and ONNX's through the whole input.
  Value& indices = results[1];
  const int64_t planes = x.dim(0) * x.dim(1), pixels = x.size() / planes;
  const bool by_columns = in.node.integer("storage_order", 0) != 0;
  if (pads_first || by_columns) {
    const Value numbers = pad_images(pixel_numbers(in.place, windows.image, pixels, by_columns),
                                     before, after, 0, "replicate");
    indices = call("index_select", {numbers.reshape({-1}), indices.reshape({-1})});
  }
  const Value starts = arange(in.place, planes).unsqueeze(1) * pixels;
  indices = (indices.reshape({planes, -1}) + starts).reshape(results[0].shape());
  return results;
}

// The sum of each window, as a convolution of each image with ones. `padded` has all the padding
// that the windows reach.
Value window_sums(const Value& padded, const Windows& windows) {
  Dims planes = padded.shape().to_vector(), filter = windows.kernel, shape = windows.counts;
  planes[0] *= std::exchange(planes[1], 1);
  filter.insert(filter.begin(), {1, 1});
  shape.insert(shape.begin(), {padded.dim(0), padded.dim(1)});
  return call("convolution",
              {padded.reshape(planes), full(padded.place(), padded.dtype(), filter, 1), {}},
              {{"strides", Shape(windows.strides)}, {"dilations", Shape(windows.dilations)}})
      .reshape(shape);
}

Results average_pool(const Operands& in) {
  Windows windows = pool_windows(in);
  const bool exclusive = in.node.integer("count_include_pad", 0) == 0;
  // In early opsets, ONNX Runtime counts all of a window that is too large for the image.
  if (in.node.version < 19 && in.node.integer("ceil_mode", 0) == 0 && windows.ceil_mode)
    windows.after = windows.reached_after();
  if (suits_pool2d(windows)) return {call_pool2d(in[0], windows, "avg", exclusive)};
  if (!windows.is_dilated() && has_simple_padding(windows)) {
    const Value means = call("avg_pool", {in[0]},
                             {{"kernel_size", Shape(windows.kernel)},
                              {"strides", Shape(windows.strides)},
                              {"paddings", Shape(windows.before)},
                              {"ceil_mode", windows.ceil_mode},
                              {"exclusive", exclusive}});
    return {crop_images(means, windows.counts)};
  }
  // The divisors are the window sums of an image that has a 1 for each element that counts.
  const Value x = widened(in[0]);
  const Dims after = windows.reached_after();
  Dims counted{1, 1}, zeros_before = windows.before, zeros_after = after;
  for (size_t d = 0; d < windows.rank(); ++d) {
    counted.push_back(windows.image[d]);
    if (exclusive) continue;
    zeros_before[d] = 0;
    zeros_after[d] = std::max<int64_t>(after[d] - windows.after[d], 0);
    counted.back() += windows.before[d] + after[d] - zeros_after[d];
  }
  const Value ones = pad_images(full(in.place, x.dtype(), counted, 1), zeros_before, zeros_after);
  const Value divisors = maximum(window_sums(ones, windows), 1);
  return {window_sums(pad_images(x, windows.before, after), windows) / divisors};
}

int64_t pool_order(const Node& node) {
  const int64_t order = node.integer("p", 2);
  require(order > 0, "p is ", order, "; it must be above 0");
  return order;
}

Results lp_pool(const Operands& in) {
  const Windows windows = pool_windows(in);
  const auto order = static_cast<double>(pool_order(in.node));
  const Value powers = pow(abs(widened(in[0])), order);
  const Value padded = pad_images(powers, windows.before, windows.reached_after());
  return {pow(window_sums(padded, windows), 1 / order)};
}

Dims image_axes(const Value& x) {
  require(x.rank() >= 3, "expected a rank of 3 or more, but got ", x.shape());
  Dims axes;
  for (int64_t axis = 2; axis < static_cast<int64_t>(x.rank()); ++axis) {
    require(x.dim(axis) > 0, "the images of ", x.shape(), " are empty");
    axes.push_back(axis);
  }
  return axes;
}

Results global_max_pool(const Operands& in) { return {max(in[0], image_axes(in[0]))}; }

Results global_average_pool(const Operands& in) { return {mean_over(in[0], image_axes(in[0]))}; }

Results global_lp_pool(const Operands& in) {
  const Dims axes = image_axes(in[0]);
  return {call("vector_norm", {in[0]},
               {{"axis", Shape(axes)}, {"keepdim", true}, {"order", pool_order(in.node)}})};
}

Results max_unpool(const Operands& in) {
  const Value x = in[0];
  const Windows windows(in.node, spatial_dims(x), in.node.integers("kernel_shape"));
  require(in[1].shape() == x.shape(), "the indices are ", in[1].shape(), ", but the input is ",
          x.shape());
  Dims shape{x.dim(0), x.dim(1)};
  for (size_t d = 0; d < windows.rank(); ++d) {
    shape.push_back((windows.image[d] - 1) * windows.strides[d] + windows.kernel[d] -
                    windows.before[d] - windows.after[d]);
  }
  if (in[2]) shape = in.integers(2);
  require(shape.size() == x.rank(), "output_shape is ", Shape(shape), ", but the input is ",
          x.shape());
  const Value result = full(in.place, x.dtype(), shape, 0);
  if (x.size() == 0) return {result};
  require(result.size() > 0, "the result, ", result.shape(), ", has no room for the input");
  const Value flat = result.reshape({-1});
  const Value indices = call("check_range", {in[1].reshape({-1})},
                             {{"min", 0}, {"max", flat.size() - 1}, {"name", "indices"}});
  store(flat, "put_along_axis", {flat, indices, x.reshape({-1})}, {{"axis", 0}});
  return {result};
}

}  // namespace

void add_pooling_rows(Table& table) {
  table.add("MaxPool", 1, max_pool).dtypes(kNumbers).only_if(check_pool);
  table.add("AveragePool", 1, average_pool).dtypes(kFloats).only_if(check_pool);
  table.add("LpPool", 2, lp_pool).dtypes(kFloats).only_if(check_pool);
  table.add("GlobalMaxPool", 1, global_max_pool).dtypes(kFloats);
  table.add("GlobalAveragePool", 1, global_average_pool).dtypes(kFloats);
  table.add("GlobalLpPool", 2, global_lp_pool).dtypes(kFloats);
  table.add("MaxUnpool", 9, max_unpool)
      .dtypes(kFloats)
      .reads_on_host({2})
      .only_if(check_spatial_rank)
      .mark(Row::kGrows);
}

}  // namespace pd::onnx
