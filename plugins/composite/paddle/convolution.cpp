// Depthwise, three-dimensional and transposed convolutions, and the gradients of unfold and fold.
#include "composite/paddle/definitions.hpp"
#include "composite/paddle/paddings.hpp"

namespace pd::composite::paddle {
namespace {

using Ints = Span<int32_t>;

// `convolution` pads both ends of a dim alike. Any more padding at one end becomes a margin of the
// images, which are the input, or the result if the convolution is transposed.
class PaddedConvolution {
 public:
  // The tensors are as Paddle has them, and only their shapes are read.
  PaddedConvolution(Shape input, Shape filter, Shape result, Ints strides, Ints paddings,
                    std::string_view algorithm, int32_t groups, Ints dilations,
                    std::string_view format, bool transposed)
      : format_(format), groups_(groups), transposed_(transposed) {
    const size_t count = input.size() - 2, first = format.back() == 'C' ? 1 : 2;
    for (size_t d = 0; d < count; ++d) {
      const int64_t length = input[first + d], stride = strides[d];
      Slide slide{length, result[first + d], filter[2 + d], stride, dilations[d]};
      set_padding(slide, d, count, paddings, algorithm);
      const int64_t shared = std::min(slide.before, slide.after);
      const int64_t least = (length - 1) * stride + slide.extent() - slide.before - slide.after;
      strides_.push_back(stride);
      dilations_.push_back(slide.dilation);
      paddings_.push_back(shared);
      output_paddings_.push_back(transposed ? result[first + d] - least : 0);
      margins_.emplace_back(slide.before - shared, slide.after - shared);
      has_margins_ = has_margins_ || slide.before != slide.after;
    }
  }

  void forward(const Value& input, const Value& filter, const Value& out) const {
    if (out.size() == 0) return;
    const Value x = viewed(input), result = viewed(out);
    const Value target = transposed_ ? enlarged(result) : result;
    run("convolution", {transposed_ ? x : padded(x), filter, {}}, {target});
    if (transposed_) store_without_margins(result, target);
  }

  void backward(const Value& input, const Value& filter, const Value& out_grad,
                const Value& input_grad, const Value& filter_grad) const {
    if (out_grad.size() == 0) {
      store(input_grad, 0);
      return store(filter_grad, 0);
    }
    const Value x = viewed(input), grads = viewed(out_grad), for_x = viewed(input_grad);
    if (transposed_)
      return run("convolution_grad", {x, filter, padded(grads)}, {for_x, filter_grad});
    const Value target = enlarged(for_x);
    run("convolution_grad", {padded(x), filter, grads}, {target, filter_grad});
    store_without_margins(for_x, target);
  }

 private:
  Value viewed(const Value& x) const { return channels_first(x, format_); }

  void run(const char* op, Span<Value> inputs, Span<Value> outputs) const {
    call_into(op, inputs,
              {{"strides", Shape(strides_)},
               {"paddings", Shape(paddings_)},
               {"dilations", Shape(dilations_)},
               {"groups", groups_},
               {"transposed", transposed_},
               {"output_paddings", Shape(output_paddings_)}},
              outputs);
  }

  // Room for the images and their margins. With no margins, that is the images themselves.
  Value enlarged(const Value& images) const {
    if (!images || !has_margins_) return images;
    Dims dims = images.shape().to_vector();
    for (size_t d = 0; d < margins_.size(); ++d)
      dims[2 + d] += margins_[d].first + margins_[d].second;
    return empty(images.place(), images.dtype(), dims);
  }

  Value inside_margins(Value x) const {
    int64_t axis = 2;
    for (const auto& [before, after] : margins_) {
      x = x.slice(axis, before, x.dim(axis) - after);
      ++axis;
    }
    return x;
  }

  Value padded(const Value& images) const {
    if (!has_margins_) return images;
    Value result = enlarged(images);
    store(result, 0);
    store(inside_margins(result), images);
    return result;
  }

  void store_without_margins(const Value& images, const Value& larger) const {
    if (images && has_margins_) store(images, inside_margins(larger));
  }

