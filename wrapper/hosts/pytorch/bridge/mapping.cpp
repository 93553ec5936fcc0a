// What all mapped ops share: the checks, the in-place and out= forms, and the way to the CPU.
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>

#include "bridge.hpp"

namespace bridge {
namespace {

c10::OperatorHandle find_operator(const std::string& name) {
  const size_t dot = std::min(name.find('.'), name.size());
  return c10::Dispatcher::singleton().findSchemaOrThrow(
      name.substr(0, dot).c_str(), name.substr(std::min(dot + 1, name.size())).c_str());
}

// Bool, and the integers and floats that have arithmetic in both PyTorch and pdplug.
bool is_ordinary(ScalarType type) {
  return type <= at::kDouble || type == at::kBool || type == at::kBFloat16;
}

class MappedKernel final : public c10::OperatorKernel {
 public:
  MappedKernel(const c10::OperatorHandle& plain, const c10::OperatorHandle& op,
               std::shared_ptr<Mapping> mapping)
      : mapping_(std::move(mapping)),
        input_count_(plain.schema().arguments().size()),
        count_(op.schema().arguments().size()),
        in_place_(op != plain && count_ == input_count_),
        returns_arguments_(op.schema().is_mutable()),
        pointwise_(plain.hasTag(at::Tag::pointwise)) {
    for (size_t i = 0; i < count_; ++i) {
      const c10::Argument& argument = op.schema().arguments()[i];
      if (argument.name().ends_with("dtype")) dtype_positions_.push_back(i);
    }
  }

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, Stack* stack) {
    const Values arguments = torch::jit::last(stack, count_);
    const Values inputs = arguments.slice(0, input_count_);
    const Values outputs = in_place_ ? arguments.slice(0, 1) : arguments.slice(input_count_);
    const c10::Device device = device_of_call(op.schema(), arguments);
    if (!all_ordinary(arguments)) return run_on_cpu(op, stack);
    for (const IValue& output : outputs) check_overlap(output.toTensor(), inputs);

    Mapping::Results results;
    const Tensor* out = outputs.size() == 1 ? &outputs[0].toTensor() : nullptr;
    if (!mapping_->run(inputs, device, out, results) || !fit(results, outputs))
      return run_on_cpu(op, stack);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& output = outputs[i].toTensor();
      if (results[i].is_same(output)) continue;
      if (at::native::resize_output(output, results[i].sizes()) &&
          results[i].is_non_overlapping_and_dense()) {
        output.as_strided_(results[i].sizes(), results[i].strides());
      }
      copy_tensor(output, results[i]);
      results[i] = output;
    }
    for (Tensor& result : results) {
      if (!returns_arguments_ && result.defined()) make_own(result, inputs);
    }
    torch::jit::drop(stack, count_);
    for (Tensor& result : results) stack->emplace_back(std::move(result));
  }

 private:
  bool all_ordinary(Values arguments) const {
    bool ordinary = true;
    for (const IValue& value : arguments) {
      ordinary &= !value.isComplexDouble();
      for_each_tensor(value, [&](const Tensor& tensor) {
        ordinary &= is_ordinary(tensor.scalar_type()) && !tensor.is_neg();
      });
    }
    for (const size_t i : dtype_positions_)
      ordinary &= !arguments[i].isInt() || is_ordinary(arguments[i].toScalarType());
    return ordinary;
  }

  void check_overlap(const Tensor& output, Values inputs) const {
    at::assert_no_internal_overlap(output);
    for (const IValue& input : inputs) {
      if (pointwise_ && input.isTensor() && input.toTensor().defined())
        at::assert_no_partial_overlap(output, input.toTensor());
    }
  }

  // Any other dtype of `out` is an error or changes the arithmetic, and the CPU knows which.
  bool fit(const Mapping::Results& results, Values outputs) const {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& output = outputs[i].toTensor();
      if (in_place_ && results[i].sizes() != output.sizes()) return false;
      if (results[i].dtype() != output.dtype() &&
          !(pointwise_ && c10::canCast(results[i].scalar_type(), output.scalar_type()))) {
        return false;
      }
    }
    return true;
  }

  // A decomposition may end in a view, even of its input, but the op promises a new tensor.
  static void make_own(Tensor& result, Values inputs) {
    for (const IValue& input : inputs) {
      for_each_tensor(input, [&](const Tensor& tensor) {
        if (result.storage().unsafeGetStorageImpl() == tensor.storage().unsafeGetStorageImpl())
          result = result.clone();
      });
    }
  }

  std::shared_ptr<Mapping> mapping_;
  size_t input_count_;
  size_t count_;
  bool in_place_;
  bool returns_arguments_;
  bool pointwise_;
  std::vector<size_t> dtype_positions_;
};

// The Python function is the kernel of a private op, which returns a list, or None to decline.
class PythonMapping final : public Mapping {
 public:
  // `Layout` in _registry.py explains `layout`.
  PythonMapping(const std::string& op, const std::string& layout)
      : op_(find_operator(op)),
        arranges_(layout != "as_returned"),
        elementwise_(layout == "elementwise") {}

  bool run(Values arguments, c10::Device, const Tensor* out, Results& results) override {
    const c10::impl::ExcludeDispatchKeyGuard plain(
        c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset);
    Stack stack(arguments.begin(), arguments.end());
    op_.callBoxedForDispatchKey(kKey, stack);
    if (stack[0].isNone()) return false;
    for (const IValue& result : stack[0].toListRef())
      results.push_back(result.isNone() ? Tensor() : result.toTensor());
    // An `out` of the right shape keeps its own strides.
    if (arranges_ && !(out && out->sizes() == results[0].sizes())) arrange(results, arguments);
    return true;
  }

 private:
  void arrange(Results& results, Values arguments) const {
    c10::SmallVector<Tensor, 3> operands;
    for (const IValue& value : elementwise_ ? arguments : Values())
      for_each_tensor(value, [&](const Tensor& tensor) { operands.push_back(tensor); });
    for (Tensor& result : results) {
      if (result.defined()) result = arrange_like(result, operands);
    }
  }

  c10::OperatorHandle op_;
  bool arranges_;
  bool elementwise_;
};

}  // namespace

std::shared_ptr<Mapping> python_mapping(const std::string& op, const std::string& layout) {
  return std::make_shared<PythonMapping>(op, layout);
}

// The plain form comes first.
void register_mapping(torch::Library& aten, const std::vector<std::string>& forms,
                      const std::shared_ptr<Mapping>& mapping) {
  for (const std::string& form : forms) {
    aten.impl(form.c_str(), torch::CppFunction::makeFromBoxedFunctor(std::make_unique<MappedKernel>(
                                find_operator(forms[0]), find_operator(form), mapping)));
  }
}

}  // namespace bridge
