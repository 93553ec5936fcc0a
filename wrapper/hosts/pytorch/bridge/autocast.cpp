// The kernels that convert an op's arguments under torch.autocast. _autocast.py lists the ops.
#include <span>

#include "bridge.hpp"

// ATen/autocast_mode.h declares these too, but it includes all of ATen, which is slow to compile.
namespace at::autocast {
TORCH_API ScalarType get_autocast_dtype(DeviceType device_type);
TORCH_API Tensor cached_cast(ScalarType to_type, const Tensor& arg, DeviceType device_type);
}  // namespace at::autocast

namespace bridge {
namespace {

using ArgumentSpan = std::span<IValue>;
using CastPolicy = void(const c10::FunctionSchema& schema, ArgumentSpan arguments);

bool is_autocast_operand(const Tensor& tensor) {
  return tensor.device().type() == kDeviceType && tensor.is_floating_point() &&
         tensor.scalar_type() != at::kDouble;
}

// PyTorch skips the tensors that autocast leaves alone, and keeps each weight's 16-bit copy until
// the outermost autocast block ends.
void cast_arguments(ArgumentSpan arguments, ScalarType type) {
  for (IValue& value : arguments) {
    value = replace_tensors(value, [&](const Tensor& tensor) {
      return at::autocast::cached_cast(type, tensor, kDeviceType);
    });
  }
}

void cast_to_16_bits(const c10::FunctionSchema&, ArgumentSpan arguments) {
  cast_arguments(arguments, at::autocast::get_autocast_dtype(kDeviceType));
}

void cast_to_float32(const c10::FunctionSchema&, ArgumentSpan arguments) {
  cast_arguments(arguments, at::kFloat);
}

void default_to_float32(const c10::FunctionSchema& schema, ArgumentSpan arguments) {
  if (!is_autocast_operand(arguments[0].toTensor())) return;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (schema.arguments()[i].name() == "dtype" && arguments[i].isNone()) arguments[i] = at::kFloat;
  }
}

void cast_to_widest(const c10::FunctionSchema&, ArgumentSpan arguments) {
  std::optional<ScalarType> widest;
  for (const IValue& value : arguments) {
    for_each_tensor(value, [&](const Tensor& tensor) {
      if (!is_autocast_operand(tensor)) return;
      widest = !widest || widest == tensor.scalar_type() ? tensor.scalar_type() : at::kFloat;
    });
  }
  if (widest) cast_arguments(arguments, *widest);
}

class AutocastKernel final : public c10::OperatorKernel {
 public:
  explicit AutocastKernel(CastPolicy* policy) : policy_(policy) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, Stack* stack) {
    const c10::impl::ExcludeDispatchKeyGuard plain(c10::DispatchKey::AutocastPrivateUse1);
    policy_(op.schema(), ArgumentSpan(*stack).last(op.schema().arguments().size()));
    op.callBoxed(stack);
  }

 private:
  CastPolicy* policy_;
};

CastPolicy* policy_named(const std::string& name) {
  if (name == "16_bits") return cast_to_16_bits;
  if (name == "float32") return cast_to_float32;
  if (name == "float32_by_default") return default_to_float32;
  TORCH_CHECK(name == "widest", "there is no autocast policy ", name);
  return cast_to_widest;
}

}  // namespace

void register_autocast(torch::Library& aten, const std::vector<std::string>& ops,
                       const std::string& policy) {
  for (const std::string& op : ops) {
    aten.impl(op.c_str(), torch::CppFunction::makeFromBoxedFunctor(
                              std::make_unique<AutocastKernel>(policy_named(policy))));
  }
}

}  // namespace bridge
