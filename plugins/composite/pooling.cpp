// The pooling ops. Those for one to three dims use the kernels for two wherever they apply.
#include <array>

#include "composite/definitions.hpp"
#include "composite/indices.hpp"
#include "composite/pool_windows.hpp"

namespace pd::composite {
namespace {

// The windows of pool2d or of max_pool2d_with_index, on NCHW tensors.
template <class T>
PoolDims image_windows(const Value& x, const Value& out, Span<T> kernel, Span<T> strides,
                       Span<T> paddings, bool is_adaptive, std::string_view algorithm) {
  PoolDims dims;
  for (int64_t d = 0; d < 2; ++d) {
    if (is_adaptive) {
      dims.push_back(adaptive_windows(x.dim(2 + d), out.dim(2 + d)));
    } else {
      dims.push_back({{x.dim(2 + d), out.dim(2 + d), kernel[d], strides[d]}});
      dims.back().pad(d, paddings, algorithm);
    }
  }
  return dims;
}

// An index of -1 is that of a window outside x, whose gradient goes nowhere.
void add_at_mask(const Value& out_grad, const Value& mask, const Value& x_grad) {
  add_at_indices(where(mask < 0, 0, widened(out_grad)), maximum(mask, 0), x_grad);
}

Value checked_indices(const Value& indices, const Value& x, int64_t least, const char* name) {
  const int64_t pixels = x.size() / (x.dim(0) * x.dim(1));
  return in_range(indices, least, pixels - 1, name);
}

void pool2d(Context context, TensorRef x, IntArray kernel, Shape strides, Shape paddings, bool,
            bool exclusive, std::string_view data_format, std::string_view type, bool global,
            bool adaptive, std::string_view algorithm, TensorMut out) {
  const Value images = channels_first(x, data_format);
  const Value result = channels_first(allocated(context, out), data_format);
  const PoolDims dims = image_windows<int64_t>(images, result, kernel, strides, paddings,
                                               global || adaptive, algorithm);
  type == "max" ? pool_max(images, dims, result, {})
                : pool_average(images, dims, {exclusive}, result);
}

void pool2d_grad(Context context, TensorRef x, TensorRef, TensorRef out_grad, IntArray kernel,
                 Shape strides, Shape paddings, bool, bool exclusive, std::string_view data_format,
                 std::string_view type, bool global, bool adaptive, std::string_view algorithm,
                 TensorMut x_grad) {
  const Value images = channels_first(x, data_format), grad = channels_first(out_grad, data_format);
  const Value result = channels_first(allocated(context, x_grad), data_format);
  const PoolDims dims = image_windows<int64_t>(images, grad, kernel, strides, paddings,
                                               global || adaptive, algorithm);
  if (type == "avg") return pool_average_grad(grad, dims, {exclusive}, result);
  if (images.size() == 0) return;
  const Value mask = empty(grad.place(), PD_DTYPE_INT64, grad.shape());
  pool_max(images, dims, {}, mask);
  add_at_mask(grad, mask, result);
}

void max_pool2d_with_index(Context context, TensorRef x, Span<int32_t> kernel,
                           Span<int32_t> strides, Span<int32_t> paddings, bool global,
                           bool adaptive, bool, TensorMut out, TensorMut mask) {
  const Value result = allocated(context, out);
  pool_max(x, image_windows(x, result, kernel, strides, paddings, global || adaptive, "EXPLICIT"),
           result, allocated(context, mask));
}

void max_pool2d_with_index_grad(Context context, TensorRef, TensorRef mask, TensorRef out_grad,
                                Span<int32_t>, Span<int32_t>, Span<int32_t>, bool, bool, bool,
                                TensorMut x_grad) {
  const Value result = allocated(context, x_grad);
  if (result.size() > 0) add_at_mask(out_grad, checked_indices(mask, result, -1, "mask"), result);
}

// The windows of max_pool or of avg_pool.
class SpatialWindows {
 public:
  SpatialWindows(const Value& x, const Value& out, Span<int32_t> kernel, Span<int32_t> strides,
                 Span<int32_t> paddings, bool adaptive, Span<int32_t> dilations = {1})
      : adaptive_(adaptive) {
    const size_t rank = x.rank() - 2;
    bool rounds_down = true, rounds_up = true;
    for (size_t d = 0; d < rank; ++d) {
      const int64_t length = x.shape()[2 + d], count = out.shape()[2 + d];
      const int64_t padding = for_dim(paddings, d);
      const Slide s{length,  count,  for_dim(kernel, d), for_dim(strides, d), for_dim(dilations, d),
                    padding, padding};
      dims_.push_back(adaptive ? adaptive_windows(length, count) : PoolDim{s});
      if (rank == 3) continue;
      kernel_[2 - rank + d] = s.kernel;
      if (adaptive) continue;
      strides_[2 - rank + d] = s.stride;
      paddings_[2 - rank + d] = padding;
      const int64_t spare = length + 2 * padding - s.reach();
      rounds_down = rounds_down && s.dilation == 1 && spare >= 0;
      rounds_up = rounds_up && s.dilation == 1 && spare <= 0;
    }
    ceil_mode_ = !rounds_down;
    suit_2d_ = rank < 3 && (rounds_down || rounds_up) && is_float(x.dtype()) && x.size() > 0 &&
               x.size() / (x.dim(0) * x.dim(1)) <= INT32_MAX;
  }

