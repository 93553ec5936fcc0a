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
  const auto check = [&](const char* name, std::optional<MetaRef> tensor, Shape shape) {
    if (!tensor) return;
    require(tensor->dtype() == x.dtype() && Shape(tensor->shape()) == shape, "'", name, "' is ",
            tensor->dtype(), " ", tensor->shape(), ", but must be ", x.dtype(), " ", shape);
  };
  check("filter", filter, filter.shape());
  check("bias", bias, {&s.out_channels, 1});
  check("residual", residual, {dims, 4});
  out.set(x.dtype(), {dims, 4});
}

void fused_conv(Context context, TensorRef x, TensorRef filter, MaybeIn bias, MaybeIn residual,
                Span<int32_t> strides, Span<int32_t> paddings, Span<int32_t> dilations,
                int32_t groups, bool relu, TensorMut out) {
  const Convolution s =
      checked_convolution(x.shape(), filter.shape(), strides, paddings, dilations, groups);
  const auto job = [s, relu](Buffer images, Buffer weights, Buffer biases, Buffer addends,
                             Buffer results) {
    const auto floats = [](Buffer buffer) { return static_cast<float*>(buffer.data); };
    const Finish finish{floats(biases), {floats(addends), s.height.out * s.width.out}, relu};
    convolve_floats(s, floats(images), floats(weights), floats(results), finish);
  };
  launch(context,
         {input(x), input(filter), input(bias), input(residual), output(context, out, x.dtype())},
         job);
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
  plugin.pattern(pattern_for("relu(total)", "true").c_str());
  plugin.pattern(pattern_for("total", "false").c_str());
}

}  // namespace sim
