#include "sim/fused_conv.hpp"

#include "cpu/ops/conv.hpp"
#include "cpu/ops/launch.hpp"

namespace sim {
namespace {

using namespace pd;
using namespace pd::plugins::host;

// The lists are those of `convolution`: each has a value for each direction, or one for both.
Convolution checked_convolution(Shape input, Shape filter, Span<int32_t> strides,
                                Span<int32_t> paddings, Span<int32_t> dilations, int32_t groups) {
  for (const Shape shape : {input, filter}) {
    const auto fits = [](int64_t dim) { return dim > 0 && dim <= INT32_MAX; };
    require(shape.size() == 4 && std::all_of(shape.begin(), shape.end(), fits),
            "'input' and 'filter' must each have four dims from 1 to 2^31 - 1, but one is ", shape);
  }
  require(groups > 0 && filter[0] % groups == 0 && filter[1] * groups == input[1], "'filter' is ",
          filter, ", but 'input' has ", input[1], " channels and 'groups' is ", groups);
  const auto axis = [&](size_t d) {
    const auto value_of = [&](const char* name, Span<int32_t> list, int32_t least) -> int64_t {
      require((list.size() == 1 || list.size() == 2) && list[d % list.size()] >= least, "'", name,
              "' must have one or two values of at least ", least);
      return list[d % list.size()];
    };
    WindowAxis it{input[2 + d], 0, filter[2 + d], value_of("strides", strides, 1),
                  value_of("dilations", dilations, 1)};
    it.before = it.after = value_of("paddings", paddings, 0);
    const int64_t last_start = it.in + 2 * it.before - (it.kernel - 1) * it.dilation - 1;
    require(last_start >= 0, "'input' is ", input, "; even padded, it is smaller than the window");
    it.out = last_start / it.stride + 1;
    return it;
  };
  return {input[0], groups, input[1], filter[0], axis(0), axis(1), false};
}

void infer_fused_conv(MetaRef x, MetaRef filter, std::optional<MetaRef> bias,
                      std::optional<MetaRef> residual, Span<int32_t> strides,
                      Span<int32_t> paddings, Span<int32_t> dilations, int32_t groups, bool,
                      MetaMut out) {
  const Convolution s =
      checked_convolution(x.shape(), filter.shape(), strides, paddings, dilations, groups);
  const int64_t dims[] = {s.batch, s.out_channels, s.height.out, s.width.out};
  require(filter.dtype() == x.dtype(), "'input' is ", x.dtype(), ", but 'filter' is ",
          filter.dtype());
  const auto check = [&](const char* name, std::optional<MetaRef> tensor, Shape shape) {
    if (!tensor) return;
    require(
        tensor->dtype() == x.dtype() && (tensor->rank() == 0 || Shape(tensor->shape()) == shape),
        "'", name, "' is ", tensor->dtype(), " ", tensor->shape(), ", but must be ", x.dtype(), " ",
        shape, " or of rank 0");
  };
  check("bias", bias, {&s.out_channels, 1});
  check("residual", residual, {dims, 4});
  out.set(x.dtype(), {dims, 4});
}

float* floats(Buffer buffer) { return static_cast<float*>(buffer.data); }

// The buffer's `count` values. If it has one number for them all, they are made in `spare`.
const float* repeated(Buffer buffer, int64_t count, std::vector<float>& spare) {
  if (buffer.size != 1) return floats(buffer);
  spare.assign(count, *floats(buffer));
  return spare.data();
}

void fused_conv(Context context, TensorRef x, TensorRef filter, MaybeIn bias, MaybeIn residual,
                Span<int32_t> strides, Span<int32_t> paddings, Span<int32_t> dilations,
                int32_t groups, bool relu, TensorMut out) {
  const Convolution s =
      checked_convolution(x.shape(), filter.shape(), strides, paddings, dilations, groups);
  const auto job = [s, relu](Buffer images, Buffer weights, Buffer biases, Buffer addends,
                             Buffer results) {
    std::vector<float> equal_biases, equal_addends;
    const Finish finish{
        repeated(biases, s.out_channels, equal_biases),
        {repeated(addends, results.size, equal_addends), s.height.out * s.width.out},
        relu};
    convolve_floats(s, floats(images), floats(weights), floats(results), finish);
  };
  launch(context,
         {input(x), input(filter), input(bias), input(residual), output(context, out, x.dtype())},
         job);
}

// The op on the host, in plain loops. `pdplug check` judges the kernel by it.
void reference(Context context, TensorRef x, TensorRef filter, MaybeIn bias, MaybeIn residual,
               Span<int32_t> strides, Span<int32_t> paddings, Span<int32_t> dilations,
               int32_t groups, bool relu, TensorMut out) {
  const Convolution s =
      checked_convolution(x.shape(), filter.shape(), strides, paddings, dilations, groups);
  const WindowAxis &h = s.height, &w = s.width;
  const int64_t places = h.kernel * w.kernel, depth = s.in_channels / groups;
  const auto element = [](const MaybeIn& tensor, int64_t index) {
    return tensor ? tensor->data<float>()[index % tensor->size()] : 0;
  };
  float* result = context.allocate<float>(out);
  for (int64_t i = 0; i < out.size(); ++i) {
    const int64_t plane = i / w.out / h.out, channel = plane % s.out_channels;
    const int64_t first_input_plane = plane / (s.out_channels / groups) * depth;
    double sum = double{element(bias, channel)} + element(residual, i);
    for (int64_t tap = 0; tap < depth * places; ++tap) {
      const int64_t row = h.position(i / w.out % h.out, tap % places / w.kernel);
      const int64_t col = w.position(i % w.out, tap % w.kernel);
      const int64_t at = ((first_input_plane + tap / places) * h.in + row) * w.in + col;
      const bool is_inside = row >= 0 && row < h.in && col >= 0 && col < w.in;
      sum += double{element(filter, channel * depth * places + tap)} *
             (is_inside ? element(x, at) : 0);
    }
    result[i] = relu && sum <= 0 ? 0 : static_cast<float>(sum);
  }
}

std::string pattern_for(const std::string& result, const std::string& relu) {
  const std::string window = "strides = $s, paddings = $p, dilations = $d, groups = $g";
  return "convolved = convolution(x, filter, bias, " + window + ", output_paddings = _);\n" +
         "total = add(convolved, residual) | convolved;\n" + result +
         " -> sim_conv2d(x, filter, bias, residual, " + window + ", relu = " + relu + ")";
}

}  // namespace

void register_fused_conv(Plugin& plugin) {
  plugin.op<infer_fused_conv>(
      "sim_conv2d(Tensor input, Tensor filter, Tensor? bias, Tensor? residual, "
      "int[] strides = [1], int[] paddings = [0], int[] dilations = [1], int groups = 1, "
      "bool relu = true) -> (Tensor out)");
  plugin.kernel<fused_conv, float>("sim_conv2d");
  plugin.kernel<reference, float>("sim_conv2d", KernelOptions().on("cpu"));
  plugin.pattern(pattern_for("relu(total)", "true").c_str());
  plugin.pattern(pattern_for("total", "false").c_str());
}

}  // namespace sim
