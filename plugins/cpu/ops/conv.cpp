// conv2d and its gradient, as matrix products of unfolded windows.
#include "cpu/ops/conv.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "cpu/engine.hpp"
#include "cpu/long_sum.hpp"
#include "cpu/ops/depthwise.hpp"
#include "cpu/ops/image.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/unfold_loops.hpp"

namespace pd::plugins::host {
namespace {

// Moves blocks of the matrix of windows by rectangles, for the gradients.
template <class T>
class Windows : public WindowMatrix {
 public:
  using WindowMatrix::WindowMatrix;

  // Writes a block of the matrix, from the dense planes of an image.
  void unfold(Matrix block, T* planes, Interval taps, Interval pixels) const {
    if (h.is_padded() || w.is_padded()) {
      for (int64_t i = 0; i < taps.size(); ++i)
        std::fill_n(&block.at<T>(i, 0), pixels.size(), T{0});
    }
    for_each_patch(block, planes, taps, pixels,
                   [](Matrix in_block, Matrix in_image, int64_t rows, int64_t cols) {
                     copy_matrix(in_block, in_image, rows, cols, sizeof(T));
                   });
  }

  // Adds each element of a block to the element of the image that it stands for.
  void fold(Matrix block, T* planes, Interval taps, Interval pixels) const {
    for_each_patch(block, planes, taps, pixels,
                   [](Matrix in_block, Matrix in_image, int64_t rows, int64_t cols) {
                     for (int64_t y = 0; y < rows; ++y) {
                       const T* __restrict from = &in_block.at<T>(y, 0);
                       T* __restrict to = &in_image.at<T>(y, 0);
                       for (int64_t x = 0; x < cols; ++x) to[x * in_image.col_stride] += from[x];
                     }
                   });
  }

 private:
  struct Rectangle {
    Interval rows, cols;
  };

  static Interval overlap(Interval a, Interval b) {
    return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
  }

  // A run of output pixels is the end of one row, some whole rows, and the start of another.
  std::array<Rectangle, 3> rectangles_of(Interval pixels) const {
    const int64_t top = pixels.begin / w.out, left = pixels.begin % w.out;
    const int64_t bottom = pixels.end / w.out, right = pixels.end % w.out;
    if (top == bottom) return {{{{top, top + 1}, {left, right}}}};
    const int64_t first_whole = left == 0 ? top : top + 1;
    return {{{{top, first_whole}, {left, w.out}},
             {{first_whole, bottom}, {0, w.out}},
             {{bottom, bottom + 1}, {0, right}}}};
  }

  // A patch is a rectangle of output pixels for which one tap covers no padding.
  template <class Visit>
  void for_each_patch(Matrix block, T* planes, Interval taps, Interval pixels, Visit visit) const {
    const std::array<Rectangle, 3> rectangles = rectangles_of(pixels);
    int64_t kx = taps.begin % w.kernel;
    int64_t ky = taps.begin / w.kernel % h.kernel;
    int64_t channel = taps.begin / w.kernel / h.kernel;
    for (int64_t i = 0; i < taps.size(); ++i) {
      for (const Rectangle& rectangle : rectangles) {
        const Interval rows = overlap(rectangle.rows, rows_reached[ky]);
        const Interval cols = overlap(rectangle.cols, cols_reached[kx]);
        if (rows.size() == 0 || cols.size() == 0) continue;
        T* first = planes + (channel * h.in + h.position(rows.begin, ky)) * w.in +
                   w.position(cols.begin, kx);
        visit(Matrix{&block.at<T>(i, rows.begin * w.out + cols.begin - pixels.begin), w.out, 1},
              Matrix{first, rows.size() > 1 ? h.stride * w.in : 0, w.stride}, rows.size(),
              cols.size());
      }
      if (++kx < w.kernel) continue;
      kx = 0;
      if (++ky < h.kernel) continue;
      ky = 0;
      ++channel;
    }
  }
};

// Each image has its own residual, and all have the same bias.
Finish finish_of_image(Finish finish, const Convolution& shape, int64_t image) {
  if (finish.residual.data) finish.residual.data = finish.residual[image * shape.out_channels];
  return finish;
}

// For one image and group, output[channel, pixel] = filter[channel, tap] windows[tap, pixel].
// The windows of a pointwise convolution are the image itself. Any other needs its channels first.
template <class T>
class UnfoldedConvolution {
 public:
  UnfoldedConvolution(const Convolution& shape, T* input, T* filter, T* output)
      : s_(shape),
        windows_(shape),
        input_(input),
        filter_(filter),
        output_(output),
        channels_(shape.out_channels / shape.groups),
        taps_(shape.in_channels / shape.groups * shape.height.kernel * shape.width.kernel),
        pixels_(shape.height.out * shape.width.out),
        band_(std::clamp<int64_t>(max_unfolded / taps_, min_band, max_band)) {}

