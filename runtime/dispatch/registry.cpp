#include "dispatch/registry.hpp"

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

}  // namespace

const Kernel* Op::find_kernel(const DeviceType& backend, PD_DataType dtype, PD_DataLayout layout,
                              const Schema* definition) const {
  const std::vector<Entry>& entries = kernels_.get().entries;
  const Entry wanted{key_of(backend.index, dtype), nullptr};
  const Kernel* best = nullptr;
  for (auto entry = std::lower_bound(entries.begin(), entries.end(), wanted);
       entry != entries.end() && entry->key == wanted.key; ++entry) {
    if (definition && entry->kernel->schema != definition) continue;
    if (!best ||
        preference(entry->kernel->key.layout, layout) > preference(best->key.layout, layout))
      best = entry->kernel;
  }
  return best || dtype == PD_DTYPE_UNDEFINED
             ? best
             : find_kernel(backend, PD_DTYPE_UNDEFINED, layout, definition);
}

const Schema* Op::definition_on(const DeviceType& backend) const {
  for (const Entry& entry : kernels_.get().entries) {
    if (entry.kernel->backend == backend.index) return entry.kernel->schema;
  }
  return nullptr;
}

void Op::fail_without_kernel(const Device& device, PD_DataType dtype,
                             std::string_view remark) const {
  std::vector<PD_DataType> dtypes;
  std::vector<std::string_view> elsewhere;
  for (const Entry& entry : kernels_.get().entries) {
    if (entry.kernel->backend == device.type().index) {
      dtypes.push_back(entry.kernel->key.dtype);
    } else {
      elsewhere.emplace_back(entry.kernel->info.device_type);
    }
  }
  dtypes.erase(std::unique(dtypes.begin(), dtypes.end()), dtypes.end());
  elsewhere.erase(std::unique(elsewhere.begin(), elsewhere.end()), elsewhere.end());
  std::string known = concat("it has kernels there for ", join(dtypes));
  if (dtypes.empty()) {
    known = elsewhere.empty() ? "no loaded plugin has a kernel for it"
                              : concat("it has kernels only on ", join(elsewhere));
  }
  fail(PD_ERROR_UNSUPPORTED, "op ", quote(schema.name), " has no ", kernel_words(dtype), " on ",
       device.type().name, "; ", known, remark, chooser(schema, dtype));
}

std::string kernel_words(PD_DataType dtype) {
  return dtype == PD_DTYPE_UNDEFINED ? "kernel" : concat(dtype, " kernel");
}

const OpTable& op_table() {
  if (const OpTable* table = published_ops.latest()) return *table;
  static Lazy<std::deque<Op>> builtins;
  const auto make = [] {
    return std::make_unique<std::deque<Op>>(builtin_schemas().begin(), builtin_schemas().end());
  };
  OpTable table;
  for (Op& op : builtins.get(make)) table.add(op.schema.name.c_str(), &op);
  published_ops.begin_with(std::move(table));
  return published_ops.get();
}

const Op& find_op(const char* name) {
  const OpTable& table = op_table();
  if (const Op* op = table.find(name)) return *op;
  std::vector<std::string> names;
  names.reserve(table.in_order().size());
  for (const Op* op : table.in_order()) names.push_back(op->schema.name);
  fail(PD_ERROR_NOT_FOUND, "there is no op ", quote(name), suggestion(name, names));
}

RegistryUpdate::RegistryUpdate() {
  op_table();
  table_ = published_ops.draft();
}

Op& RegistryUpdate::add(const Schema& schema) {
  if (Op* known = table_->value.find(schema.name.c_str())) return *known;
  Op& op = *new_ops_.emplace_back(std::make_unique<Op>(schema));
  table_->value.add(schema.name.c_str(), &op);
  return op;
}

void RegistryUpdate::add(const Kernel& kernel) {
  Op* op = &add(*kernel.schema);
  auto& entries = kernels_[op];
  if (!entries) entries = op->kernels_.draft();
  entries->value.entries.push_back({Op::key_of(kernel.backend, kernel.key.dtype), &kernel});
}

void RegistryUpdate::prepare() {
  const auto full_key = [](const Op::Entry& entry) {
    return std::pair(entry.key, entry.kernel->key.layout);
  };
  for (auto& [op, draft] : kernels_) {
    std::vector<Op::Entry>& entries = draft->value.entries;
    std::stable_sort(entries.begin(), entries.end(),
                     [&](const auto& a, const auto& b) { return full_key(a) < full_key(b); });
    const auto twice = std::adjacent_find(
        entries.begin(), entries.end(),
        [&](const auto& a, const auto& b) { return full_key(a) == full_key(b); });
    if (twice == entries.end()) continue;
    const Kernel& first = *twice->kernel;
    fail(PD_ERROR_PLUGIN, "duplicate kernel: op ", quote(first.info.op), " on ",
         first.info.device_type, " for ", first.key.dtype, ", layout ", first.key.layout,
         ", is already registered by plugin ", quote(first.plugin));
  }
}

void RegistryUpdate::commit() noexcept {
  for (auto& [op, entries] : kernels_) op->kernels_.publish(std::move(entries));
  published_ops.publish(std::move(table_));
  for (auto& op : new_ops_)
    op.release();  // NOLINT(bugprone-unused-return-value): the table has them
}

}  // namespace pdplug
