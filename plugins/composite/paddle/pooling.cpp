// Pooling in three dims, and the averages in two that differ from the built-in op's.
#include "composite/paddle/definitions.hpp"
#include "composite/paddle/paddings.hpp"

namespace pd::composite::paddle {
namespace {

// With `ceil_mode`, Paddle may have a last window that holds nothing. That is refused.
template <class T>
Slide padded_slide(Slide slide, size_t d, size_t dims, Span<T> paddings,
                   std::string_view algorithm) {
  set_padding(slide, d, dims, paddings, algorithm);
  if ((slide.count - 1) * slide.stride >= slide.length + slide.before)
    fail(PD_ERROR_UNSUPPORTED, "the last window starts after the end of x");
  return slide;
}

// The attributes of pool2d.
struct ImageWindows {
  Shape kernel_size, strides, paddings;
  bool ceil_mode, exclusive;
  std::string_view format, type;
  bool global_pooling, adaptive;
  std::string_view algorithm;

  void store_op(const Value& out, const char* op, Span<Value> inputs) const {
    const std::string texts[] = {std::string(format), std::string(type), std::string(algorithm)};
    store(out, op, inputs,
          {{"kernel_size", kernel_size},
           {"strides", strides},
           {"paddings", paddings},
           {"ceil_mode", ceil_mode},
           {"exclusive", exclusive},
           {"data_format", texts[0].c_str()},
           {"pooling_type", texts[1].c_str()},
           {"global_pooling", global_pooling},
           {"adaptive", adaptive},
           {"padding_algorithm", texts[2].c_str()}});
  }

  // When Paddle's CPU counts the padding in an average, it takes that after a dim to be as long as
  // that before. This is the factor from the built-in op's averages to those. It is absent if 1.
  Value correction(const Value& x, const Value& out) const {
    Value factor;
    if (adaptive || global_pooling) return factor;
    for (size_t d = 0; d < 2; ++d) {
      const size_t axis = d + (format == "NHWC" ? 1 : 2);
      const Slide slide =
          padded_slide({x.shape()[axis], out.shape()[axis], kernel_size[d], strides[d]}, d, 2,
                       paddings, algorithm);
      if (type != "avg" || exclusive || slide.before == slide.after) continue;
      Dims dims(4, 1);
      dims[axis] = slide.count;
      const Value starts =
          arange(x.place(), slide.count).to(wide(x.dtype())).reshape(dims) * slide.stride;
      const auto counted = [&](int64_t after) {
        return minimum(slide.before + slide.length + after - starts, slide.kernel);
      };
      const Value ratio = counted(slide.after) / counted(slide.before);
      factor = factor ? factor * ratio : ratio;
    }
    return factor;
  }
};

void pool2d(Context context, TensorRef x, IntArray kernel_size, Shape strides, Shape paddings,
            bool ceil_mode, bool exclusive, std::string_view format, std::string_view type,
            bool global_pooling, bool adaptive, std::string_view algorithm, TensorMut out) {
  const ImageWindows windows{kernel_size, strides, paddings,       ceil_mode, exclusive,
                             format,      type,    global_pooling, adaptive,  algorithm};
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Value factor = windows.correction(x, result);
  if (!factor) return windows.store_op(result, "pool2d", {x});
  const Value averages = empty(result.place(), factor.dtype(), result.shape());
  windows.store_op(averages, "pool2d", {widened(x)});
  store(result, "multiply", {averages, factor});
}

void pool2d_grad(Context context, TensorRef x, TensorRef out, TensorRef out_grad,
                 IntArray kernel_size, Shape strides, Shape paddings, bool ceil_mode,
                 bool exclusive, std::string_view format, std::string_view type,
                 bool global_pooling, bool adaptive, std::string_view algorithm, TensorMut x_grad) {
  const ImageWindows windows{kernel_size, strides, paddings,       ceil_mode, exclusive,
                             format,      type,    global_pooling, adaptive,  algorithm};
  const Value result = allocated(context, x_grad);
  if (out_grad.size() == 0) return store(result, 0);
  const Value factor = windows.correction(x, out_grad);
  if (!factor) return windows.store_op(result, "pool2d_grad", {x, out, out_grad});
  windows.store_op(result, "pool2d_grad", {widened(x), widened(out), widened(out_grad) * factor});
}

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
        slide = padded_slide(slide, d, 3, paddings, algorithm);
        if (slide.before != slide.after || 2 * slide.before > slide.kernel)
          fail(PD_ERROR_UNSUPPORTED, "the padding is uneven, or more than half of a window");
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
  const Value input = channels_first(x, format);
  const Value result = channels_first(allocated(context, out), format);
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
  const Value input = channels_first(x, format), grads = channels_first(out_grad, format);
  const Value result = channels_first(allocated(context, x_grad), format);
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
  const std::string shared =
      " kernel_size, int64[] strides, int64[] paddings, bool ceil_mode, bool exclusive, "
      "str data_format, str pooling_type, bool global_pooling, bool adaptive, "
      "str padding_algorithm)";
  const std::string attrs = "int64[]" + shared;
  const std::string correction = " arange:int64 subtract multiply divide minimum";
  define<pool2d, Floats>(plugin, "pool2d(Tensor x, IntArray" + shared + " -> (Tensor out)",
                         "pool2d:key pool2d" + correction);
  define<pool2d_grad, Floats>(plugin,
                              "pool2d_grad(Tensor x, Tensor out, Tensor out_grad, IntArray" +
                                  shared + " -> (Tensor x_grad)",
                              "pool2d_grad:key pool2d_grad" + correction);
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
