// Maximum and average pooling, and their gradients.
#include <limits>

#include "cpu/long_sum.hpp"
#include "cpu/ops/image.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/pool_loops.hpp"

namespace pd::plugins::host {
namespace {

// `mask` may be absent.
void pool_forward(const Pooling& p, bool is_max, Buffer x, Buffer out, Buffer mask) {
  if (out.size == 0) return;
  visit_wide_float(x.dtype, [&](auto type) {
    using T = typename decltype(type)::type;
    const ReadAs<T> values(x);
    if (is_max) {
      const WriteAs<T> maxima(out);
      pool_max(p, values.data(), maxima.data(), mask.as<int32_t>());
      maxima.finish();
    } else {
      const WriteAs<double> averages(out);
      pool_average(p, values.data(), averages.data());
      averages.finish();
    }
  });
}

// The maxima are given by `mask`, or else found in `x`. With neither, it is an average.
void pool_backward(const Pooling& p, Buffer x, Buffer mask, Buffer out_grad, Buffer x_grad) {
  if (x_grad.size == 0) return;
  const bool long_sums = p.most_covering(p.height) * p.most_covering(p.width) > max_float_terms;
  visit_wide_float(long_sums ? PD_DTYPE_FLOAT64 : x_grad.dtype, [&](auto type) {
    using T = typename decltype(type)::type;
    const ReadAs<T> grad(out_grad);
    const WriteAs<T> result(x_grad);
    std::fill_n(result.data(), x_grad.size, T{0});
    if (out_grad.size == 0) return result.finish();
    if (mask) {
      scatter_to_maxima(p, grad.data(), mask.as<int32_t>(), result.data());
    } else if (x) {
      const std::unique_ptr<T[]> maxima(new T[out_grad.size]);
      const std::unique_ptr<int32_t[]> where(new int32_t[out_grad.size]);
      pool_max(p, ReadAs<T>(x).data(), maxima.get(), where.get());
      scatter_to_maxima(p, grad.data(), where.get(), result.data());
    } else {
      spread_average(p, grad.data(), out_grad.size, result.data());
    }
    result.finish();
  });
}

// The attributes that the ops have in common. Those with an index give their lists as int32.
template <class List>
Pooling pooling_of(Shape in_shape, Shape out_shape, List kernel, List strides, List paddings,
                   bool global, bool adaptive, bool exclusive = true, bool channels_last = false,
                   std::string_view padding_algorithm = "EXPLICIT") {
  const ImageDims in(in_shape, channels_last), out(out_shape, channels_last);
  const auto axis = [&](int d) {
    // One window for the whole image is quickest as one line.
    if ((global || adaptive) && out.extent[0] == 1 && out.extent[1] == 1)
      return WindowAxis{d == 0 ? 1 : in.extent[0] * in.extent[1], 1, 1, 1};
    if (global || adaptive) return WindowAxis{in.extent[d], out.extent[d], in.extent[d], 1};
    WindowAxis result{in.extent[d], out.extent[d], kernel[d], strides[d]};
    result.pad(d, paddings, padding_algorithm);
    return result;
  };
  const int64_t depth = channels_last ? in.channels : 1;
  const int64_t planes = channels_last ? in.batch : in.batch * in.channels;
  return {planes, depth, axis(0), axis(1), adaptive || global, exclusive};
}

void require_int32_indices(const Pooling& p) {
  if (p.planes > 0 && p.in_plane() > std::numeric_limits<int32_t>::max())
    fail(PD_ERROR_UNSUPPORTED, "an image of x has ", p.in_plane(), " elements, too many for int32");
}

bool is_max_pooling(std::string_view type) {
  require(type == "max" || type == "avg", "pooling_type is \"", type, "\", expected max or avg");
  return type == "max";
}

void pool2d(Context context, TensorRef x, IntArray kernel_size, Shape strides, Shape paddings, bool,
            bool exclusive, std::string_view data_format, std::string_view pooling_type,
            bool global, bool adaptive, std::string_view padding_algorithm, TensorMut out) {
  const Pooling p =
      pooling_of<Shape>(x.shape(), out.shape(), kernel_size, strides, paddings, global, adaptive,
                        exclusive, is_channels_last(data_format), padding_algorithm);
  const bool is_max = is_max_pooling(pooling_type);
  launch(context, {input(x), output(context, out, x.dtype())},
         [=](Buffer from, Buffer to) { pool_forward(p, is_max, from, to, {}); });
}

void pool2d_grad(Context context, TensorRef x, TensorRef, TensorRef out_grad, IntArray kernel_size,
                 Shape strides, Shape paddings, bool, bool exclusive, std::string_view data_format,
                 std::string_view pooling_type, bool global, bool adaptive,
                 std::string_view padding_algorithm, TensorMut x_grad) {
  const Pooling p =
      pooling_of<Shape>(x.shape(), out_grad.shape(), kernel_size, strides, paddings, global,
                        adaptive, exclusive, is_channels_last(data_format), padding_algorithm);
  const bool is_max = is_max_pooling(pooling_type);
  if (is_max) require_int32_indices(p);
  launch(context,
         {is_max ? input(x) : Argument{}, input(out_grad), output(context, x_grad, x.dtype())},
         [=](Buffer from, Buffer grad, Buffer to) { pool_backward(p, from, {}, grad, to); });
}

void max_pool2d_with_index(Context context, TensorRef x, Span<int32_t> kernel_size,
                           Span<int32_t> strides, Span<int32_t> paddings, bool global,
                           bool adaptive, bool, TensorMut out, TensorMut mask) {
  const Pooling p =
      pooling_of(x.shape(), out.shape(), kernel_size, strides, paddings, global, adaptive);
  require_int32_indices(p);
  launch(context,
         {input(x), output(context, out, x.dtype()), output(context, mask, PD_DTYPE_INT32)},
         [=](Buffer from, Buffer to, Buffer where) { pool_forward(p, true, from, to, where); });
}

void max_pool2d_with_index_grad(Context context, TensorRef x, TensorRef mask, TensorRef out_grad,
                                Span<int32_t> kernel_size, Span<int32_t> strides,
                                Span<int32_t> paddings, bool global, bool adaptive, bool,
                                TensorMut x_grad) {
  require(mask.dtype() == PD_DTYPE_INT32, "mask is ", mask.dtype(), ", expected int32");
  const Pooling p =
      pooling_of(x.shape(), out_grad.shape(), kernel_size, strides, paddings, global, adaptive);
  launch(context, {input(mask), input(out_grad), output(context, x_grad, out_grad.dtype())},
         [=](Buffer where, Buffer grad, Buffer to) {
           for (const int32_t index : Span<int32_t>(where.as<int32_t>(), where.size)) {
             if (index < -1 || index >= p.in_plane())
               fail(PD_ERROR_OUT_OF_RANGE, "input 'mask' holds ", index, ", which is outside [-1, ",
                    p.in_plane(), ")");
           }
           pool_backward(p, {}, where, grad, to);
         });
}

}  // namespace

void register_pool(Plugin& plugin) {
  plugin.kernel<pool2d, FloatTypes>("pool2d");
  plugin.kernel<pool2d_grad, FloatTypes>("pool2d_grad");
  plugin.kernel<max_pool2d_with_index, FloatTypes>("max_pool2d_with_index",
                                                   KernelOptions().output(1, PD_DTYPE_INT32));
  plugin.kernel<max_pool2d_with_index_grad, FloatTypes>("max_pool2d_with_index_grad",
                                                        indexed_by(1));
}

}  // namespace pd::plugins::host
