#include "adapter/output_rules.hpp"

#include <pdplug/detail/paddle_fallback.hpp>

namespace pd::paddle_adapter {
namespace {

OutputCorrection gives_bool(const Arguments&, DataType, size_t) { return {PD_DTYPE_BOOL}; }
OutputCorrection gives_key(const Arguments&, DataType key, size_t) { return {key}; }
OutputCorrection describes_itself(const Arguments&, DataType key, size_t) { return {key, true}; }

OutputCorrection typed_like_inputs(const Arguments& arguments, DataType, size_t output) {
  const Span<PD_Tensor*> input = arguments.inputs()[output].tensors;
  return {input.empty() ? PD_DTYPE_UNDEFINED : from_paddles_number(glue::dtype_number(input[0]))};
}

// A graph infers the shape as if the axis were 0.
OutputCorrection gather(const Arguments& arguments, DataType key, size_t) {
  return {key, arguments.is_in_graph() && arguments.attrs()[0].value.i != 0};
}

// Paddle describes a whole matrix of scores, which is not wanted, and log-sums in 16 bits.
OutputCorrection flash_attn(const Arguments&, DataType key, size_t output) {
  if (output != 1 && output != 2) return {};
  return {key == PD_DTYPE_FLOAT64 ? key : PD_DTYPE_FLOAT32, true};
}

}  // namespace

OutputRule output_rule_of(std::string_view op) {
  static constexpr std::pair<std::string_view, OutputRule> kRules[] = {
      {"all", gives_bool},
      {"any", gives_bool},
      {"crop_grad", describes_itself},
      {"equal_all", gives_bool},
      {"flash_attn", flash_attn},
      {"gather", gather},
      {"instance_norm_grad", typed_like_inputs},
      {"prelu_grad", typed_like_inputs},
      {"put_along_axis_grad", gives_key},
      {"unique", describes_itself},
      {"unique_consecutive", describes_itself},
  };
  for (const auto& [name, rule] : kRules) {
    if (name == op) return rule;
  }
  return nullptr;
}

}  // namespace pd::paddle_adapter
