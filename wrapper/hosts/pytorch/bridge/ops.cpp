// pdplug's ops as PyTorch's:
// - torch.ops.pdplug.NAME is the op that the name means on the tensors' device;
// - torch.ops.pdplug.NAME.PLUGIN is that plugin's own op, beside which NAME.pdplug is a built-in
//   one of that name;
// - torch.ops._pdplug_builtin.NAME is the built-in op. The mappings in Python call these.
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>

#include <set>

#include "mapping.hpp"

namespace bridge {
namespace {

const char* schema_type(PD_KernelArgumentType kind) {
  switch (kind) {
    case PD_ARG_TYPE_TENSOR:
      return "Tensor";
    case PD_ARG_TYPE_OPTIONAL_TENSOR:
      return "Tensor?";
    case PD_ARG_TYPE_LIST_TENSOR:
      return "Tensor[]";
    case PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR:
      return "Tensor[]?";
    case PD_ARG_TYPE_BOOL:
      return "bool";
    case PD_ARG_TYPE_INT32:
    case PD_ARG_TYPE_INT64:
      return "int";
    case PD_ARG_TYPE_FLOAT32:
    case PD_ARG_TYPE_FLOAT64:
      return "float";
    case PD_ARG_TYPE_SCALAR:
      return "Scalar";
    case PD_ARG_TYPE_DATA_TYPE:
      return "ScalarType";
    case PD_ARG_TYPE_LIST_BOOL:
      return "bool[]";
    case PD_ARG_TYPE_INT_ARRAY:
    case PD_ARG_TYPE_LIST_INT32:
    case PD_ARG_TYPE_LIST_INT64:
      return "int[]";
    case PD_ARG_TYPE_LIST_FLOAT32:
    case PD_ARG_TYPE_LIST_FLOAT64:
      return "float[]";
    case PD_ARG_TYPE_LIST_SCALAR:
      return "Scalar[]";
    case PD_ARG_TYPE_LIST_STRING:
      return "str[]";
    default:
      return "str";  // a layout and a place go by name too
  }
}

// None stands for an attribute's default. The two last arguments are the bridge's own.
std::string schema_of(const PD_OpInfo& op, const std::string& torch_name) {
  const size_t count = op.input_count + op.attr_count;
  size_t required = count;
  while (required > op.input_count && op.args[required - 1]->default_value) --required;
  std::string text = torch_name + "(";
  for (size_t i = 0; i < count; ++i) {
    text += std::string(schema_type(op.args[i]->kind)) + (op.args[i]->default_value ? "? " : " ") +
            op.args[i]->name + (i < required ? ", " : "=None, ");
  }
  text += "*, Device? on=None, bool[]? output_mask=None) -> (";
  for (size_t i = 0; i < op.output_count; ++i) text += i > 0 ? ", Tensor" : "Tensor";
  return text + ")";
}

// NAME.PLUGIN, in the characters that PyTorch allows.
std::string overload_of(const PD_OpInfo& op) {
  const std::string_view qualified = op.qualified_name;
  std::string owner(qualified.substr(0, qualified.rfind("::")));
  std::replace_if(
      owner.begin(), owner.end(), [](unsigned char c) { return !std::isalnum(c); }, '_');
  return std::string(op.name) + "." + owner;
}

// One call's arguments in pdplug's form, with all that they point to.
class Arguments {
 public:
  std::vector<PD_Tensor*> inputs;
  std::vector<PD_Attr> attrs;
  std::optional<c10::Device> device;

  void add_input(const IValue& value) {
    std::vector<PD_Tensor*> items;
    for_each_tensor(value, [&](const Tensor& tensor) {
      if (!device) device = tensor.device();
      TORCH_CHECK(tensor.device() == *device,
                  "Expected all tensors to be on the same device, but got ", *device, " and ",
                  tensor.device());
      TORCH_CHECK_TYPE(dtype_of(tensor.scalar_type()), "pdplug has no dtype ", tensor.dtype());
      items.push_back(tensors_.emplace_back(handle_of(tensor)).get());
    });
    if (value.isList()) {
      lists_.emplace_back(checked(PD_NewTensorList, items.data(), items.size()));
      inputs.push_back(lists_.back().get());
    } else {
      inputs.push_back(items.empty() ? nullptr : items[0]);
    }
  }

