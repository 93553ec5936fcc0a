// Rare ops that run as PyTorch's own decompositions, which are in Python. An op is listed only if
// its decomposition gives the CPU's values, strides and errors, and uses only mapped ops.
#include "mapping.hpp"

namespace bridge::decomposed {
namespace {

constexpr std::string_view kOps =
    "linalg_cross renorm multi_margin_loss multilabel_margin_loss_forward";

// It runs on float32 copies of 16-bit floats, so that each result is rounded once.
void decompose(const std::string& op, Call& call) {
  const ScalarType type = call[0].toTensor().scalar_type();
  c10::impl::GenericList arguments(c10::AnyType::get());
  for (const IValue& value : call.arguments) {
    arguments.push_back(replace_tensors(value, [&](const Tensor& tensor) {
      require(!tensor.is_cpu() &&
              (tensor.scalar_type() == type || tensor.scalar_type() == at::kLong));
      return widen(tensor);
    }));
  }
  Stack stack{op, arguments};
  c10::Dispatcher::singleton().findSchemaOrThrow("_pdplug::decompose", "").callBoxed(stack);
  require(!stack[0].isNone());
  for (const IValue& result : stack[0].toListRef()) call.give(converted(result.toTensor(), type));
}

const Family kDecomposed([] {
  for_each_word(kOps, [](std::string_view name) {
    map_boxed(name, [op = std::string(name)](Call& call) { decompose(op, call); });
  });
});

}  // namespace
}  // namespace bridge::decomposed
