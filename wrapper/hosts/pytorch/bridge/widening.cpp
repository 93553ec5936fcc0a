// CUDA has some ops for dtypes that the CPU lacks, so programs expect them of any accelerator. The
// CPU runs such a call in a wider dtype, and the results are converted back once.
#include "bridge.hpp"

namespace bridge {
namespace {

using DtypePairs = c10::SmallVector<std::pair<ScalarType, ScalarType>, 2>;  // narrow, then wide

// The wider dtypes for a call whose first tensor has this one. With none, the CPU's error stands.
DtypePairs wider_dtypes(const std::string& op, ScalarType type) {
  if (op == "aten::histc" && at::isIntegralType(type, false)) return {{type, at::kDouble}};
  if ((op == "aten::abs" || op == "aten::trace") && type == at::kBool) return {{type, at::kByte}};
  // These hand factors or tables on to a later op, and 16 bits are too few for that. CUDA refuses
  // them too.
  if (op.find("linalg") != op.npos || op.find("ctc_loss") != op.npos) return {};
  if (type == at::kBFloat16) return {{type, at::kFloat}};
  if (type == at::kHalf || type == at::kComplexHalf)
    return {{at::kHalf, at::kFloat}, {at::kComplexHalf, at::kComplexFloat}};
  return {};
}

class WidenedCall {
 public:
  WidenedCall(const c10::FunctionSchema& schema, const Stack& arguments) : schema_(schema) {
    std::vector<Tensor> tensors;
    for (const IValue& value : arguments)
      for_each_tensor(value, [&](const Tensor& tensor) { tensors.push_back(tensor); });
    const auto first = std::find_if(tensors.begin(), tensors.end(), [](const Tensor& tensor) {
      return !tensor.unsafeGetTensorImpl()->is_wrapped_number();
    });
    if (first != tensors.end()) dtypes_ = wider_dtypes(schema.name(), first->scalar_type());
    // Widening would hide the mistake of a call that mixes the two dtypes.
    for (const Tensor& tensor : tensors) {
      if (tensor.dim() > 0 && narrow(tensor.scalar_type()) != tensor.scalar_type()) dtypes_.clear();
    }
  }

  bool is_possible() const { return !dtypes_.empty(); }

  void widen_arguments(Stack& arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const c10::Argument& argument = schema_.arguments()[i];
      if (argument.name() == "dtype" && arguments[i].isInt())
        arguments[i] = wide(arguments[i].toScalarType());
      arguments[i] = replace_tensors(arguments[i], [&](const Tensor& tensor) {
        Tensor widened = tensor.to(wide(tensor.scalar_type()));
        if (is_written(argument)) written_.emplace_back(tensor, widened);
        return widened;
      });
    }
  }

  void narrow_results(Stack& results) const {
    for (const auto& [original, widened] : written_) original.resize_as_(widened).copy_(widened);
    for (IValue& result : results) {
      result = replace_tensors(result, [&](const Tensor& tensor) {
        for (const auto& [original, widened] : written_) {
          if (widened.is_same(tensor)) return original;
        }
        return tensor.to(narrow(tensor.scalar_type()));
      });
    }
  }

 private:
  ScalarType wide(ScalarType type) const {
    for (const auto& [narrower, wider] : dtypes_) {
      if (type == narrower) return wider;
    }
    return type;
  }

  ScalarType narrow(ScalarType type) const {
    for (const auto& [narrower, wider] : dtypes_) {
      if (type == wider) return narrower;
    }
    return type;
  }

  const c10::FunctionSchema& schema_;
  DtypePairs dtypes_;
  std::vector<std::pair<Tensor, Tensor>> written_;
};

}  // namespace

void call_widening_if_needed(const c10::OperatorHandle& op, Stack& stack) {
  Stack arguments = stack;
  try {
    op.callBoxed(stack);
  } catch (const c10::NotImplementedError&) {
    WidenedCall call(op.schema(), arguments);
    if (!call.is_possible()) throw;
    call.widen_arguments(arguments);
    op.callBoxed(arguments);
    call.narrow_results(arguments);
    stack = std::move(arguments);
  }
}

}  // namespace bridge
