// Registering the mappings with PyTorch's dispatcher, for each form of each op.
#include <map>

#include "mapped_kernel.hpp"
#include "ops.hpp"

namespace bridge {
namespace {

using c10::DispatchKey;

std::map<std::string, Mapping>& mappings() {
  static auto* const by_name = new std::map<std::string, Mapping>();
  return *by_name;
}

// Whether `form` computes the same as `plain`, in place or into tensors given as out=.
bool is_form_of(const c10::FunctionSchema& form, const c10::FunctionSchema& plain) {
  const std::vector<c10::Argument>& inputs = plain.arguments();
  size_t count = 0;
  for (const c10::Argument& argument : form.arguments()) {
    if (argument.is_out()) {
      if (argument.type()->kind() != c10::TypeKind::TensorType) return false;
    } else if (count == inputs.size() || *argument.type() != *inputs[count].type()) {
      return false;
    } else {
      ++count;
    }
  }
  return count == inputs.size() && form.is_mutable() && !form.returns().empty();
}

std::vector<c10::OperatorHandle> other_forms(const c10::OperatorHandle& plain) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  static const auto overloads = [&] {
    std::multimap<std::string, std::string> all;
    for (const c10::OperatorName& op : dispatcher.getAllOpNames())
      all.emplace(op.name, op.overload_name);
    return all;
  }();
  std::vector<c10::OperatorHandle> forms;
  for (const std::string& name : {plain.schema().name(), plain.schema().name() + "_"}) {
    for (auto [each, end] = overloads.equal_range(name); each != end; ++each) {
      const std::optional<c10::OperatorHandle> form = dispatcher.findSchema({name, each->second});
      // The forms that the CPU has no kernel for are made of those that it has.
      if (form && form->hasKernelForDispatchKey(DispatchKey::CPU) &&
          is_form_of(form->schema(), plain.schema())) {
        forms.push_back(*form);
      }
    }
  }
  return forms;
}

void register_kernel(const c10::OperatorHandle& op, DispatchKey key, torch::CppFunction kernel) {
  aten_library(key).impl(c10::toString(op.operator_name()).c_str(), std::move(kernel));
}

std::vector<void (*)()>& families() {
  static std::vector<void (*)()> all;
  return all;
}

}  // namespace

void for_each_word(std::string_view text, c10::function_ref<void(std::string_view)> visit) {
  for (size_t start = 0; (start = text.find_first_not_of(" \n", start)) != text.npos;) {
    const size_t end = text.find_first_of(" \n", start);
    visit(text.substr(start, end - start));
    start = end;
  }
}

void map_boxed(std::string_view names, const std::function<void(Call&)>& function,
               MapOptions options) {
  for_each_word(names, [&](std::string_view name) {
    const c10::OperatorHandle plain = find_aten(name);
    Mapping& mapping = mappings()[c10::toString(plain.operator_name())];
    mapping.function = function;
    if (options.above_autograd) {
      for (const DispatchKey key : {DispatchKey::AutogradPrivateUse1, kKey})
        register_kernel(plain, key, composed_kernel(mapping, key));
      return;
    }
    register_kernel(plain, kKey, mapped_kernel(plain, plain, mapping, options));
    if (!options.with_out || plain.schema().is_mutable()) return;
    for (const c10::OperatorHandle& form : other_forms(plain))
      register_kernel(form, kKey, mapped_kernel(plain, form, mapping, options));
  });
}

void map_erased(std::string_view names, void (*invoke)(AnyFunction, Call&), AnyFunction function,
                MapOptions options) {
  map_boxed(names, [=](Call& call) { invoke(function, call); }, options);
}

bool add_server(const c10::OperatorHandle& op, std::function<bool(Call&)> server) {
  const std::string name = c10::toString(op.operator_name());
  if (!mappings().contains(name)) {
    if (op.hasKernelForDispatchKey(kKey) ||
        (op.schema().hasAnyAliasInfo() && !op.schema().is_mutable()))
      return false;
    // Autograd has no formula for an op that PyTorch makes of others on every device.
    const bool is_made_of_others =
        op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd);
    map_boxed(name.substr(name.find("::") + 2), {},
              {.or_composite = true, .above_autograd = is_made_of_others});
  }
  std::atomic<const Server*>& servers = mappings()[name].servers;
  servers = new Server{std::move(server), servers};
  return true;
}

std::vector<std::string> unused_mappings() {
  std::vector<std::string> names;
  for (const auto& [name, mapping] : mappings()) {
    if (!mapping.has_run) names.push_back(name);
  }
  return names;
}

Family::Family(void (*map_all)()) { families().push_back(map_all); }

void install_mappings() {
  for (const auto map_all : families()) map_all();
}

}  // namespace bridge
