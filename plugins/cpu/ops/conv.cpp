// conv2d and its gradient: by oneDNN's primitives, or as matrix products of unfolded windows.
#include <algorithm>
#include <cstring>
#include <vector>

#include "cpu/gemm.hpp"
#include "cpu/long_sum.hpp"
#include "cpu/onednn/onednn.hpp"
#include "cpu/ops/image.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/window.hpp"

namespace pd::plugins::host {
namespace {

// For one image and group, output[channel, pixel] = filter[channel, tap] windows[tap, pixel].
template <class T>
class UnfoldedConvolution {
 public:
  UnfoldedConvolution(const Convolution& shape, T* input, T* filter, T* output)
      : s_(shape),
        input_(input),
        filter_(filter),
        output_(output),
        channels_(shape.out_channels / shape.groups),
        taps_(shape.in_channels / shape.groups * shape.height.kernel * shape.width.kernel) {}

  void run(ConvolutionResult result) const {
    // All the images add to one filter gradient, so they cannot be separate tasks.
    const int64_t images_each = result == ConvolutionResult::filter ? s_.batch : 1;
    const Product whole{{}, channels_, images_each * s_.height.out * s_.width.out, taps_, {}, {},
                        {}, false};
    for_each_task(s_.batch / images_each * s_.groups, whole.cost(), [&](int64_t task, int threads) {
      for (int64_t i = 0; i < images_each; ++i)
        run_image(result, task / s_.groups + i, task % s_.groups, threads);
    });
  }

 private:
  // A group's channels by pixels.
  Matrix planes(T* data, int64_t channels, int64_t pixels, int64_t image, int64_t group) const {
    Matrix all = s_.channels_last ? Matrix{data, 1, channels} : Matrix{data, pixels, 1};
    all.data = &all.at<T>(group * (channels / s_.groups), 0) + image * channels * pixels;
    return all;
  }

  void run_image(ConvolutionResult result, int64_t image, int64_t group, int threads) const {
    const int64_t width = s_.width.out;
    const Matrix in = planes(input_, s_.in_channels, s_.height.in * s_.width.in, image, group);
    const Matrix all_out = planes(output_, s_.out_channels, s_.height.out * width, image, group);
    const Matrix filter{filter_ + group * channels_ * taps_, taps_, 1};

    constexpr int64_t max_unfolded = 1 << 20;
    const bool unfolds = !s_.is_pointwise();
    const int64_t band = unfolds
                             ? std::clamp<int64_t>(max_unfolded / taps_ / width, 1, s_.height.out)
                             : s_.height.out;
    const std::unique_ptr<T[]> unfolded(unfolds ? new T[taps_ * band * width] : nullptr);
    for (int64_t top = 0; top < s_.height.out; top += band) {
      const Interval rows{top, std::min(top + band, s_.height.out)};
      const int64_t pixels = rows.size() * width;
      const Matrix windows = unfolds ? Matrix{unfolded.get(), pixels, 1} : in;
      const Matrix out = all_out.from<T>(0, top * width);
      const DataType dtype = dtype_of<T>;
      if (result == ConvolutionResult::input) {
        gemm({dtype, taps_, pixels, channels_, windows, filter.transposed(), out, false}, threads);
        if (unfolds) for_each_pair(windows, in, rows, [](T& tap, T& pixel) { pixel += tap; });
        continue;
      }
      if (unfolds) {
        std::fill_n(unfolded.get(), taps_ * pixels, T{0});
        for_each_pair(windows, in, rows, [](T& tap, T& pixel) { tap = pixel; });
      }
      if (result == ConvolutionResult::output) {
        gemm({dtype, channels_, pixels, taps_, out, filter, windows, false}, threads);
      } else {
        gemm({dtype, channels_, taps_, pixels, filter, out, windows.transposed(), true}, threads);
      }
    }
  }

  // Visits each element of `windows` that is not padding, with the input element that it shows.
  template <class Visit>
  void for_each_pair(Matrix windows, Matrix in, Interval rows, Visit visit) const {
    const WindowAxis& h = s_.height;
    const WindowAxis& w = s_.width;
    for (int64_t tap = 0; tap < taps_; ++tap) {
      const int64_t kx = tap % w.kernel;
      const int64_t ky = tap / w.kernel % h.kernel;
      const Interval down = h.outputs_reached(ky);
      const Interval across = w.outputs_reached(kx);
      if (across.size() == 0) continue;
      for (int64_t y = std::max(down.begin, rows.begin); y < std::min(down.end, rows.end); ++y) {
        T* line = &windows.at<T>(tap, (y - rows.begin) * w.out + across.begin);
        T* pixels = &in.at<T>(tap / w.kernel / h.kernel,
                              h.position(y, ky) * w.in + w.position(across.begin, kx));
        for (int64_t x = 0; x < across.size(); ++x)
          visit(line[x], pixels[x * w.stride * in.col_stride]);
      }
    }
  }

