// A plugin's own op in the place of an ATen op, on the devices that have a kernel for it.
#include <set>

#include "ops.hpp"

namespace bridge {
namespace {

// What an argument holds, whether or not it is optional.
std::string content_of(c10::TypePtr type) {
  if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
  if (const auto list = type->cast<c10::ListType>())
    return "list of " + content_of(list->getElementType());
  if (type->kind() == c10::TypeKind::TensorType) return "tensor";
  if (type->kind() == c10::TypeKind::StringType) return "string";
  if (type->kind() == c10::TypeKind::ScalarTypeType) return "dtype";
  const bool is_number = type->kind() == c10::TypeKind::BoolType ||
                         type->kind() == c10::TypeKind::SymIntType ||
                         type->isSubtypeOf(*c10::NumberType::get());
  return is_number ? "number" : type->str();
}

// Why the op cannot take the calls of an ATen op, or "" if it can. `own` is its schema in PyTorch.
std::string mismatch(const PD_OpInfo& op, const c10::FunctionSchema& own,
                     const c10::FunctionSchema& aten) {
  for (size_t i = 0; i < op.input_count + op.attr_count; ++i) {
    const PD_ArgInfo& ours = *op.args[i];
    const std::optional<int> position = aten.argumentIndexWithName(ours.name);
    if (!position) {
      if (own.arguments()[i].type()->kind() == c10::TypeKind::OptionalType) continue;
      return c10::str("that has no argument '", ours.name, "'");
    }
    const c10::Argument& theirs = aten.arguments()[*position];
    if (content_of(theirs.real_type()) != content_of(own.arguments()[i].real_type()))
      return c10::str("'", ours.name, "' must be a ", content_of(theirs.real_type()));
    const bool they_write = theirs.alias_info() && theirs.alias_info()->isWrite();
    if (ours.is_written != they_write)
      return c10::str("only one of the two writes '", ours.name, "'");
  }
  for (const c10::Argument& theirs : aten.arguments()) {
    if (!theirs.default_value() && !find_argument(op, theirs.name()))
      return c10::str("it lacks the argument '", theirs.name(), "'");
  }
  size_t result_count = 0;
  for (const c10::Argument& result : aten.returns()) {
    if (content_of(result.type()) != "tensor") return "that has a result which is not a tensor";
    result_count += !result.alias_info();
  }
  if (result_count != op.output_count)
    return c10::str("the number of outputs must be ", result_count);
  return "";
}

class OpServer {
 public:
  OpServer(const PD_OpInfo& op, const c10::OperatorHandle& own, const c10::OperatorHandle& aten)
      : op_(op), own_(own), aten_(aten), mismatch_(mismatch(op, own.schema(), aten.schema())) {}

  bool operator()(Call& call) const {
    if (!has_kernel_for(call)) return false;
    TORCH_CHECK(mismatch_.empty(), "the plugin's op ", op_.signature, " cannot serve ",
                aten_.schema(), ": ", mismatch_);
    // Above autograd, an op with no gradient leaves training to the ops that PyTorch makes it of.
    const bool is_above =
        !c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::ADInplaceOrView);
    if (is_above && !op_.gradient && call.is_watched()) return false;

    Stack stack(own_.schema().arguments().size());
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const c10::Argument& theirs = aten_.schema().arguments()[i];
      if (!find_argument(op_, theirs.name())) {
        // The op cannot do what this argument asks for, unless that is nothing.
        if (!is_absent(call[i]) && theirs.default_value() != call[i]) return false;
        continue;
      }
      const int position = own_.schema().argumentIndexWithName(theirs.name()).value_or(0);
      if (!is_absent(call[i])) {
        stack[position] =
            replace_tensors(call[i], [&](const Tensor& tensor) { return tensor.to(call.device); });
      } else if (own_.schema().arguments()[position].type()->kind() !=
                 c10::TypeKind::OptionalType) {
        return false;
      }
    }
    stack.end()[-2] = call.device;
    own_.callBoxed(stack);
    give_results(call, stack);
    return true;
  }

 private:
  static bool is_absent(const IValue& value) {
    return value.isNone() || (value.isTensor() && !value.toTensor().defined());
  }

  // The op's first tensor chooses its kernel.
  bool has_kernel_for(const Call& call) const {
    const size_t first = op_.input_count > 0
                             ? aten_.schema().argumentIndexWithName(op_.args[0]->name).value_or(0)
                             : 0;
    PD_DataType dtype = PD_DTYPE_UNDEFINED;
    for (const IValue& value : call.arguments.slice(first)) {
      for_each_tensor(value, [&](const Tensor& tensor) {
        if (!dtype) dtype = dtype_of(tensor.scalar_type());
      });
    }
    return dtype && checked(PD_GetKernelOn, op_.qualified_name, place_of(call.device), dtype);
  }

  // The ATen op also returns the arguments that it has written.
  void give_results(Call& call, Stack& outputs) const {
    auto output = outputs.begin();
    for (const c10::Argument& result : aten_.schema().returns()) {
      if (!result.alias_info()) call.results.push_back(std::move(*output++));
      for (size_t i = 0; result.alias_info() && i < call.arguments.size(); ++i) {
        const c10::AliasInfo* alias = aten_.schema().arguments()[i].alias_info();
        if (alias && *alias == *result.alias_info()) call.results.push_back(call[i]);
      }
    }
  }

  const PD_OpInfo& op_;
  c10::OperatorHandle own_;
  c10::OperatorHandle aten_;
  std::string mismatch_;
};

std::optional<c10::OperatorHandle> find_schema(const std::string& name) {
  const size_t dot = std::min(name.find('.'), name.size());
  return c10::Dispatcher::singleton().findSchema(
      {name.substr(0, dot), name.substr(std::min(dot + 1, name.size()))});
}

void serve(const PD_OpInfo& op) {
  const std::optional<c10::OperatorHandle> own = find_schema("pdplug::" + overload_of(op));
  const std::optional<c10::OperatorHandle> aten = find_schema(op.serves);
  if (!aten) {
    TORCH_WARN(op.qualified_name, " serves ", op.serves, ", but this PyTorch has no such op");
  } else if (own && !add_server(*aten, OpServer(op, *own, *aten))) {
    TORCH_WARN(op.qualified_name, " cannot serve ", op.serves,
               ", which is a view, a copy, or the in-place or out= form of a mapped op");
  }
}

}  // namespace

void serve_aten_ops() {
  static size_t plugins_seen = 0;
  static std::set<const PD_OpInfo*> served;
  while (const PD_PluginInfo* plugin = PD_GetPluginAt(plugins_seen)) {
    ++plugins_seen;
    for (const PD_OpInfo* op : own_ops_of(*plugin)) {
      const bool is_for_aten = op->serves && std::string_view(op->serves).starts_with("aten::");
      if (is_for_aten && served.insert(op).second) serve(*op);
    }
  }
}

}  // namespace bridge
