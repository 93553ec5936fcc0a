// Calling one of pdplug's ops as torch.ops.pdplug.NAME. For meta tensors, only its inference runs.
#include <ATen/EmptyTensor.h>

#include "activity.hpp"
#include "ops.hpp"

namespace bridge {
namespace {

// One call's attributes in pdplug's form, with all that they point to.
class Attributes {
 public:
  std::vector<PD_Attr> all;

  void add(const PD_ArgInfo& info, const IValue& value) {
    if (info.kind == PD_ARG_TYPE_DATA_TYPE) {
      const PD_DataType dtype = dtype_of(value.toScalarType());
      TORCH_CHECK_TYPE(dtype, "pdplug has no dtype ", value.toScalarType());
      all.push_back({info.name, PD_VALUE_DATA_TYPE, 0, {.i = dtype}});
    } else if (value.isString()) {
      all.push_back({info.name, PD_VALUE_STRING, 0, {.s = value.toStringRef().c_str()}});
    } else {
      all.push_back(value.isList() ? list_attr(info.name, value.toListRef())
                                   : attr_of(info.name, value.toScalar()));
    }
  }

 private:
  struct List {
    std::vector<int64_t> ints;
    std::vector<double> floats;
    std::vector<const char*> strings;
  };

  PD_Attr list_attr(const char* name, Values items) {
    List& list = values_.emplace_back();
    for (const IValue& item : items) {
      if (item.isString()) {
        list.strings.push_back(item.toStringRef().c_str());
      } else {
        list.floats.push_back(item.toScalar().toDouble());
        if (!item.isDouble()) list.ints.push_back(item.toScalar().toLong());
      }
    }
    const size_t count = items.size();
    if (list.ints.size() == count) return {name, PD_VALUE_INTS, count, {.ints = list.ints.data()}};
    if (list.strings.empty()) return {name, PD_VALUE_FLOATS, count, {.floats = list.floats.data()}};
    return {name, PD_VALUE_STRINGS, count, {.strings = list.strings.data()}};
  }

  std::vector<List> values_;  // moving one leaves its items where they are
};

struct DeleteMeta {
  void operator()(PD_MetaTensor* tensor) const { PD_DeleteMetaTensor(tensor); }
};

class OpKernel final : public c10::OperatorKernel {
 public:
  OpKernel(const PD_OpInfo& op, const char* name, const PD_OpInfo& defaults)
      : op_(op), name_(name), defaults_(defaults) {}

  void operator()(const c10::OperatorHandle&, c10::DispatchKeySet, Stack* stack) {
    const size_t count = op_.input_count + op_.attr_count;
    const Values given = torch::jit::last(stack, count + 2);
    const Values inputs = given.slice(0, op_.input_count);
    std::optional<c10::Device> on = given[count].toOptional<c10::Device>();
    if (on && on->type() == kDeviceType) on->set_index(checked_index(on->index()));
    const c10::Device device = device_of(inputs, on);
    // With meta tensors, `on` says which device they stand for.
    const c10::Device real = device.is_meta() ? on.value_or(device) : device;
    const PD_OpInfo& meant = name_ == op_.name && !real.is_meta() ? meaning_on(real) : op_;

    const Dims mask = unbox(given[count + 1], As<Dims>());
    TORCH_CHECK(mask.empty() || mask.size() == op_.output_count, op_.name, " has ",
                op_.output_count, " outputs, but output_mask has ", mask.size(), " entries");
    const Attributes attrs = attributes_of(given);
    // Autograd tells by a tensor's version whether it has changed since it was saved.
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (op_.args[i]->is_written) inputs[i].toTensor().unsafeGetTensorImpl()->bump_version();
    }
    Results results =
        device.is_meta() ? infer(meant, inputs, attrs) : run(meant, inputs, attrs, mask, device);
    torch::jit::drop(stack, count + 2);
    for (size_t i = 0; i < results.size(); ++i)
      stack->emplace_back(mask.empty() || mask[i] ? std::move(results[i]) : Tensor());
  }

 private:
  static c10::Device device_of(Values inputs, std::optional<c10::Device> on) {
    std::optional<c10::Device> device;
    for (const IValue& value : inputs) {
      for_each_tensor(value, [&](const Tensor& tensor) {
        if (!device) device = on && !tensor.is_meta() ? *on : tensor.device();
        TORCH_CHECK(tensor.device() == *device,
                    "Expected all tensors to be on the same device, but got ", *device, " and ",
                    tensor.device());
        TORCH_CHECK_TYPE(dtype_of(tensor.scalar_type()), "pdplug has no dtype ", tensor.dtype());
      });
    }
    return device.value_or(on.value_or(at::kCPU));
  }

  // PyTorch has read the arguments by the signature of the first op of this name. The attributes go
  // on by name, so another op's must have the same names in the same places. What PyTorch has been
  // told of gradients and of written inputs holds for the first op alone.
  const PD_OpInfo& meaning_on(c10::Device device) const {
    const PD_OpInfo& meant = *checked(PD_GetOpOn, name_, place_of(device));
    if (&meant == &op_) return op_;
    bool agrees = meant.input_count == op_.input_count && meant.attr_count >= op_.attr_count &&
                  meant.output_count == op_.output_count && !op_.gradient &&
                  !writes_an_input(op_) && !writes_an_input(meant);
    for (size_t i = op_.input_count; agrees && i < op_.input_count + op_.attr_count; ++i)
      agrees = std::string_view(meant.args[i]->name) == op_.args[i]->name;
    TORCH_CHECK(agrees, "on ", device, ", '", name_, "' is ", meant.signature,
                "; call torch.ops.pdplug.", overload_of(meant));
    return meant;
  }

