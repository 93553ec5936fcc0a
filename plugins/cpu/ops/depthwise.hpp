// Depthwise convolution, in which each channel has a filter of its own. As matrix products it would
// be many tiny ones, so this works on a block of channels at once, which the compiler vectorises.
#ifndef PDPLUG_PLUGINS_CPU_OPS_DEPTHWISE_HPP
#define PDPLUG_PLUGINS_CPU_OPS_DEPTHWISE_HPP

#include <algorithm>
#include <array>
#include <vector>

#include "cpu/gemm.hpp"
#include "cpu/long_sum.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/window.hpp"

namespace pd::plugins::host {

template <class T>
class DepthwiseConvolution {
 public:
  // One accumulator sums a window, or a row of the output, so neither may be very long.
  static bool suits(const Convolution& s) {
    return s.groups == s.in_channels && s.groups == s.out_channels && s.groups >= block / 2 &&
           std::max(s.height.kernel * s.width.kernel, s.width.out) <= max_float_terms;
  }

  DepthwiseConvolution(const Convolution& shape, T* input, T* filter, T* output)
      : s_(shape),
        input_{input, shape.height.in * shape.width.in, shape.channels_last},
        filter_{filter, shape.height.kernel * shape.width.kernel, false},
        output_{output, shape.height.out * shape.width.out, shape.channels_last} {}

  void run(ConvolutionResult result) const {
    const int64_t blocks = pieces_of(s_.groups, block);
    // Each of these multiplications takes as long as several in a matrix product.
    const double cost = 8.0 * block * static_cast<double>(output_.pixels * filter_.pixels);
    if (result == ConvolutionResult::filter) {
      return for_each_task(blocks, cost * static_cast<double>(s_.batch),
                           [&](int64_t task, int) { filter_grad(task * block); });
    }
    for_each_task(s_.batch * blocks, cost, [&](int64_t task, int) {
      const int64_t image = task / blocks;
      const int64_t channel = task % blocks * block;
      result == ConvolutionResult::output ? forward(image, channel) : input_grad(image, channel);
    });
  }

 private:
  static constexpr int64_t block = 16;
  using Pixel = std::array<T, block>;  // one pixel of a block of channels
  using Pixels = std::vector<Pixel>;

  // The filter counts as one image, whose pixels are the places in the window.
  struct Images {
    T* data;
    int64_t pixels;
    bool channels_last;
  };

  // One image's pixels by its channels, from `channel` on.
  Matrix matrix_of(const Images& images, int64_t image, int64_t channel) const {
    T* first = images.data + image * s_.groups * images.pixels;
    const Matrix all =
        images.channels_last ? Matrix{first, s_.groups, 1} : Matrix{first, 1, images.pixels};
    return all.from<T>(0, channel);
  }

  Pixels read(const Images& images, int64_t image, int64_t channel) const {
    Pixels pixels(images.pixels);
    copy_matrix({pixels.data(), block, 1}, matrix_of(images, image, channel), images.pixels,
                std::min(block, s_.groups - channel), sizeof(T));
    return pixels;
  }

  void write(const Images& images, int64_t image, int64_t channel, Pixels& pixels) const {
    copy_matrix(matrix_of(images, image, channel), {pixels.data(), block, 1}, images.pixels,
                std::min(block, s_.groups - channel), sizeof(T));
  }

  static void add_product(Pixel& sum, const Pixel& a, const Pixel& b) {
    Pixel result;
    for (int64_t c = 0; c < block; ++c) result[c] = sum[c] + a[c] * b[c];
    sum = result;
  }

  // Calls visit(in, place, out, count) for each place in the window and each row of the output.
  // At that place, `count` output pixels from `out` on see input pixels from `in` on.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    const WindowAxis& h = s_.height;
    const WindowAxis& w = s_.width;
    for (int64_t y = 0; y < h.out; ++y) {
      for (int64_t kx = 0; kx < w.kernel; ++kx) {
        const Interval cols = w.outputs_reached(kx);
        for (int64_t ky = 0; ky < h.kernel && cols.size() > 0; ++ky) {
          const int64_t row = h.position(y, ky);
          if (row < 0 || row >= h.in) continue;
          visit(row * w.in + w.position(cols.begin, kx), ky * w.kernel + kx, y * w.out + cols.begin,
                cols.size());
        }
      }
    }
  }

  void forward(int64_t image, int64_t channel) const {
    const Pixels input = read(input_, image, channel), filter = read(filter_, 0, channel);
    Pixels output(output_.pixels);
    const int64_t stride = s_.width.stride;
    for_each_run([&](int64_t in, int64_t place, int64_t out, int64_t count) {
      const Pixel weight = filter[place];
      for (int64_t x = 0; x < count; ++x)
        add_product(output[out + x], input[in + x * stride], weight);
    });
    write(output_, image, channel, output);
  }

  void input_grad(int64_t image, int64_t channel) const {
    const Pixels output = read(output_, image, channel), filter = read(filter_, 0, channel);
    Pixels input(input_.pixels);
    const int64_t stride = s_.width.stride;
    for_each_run([&](int64_t in, int64_t place, int64_t out, int64_t count) {
      const Pixel weight = filter[place];
      for (int64_t x = 0; x < count; ++x)
        add_product(input[in + x * stride], output[out + x], weight);
    });
    write(input_, image, channel, input);
  }

  // The sums of the rows are added up in float64.
  void filter_grad(int64_t channel) const {
    std::vector<std::array<double, block>> totals(filter_.pixels);
    const int64_t stride = s_.width.stride;
    for (int64_t image = 0; image < s_.batch; ++image) {
      const Pixels input = read(input_, image, channel), output = read(output_, image, channel);
      for_each_run([&](int64_t in, int64_t place, int64_t out, int64_t count) {
        Pixel sum{};
        for (int64_t x = 0; x < count; ++x)
          add_product(sum, input[in + x * stride], output[out + x]);
        for (int64_t c = 0; c < block; ++c) totals[place][c] += sum[c];
      });
    }
    Pixels filter(filter_.pixels);
    for (int64_t place = 0; place < filter_.pixels; ++place)
      std::copy_n(totals[place].data(), block, filter[place].data());
    write(filter_, 0, channel, filter);
  }

  const Convolution& s_;
  Images input_, filter_, output_;
};

}  // namespace pd::plugins::host

#endif
