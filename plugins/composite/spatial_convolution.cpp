// convolution and its gradient, from conv2d and conv2d_grad. In one dim the images have one row. In
// three, the result is a sum of convolutions in two: one for each tap along the depth.
#include <array>

#include "composite/definitions.hpp"
#include "composite/windows.hpp"

namespace pd::composite {
namespace {

// The depths that one tap of the filter joins.
struct DepthTap {
  int64_t index;          // in the filter
  int64_t begin, end;     // the results that it adds to
  int64_t first, stride;  // the depths of the images that it reads for them

  Value of_images(const Value& x) const {
    return x.slice(2, first, first + (end - begin - 1) * stride + 1, stride).transpose(1, 2);
  }
  Value of_results(const Value& x) const { return x.slice(2, begin, end).transpose(1, 2); }
};

// Makes one batch of [image, depth, channel, height, width].
Value as_batch(const Value& x) { return x.reshape({-1, x.dim(2), x.dim(3), x.dim(4)}); }

// A convolution that is not transposed. Each function takes tensors of one dtype, which in three
// dims must be wide, and writes its results into those that it is given.
class Convolution {
 public:
  Convolution(size_t rank, Span<int32_t> strides, Span<int32_t> paddings, Span<int32_t> dilations,
              int32_t groups)
      : groups_(groups) {
    for (size_t d = 0; d + 2 < rank; ++d) {
      strides_[5 - rank + d] = for_dim(strides, d);
      paddings_[5 - rank + d] = for_dim(paddings, d);
      dilations_[5 - rank + d] = for_dim(dilations, d);
    }
  }

  void forward(const Value& images, const Value& filter, const Value& results) const {
    if (images.size() == 0 || filter.size() == 0) return store(results, 0);
    if (images.rank() < 5) {
      return call_into("conv2d", {rows_as_images(images), rows_as_images(filter)}, attrs(),
                       {rows_as_images(results)});
    }
    store(results, 0);
    for (const DepthTap& tap : depth_taps(images, filter, results)) {
      add_to(
          tap.of_results(results),
          call("conv2d", {as_batch(tap.of_images(images)), filter.select(2, tap.index)}, attrs()));
    }
  }

  // Either gradient may be absent. Only that of the filter reads `images`.
  void backward(const Value& images, const Value& filter, const Value& grads,
                const Value& images_grad, const Value& filter_grad) const {
    if (!images_grad && !filter_grad) return;
    const bool is_empty = images.size() == 0 || filter.size() == 0;
    if (images.rank() < 5 && !is_empty) {
      return call_into("conv2d_grad",
                       {rows_as_images(images), rows_as_images(filter), rows_as_images(grads)},
                       attrs(), {rows_as_images(images_grad), rows_as_images(filter_grad)});
    }
    store(images_grad, 0);
    store(filter_grad, 0);
    if (is_empty) return;
    for (const DepthTap& tap : depth_taps(images, filter, grads)) {
      const Value batch = as_batch(tap.of_images(images));
      const Value term = images_grad ? empty(batch.place(), batch.dtype(), batch.shape()) : Value();
      call_into("conv2d_grad",
                {batch, filter.select(2, tap.index), as_batch(tap.of_results(grads))}, attrs(),
                {term, filter_grad ? filter_grad.select(2, tap.index) : Value()});
      if (term) add_to(tap.of_images(images_grad), term);
    }
  }

  // The shape of the result for those images.
  Dims results_shape(const Value& images, const Value& filter) const {
    Dims dims = images.shape().to_vector();
    dims[1] = filter.dim(0);
    for (size_t d = 2, at = 5 - dims.size(); d < dims.size(); ++d, ++at) {
      const int64_t extent = (filter.shape()[d] - 1) * dilations_[at] + 1;
      dims[d] = (dims[d] + 2 * paddings_[at] - extent) / strides_[at] + 1;
    }
    return dims;
  }

 private:
  std::array<Attr, 4> attrs() const {
    return {Attr("strides", Shape(&strides_[1], 2)), Attr("paddings", Shape(&paddings_[1], 2)),
            Attr("dilations", Shape(&dilations_[1], 2)), Attr("groups", groups_)};
  }

  // Leaves out a tap that meets nothing but padding.
  std::vector<DepthTap> depth_taps(const Value& images, const Value& filter,
                                   const Value& results) const {
    std::vector<DepthTap> taps;
    const int64_t stride = strides_[0];
    for (int64_t k = 0; k < filter.dim(2); ++k) {
      const int64_t offset = k * dilations_[0] - paddings_[0];
      const auto first_from = [&](int64_t depth) {  // the first result that reads so deep
        return std::clamp<int64_t>((depth - offset + stride - 1) / stride, 0, results.dim(2));
      };
      const int64_t begin = first_from(0), end = first_from(images.dim(2));
      if (begin < end) taps.push_back({k, begin, end, begin * stride + offset, stride});
    }
    return taps;
  }