  void add_attr(const PD_ArgInfo& info, const IValue& value) {
    if (value.isNone()) return;
    if (info.kind == PD_ARG_TYPE_DATA_TYPE) {
      const PD_DataType dtype = dtype_of(value.toScalarType());
      TORCH_CHECK_TYPE(dtype, "pdplug has no dtype ", value.toScalarType());
      attrs.push_back({info.name, PD_VALUE_DATA_TYPE, 0, {.i = dtype}});
    } else if (value.isString()) {
      attrs.push_back({info.name, PD_VALUE_STRING, 0, {.s = value.toStringRef().c_str()}});
    } else {
      attrs.push_back(value.isList() ? list_attr(info.name, value.toListRef())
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

  std::vector<Handle> tensors_;
  std::vector<Handle> lists_;
  std::vector<List> values_;  // moving one leaves its items where they are
};

class OpKernel final : public c10::OperatorKernel {
 public:
  // `name` is the op's bare or qualified one.
  OpKernel(const PD_OpInfo& op, const char* name) : op_(op), name_(name) {}

  void operator()(const c10::OperatorHandle&, c10::DispatchKeySet, Stack* stack) {
    const size_t count = op_.input_count + op_.attr_count;
    const Values given = torch::jit::last(stack, count + 2);
    Arguments arguments;
    if (given[count].isDevice()) arguments.device = given[count].toDevice();
    if (arguments.device && arguments.device->type() == kDeviceType)
      arguments.device->set_index(checked_index(arguments.device->index()));
    for (size_t i = 0; i < op_.input_count; ++i) arguments.add_input(given[i]);
    for (size_t i = op_.input_count; i < count; ++i) arguments.add_attr(*op_.args[i], given[i]);
    const c10::Device device = arguments.device.value_or(at::kCPU);

    if (name_ == op_.name) check_meaning_on(device);

    const Values mask = given[count + 1].isList() ? given[count + 1].toListRef() : Values();
    TORCH_CHECK(mask.empty() || mask.size() == op_.output_count, op_.name, " has ",
                op_.output_count, " outputs, but output_mask has ", mask.size(), " entries");
    std::vector<Handle> results(op_.output_count);
    std::vector<PD_Tensor*> outputs;
    for (size_t i = 0; i < results.size(); ++i) {
      if (mask.empty() || mask[i].toBool()) results[i].reset(PD_NewTensor());
      outputs.push_back(results[i].get());
    }
    checked(PD_CallOp, name_, place_of(device), arguments.inputs.data(), arguments.inputs.size(),
            arguments.attrs.data(), arguments.attrs.size(), outputs.data(), outputs.size());

    Results tensors;
    for (Handle& result : results)
      tensors.push_back(take_result(std::move(result), arguments.inputs, device));
    torch::jit::drop(stack, count + 2);
    for (Tensor& tensor : tensors) stack->emplace_back(std::move(tensor));
  }

 private:
  // PyTorch has read the arguments by the signature of the first op of this name. The attributes go
  // on by name, so another op's must have the same names in the same places.
  void check_meaning_on(c10::Device device) const {
    const PD_OpInfo& meant = *checked(PD_GetOpOn, name_, place_of(device));
    bool agrees = meant.input_count == op_.input_count && meant.attr_count >= op_.attr_count &&
                  meant.output_count == op_.output_count;
    for (size_t i = op_.input_count; agrees && i < op_.input_count + op_.attr_count; ++i)
      agrees = std::string_view(meant.args[i]->name) == op_.args[i]->name;
    TORCH_CHECK(agrees, "on ", device, ", '", name_, "' is ", meant.signature,
                "; call torch.ops.pdplug.", overload_of(meant));
  }

  const PD_OpInfo& op_;
  const char* name_;
};

// False if PyTorch refuses one of the names, such as a keyword of Python's.
bool define(torch::Library& library, const std::string& torch_name, const PD_OpInfo& op,
            const char* name) {
  try {
    library.def(schema_of(op, torch_name).c_str());
  } catch (const std::exception&) {
    return false;
  }
  auto kernel = torch::CppFunction::makeFromBoxedFunctor(std::make_unique<OpKernel>(op, name));
  library.impl(torch_name.c_str(),
               torch::dispatch(c10::DispatchKey::CompositeExplicitAutograd, std::move(kernel)));
  library.impl(torch_name.c_str(),
               torch::dispatch(c10::DispatchKey::Autograd,
                               torch::autograd::autogradNotImplementedFallback()));
  return true;
}

torch::Library& make_library(const char* name) {
  return *new torch::Library(torch::Library::FRAGMENT, name, std::nullopt, __FILE__, __LINE__);
}

}  // namespace

void define_new_ops() {
  static torch::Library& all = make_library("pdplug");
  static torch::Library& builtins = make_library("_pdplug_builtin");
  static size_t names_seen = 0;
  static size_t plugins_seen = 0;
  static std::set<const PD_OpInfo*> overloads;
  const std::lock_guard lock(table_mutex());
  while (const PD_OpInfo* op = PD_GetOpAt(names_seen)) {
    ++names_seen;
    if (!define(all, op->name, *op, op->name)) {
      TORCH_WARN("torch.ops.pdplug lacks an op whose names PyTorch refuses: ", op->signature);
    }
    if (op->tier > 0) define(builtins, op->name, *op, op->qualified_name);
  }
  while (const PD_PluginInfo* plugin = PD_GetPluginAt(plugins_seen)) {
    ++plugins_seen;
    for (const PD_KernelInfo* kernel : c10::ArrayRef(plugin->kernels, plugin->kernel_count)) {
      const PD_OpInfo& op = *kernel->definition;
      if (op.tier != 0) continue;
      for (const PD_OpInfo* named : {&op, checked(PD_GetOp, op.name)}) {
        if (overloads.insert(named).second)
          define(all, overload_of(*named), *named, named->qualified_name);
      }
    }
  }
}

}  // namespace bridge
