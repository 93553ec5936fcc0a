// Interpolation, and the shuffles that move pixels and channels.
#include "composite/paddle/definitions.hpp"
#include "composite/windows.hpp"

namespace pd::composite::paddle {
namespace {

// Runs `resize` or `resize_grad` from one tensor to another. Both have their channels first.
template <bool Antialias>
void run_resize(const char* op, const Value& from, const Value& to, Span<double> scales,
                std::string_view method, bool align_corners, int32_t align_mode) {
  const char* mode = method == "nearest" ? "nearest" : method == "bicubic" ? "cubic" : "linear";
  if (method == "nearest" && align_corners)
    fail(PD_ERROR_UNSUPPORTED, "the nearest pixels cannot be taken with aligned corners");
  if (!Antialias && std::string_view(mode) == "linear" && !align_corners && align_mode != 0)
    fail(PD_ERROR_UNSUPPORTED, "align_mode must be 0");
  if (to.size() == 0) return;
  const bool is_forward = std::string_view(op) == "resize";
  const Shape images_in = (is_forward ? from : to).shape(),
              images_out = (is_forward ? to : from).shape();
  if (from.shape() == to.shape()) return store(to, from);  // whatever the scales
  for (size_t d = 2; d < to.rank() && method != "nearest" && !align_corners && !Antialias; ++d) {
    if (images_out[d] == 1 && images_in[d] != 1)
      fail(PD_ERROR_UNSUPPORTED, "Paddle's kernels differ on where a dim of one pixel lies");
  }
  call_into(op, {from},
            {{"size", Shape(to.shape().data() + 2, to.rank() - 2)},
             {"mode", mode},
             {"align_corners", align_corners},
             {"scales", scales},
             {"antialias", Antialias}},
            {to});
}

void refuse_sizes_in_tensors(const MaybeIn& out_size, const MaybeList& size_tensor,
                             const MaybeIn& scale_tensor) {
  if (out_size || scale_tensor || (size_tensor && !size_tensor->empty()))
    fail(PD_ERROR_UNSUPPORTED, "the size and the scale must be numbers, and not tensors");
}

template <bool Antialias>
void interpolate(Context context, TensorRef x, MaybeIn out_size, MaybeList size_tensor,
                 MaybeIn scale_tensor, std::string_view format, int32_t, int32_t, int32_t,
                 Span<double> scale, std::string_view method, bool align_corners,
                 int32_t align_mode, TensorMut out) {
  refuse_sizes_in_tensors(out_size, size_tensor, scale_tensor);
  run_resize<Antialias>("resize", channels_first(x, format),
                        channels_first(allocated(context, out), format), scale, method,
                        align_corners, align_mode);
}

template <bool Antialias>
void interpolate_grad(Context context, TensorRef, MaybeIn out_size, MaybeList size_tensor,
                      MaybeIn scale_tensor, TensorRef out_grad, std::string_view format, int32_t,
                      int32_t, int32_t, Span<double> scale, std::string_view method,
                      bool align_corners, int32_t align_mode, TensorMut x_grad) {
  refuse_sizes_in_tensors(out_size, size_tensor, scale_tensor);
  run_resize<Antialias>("resize_grad", channels_first(out_grad, format),
                        channels_first(allocated(context, x_grad), format), scale, method,
                        align_corners, align_mode);
}

template <bool Antialias>
void define_interpolation(Plugin& plugin, const std::string& name) {
  const std::string inputs =
      "(Tensor x, Tensor? out_size, Tensor[]? size_tensor, Tensor? scale_tensor, ";
  const std::string attrs =
      "str data_format, int out_d, int out_h, int out_w, double[] scale, str interp_method, "
      "bool align_corners, int align_mode)";
  define<interpolate<Antialias>, Floats>(plugin, name + inputs + attrs + " -> (Tensor out)",
                                         "resize:key");
  define<interpolate_grad<Antialias>, Floats>(
      plugin, name + "_grad" + inputs + "Tensor out_grad, " + attrs + " -> (Tensor x_grad)",
      "resize_grad:key");
}

// Splitting a dim needs no copy, so these two are views that can be written.
// Images of many channels, as [batch, channels, height, factor, width, factor].
Value squares_in_channels(const Value& x, int64_t factor) {
  return x.reshape({x.dim(0), x.dim(1) / factor / factor, factor, factor, x.dim(2), x.dim(3)})
      .permute({0, 1, 4, 2, 5, 3});
}

// The same for images of many pixels.
Value squares_in_pixels(const Value& x, int64_t factor) {
  return x.reshape({x.dim(0), x.dim(1), x.dim(2) / factor, factor, x.dim(3) / factor, factor});
}

void pixel_shuffle(Context context, TensorRef x, int32_t factor, std::string_view format,
                   TensorMut out) {
  store(squares_in_pixels(channels_first(allocated(context, out), format), factor),
        squares_in_channels(channels_first(x, format), factor));
}

void pixel_unshuffle(Context context, TensorRef x, int32_t factor, std::string_view format,
                     TensorMut out) {
  store(squares_in_channels(channels_first(allocated(context, out), format), factor),
        squares_in_pixels(channels_first(x, format), factor));
}

// The channels are a matrix with a row for each group, or with `Undo` a column, and it is
// transposed.
template <bool Undo>
void channel_shuffle(Context context, TensorRef x, int32_t groups, std::string_view format,
                     TensorMut out) {
  const Value input = channels_first(x, format);
  const Value result = channels_first(allocated(context, out), format);
  if (result.size() == 0) return;
  const int64_t rows = Undo ? input.dim(1) / groups : groups, columns = input.dim(1) / rows;
  store(result.reshape({input.dim(0), columns, rows, input.dim(2), input.dim(3)}),
        input.reshape({input.dim(0), rows, columns, input.dim(2), input.dim(3)}).transpose(1, 2));
}

}  // namespace

void define_resize(Plugin& plugin) {
  for (const std::string method : {"nearest", "linear", "bilinear", "trilinear", "bicubic"})
    define_interpolation<false>(plugin, method + "_interp");
  define_interpolation<true>(plugin, "interp_antialias");
  const std::string shuffle = "(Tensor x, int factor, str data_format) -> (Tensor out)";
  for (const char* name : {"pixel_shuffle", "pixel_unshuffle_grad"})
    define<pixel_shuffle, Floats>(plugin, name + shuffle, "");
  for (const char* name : {"pixel_unshuffle", "pixel_shuffle_grad"})
    define<pixel_unshuffle, Floats>(plugin, name + shuffle, "");
  define<channel_shuffle<false>, Floats>(plugin, "channel_shuffle" + shuffle, "");
  define<channel_shuffle<true>, Floats>(plugin, "channel_shuffle_grad" + shuffle, "");
}

}  // namespace pd::composite::paddle
