// How a mapping calls a built-in op, or another ATen op.
#include <unordered_map>

#include "activity.hpp"
#include "mapping.hpp"

namespace bridge {
namespace {

c10::Device device_among(c10::ArrayRef<Input> inputs, c10::ArrayRef<Output> outs) {
  const auto is_ours = [](const Tensor& tensor) { return tensor.defined() && !tensor.is_cpu(); };
  for (const Input& input : inputs) {
    for (const Tensor& tensor : input.tensors) {
      if (is_ours(tensor)) return tensor.device();
    }
  }
  for (const Output& out : outs) {
    if (out.device) return *out.device;
    if (!out.tensors.empty() && is_ours(out.tensors[0])) return out.tensors[0].device();
  }
  decline();
}

// The handles of one call's tensors.
class CallHandles {
 public:
  explicit CallHandles(c10::Device device) : device_(device) {}

  // Null for an absent tensor.
  PD_Tensor* open(const Input& argument, bool is_input) {
    if (!argument.is_list) {
      if (argument.tensors.empty() || !argument.tensors[0].defined()) return nullptr;
      // A kernel may change an output's handle, so that must be the call's own.
      PD_Tensor* owner = is_input ? matching_owner(argument.tensors[0]) : nullptr;
      return owner ? owner : open(argument.tensors[0]);
    }
    std::vector<PD_Tensor*> items;
    items.reserve(argument.tensors.size());
    for (const Tensor& tensor : argument.tensors) items.push_back(open(tensor));
    return handles_.emplace_back(checked(PD_NewTensorList, items.data(), items.size())).get();
  }

 private:
  PD_Tensor* open(const Tensor& tensor) {
    if (!tensor.defined()) return nullptr;
    // A handle keeps a device's memory, so the copy need not outlive it.
    return handles_.emplace_back(handle_of(tensor.is_cpu() ? tensor.to(device_) : tensor)).get();
  }