  void run(ConvolutionResult result, const Finish* finish = nullptr) const {
    const double cost = Product{{}, channels_, pixels_, taps_, {}, {}, {}, false}.cost();
    if (result == ConvolutionResult::filter) {
      // All the images add to one gradient, so they cannot be separate tasks.
      return for_each_task(s_.groups, cost * static_cast<double>(s_.batch),
                           [&](int64_t group, int threads) { filter_grad(group, threads); });
    }
    for_each_task(s_.batch * s_.groups, cost, [&](int64_t task, int threads) {
      const Operands operands = operands_of(task / s_.groups, task % s_.groups);
      if (result == ConvolutionResult::input) return input_grad(operands, threads);
      if (!finish) return forward(operands, nullptr, threads);
      const Finish part =
          finish_of_image(*finish, s_, task / s_.groups).from(task % s_.groups * channels_, 0);
      forward(operands, &part, threads);
    });
  }

 private:
  // The gradients unfold a band of pixels at a time, which should fit in the L2 cache.
  static constexpr int64_t max_unfolded = 1 << 17;
  static constexpr int64_t min_band = 256;
  static constexpr int64_t max_band = 4096;
  static constexpr DataType dtype = dtype_of<T>;

  // Those of one image and group. The images are channels by pixels.
  struct Operands {
    Matrix in, filter, out;
  };

  Operands operands_of(int64_t image, int64_t group) const {
    const auto planes = [&](T* data, int64_t channels, int64_t pixels) {
      T* first = data + image * channels * pixels;
      const Matrix all = s_.channels_last ? Matrix{first, 1, channels} : Matrix{first, pixels, 1};
      return all.from<T>(group * (channels / s_.groups), 0);
    };
    return {planes(input_, s_.in_channels, s_.height.in * s_.width.in),
            {filter_ + group * channels_ * taps_, taps_, 1},
            planes(output_, s_.out_channels, pixels_)};
  }

  void forward(const Operands& operands, const Finish* finish, int threads) const {
    const Product product{dtype,           channels_,   pixels_, taps_, operands.out,
                          operands.filter, operands.in, false,   finish};
    if (s_.is_pointwise()) return gemm(product, threads);
    const UnfoldLoop<T> loop = std::get<UnfoldLoop<T>>(unfold_loops(default_target()));
    const auto unfold = [&](Matrix block, Interval taps, Interval pixels) {
      loop({static_cast<T*>(block.data), block.row_stride}, windows_,
           static_cast<T*>(operands.in.data), taps, pixels);
    };
    gemm(product, unfold, threads);
  }

  void input_grad(const Operands& operands, int threads) const {
    const Matrix filter = operands.filter.transposed();
    if (s_.is_pointwise())
      return gemm({dtype, taps_, pixels_, channels_, operands.in, filter, operands.out, false},
                  threads);
    T* const planes = static_cast<T*>(operands.in.data);
    std::fill_n(planes, s_.in_channels / s_.groups * s_.height.in * s_.width.in, T{0});
    const std::unique_ptr<T[]> unfolded(new T[taps_ * std::min(band_, pixels_)]);
    for (int64_t first = 0; first < pixels_; first += band_) {
      const Interval band{first, std::min(first + band_, pixels_)};
      const Matrix block{unfolded.get(), band.size(), 1};
      gemm({dtype, taps_, band.size(), channels_, block, filter,
            operands.out.template from<T>(0, first), false},
           threads);
      windows_.fold(block, planes, {0, taps_}, band);
    }
  }

