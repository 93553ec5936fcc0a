#include "dispatch/registry.hpp"

#include "dispatch/composite.hpp"

namespace pdplug {
namespace {

// Names the argument to change.
std::string chooser(const Schema& op, PD_DataType dtype) {
  if (dtype == PD_DTYPE_UNDEFINED) return "";
  if (!op.inputs.empty())
    return concat("; input ", quote(op.inputs[op.key_input()].name), " chooses the kernel");
  for (const Argument& attr : op.attrs) {
    if (attr.kind == PD_ARG_TYPE_DATA_TYPE)
      return concat("; attribute ", quote(attr.name), " chooses the kernel");
  }
  return "";
}

int preference(PD_DataLayout kernel, PD_DataLayout tensor) {
  if (kernel == tensor) return 3;
  if (kernel == PD_LAYOUT_STRIDED) return 2;
  return kernel == PD_LAYOUT_ANY ? 1 : 0;
}

auto key_of(const Kernel* kernel) {
  return std::tuple(kernel->backend, kernel->key.dtype, kernel->key.layout);
}

// Two plugins' own ops are told apart by their qualified names, and so is an older plugin's op from
// a built-in one. A plugin that knew of the built-in op may not replace its kernels.
bool may_share_key(const Kernel& a, const Kernel& b) {
  if (a.schema == b.schema) return false;
  if (a.schema->is_builtin()) return b.shadows_builtin;
  return !b.schema->is_builtin() || a.shadows_builtin;
}

}  // namespace

Op::Choice Op::Kernels::choose(uint32_t backend, PD_DataType dtype, PD_DataLayout layout,
                               const Schema* definition) const {
  const auto merit = [&](const Kernel* kernel) {
    return std::tuple(kernel->shadows_builtin, kernel->key.dtype == dtype,
                      preference(kernel->key.layout, layout));
  };
  const auto before = [](const Kernel* kernel, const auto& key) { return key_of(kernel) < key; };
  Choice choice;
  for (const PD_DataType served : {dtype, PD_DTYPE_UNDEFINED}) {
    auto at = std::lower_bound(all.begin(), all.end(), std::tuple(backend, served, PD_DataLayout{}),
                               before);
    for (; at != all.end() && (*at)->backend == backend && (*at)->key.dtype == served; ++at) {
      const Kernel* kernel = *at;
      if (definition && kernel->schema != definition) continue;
      if (!choice.best || merit(kernel) > merit(choice.best)) {
        choice = {kernel, nullptr};
      } else if (kernel->schema != choice.best->schema && key_of(kernel) == key_of(choice.best) &&
                 merit(kernel) == merit(choice.best)) {
        choice.rival = kernel;
      }
    }
  }
  return choice;
}

const Kernel* Op::find_kernel(const DeviceType& backend, PD_DataType dtype,
                              PD_DataLayout layout) const {
  const auto [best, rival] = bare_.kernels_.get().choose(backend.index, dtype, layout, only_);
  if (!rival) return best;
  fail(PD_ERROR_INVALID_ARGUMENT, "two plugins have an op ", quote(schema.name), " on ",
       backend.name, "; call ", quote(best->schema->info().qualified_name), " or ",
       quote(rival->schema->info().qualified_name));
}

const Schema* Op::definition_on(const DeviceType& backend) const {
  if (only_) return only_;
  const Schema* found = nullptr;
  for (const Kernel* kernel : kernels_.get().all) {
    if (kernel->backend != backend.index) continue;
    if (kernel->shadows_builtin) return kernel->schema;
    if (!found) found = kernel->schema;
  }
  for (const Kernel* composite : composites()) {
    if (!found && composite->backend == backend.index) found = composite->schema;
  }
  return found;
}

const Schema& Op::meaning_on(const DeviceType& backend) const {
  const Schema* definition = definition_on(backend);
  if (!definition) definition = definition_on(host_device().type());
  return definition ? *definition : schema;
}

void Op::fail_without_kernel(const Device& device, PD_DataType dtype,
                             std::string_view remark) const {
  std::vector<PD_DataType> dtypes;
  std::vector<std::string_view> elsewhere;
  for (const Kernel* kernel : bare_.kernels_.get().all) {
    if (only_ && kernel->schema != only_) continue;
    if (kernel->backend == device.type().index) {
      dtypes.push_back(kernel->key.dtype);
    } else {
      elsewhere.emplace_back(kernel->info.device_type);
    }
  }
  dtypes.erase(std::unique(dtypes.begin(), dtypes.end()), dtypes.end());
  elsewhere.erase(std::unique(elsewhere.begin(), elsewhere.end()), elsewhere.end());
  std::string known = concat("it has kernels there for ", join(dtypes));
  if (dtypes.empty()) {
    known = elsewhere.empty() ? "no loaded plugin has a kernel for it"
                              : concat("it has kernels only on ", join(elsewhere));
  }
  const char* asked = schema.is_builtin() ? schema.name.c_str() : name();
  fail(PD_ERROR_UNSUPPORTED, "op ", quote(asked), " has no ", kernel_words(dtype), " on ",
       device.type().name, "; ", known, remark, chooser(schema, dtype));
}

std::string kernel_words(PD_DataType dtype) {
  return dtype == PD_DTYPE_UNDEFINED ? "kernel" : concat(dtype, " kernel");
}

const OpTable& detail::publish_builtin_ops() {
  static Lazy<std::deque<Op>> builtins;
  const auto make = [] {
    auto ops = std::make_unique<std::deque<Op>>();
    for (const Schema& schema : builtin_schemas())
      ops->emplace_back(schema, ops->emplace_back(schema));
    return ops;
  };
  OpTable table;
  for (Op& op : builtins.get(make)) table.add(op.name(), &op);
  published_ops.begin_with(std::move(table));
  return published_ops.get();
}

void detail::fail_unknown_op(const char* name) {
  std::vector<std::string> names;
  // A qualified name is compared with those of its owner alone.
  const std::string_view asked = name, owner = asked.substr(0, asked.rfind(':') + 1);
  for (const Op* op : op_table().bare_names()) {
    std::string known = concat(owner, op->schema.name);
    if (op_table().find(known.c_str())) names.push_back(std::move(known));
  }
  fail(PD_ERROR_NOT_FOUND, "there is no op ", quote(name),
       names.empty() ? "; no loaded plugin of that name has ops" : suggestion(name, names));
}

RegistryUpdate::RegistryUpdate() {
  op_table();
  table_ = detail::published_ops.draft();
}

void RegistryUpdate::add(Schema& schema, std::string_view owner) {
  OpTable& table = table_->value;
  const auto add_name = [&](std::unique_ptr<Op> made) {
    Op* op = new_ops_.emplace_back(std::move(made)).get();
    table.add(op->name(), op);
    return op;
  };
  const Op* bare = table.find(schema.name.c_str());
  if (!bare) bare = add_name(std::make_unique<Op>(schema));
  // Two plugins may have one name.
  schema.set_owner(owner);
  for (int copy = 2; table.find(schema.info().qualified_name); ++copy)
    schema.set_owner(concat(owner, "#", copy));
  add_name(std::make_unique<Op>(schema, *bare));
}

void RegistryUpdate::add(const Kernel& kernel) {
  Op* op = table_->value.find(kernel.schema->name.c_str());
  auto& draft = kernels_[op];
  if (!draft) draft = op->kernels_.draft();
  (kernel.is_composite() ? draft->value.composites : draft->value.all).push_back(&kernel);
}

void RegistryUpdate::check_composites() const {
  std::vector<const Kernel*> all;
  bool has_new = false;
  for (Op* op : table_->value.bare_names()) {
    const auto draft = kernels_.find(op);
    const auto& composites =
        draft == kernels_.end() ? op->composites() : draft->second->value.composites;
    has_new |= composites.size() > op->composites().size();
    all.insert(all.end(), composites.begin(), composites.end());
  }
  if (has_new) refuse_circles(all);
}

void RegistryUpdate::prepare() {
  check_composites();
  for (auto& [op, draft] : kernels_) {
    Op::Kernels& kernels = draft->value;
    std::vector<const Kernel*>& all = kernels.all;
    if (all.empty()) continue;
    std::stable_sort(all.begin(), all.end(), [](auto a, auto b) { return key_of(a) < key_of(b); });
    for (size_t i = 0; i < all.size(); ++i) {
      const Kernel& first = *all[i];
      for (size_t j = i + 1; j < all.size() && key_of(all[j]) == key_of(&first); ++j) {
        if (may_share_key(first, *all[j])) continue;
        fail(PD_ERROR_PLUGIN, "duplicate kernel: op ", quote(first.info.op), " on ",
             first.info.device_type, " for ", first.key.dtype, ", layout ", first.key.layout,
             ", is already registered by plugin ", quote(first.plugin));
      }
    }
    // A dtype that only a kernel for every dtype serves is left to find_kernel().
    kernels.usual.assign(all.back()->backend + 1, {});
    for (const Kernel* kernel : all) {
      const auto [backend, dtype, layout] = key_of(kernel);
      const auto [best, rival] = kernels.choose(backend, dtype, PD_LAYOUT_NCHW, nullptr);
      kernels.usual[backend][dtype_index(dtype)] = rival ? nullptr : best;
    }
  }
}

void RegistryUpdate::commit() noexcept {
  for (auto& [op, entries] : kernels_) op->kernels_.publish(std::move(entries));
  detail::published_ops.publish(std::move(table_));
  for (auto& op : new_ops_)
    op.release();  // NOLINT(bugprone-unused-return-value): the table has them
}

}  // namespace pdplug