  c10::Device device_;
  c10::SmallVector<Handle, 8> handles_;
};

// Outputs past the end of `outs` are new tensors: all of them, or only those that the op requires.
Results call_builtin(const PD_OpInfo& op, c10::ArrayRef<Input> inputs, c10::ArrayRef<Attr> attrs,
                     c10::ArrayRef<Output> outs, bool wants_all) {
  TORCH_CHECK(inputs.size() <= op.input_count && attrs.size() <= op.attr_count &&
                  outs.size() <= op.output_count,
              "too many arguments for ", op.signature);
  const c10::Device device = device_among(inputs, outs);
  CallHandles handles(device);
  c10::SmallVector<PD_Tensor*, 16> tensors(op.input_count + op.output_count);
  for (size_t i = 0; i < inputs.size(); ++i) tensors[i] = handles.open(inputs[i], true);

  c10::SmallVector<PD_Attr, 12> given;
  for (size_t i = 0; i < attrs.size(); ++i) {
    if (attrs[i].value.kind == PD_ValueKind{}) continue;
    given.push_back(attrs[i].value);
    if (given.size() != i + 1) given.back().name = op.args[op.input_count + i]->name;
  }

  PD_Tensor** const outputs = tensors.data() + op.input_count;
  c10::SmallVector<Handle, 6> made;
  made.resize(op.output_count);
  for (size_t i = 0; i < op.output_count; ++i) {
    const PD_KernelArgumentType kind = op.args[op.input_count + op.attr_count + i]->kind;
    const bool is_wanted = i < outs.size() ? outs[i].is_wanted : wants_all;
    if (!is_wanted && kind != PD_ARG_TYPE_TENSOR) continue;
    if (i < outs.size()) outputs[i] = handles.open(outs[i], false);
    if (outputs[i]) continue;
    made[i].reset(PD_NewTensor());
    outputs[i] = made[i].get();
  }
  profile_kernel(op.qualified_name, device, [&] {
    checked(PD_CallOp, op.qualified_name, place_of(device), tensors.data(), op.input_count,
            given.data(), given.size(), outputs, op.output_count);
  });

  Results results(op.output_count);
  for (size_t i = 0; i < op.output_count; ++i) {
    if (i < outs.size() ? !outs[i].is_wanted : !wants_all) continue;
    if (made[i]) {
      results[i] = take_result(std::move(made[i]), {tensors.data(), op.input_count}, device);
    } else if (!outs[i].is_list) {
      results[i] = outs[i].tensors[0];
    }
  }
  return results;
}

}  // namespace

const PD_OpInfo& find_builtin(std::string_view name) {
  static const auto& builtins = *[] {
    auto* table = new std::unordered_map<std::string_view, const PD_OpInfo*>();
    for (size_t i = 0; const PD_OpInfo* op = PD_GetOpAt(i); ++i) {
      // An older plugin's own op may have been the first to take the name.
      const std::string qualified = std::string("pdplug::") + op->name;
      if (const PD_OpInfo* ours = PD_GetOp(qualified.c_str(), nullptr)) (*table)[op->name] = ours;
    }
    return table;
  }();
  const auto found = builtins.find(name);
  TORCH_CHECK(found != builtins.end(), "pdplug has no built-in op ", name);
  return *found->second;
}

Tensor take_result(Handle result, c10::ArrayRef<PD_Tensor*> inputs, c10::Device device) {
  const void* storage = result ? PD_TensorGetHolder(result.get(), nullptr) : nullptr;
  if (!storage) return {};
  const PD_TensorView& view = *checked(PD_TensorGetView, result.get());
  bool is_view = view.flags != PD_TENSOR_CONTIGUOUS || view.offset != 0;
  for (const PD_Tensor* input : inputs)
    is_view = is_view || (input && PD_TensorGetHolder(input, nullptr) == storage);
  if (is_view) {
    profile_copy(device, device, [&] {
      result.reset(checked(PD_NewTensorTo, result.get(), nullptr, PD_DTYPE_UNDEFINED,
                           PD_FORMAT_CONTIGUOUS, PD_TO_COPY));
    });
  }
  return adopt(std::move(result), device);
}

Tensor call_on(const PD_OpInfo& op, const Tensor& x, const Tensor& y) {
  PD_Tensor* inputs[] = {matching_owner(x), matching_owner(y)};
  const Handle views[] = {inputs[0] ? nullptr : handle_of(x), inputs[1] ? nullptr : handle_of(y)};
  for (size_t i = 0; i < 2; ++i) {
    if (views[i]) inputs[i] = views[i].get();
  }
  Handle result(PD_NewTensor());
  PD_Tensor* const outputs[] = {result.get()};
  profile_kernel(op.qualified_name, x.device(), [&] {
    checked(PD_CallOp, op.qualified_name, nullptr, inputs, 2, nullptr, 0, outputs, 1);
  });
  return take_result(std::move(result), inputs, x.device());
}

Output output_if(bool is_wanted) {
  Output out;
  out.is_wanted = is_wanted;
  return out;
}

Tensor builtin(std::string_view op, std::initializer_list<Input> inputs,
               std::initializer_list<Attr> attrs, const Output& out) {
  return std::move(call_builtin(find_builtin(op), inputs, attrs, {&out, 1}, false)[0]);
}

Results builtin_all(std::string_view op, std::initializer_list<Input> inputs,
                    std::initializer_list<Attr> attrs, std::initializer_list<Output> outs) {
  return call_builtin(find_builtin(op), inputs, attrs, outs, true);
}

c10::OperatorHandle find_aten(std::string_view name) {
  const size_t dot = std::min(name.find('.'), name.size());
  const std::string overload(name.substr(std::min(dot + 1, name.size())));
  return c10::Dispatcher::singleton().findSchemaOrThrow(
      ("aten::" + std::string(name.substr(0, dot))).c_str(), overload.c_str());
}

Stack aten_all(std::string_view name, Stack arguments) {
  const c10::OperatorHandle op = find_aten(name);
  const std::vector<c10::Argument>& declared = op.schema().arguments();
  TORCH_CHECK(arguments.size() <= declared.size(), "too many arguments for ", op.schema());
  while (arguments.size() < declared.size()) {
    const std::optional<IValue>& value = declared[arguments.size()].default_value();
    TORCH_CHECK(value, "too few arguments for ", op.schema());
    arguments.push_back(*value);
  }
  op.callBoxed(arguments);
  return arguments;
}

Tensor aten(std::string_view op, Stack arguments) {
  return std::move(aten_all(op, std::move(arguments)).at(0)).toTensor();
}

}  // namespace bridge