  // Every output pixel of the batch adds a term to each element of this gradient. One product sums
  // a band of one image's pixels, and in float32 the bands are added up in halves.
  void filter_grad(int64_t group, int threads) const {
    const int64_t bands_each = pieces_of(pixels_, band_);
    const std::unique_ptr<T[]> unfolded(
        s_.is_pointwise() ? nullptr : new T[taps_ * std::min(band_, pixels_)]);
    const auto write_sum = [&](Matrix sum, Interval bands) {
      for (int64_t index = bands.begin; index < bands.end; ++index) {
        const Operands operands = operands_of(index / bands_each, group);
        const int64_t first = index % bands_each * band_;
        const Interval band{first, std::min(first + band_, pixels_)};
        const Matrix block = unfolded ? Matrix{unfolded.get(), band.size(), 1}
                                      : operands.in.template from<T>(0, first);
        if (unfolded) windows_.unfold(block, static_cast<T*>(operands.in.data), {0, taps_}, band);
        gemm({dtype, channels_, taps_, band.size(), sum, operands.out.template from<T>(0, first),
              block.transposed(), index > bands.begin},
             threads);
      }
    };
    const Matrix gradient = operands_of(0, group).filter;
    const Interval bands{0, s_.batch * bands_each};
    if constexpr (std::is_same_v<T, float>) {
      const int64_t max_bands = max_float_terms / std::min(band_, pixels_);
      sum_in_halves(gradient, channels_, taps_, bands, max_bands, write_sum);
    } else {
      write_sum(gradient, bands);
    }
  }

  const Convolution& s_;
  Windows<T> windows_;
  T* input_;
  T* filter_;
  T* output_;
  int64_t channels_;
  int64_t taps_;
  int64_t pixels_;
  int64_t band_;
};

// A copy of channels-last images that has its channels first.
template <class T>
class PlanarImages {
 public:
  PlanarImages(T* images, int64_t batch, int64_t channels, int64_t pixels)
      : images_(images),
        dims_{batch, channels, pixels},
        planes_(new T[batch * channels * pixels]) {}

  T* data() const { return planes_.get(); }
  void read() const { transfer(0); }
  void write() const { transfer(1); }

 private:
  // Operand 0 of a copy is its destination.
  void transfer(int planar) const {
    const auto [batch, channels, pixels] = dims_;
    Loop<2> loop;
    loop.rank = 3;
    loop.operands[planar] = {planes_.get(), dtype_of<T>};
    loop.operands[1 - planar] = {images_, dtype_of<T>};
    const int64_t strides[2][3] = {{channels * pixels, pixels, 1},
                                   {channels * pixels, 1, channels}};
    std::copy_n(dims_.data(), 3, loop.dims);
    std::copy_n(strides[0], 3, loop.strides[planar]);
    std::copy_n(strides[1], 3, loop.strides[1 - planar]);
    simplify(loop);
    copy(loop);
  }