  const PoolDims& dims() const { return dims_; }
  // Whether pool2d and max_pool2d_with_index can have these windows, and the attributes for that.
  bool suit_2d() const { return suit_2d_; }
  std::vector<Attr> attrs(Span<Attr> others = {}) const {
    std::vector<Attr> all{{"kernel_size", Shape(kernel_)},
                          {"strides", Shape(strides_)},
                          {"paddings", Shape(paddings_)},
                          {"ceil_mode", ceil_mode_},
                          {"adaptive", adaptive_}};
    for (const Attr& other : others) all.push_back(other);
    return all;
  }

 private:
  PoolDims dims_;
  std::array<int64_t, 2> kernel_{1, 1}, strides_{1, 1}, paddings_{};
  bool adaptive_, ceil_mode_, suit_2d_;
};

void max_pool(Context context, TensorRef x, Span<int32_t> kernel, Span<int32_t> strides,
              Span<int32_t> paddings, bool, bool adaptive, Span<int32_t> dilations, TensorMut out,
              TensorMut indices) {
  const Value result = allocated(context, out), found = allocated(context, indices);
  const SpatialWindows windows(x, result, kernel, strides, paddings, adaptive, dilations);
  if (!windows.suit_2d()) return pool_max(x, windows.dims(), result, found);
  const Value mask = empty(found.place(), PD_DTYPE_INT32, found.shape());
  call_into("max_pool2d_with_index", {rows_as_images(x)}, windows.attrs(),
            {rows_as_images(result), rows_as_images(mask)});
  store(found, mask);
}

void max_pool_grad(Context context, TensorRef x, TensorRef indices, TensorRef out_grad,
                   Span<int32_t> kernel, Span<int32_t> strides, Span<int32_t> paddings, bool,
                   bool adaptive, Span<int32_t> dilations, TensorMut x_grad) {
  const Value result = allocated(context, x_grad);
  if (result.size() == 0) return;
  const SpatialWindows windows(x, out_grad, kernel, strides, paddings, adaptive, dilations);
  const Value found = checked_indices(indices, x, 0, "indices");
  if (!windows.suit_2d()) return add_at_indices(out_grad, found, result);
  call_into("max_pool2d_with_index_grad",
            {rows_as_images(x), rows_as_images(found.to(PD_DTYPE_INT32)), rows_as_images(out_grad)},
            windows.attrs(), {rows_as_images(result)});
}

void avg_pool(Context context, TensorRef x, Span<int32_t> kernel, Span<int32_t> strides,
              Span<int32_t> paddings, bool, bool adaptive, bool exclusive, int64_t divisor,
              TensorMut out) {
  const Value result = allocated(context, out);
  const SpatialWindows windows(x, result, kernel, strides, paddings, adaptive);
  if (!windows.suit_2d() || divisor != 0)
    return pool_average(x, windows.dims(), {exclusive, divisor}, result);
  call_into("pool2d", {rows_as_images(x)},
            windows.attrs({{"pooling_type", "avg"}, {"exclusive", exclusive}}),
            {rows_as_images(result)});
}

void avg_pool_grad(Context context, TensorRef x, TensorRef out_grad, Span<int32_t> kernel,
                   Span<int32_t> strides, Span<int32_t> paddings, bool, bool adaptive,
                   bool exclusive, int64_t divisor, TensorMut x_grad) {
  const Value result = allocated(context, x_grad);
  const SpatialWindows windows(x, out_grad, kernel, strides, paddings, adaptive);
  if (!windows.suit_2d() || divisor != 0)
    return pool_average_grad(out_grad, windows.dims(), {exclusive, divisor}, result);
  const Value grad = rows_as_images(out_grad);  // it also stands for the result, which is not read
  call_into("pool2d_grad", {rows_as_images(x), grad, grad},
            windows.attrs({{"pooling_type", "avg"}, {"exclusive", exclusive}}),
            {rows_as_images(result)});
}

}  // namespace

void define_pooling(Plugin& plugin) {
  const std::string needs = pool_needs();
  define<pool2d>(plugin, "pool2d", needs);
  define<pool2d_grad>(plugin, "pool2d_grad", needs);
  define<max_pool2d_with_index>(plugin, "max_pool2d_with_index", needs);
  define<max_pool2d_with_index_grad>(plugin, "max_pool2d_with_index_grad",
                                     needs + " check_range:int32");
  // The second of each pair is for a device that has the kernel in two dims, but little else.
  define<max_pool>(plugin, "max_pool", needs + " max_pool2d_with_index:key");
  define<max_pool, plugins::FloatTypes>(plugin, "max_pool", "max_pool2d_with_index:key!");
  define<max_pool_grad>(plugin, "max_pool_grad",
                        needs + " check_range:int64 max_pool2d_with_index_grad:key");
  define<max_pool_grad>(plugin, "max_pool_grad", "max_pool2d_with_index_grad:key!");
  define<avg_pool>(plugin, "avg_pool", needs + " pool2d:key");
  define<avg_pool>(plugin, "avg_pool", "pool2d:key!");
  define<avg_pool_grad>(plugin, "avg_pool_grad", needs + " pool2d_grad:key");
  define<avg_pool_grad>(plugin, "avg_pool_grad", "pool2d_grad:key!");
}

}  // namespace pd::composite
