// pdplug's ops as PyTorch's:
// - torch.ops.pdplug.NAME is the op that the name means on the tensors' device;
// - torch.ops.pdplug.NAME.PLUGIN is that plugin's own op, beside which NAME.pdplug is a built-in
//   one of that name;
// - torch.ops._pdplug_backward.NAME.PLUGIN is the gradient of that plugin's op.
#include "ops.hpp"

#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>

#include <set>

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
      return "SymInt";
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
      return "SymInt[]";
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
std::string schema_of(const PD_OpInfo& op, const std::string& torch_name,
                      const PD_OpInfo& defaults) {
  const auto has_default = [&](size_t i) {
    return i >= op.input_count && find_argument(defaults, op.args[i]->name)->default_value;
  };
  const size_t count = op.input_count + op.attr_count;
  size_t required = count;
  while (required > 0 && has_default(required - 1)) --required;
  std::string text = torch_name + "(";
  for (size_t i = 0; i < count; ++i) {
    text += schema_type(op.args[i]->kind);
    if (op.args[i]->is_written) text += "(a" + std::to_string(i) + "!)";
    text += std::string(has_default(i) ? "? " : " ") + op.args[i]->name;
    text += i < required ? ", " : "=None, ";
  }
  text += "*, Device? on=None, bool[]? output_mask=None) -> (";
  for (size_t i = 0; i < op.output_count; ++i) text += i > 0 ? ", Tensor" : "Tensor";
  return text + ")";
}

// PyTorch takes no gradient for an op that writes an input.
bool has_backward(const PD_OpInfo& op) { return op.gradient && !writes_an_input(op); }

// False if PyTorch refuses one of the names, such as a keyword of Python's.
bool define(torch::Library& library, const std::string& torch_name, const PD_OpInfo& op,
            const char* name, const PD_OpInfo& defaults) {
  try {
    library.def(schema_of(op, torch_name, defaults).c_str(), {at::Tag::pt2_compliant_tag});
  } catch (const std::exception&) {
    return false;
  }
  const auto add = [&](c10::DispatchKey key, torch::CppFunction kernel) {
    library.impl(torch_name.c_str(), torch::dispatch(key, std::move(kernel)));
  };
  add(c10::DispatchKey::CompositeExplicitAutograd, op_kernel(op, name, defaults));
  if (!has_backward(op) || &op != &defaults)
    add(c10::DispatchKey::Autograd, torch::autograd::autogradNotImplementedFallback());
  return true;
}

torch::Library& make_library(const char* name) {
  return *new torch::Library(torch::Library::FRAGMENT, name, std::nullopt, __FILE__, __LINE__);
}

std::string output_names(const PD_OpInfo& op) {
  std::string names;
  for (size_t i = 0; i < op.output_count; ++i)
    names += op.args[op.input_count + op.attr_count + i]->name + std::string(" ");
  return names;
}

// Defines an op under torch.ops.pdplug, and describes it in `own` if it is a plugin's own.
void define_public(const std::string& torch_name, const PD_OpInfo& op, const char* name,
                   std::vector<std::vector<std::string>>& own) {
  static torch::Library& all = make_library("pdplug");
  static torch::Library& backwards = make_library("_pdplug_backward");
  const bool is_defined = define(all, torch_name, op, name, op) &&
                          (!has_backward(op) || define(backwards, torch_name, *op.gradient,
                                                       op.gradient->qualified_name, op));
  if (!is_defined) {
    TORCH_WARN("torch.ops.pdplug lacks an op whose names PyTorch refuses: ", op.signature);
  } else if (has_backward(op)) {
    own.push_back({torch_name, output_names(op), output_names(*op.gradient)});
  } else if (op.tier == 0) {
    own.push_back({torch_name});
  }
}

}  // namespace

std::string overload_of(const PD_OpInfo& op) {
  const std::string_view qualified = op.qualified_name;
  std::string owner(qualified.substr(0, qualified.rfind("::")));
  std::replace_if(
      owner.begin(), owner.end(), [](unsigned char c) { return !std::isalnum(c); }, '_');
  return std::string(op.name) + "." + owner;
}

std::vector<const PD_OpInfo*> own_ops_of(const PD_PluginInfo& plugin) {
  std::vector<const PD_OpInfo*> ops;
  for (const auto kernels : {c10::ArrayRef(plugin.kernels, plugin.kernel_count),
                             c10::ArrayRef(plugin.composites, plugin.composite_count)}) {
    for (const PD_KernelInfo* kernel : kernels) {
      if (kernel->definition->tier == 0) ops.push_back(kernel->definition);
    }
  }
  return ops;
}

bool writes_an_input(const PD_OpInfo& op) {
  return std::any_of(op.args, op.args + op.input_count,
                     [](const PD_ArgInfo* input) { return input->is_written; });
}

const PD_ArgInfo* find_argument(const PD_OpInfo& op, std::string_view name) {
  for (const PD_ArgInfo* argument : c10::ArrayRef(op.args, op.input_count + op.attr_count)) {
    if (argument->name == name) return argument;
  }
  return nullptr;
}

std::vector<std::vector<std::string>> define_new_ops() {
  static size_t names_seen = 0;
  static size_t plugins_seen = 0;
  static std::set<const PD_OpInfo*> overloads;
  const std::lock_guard lock(table_mutex());
  std::vector<std::vector<std::string>> own;
  while (const PD_OpInfo* op = PD_GetOpAt(names_seen)) {
    ++names_seen;
    define_public(op->name, *op, op->name, own);
  }
  while (const PD_PluginInfo* plugin = PD_GetPluginAt(plugins_seen)) {
    ++plugins_seen;
    for (const PD_OpInfo* op : own_ops_of(*plugin)) {
      for (const PD_OpInfo* named : {op, checked(PD_GetOp, op->name)}) {
        if (overloads.insert(named).second)
          define_public(overload_of(*named), *named, named->qualified_name, own);
      }
    }
  }
  return own;
}

}  // namespace bridge