  T* images_;
  std::array<int64_t, 3> dims_;
  std::unique_ptr<T[]> planes_;
};

template <class T>
void convolve(Convolution s, ConvolutionResult result, T* input, T* filter, T* output) {
  if (DepthwiseConvolution<T>::suits(s))
    return DepthwiseConvolution<T>(s, input, filter, output).run(result);
  if (!s.channels_last || s.is_pointwise())
    return UnfoldedConvolution<T>(s, input, filter, output).run(result);
  const PlanarImages<T> in(input, s.batch, s.in_channels, s.height.in * s.width.in);
  const PlanarImages<T> out(output, s.batch, s.out_channels, s.height.out * s.width.out);
  s.channels_last = false;
  if (result != ConvolutionResult::input) in.read();
  if (result != ConvolutionResult::output) out.read();
  UnfoldedConvolution<T>(s, in.data(), filter, out.data()).run(result);
  if (result == ConvolutionResult::input) in.write();
  if (result == ConvolutionResult::output) out.write();
}

template <class T>
void convolve_as(const Convolution& shape, ConvolutionResult result, const Buffer (&tensors)[3]) {
  const auto target = static_cast<size_t>(result);
  const WriteAs<T> written(tensors[target]);
  const ReadAs<T> first(tensors[(target + 1) % 3]), second(tensors[(target + 2) % 3]);
  T* data[3];
  data[target] = written.data();
  data[(target + 1) % 3] = const_cast<T*>(first.data());
  data[(target + 2) % 3] = const_cast<T*>(second.data());
  convolve(shape, result, data[0], data[1], data[2]);
  written.finish();
}

// The arguments are the input, the filter and the output, or the gradients in their places.
void launch_convolution(Context context, const Convolution& shape, ConvolutionResult result,
                        const Argument (&arguments)[3]) {
  launch(context, arguments, [shape, result](Buffer in, Buffer filter, Buffer out) {
    const Buffer tensors[] = {in, filter, out};
    const Buffer target = tensors[static_cast<size_t>(result)];
    if (target.size == 0) return;
    if (in.size == 0 || filter.size == 0 || out.size == 0) {
      std::memset(target.data, 0, target.size * size_of(target.dtype));
    } else {
      visit_wide_float(target.dtype, [&](auto type) {
        convolve_as<typename decltype(type)::type>(shape, result, tensors);
      });
    }
  });
}

Convolution convolution_of(TensorRef x, TensorRef filter, Shape out_shape, Span<int32_t> strides,
                           Span<int32_t> paddings, std::string_view padding_algorithm,
                           Span<int32_t> dilations, int32_t groups, std::string_view data_format) {
  require(x.dtype() == filter.dtype(), "input is ", x.dtype(), ", but filter is ", filter.dtype());
  const bool channels_last = is_channels_last(data_format);
  const ImageDims in(x.shape(), channels_last), out(out_shape, channels_last);
  const auto axis = [&](int d) {
    WindowAxis result{in.extent[d], out.extent[d], filter.shape()[2 + d], strides[d], dilations[d]};
    result.pad(d, paddings, padding_algorithm);
    return result;
  };
  return {in.batch, groups, in.channels, out.channels, axis(0), axis(1), channels_last};
}

void conv2d(Context context, TensorRef x, TensorRef filter, Span<int32_t> strides,
            Span<int32_t> paddings, std::string_view padding_algorithm, Span<int32_t> dilations,
            int32_t groups, std::string_view data_format, TensorMut out) {
  const Convolution shape = convolution_of(x, filter, out.shape(), strides, paddings,
                                           padding_algorithm, dilations, groups, data_format);
  launch_convolution(context, shape, ConvolutionResult::output,
                     {input(x), input(filter), output(context, out, x.dtype())});
}

void conv2d_grad(Context context, TensorRef x, TensorRef filter, TensorRef out_grad,
                 Span<int32_t> strides, Span<int32_t> paddings, std::string_view padding_algorithm,
                 Span<int32_t> dilations, int32_t groups, std::string_view data_format,
                 std::optional<TensorMut> input_grad, std::optional<TensorMut> filter_grad) {
  const Convolution shape = convolution_of(x, filter, out_grad.shape(), strides, paddings,
                                           padding_algorithm, dilations, groups, data_format);
  if (input_grad) {
    launch_convolution(context, shape, ConvolutionResult::input,
                       {output(context, input_grad, x.dtype()), input(filter), input(out_grad)});
  }
  if (filter_grad) {
    launch_convolution(context, shape, ConvolutionResult::filter,
                       {input(x), output(context, filter_grad, x.dtype()), input(out_grad)});
  }
}

}  // namespace

void convolve_floats(const Convolution& s, float* input, float* filter, float* output,
                     const Finish& finish) {
  constexpr ConvolutionResult result = ConvolutionResult::output;
  if (!DepthwiseConvolution<float>::suits(s))
    return UnfoldedConvolution<float>(s, input, filter, output).run(result, &finish);
  DepthwiseConvolution<float>(s, input, filter, output).run(result);
  const int64_t pixels = s.height.out * s.width.out;
  for (int64_t image = 0; image < s.batch; ++image) {
    apply_finish(finish_of_image(finish, s, image),
                 {output + image * s.out_channels * pixels, pixels, 1}, s.out_channels, pixels);
  }
}

void register_conv(Plugin& plugin) {
  plugin.kernel<conv2d, FloatTypes>("conv2d");
  plugin.kernel<conv2d_grad, FloatTypes>("conv2d_grad");
}

}  // namespace pd::plugins::host
