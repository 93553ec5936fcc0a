// conv2d, its gradient, unfold and fold. The windows are a strided view of the padded images. A
// convolution copies a block of them to the columns of a matrix, and multiplies that by the filter.
#include <array>

#include "composite/definitions.hpp"
#include "composite/windows.hpp"

namespace pd::composite {
namespace {

using Slides = std::array<Slide, 2>;  // down and across

// NCHW images of zeros, with room for the padding.
Value padded_zeros(const Value& images, DataType dtype, const Slides& slides) {
  const auto length = [](const Slide& s) { return std::max(s.before + s.length, s.reach()); };
  return full(images.place(), dtype,
              {images.dim(0), images.dim(1), length(slides[0]), length(slides[1])}, 0);
}

Value without_padding(const Value& padded, const Slides& slides) {
  const auto& [down, across] = slides;
  return padded.slice(2, down.before, down.before + down.length)
      .slice(3, across.before, across.before + across.length);
}

// A view of [channel, tap down, tap across, image, window down, window across].
Value windows_of(const Value& padded, const Slides& slides) {
  const auto& [down, across] = slides;
  const Shape steps = padded.strides();
  return padded.as_strided(
      {padded.dim(1), down.kernel, across.kernel, padded.dim(0), down.count, across.count},
      {steps[1], steps[2] * down.dilation, steps[3] * across.dilation, steps[0],
       steps[2] * down.stride, steps[3] * across.stride});
}

// The same for images that have yet to be padded, and converted to `dtype`.
Value read_windows(const Value& images, DataType dtype, const Slides& slides) {
  if (slides[0].stays_inside() && slides[1].stays_inside())
    return windows_of(images.to(dtype), slides);
  const Value padded = padded_zeros(images, dtype, slides);
  store(without_padding(padded, slides), images);
  return windows_of(padded, slides);
}

// Adds `terms` to a view from windows_of. Each launch takes taps that no two windows share.
void add_to_windows(const Value& windows, const Value& terms, const Slides& slides) {
  const auto taps_at_once = [](const Slide& s) {
    return s.count == 1 ? s.kernel : (s.stride - 1) / s.dilation + 1;
  };
  const int64_t down = taps_at_once(slides[0]), across = taps_at_once(slides[1]);
  for (int64_t i = 0; i < slides[0].kernel; i += down) {
    for (int64_t j = 0; j < slides[1].kernel; j += across) {
      const auto taps = [&](const Value& x) {
        return x.slice(1, i, i + down).slice(2, j, j + across);
      };
      const Value sums = taps(windows);
      store(sums, "add", {sums, taps(terms)});
    }
  }
}

// Some of the windows: a range of the images, of the rows and of the columns.
struct Block {
  std::array<int64_t, 3> first, size;

