// Pooling in three dims.
#include "composite/paddle/definitions.hpp"
#include "composite/paddle/layouts.hpp"

namespace pd::composite::paddle {
namespace {

// The windows of max_pool and avg_pool. It refuses those that only Paddle has.
class VolumeWindows {
 public:
  // Both tensors have their channels first.
  template <class T>
  VolumeWindows(const Value& x, const Value& out, Span<T> kernel_size, Span<T> strides,
                Span<T> paddings, std::string_view algorithm, bool ceil_mode, bool is_adaptive)
      : ceil_mode_(ceil_mode && !is_adaptive), is_adaptive_(is_adaptive) {
    for (size_t d = 0; d < 3; ++d) {
      Slide slide{x.shape()[2 + d], out.shape()[2 + d], out.shape()[2 + d]};
      if (!is_adaptive) {
        slide.kernel = kernel_size[d];
        slide.stride = strides[d];
        set_padding(slide, d, 3, paddings, algorithm);
        if (slide.before != slide.after || 2 * slide.before > slide.kernel)
          fail(PD_ERROR_UNSUPPORTED, "the padding is uneven, or more than half of a window");
        if ((slide.count - 1) * slide.stride >= slide.length + slide.before)
          fail(PD_ERROR_UNSUPPORTED, "the last window starts after the end of x");
      }
      kernel_size_.push_back(slide.kernel);
      strides_.push_back(slide.stride);
      paddings_.push_back(slide.before);
    }
  }

  std::vector<Attr> for_maximum() const {
    return {{"kernel_size", Shape(kernel_size_)},
            {"strides", Shape(strides_)},
            {"paddings", Shape(paddings_)},
            {"ceil_mode", ceil_mode_},
            {"adaptive", is_adaptive_}};
  }

  std::vector<Attr> for_average(bool exclusive) const {
    std::vector<Attr> attrs = for_maximum();
    attrs.emplace_back("exclusive", exclusive);
    return attrs;
  }

 private:
  Dims kernel_size_, strides_, paddings_;
  bool ceil_mode_, is_adaptive_;
};

void pool3d(Context context, TensorRef x, Shape kernel_size, Shape strides, Shape paddings,
            bool ceil_mode, bool exclusive, std::string_view format, std::string_view type,
            bool global_pooling, bool adaptive, std::string_view algorithm, TensorMut out) {
  const Value input = with_channels_first(x, format);
  const Value result = with_channels_first(allocated(context, out), format);
  if (result.size() == 0) return;
  const VolumeWindows windows(input, result, kernel_size, strides, paddings, algorithm, ceil_mode,
                              adaptive || global_pooling);
  if (type == "max")
    return store(result, call_many(2, "max_pool", {input}, windows.for_maximum())[0]);
  call_into("avg_pool", {input}, windows.for_average(exclusive), {result});
}

void pool3d_grad(Context context, TensorRef x, TensorRef, TensorRef out_grad, Shape kernel_size,
                 Shape strides, Shape paddings, bool ceil_mode, bool exclusive,
                 std::string_view format, std::string_view type, bool global_pooling, bool adaptive,
                 std::string_view algorithm, TensorMut x_grad) {
  const Value input = with_channels_first(x, format), grads = with_channels_first(out_grad, format);
  const Value result = with_channels_first(allocated(context, x_grad), format);
  if (result.size() == 0) return;
  const VolumeWindows windows(input, grads, kernel_size, strides, paddings, algorithm, ceil_mode,
                              adaptive || global_pooling);
  if (type != "max")
    return call_into("avg_pool_grad", {input, grads}, windows.for_average(exclusive), {result});
  const Value indices = call_many(2, "max_pool", {input}, windows.for_maximum())[1];
  call_into("max_pool_grad", {input, indices, grads}, windows.for_maximum(), {result});
}

void indexed_pool3d(Context context, TensorRef x, Span<int32_t> kernel_size, Span<int32_t> strides,
                    Span<int32_t> paddings, bool global_pooling, bool adaptive, bool ceil_mode,
                    TensorMut out, TensorMut mask) {
  const Value result = allocated(context, out), positions = allocated(context, mask);
  if (result.size() == 0) return;
  const VolumeWindows windows(x, result, kernel_size, strides, paddings, "EXPLICIT", ceil_mode,
                              adaptive || global_pooling);
  const Value indices = empty(result.place(), PD_DTYPE_INT64, result.shape());
  call_into("max_pool", {x}, windows.for_maximum(), {result, indices});
  store(positions, indices);
}

void indexed_pool3d_grad(Context context, TensorRef, TensorRef mask, TensorRef out_grad,
                         Span<int32_t> kernel_size, Span<int32_t> strides, Span<int32_t> paddings,
                         bool global_pooling, bool adaptive, bool ceil_mode, TensorMut x_grad) {
  const Value result = allocated(context, x_grad);
  if (result.size() == 0) return;
  const VolumeWindows windows(result, out_grad, kernel_size, strides, paddings, "EXPLICIT",
                              ceil_mode, adaptive || global_pooling);
  const Value like_x = constant(result, 0).expand(result.shape());
  call_into("max_pool_grad", {like_x, Value(mask).to(PD_DTYPE_INT64), out_grad},
            windows.for_maximum(), {result});
}

}  // namespace

void define_pooling(Plugin& plugin) {
  const std::string attrs =
      "int64[] kernel_size, int64[] strides, int64[] paddings, bool ceil_mode, bool exclusive, "
      "str data_format, str pooling_type, bool global_pooling, bool adaptive, "
      "str padding_algorithm)";
  define<pool3d, Floats>(plugin, "pool3d(Tensor x, " + attrs + " -> (Tensor out)",
                         "max_pool:key avg_pool:key");
  define<pool3d_grad, Floats>(
      plugin, "pool3d_grad(Tensor x, Tensor out, Tensor out_grad, " + attrs + " -> (Tensor x_grad)",
      "max_pool:key max_pool_grad:key avg_pool_grad:key");
  const std::string windows =
      "int[] kernel_size, int[] strides, int[] paddings, bool global_pooling, bool adaptive, "
      "bool ceil_mode)";
  define<indexed_pool3d, Floats>(
      plugin, "max_pool3d_with_index(Tensor x, " + windows + " -> (Tensor out, Tensor mask)",
      "max_pool:key cast:int64");
  define<indexed_pool3d_grad, Floats>(
      plugin,
      "max_pool3d_with_index_grad(Tensor x, Tensor mask, Tensor out_grad, " + windows +
          " -> (Tensor x_grad)",
      "max_pool_grad:key cast:int32 fill:key");
}

}  // namespace pd::composite::paddle