  const Convolution& s_;
  T* input_;
  T* filter_;
  T* output_;
  int64_t channels_;
  int64_t taps_;
};

// A product needs no reorders, which makes it the faster unless the images are many and tiny.
bool is_best_as_product(const Convolution& s) {
  return s.is_pointwise() && s.groups == 1 && (s.batch == 1 || s.height.in * s.width.in >= 128);
}

// oneDNN's convolutions sum in one float32 accumulator. They get more terms than a product does,
// because each part of a sum costs them its own reorders.
constexpr int64_t max_convolution_terms = 4 * max_float_terms;

// Whether an element of the output, or of the input's gradient, has too many terms for that.
bool has_long_windows(const Convolution& s) {
  const int64_t channels = std::max(s.in_channels, s.out_channels) / s.groups;
  return channels * s.height.kernel * s.width.kernel > max_convolution_terms;
}

template <class T>
void convolve(const Convolution& s, ConvolutionResult result, T* input, T* filter, T* output) {
  if constexpr (std::is_same_v<T, float>) {
    if (!is_best_as_product(s) && !has_long_windows(s) &&
        onednn::convolve(s, result, input, filter, output))
      return;
  }
  if (result == ConvolutionResult::input)
    std::fill_n(input, s.batch * s.in_channels * s.height.in * s.width.in, T{0});
  if (result == ConvolutionResult::filter) std::fill_n(filter, s.filter_size(), T{0});
  UnfoldedConvolution<T>(s, input, filter, output).run(result);
}

// Some rows of one image, as a dense image of their own.
std::vector<float> copy_rows(const float* image, int64_t channels, int64_t height, int64_t width,
                             bool channels_last, Interval rows) {
  const int64_t planes = channels_last ? 1 : channels;
  const int64_t row_size = channels_last ? width * channels : width;
  std::vector<float> copy;
  copy.reserve(planes * rows.size() * row_size);
  for (int64_t plane = 0; plane < planes; ++plane) {
    const float* first = image + (plane * height + rows.begin) * row_size;
    copy.insert(copy.end(), first, first + rows.size() * row_size);
  }
  return copy;
}

// The filter's gradient from some rows of the output's gradient, for a batch of one image.
void filter_grad_of_rows(const Convolution& s, const float* input, float* filter,
                         const float* output, Interval rows) {
  const WindowAxis& h = s.height;
  const Interval padded{h.position(rows.begin, 0), h.position(rows.end - 1, h.kernel - 1) + 1};
  const Interval read{std::max<int64_t>(padded.begin, 0), std::min(padded.end, h.in)};
  if (read.size() == 0) {
    std::fill_n(filter, s.filter_size(), 0.0F);
    return;
  }
  Convolution band = s;
  band.height.in = read.size();
  band.height.out = rows.size();
  band.height.before = read.begin - padded.begin;
  band.height.after = padded.end - read.end;
  convolve(band, ConvolutionResult::filter,
           copy_rows(input, s.in_channels, h.in, s.width.in, s.channels_last, read).data(), filter,
           copy_rows(output, s.out_channels, h.out, s.width.out, s.channels_last, rows).data());
}

// Every output pixel of the batch adds a term to each element of the filter's gradient. So the sum
// is made in parts: of a few images, or of a few rows of a large one.
void filter_grad_in_parts(const Convolution& s, float* input, float* filter, float* output) {
  const int64_t size = s.filter_size();
  const int64_t pixels = s.height.out * s.width.out;
  const auto sum_images = [&](Matrix sum, Interval images) {
    Convolution part = s;
    part.batch = images.size();
    float* in = input + images.begin * s.in_channels * s.height.in * s.width.in;
    float* out = output + images.begin * s.out_channels * pixels;
    // A product divides its own long sum.
    if (pixels <= max_convolution_terms || is_best_as_product(part))
      return convolve(part, ConvolutionResult::filter, in, static_cast<float*>(sum.data), out);
    sum_in_halves(sum, 1, size, {0, s.height.out}, max_convolution_terms / s.width.out,
                  [&](Matrix to, Interval rows) {
                    filter_grad_of_rows(part, in, static_cast<float*>(to.data), out, rows);
                  });
  };
  sum_in_halves({filter, size, 1}, 1, size, {0, s.batch}, max_convolution_terms / pixels,
                sum_images);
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

  if constexpr (std::is_same_v<T, float>) {
    if (result == ConvolutionResult::filter) {
      filter_grad_in_parts(shape, data[0], data[1], data[2]);
      return written.finish();
    }
  }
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

void register_conv(Plugin& plugin) {
  plugin.kernel<conv2d, FloatTypes>("conv2d");
  plugin.kernel<conv2d_grad, FloatTypes>("conv2d_grad");
}

}  // namespace pd::plugins::host