  // Those three are the last dims of `x`.
  Value of(Value x) const {
    for (int64_t d = 0; d < 3; ++d) x = x.slice(d - 3, first[d], first[d] + size[d]);
    return x;
  }
};

// `results` is [channel, image, window down, window across].
std::vector<Block> blocks_of(const Value& windows, const Value& results) {
  const int64_t rows = std::max(windows.dim(0) * windows.dim(1) * windows.dim(2), results.dim(0));
  constexpr int64_t kLeastColumns = 256;  // a narrower product would waste the device
  int64_t room = std::max(kWindowBlockElements / rows, kLeastColumns);
  std::array<int64_t, 3> size{};
  for (size_t d = 3; d-- > 0; room /= size[d]) size[d] = std::min(room, results.shape()[1 + d]);
  std::vector<Block> blocks;
  for (int64_t n = 0; n < results.dim(1); n += size[0]) {
    for (int64_t i = 0; i < results.dim(2); i += size[1]) {
      for (int64_t j = 0; j < results.dim(3); j += size[2]) blocks.push_back({{n, i, j}, size});
    }
  }
  return blocks;
}

// A block of windows or of results, as a matrix for each group. It has a column for each window.
Value as_columns(const Value& block, int64_t groups) {
  return block.reshape({groups, -1, block.dim(-3) * block.dim(-2) * block.dim(-1)});
}

Value as_matrices(const Value& filter, int64_t groups) {
  return widened(filter).reshape({groups, filter.dim(0) / groups, -1}).contiguous();
}

Slides conv_slides(const Value& images, const Value& filter, const Value& results,
                   Span<int32_t> strides, Span<int32_t> paddings, std::string_view algorithm,
                   Span<int32_t> dilations) {
  Slides slides{};
  for (int64_t d = 0; d < 2; ++d) {
    slides[d] = {images.dim(2 + d), results.dim(2 + d), filter.dim(2 + d), strides[d],
                 dilations[d]};
    slides[d].pad(d, paddings, algorithm);
  }
  return slides;
}

void conv2d(Context context, TensorRef input, TensorRef filter, Span<int32_t> strides,
            Span<int32_t> paddings, std::string_view algorithm, Span<int32_t> dilations,
            int32_t groups, std::string_view data_format, TensorMut out) {
  const Value images = channels_first(input, data_format);
  const Value results = channels_first(allocated(context, out), data_format).transpose(0, 1);
  if (images.size() == 0 || results.size() == 0) return store(results, 0);
  const Slides slides =
      conv_slides(images, filter, results, strides, paddings, algorithm, dilations);
  const Value windows = read_windows(images, wide(images.dtype()), slides);
  const Value weights = as_matrices(filter, groups);
  for (const Block& block : blocks_of(windows, results))
    store(block.of(results), matmul(weights, as_columns(block.of(windows), groups)));
}

void conv2d_grad(Context context, TensorRef input, TensorRef filter, TensorRef out_grad,
                 Span<int32_t> strides, Span<int32_t> paddings, std::string_view algorithm,
                 Span<int32_t> dilations, int32_t groups, std::string_view data_format,
                 MaybeOut input_grad, MaybeOut filter_grad) {
  const Value images = channels_first(input, data_format);
  const Value grads = channels_first(out_grad, data_format).transpose(0, 1);
  const Value images_grad = channels_first(allocated(context, input_grad), data_format);
  const Value weights_grad = allocated(context, filter_grad);
  if (images.size() == 0 || grads.size() == 0) {
    store(images_grad, 0);
    return store(weights_grad, 0);
  }
  const Slides slides = conv_slides(images, filter, grads, strides, paddings, algorithm, dilations);
  const auto grads_of = [&](const Block& block) {
    return as_columns(widened(block.of(grads)), groups);
  };
  if (images_grad) {
    const Value sums = padded_zeros(images, wide(images.dtype()), slides);
    const Value windows = windows_of(sums, slides), weights = as_matrices(filter, groups);
    for (const Block& block : blocks_of(windows, grads)) {
      const Value part = block.of(windows);
      add_to_windows(part, matmul(weights, grads_of(block), true).reshape(part.shape()), slides);
    }
    store(images_grad, without_padding(sums, slides));
  }
  if (weights_grad) {
    const Value windows = read_windows(images, wide(images.dtype()), slides);
    Value total;
    for (const Block& block : blocks_of(windows, grads)) {
      const Value term =
          matmul(grads_of(block), as_columns(block.of(windows), groups), false, true);
      total = total ? total + term : term;
    }
    store(weights_grad, total);
  }
}

Slides column_slides(const Value& images, Span<int32_t> kernel, Span<int32_t> strides,
                     Span<int32_t> paddings, Span<int32_t> dilations) {
  Slides slides{};
  for (int64_t d = 0; d < 2; ++d) {
    Slide& s = slides[d];
    s = {images.dim(2 + d), 0, kernel[d], strides[d], dilations[d], paddings[d], paddings[2 + d]};
    s.count = (s.before + s.length + s.after - s.extent()) / s.stride + 1;
  }
  return slides;
}

// A view of unfold's result that has the dims of windows_of.
Value columns_as_windows(const Value& columns, const Slides& slides) {
  const auto& [down, across] = slides;
  return columns.reshape({columns.dim(0), -1, down.kernel, across.kernel, down.count, across.count})
      .move_axis(0, 3);
}

void unfold(Context context, TensorRef x, Span<int32_t> kernel, Span<int32_t> strides,
            Span<int32_t> paddings, Span<int32_t> dilations, TensorMut out) {
  const Value columns = allocated(context, out);
  if (columns.size() == 0) return;
  const Slides slides = column_slides(x, kernel, strides, paddings, dilations);
  store(columns_as_windows(columns, slides), read_windows(x, x.dtype(), slides));
}

void fold(Context context, TensorRef x, Span<int32_t>, Span<int32_t> kernel, Span<int32_t> strides,
          Span<int32_t> paddings, Span<int32_t> dilations, TensorMut out) {
  const Value images = allocated(context, out);
  if (images.size() == 0) return;
  const Slides slides = column_slides(images, kernel, strides, paddings, dilations);
  const Value sums = padded_zeros(images, wide(x.dtype()), slides);
  add_to_windows(windows_of(sums, slides), columns_as_windows(widened(x), slides), slides);
  store(images, without_padding(sums, slides));
}

}  // namespace

void define_convolution(Plugin& plugin) {
  define<conv2d>(plugin, "conv2d", "matmul");
  define<conv2d_grad>(plugin, "conv2d_grad", "matmul add");
  define<unfold>(plugin, "unfold", "");
  define<fold>(plugin, "fold", "add");
}

}  // namespace pd::composite