  // For the depth, the height and the width.
  std::array<int64_t, 3> strides_{1, 1, 1}, paddings_{}, dilations_{1, 1, 1};
  int32_t groups_;
};

// A view of the first elements of `x` in each dim.
Value corner(const Value& x, Shape shape) { return x.as_strided(shape, x.strides()); }

// With large output paddings, more windows fit a transposed convolution's result than its input has
// elements. This gives the input zeros for them.
Value extended(const Value& input, Shape shape) {
  if (input.shape() == shape) return input;
  Value result = full(input.place(), input.dtype(), shape, 0);
  store(corner(result, input.shape()), input);
  return result;
}

// `out` itself if it is absent or has that dtype, and otherwise a temporary for it.
Value staged(const Value& out, DataType dtype) {
  return !out || out.dtype() == dtype ? out : empty(out.place(), dtype, out.shape());
}

void unstage(const Value& out, const Value& temporary) {
  if (out && out.dtype() != temporary.dtype()) store(out, temporary);
}

void convolution(Context context, TensorRef input, TensorRef filter, MaybeIn bias,
                 Span<int32_t> strides, Span<int32_t> paddings, Span<int32_t> dilations,
                 int32_t groups, bool transposed, Span<int32_t>, TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Convolution plain(input.rank(), strides, paddings, dilations, groups);
  const DataType dtype = bias || input.rank() == 5 ? wide(input.dtype()) : input.dtype();
  const Value x = Value(input).to(dtype), weights = Value(filter).to(dtype);
  const Value sums = staged(result, dtype);
  if (transposed) {
    plain.backward(empty(x.place(), dtype, sums.shape()), weights,
                   extended(x, plain.results_shape(sums, weights)), sums, {});
  } else {
    plain.forward(x, weights, sums);
  }
  if (bias) {
    Dims per_channel(input.rank() - 1, 1);
    per_channel[0] = result.dim(1);
    store(sums, "add", {sums, widened(bias).reshape(per_channel)});
  }
  unstage(result, sums);
}

void convolution_grad(Context context, TensorRef input, TensorRef filter, TensorRef out_grad,
                      Span<int32_t> strides, Span<int32_t> paddings, Span<int32_t> dilations,
                      int32_t groups, bool transposed, Span<int32_t>, MaybeOut input_grad,
                      MaybeOut filter_grad, MaybeOut bias_grad) {
  const Convolution plain(input.rank(), strides, paddings, dilations, groups);
  const DataType dtype = input.rank() == 5 ? wide(input.dtype()) : input.dtype();
  const Value x = Value(input).to(dtype), weights = Value(filter).to(dtype);
  const Value grads = Value(out_grad).to(dtype);
  const Value for_input = allocated(context, input_grad),
              for_filter = allocated(context, filter_grad);
  const Value x_grad = staged(for_input, dtype), weights_grad = staged(for_filter, dtype);
  if (transposed) {  // so the input and the result change places
    const Dims shape = plain.results_shape(grads, weights);
    if (weights_grad) plain.backward(grads, weights, extended(x, shape), {}, weights_grad);
    if (x_grad && x.shape() == Shape(shape)) {
      plain.forward(grads, weights, x_grad);
    } else if (x_grad) {
      const Value larger = empty(x.place(), dtype, shape);
      plain.forward(grads, weights, larger);
      store(x_grad, corner(larger, x.shape()));
    }
  } else {
    plain.backward(x, weights, grads, x_grad, weights_grad);
  }
  unstage(for_input, x_grad);
  unstage(for_filter, weights_grad);
  if (!bias_grad) return;
  Dims axes{0, 2, 3, 4};
  axes.resize(input.rank() - 1);
  store(allocated(context, bias_grad), sum(grads, axes));
}

}  // namespace

void define_spatial_convolution(Plugin& plugin) {
  // The second of each pair is for a device that has the kernel in two dims, but little else.
  define<convolution>(plugin, "convolution", "conv2d:key conv2d conv2d_grad:key conv2d_grad add");
  define<convolution>(plugin, "convolution", "conv2d:key!");
  define<convolution_grad>(plugin, "convolution_grad",
                           "conv2d:key conv2d conv2d_grad:key conv2d_grad add sum:key sum");
  define<convolution_grad>(plugin, "convolution_grad", "conv2d_grad:key!");
}

}  // namespace pd::composite