  Attributes attributes_of(Values given) const {
    Attributes attrs;
    for (size_t i = op_.input_count; i < op_.input_count + op_.attr_count; ++i) {
      const PD_ArgInfo& info = *op_.args[i];
      if (!given[i].isNone()) {
        attrs.add(info, given[i]);
      } else if (&defaults_ != &op_) {
        const char* text = find_argument(defaults_, info.name)->default_value;
        attrs.all.push_back({info.name, PD_VALUE_TEXT, 0, {.s = text}});
      }
    }
    return attrs;
  }

  static Results run(const PD_OpInfo& op, Values given, const Attributes& attrs, IntArrayRef mask,
                     c10::Device device) {
    std::vector<Handle> handles;
    std::vector<PD_Tensor*> inputs;
    std::vector<PD_Tensor*> all_inputs;  // with the items of lists
    for (const IValue& value : given) {
      const size_t first = all_inputs.size();
      for_each_tensor(value, [&](const Tensor& tensor) {
        all_inputs.push_back(handles.emplace_back(handle_of(tensor)).get());
      });
      const size_t count = all_inputs.size() - first;
      if (value.isList())
        handles.emplace_back(checked(PD_NewTensorList, all_inputs.data() + first, count));
      inputs.push_back(value.isList() || count > 0 ? handles.back().get() : nullptr);
    }
    std::vector<Handle> made(op.output_count);
    std::vector<PD_Tensor*> outputs;
    for (size_t i = 0; i < made.size(); ++i) {
      const PD_ArgInfo& info = *op.args[op.input_count + op.attr_count + i];
      if (mask.empty() || mask[i] || info.kind == PD_ARG_TYPE_TENSOR) made[i].reset(PD_NewTensor());
      outputs.push_back(made[i].get());
    }
    profile_kernel(op.qualified_name, device, [&] {
      checked(PD_CallOp, op.qualified_name, place_of(device), inputs.data(), inputs.size(),
              attrs.all.data(), attrs.all.size(), outputs.data(), outputs.size());
    });
    Results results;
    for (Handle& each : made) results.push_back(take_result(std::move(each), all_inputs, device));
    return results;
  }

  static Results infer(const PD_OpInfo& op, Values given, const Attributes& attrs) {
    std::vector<std::unique_ptr<PD_MetaTensor, DeleteMeta>> handles;
    std::vector<PD_MetaTensor*> metas(given.size() + op.output_count);
    for (size_t i = 0; i < metas.size(); ++i) {
      if (i < given.size()) {
        TORCH_CHECK_NOT_IMPLEMENTED(!given[i].isList(), op.name,
                                    " takes a list of tensors, so it has no meta kernel");
        if (!unbox(given[i], As<Tensor>()).defined()) continue;
      }
      metas[i] = handles.emplace_back(PD_NewMetaTensor()).get();
      if (i < given.size()) describe(metas[i], given[i].toTensor());
    }
    PD_MetaTensor* const* outputs = metas.data() + given.size();
    checked(PD_InferOp, op.qualified_name, metas.data(), given.size(), attrs.all.data(),
            attrs.all.size(), outputs, op.output_count);
    Results results;
    for (size_t i = 0; i < op.output_count; ++i) results.push_back(meta_tensor(op, outputs[i]));
    return results;
  }

  static void describe(PD_MetaTensor* meta, const Tensor& tensor) {
    Dims sizes;
    for (const c10::SymInt& size : tensor.sym_sizes())
      sizes.push_back(size.guard_int(__FILE__, __LINE__));
    checked(PD_MetaTensorSetDataType, meta, dtype_of(tensor.scalar_type()));
    checked(PD_MetaTensorSetDims, meta, std::ssize(sizes), sizes.data());
  }

  static Tensor meta_tensor(const PD_OpInfo& op, const PD_MetaTensor* meta) {
    const PD_DataType dtype = checked(PD_MetaTensorGetPDDataType, meta);
    if (dtype == PD_DTYPE_UNDEFINED) return {};
    Dims sizes(checked(PD_MetaTensorGetNumDims, meta));
    for (size_t i = 0; i < sizes.size(); ++i) {
      sizes[i] = checked(PD_MetaTensorGetDim, meta, i);
      TORCH_CHECK_NOT_IMPLEMENTED(sizes[i] >= 0, "the shape of ", op.name,
                                  "'s result depends on data, so it has no meta kernel");
    }
    return at::detail::empty_meta(sizes, scalar_type_of(dtype));
  }

  const PD_OpInfo& op_;
  const char* name_;
  const PD_OpInfo& defaults_;
};

}  // namespace

torch::CppFunction op_kernel(const PD_OpInfo& op, const char* name, const PD_OpInfo& defaults) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<OpKernel>(op, name, defaults));
}

}  // namespace bridge
