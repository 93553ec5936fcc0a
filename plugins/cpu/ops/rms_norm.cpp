// rms_norm and its gradient.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "cpu/ops/launch.hpp"
#include "cpu/ops/layer_norm.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/rows.hpp"
#include "cpu/ops/transformer_loops.hpp"

namespace pd::plugins::host {
namespace {

// What is applied to each row, and where its factor goes. Either pointer may be null.
template <class W>
struct RmsRows {
  int64_t length;
  double epsilon;
  const W* scale;
  W* invvars;

  double scale_in_double(W* out, const W* x) const {
    const double squares = sum_terms(0, length, [&](int64_t i) { return double{x[i]} * x[i]; });
    const double factor = 1 / std::sqrt(squares / static_cast<double>(length) + epsilon);
    for (int64_t i = 0; i < length; ++i) out[i] = W(x[i] * factor * (scale ? scale[i] : 1));
    return factor;
  }

  void record(int64_t row, double factor) const {
    if (invvars != nullptr) invvars[row] = W(factor);
  }
};

void scale_rms_rows(int64_t first, int64_t rows, double* out, const double* x,
                    const RmsRows<double>& norm) {
  for (int64_t r = 0, at = 0; r < rows; ++r, at += norm.length)
    norm.record(first + r, norm.scale_in_double(out + at, x + at));
}

void scale_rms_rows(int64_t first, int64_t rows, float* out, const float* x,
                    const RmsRows<float>& norm) {
  const TransformerLoops& simd = transformer_loops();
  const int64_t length = norm.length;
  for (int64_t r = 0; r < rows; ++r, out += length, x += length) {
    const double spread =
        simd.sum_of_squares(x, length) / static_cast<double>(length) + norm.epsilon;
    if (!suits_float(spread)) {
      norm.record(first + r, norm.scale_in_double(out, x));
      continue;
    }
    const double factor = 1 / std::sqrt(spread);
    simd.scale_row(out, x, length, static_cast<float>(factor), norm.scale);
    norm.record(first + r, factor);
  }
}

AxisSplit rms_split(TensorRef x, Span<int64_t> normalized_shape) {
  return split_dims(x.shape(), x.rank() - std::max<size_t>(normalized_shape.size(), 1), x.rank());
}

void rms_norm(Context context, TensorRef x, MaybeIn scale, Span<int64_t> normalized_shape,
              double epsilon, TensorMut out, MaybeOut invvar) {
  const AxisSplit split = rms_split(x, normalized_shape);
  const auto job = [=](Buffer from, Buffer scales, Buffer to, Buffer invvars) {
    visit_wide_float(from.dtype, [&](auto type) {
      using W = typename decltype(type)::type;
      const ReadAs<W> wide_scales(scales);
      const RmsRows<W> norm{split.length, epsilon, wide_scales.data(), invvars.as<W>()};
      const auto batch = [&](int64_t first, int64_t rows, W* result, const W* values, const W*) {
        scale_rms_rows(first, rows, result, values, norm);
      };
      for_each_batch<W>(split, to, from, {}, batch);
    });
  };
  launch(context,
         {input(x), input(scale), output(context, out, x.dtype()),
          output(context, invvar, wide(x.dtype()))},
         job);
}

// Each thread sums its own columns over all the rows.
template <class W>
void write_rms_scale_grad(AxisSplit split, Buffer x, const W* invvar, Buffer out_grad,
                          Buffer scale_grad) {
  constexpr int64_t width = 256;
  const int64_t strips = pieces_of(split.length, width);
  parallel_items(strips, 8 * width * split.outer, [&](int64_t begin, int64_t end) {
    for (int64_t col = begin * width; col < end * width; col += width) {
      const int64_t cols = std::min(width, split.length - col);
      double sums[width] = {};
      W spare_x[width], spare_pulls[width];
      for (int64_t row = 0, at = col; row < split.outer; ++row, at += split.length) {
        const W* values = read_block(x.part(at, cols), spare_x);
        const W* pulls = read_block(out_grad.part(at, cols), spare_pulls);
        for (int64_t i = 0; i < cols; ++i) sums[i] += pulls[i] * (values[i] * invvar[row]);
      }
      write_block(scale_grad.part(col, cols), sums);
    }
  });
}

template <class W>
void write_rms_row_grad(W* out, const W* x, const W* out_grad, const W* scale, W invvar,
                        int64_t length) {
  const auto pull = [&](int64_t i) { return out_grad[i] * scale[i]; };
  const auto along = [&](int64_t i) { return pull(i) * (x[i] * invvar); };
  // Sums in separate lanes, which the compiler can vectorise.
  constexpr int64_t lanes = 8;
  double sums[lanes] = {};
  int64_t i = 0;
  for (; i + lanes <= length; i += lanes) {
    for (int64_t lane = 0; lane < lanes; ++lane) sums[lane] += along(i + lane);
  }
  for (; i < length; ++i) sums[0] += along(i);
  const W tilt = W(std::accumulate(sums, sums + lanes, 0.0) / static_cast<double>(length));
  for (i = 0; i < length; ++i) out[i] = invvar * (pull(i) - x[i] * invvar * tilt);
}

void rms_norm_grad(Context context, TensorRef x, MaybeIn scale, TensorRef invvar,
                   TensorRef out_grad, Span<int64_t> normalized_shape, double, MaybeOut x_grad,
                   MaybeOut scale_grad) {
  const AxisSplit split = rms_split(x, normalized_shape);
  const auto job = [=](Buffer values, Buffer scales, Buffer invvars, Buffer dy, Buffer dx,
                       Buffer dscale) {
    visit_wide_float(values.dtype, [&](auto type) {
      using W = typename decltype(type)::type;
      const W* factors = invvars.as<W>();
      // In this order, because Paddle may give x_grad the memory of out_grad.
      if (dscale) write_rms_scale_grad(split, values, factors, dy, dscale);
      if (!dx || split.empty()) return;
      std::vector<W> wide_scales(split.length, 1);
      if (scales) convert_elements(buffer_of(wide_scales.data(), split.length), scales);
      for_each_row<W>(
          split, dx, values, dy, [&](int64_t row, W* to, const W* from, const W* pulls) {
            write_rms_row_grad(to, from, pulls, wide_scales.data(), factors[row], split.length);
          });
    });
  };
  launch(
      context,
      {input(x), input(scale), input(invvar), input(out_grad), output(context, x_grad, x.dtype()),
       scale ? output(context, scale_grad, scale->dtype()) : Argument{}},
      job);
}

}  // namespace

void register_rms_norm(Plugin& plugin) {
  plugin.kernel<rms_norm, FloatTypes>("rms_norm", first_output_has_key(2));
  plugin.kernel<rms_norm_grad, FloatTypes>("rms_norm_grad", first_output_has_key(2));
}

}  // namespace pd::plugins::host