  std::string_view format_;
  int32_t groups_;
  bool transposed_, has_margins_ = false;
  Dims strides_, paddings_, dilations_, output_paddings_;
  std::vector<std::pair<int64_t, int64_t>> margins_;
};

void plain_conv(Context context, TensorRef input, TensorRef filter, Ints strides, Ints paddings,
                std::string_view algorithm, int32_t groups, Ints dilations, std::string_view format,
                TensorMut out) {
  const Value result = allocated(context, out);
  PaddedConvolution(input.shape(), filter.shape(), result.shape(), strides, paddings, algorithm,
                    groups, dilations, format, false)
      .forward(input, filter, result);
}

void plain_conv_grad(Context context, TensorRef input, TensorRef filter, TensorRef out_grad,
                     Ints strides, Ints paddings, std::string_view algorithm, int32_t groups,
                     Ints dilations, std::string_view format, MaybeOut input_grad,
                     MaybeOut filter_grad) {
  PaddedConvolution(input.shape(), filter.shape(), out_grad.shape(), strides, paddings, algorithm,
                    groups, dilations, format, false)
      .backward(input, filter, out_grad, allocated(context, input_grad),
                allocated(context, filter_grad));
}

// The result's shape already tells what `output_padding` and `output_size` ask for.
template <class Size>
void transposed_conv(Context context, TensorRef input, TensorRef filter, Ints strides,
                     Ints paddings, Ints, Size, std::string_view algorithm, int32_t groups,
                     Ints dilations, std::string_view format, TensorMut out) {
  const Value result = allocated(context, out);
  PaddedConvolution(input.shape(), filter.shape(), result.shape(), strides, paddings, algorithm,
                    groups, dilations, format, true)
      .forward(input, filter, result);
}

template <class Size>
void transposed_conv_grad(Context context, TensorRef input, TensorRef filter, TensorRef out_grad,
                          Ints strides, Ints paddings, Ints, Size, std::string_view algorithm,
                          int32_t groups, Ints dilations, std::string_view format,
                          MaybeOut input_grad, MaybeOut filter_grad) {
  PaddedConvolution(input.shape(), filter.shape(), out_grad.shape(), strides, paddings, algorithm,
                    groups, dilations, format, true)
      .backward(input, filter, out_grad, allocated(context, input_grad),
                allocated(context, filter_grad));
}

Dims as_dims(Ints values) { return {values.begin(), values.end()}; }

void unfold_grad(Context context, TensorRef, TensorRef out_grad, Ints kernel_sizes, Ints strides,
                 Ints paddings, Ints dilations, TensorMut x_grad) {
  const Value result = allocated(context, x_grad);
  if (result.size() == 0) return;
  call_into("fold", {out_grad},
            {{"output_sizes", Shape(result.shape().data() + 2, 2)},
             {"kernel_sizes", Shape(as_dims(kernel_sizes))},
             {"strides", Shape(as_dims(strides))},
             {"paddings", Shape(as_dims(paddings))},
             {"dilations", Shape(as_dims(dilations))}},
            {result});
}

void fold_grad(Context context, TensorRef, TensorRef out_grad, Ints, Ints kernel_sizes,
               Ints strides, Ints paddings, Ints dilations, TensorMut x_grad) {
  call_into("unfold", {out_grad},
            {{"kernel_sizes", Shape(as_dims(kernel_sizes))},
             {"strides", Shape(as_dims(strides))},
             {"paddings", Shape(as_dims(paddings))},
             {"dilations", Shape(as_dims(dilations))}},
            {allocated(context, x_grad)});
}

// `sizes` are the attributes that only a transposed convolution has.
template <auto Forward, auto Backward>
void define_conv(Plugin& plugin, const std::string& name, const std::string& sizes = "") {
  const std::string attrs = "int[] strides, int[] paddings, " + sizes +
                            "str padding_algorithm, int groups, int[] dilations, str data_format)";
  define<Forward, Floats>(plugin,
                          name + "(Tensor input, Tensor filter, " + attrs + " -> (Tensor out)",
                          "convolution:key fill:key");
  define<Backward, Floats>(plugin,
                           name + "_grad(Tensor input, Tensor filter, Tensor out_grad, " + attrs +
                               " -> (Tensor? input_grad, Tensor? filter_grad)",
                           "convolution_grad:key fill:key");
}

}  // namespace

void define_convolution(Plugin& plugin) {
  for (const char* name : {"depthwise_conv2d", "conv3d"})
    define_conv<plain_conv, plain_conv_grad>(plugin, name);
  for (const char* name : {"conv2d_transpose", "depthwise_conv2d_transpose"}) {
    define_conv<transposed_conv<IntArray>, transposed_conv_grad<IntArray>>(
        plugin, name, "int[] output_padding, IntArray output_size, ");
  }
  define_conv<transposed_conv<Ints>, transposed_conv_grad<Ints>>(
      plugin, "conv3d_transpose", "int[] output_padding, int[] output_size, ");
  const std::string windows =
      "int[] kernel_sizes, int[] strides, int[] paddings, int[] dilations) -> (Tensor x_grad)";
  define<unfold_grad, Floats>(plugin, "unfold_grad(Tensor x, Tensor out_grad, " + windows,
                              "fold:key");
  define<fold_grad, Floats>(
      plugin, "fold_grad(Tensor x, Tensor out_grad, int[] output_sizes, " + windows, "unfold:key");
}

}  // namespace pd::composite::paddle
