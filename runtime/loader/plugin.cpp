#include "loader/plugin.hpp"

#include <cstring>
#include <filesystem>
#include <set>

#include "dispatch/composite.hpp"
#include "loader/device_setup.hpp"
#include "loader/loader.hpp"

namespace pdplug {
namespace {

constexpr size_t kMaxKernels = 1'000'000;

thread_local Plugin* plugin_in_init = nullptr;

// A Paddle backend registers kernels for copies to and from the host. pdplug has no such ops, so
// they get the shape inference of `assign`.
Schema::Infer paddles_inference(const Signature& signature) {
  const bool is_copy =
      (signature.name == "memcpy_d2h" || signature.name == "memcpy_h2d") &&
      signature.same_kinds(Signature::parse("copy(Tensor x, int to) -> (Tensor out)"));
  return is_copy ? find_op("pdplug::assign").schema.infer() : nullptr;
}

void take_dtypes_as_paddle_does(PD_KernelArgsDef& args, const Schema& op) {
  // In Paddle 3.0's headers, OutputAt gives an input's definition. Paddle casts nothing by it.
  if (op.key_input() < args.inputs.size()) args.inputs[op.key_input()].dtype.reset();
  // Paddle does not check dtypes either, so kernels seldom declare that an index or a mask has its
  // own.
  if (op.infer()) return;
  const auto accept = [](ArgDef& def) { def.dtype = def.dtype.value_or(PD_DTYPE_UNDEFINED); };
  for (size_t i = 1; i < args.inputs.size(); ++i) accept(args.inputs[i]);
  for (ArgDef& def : args.outputs) accept(def);
}

}  // namespace

void Plugin::describe(const PD_PluginDescriptor& descriptor) {
  name_ = descriptor.name ? descriptor.name : std::filesystem::path(path_).stem().string();
  version_ = descriptor.version ? descriptor.version : "";
  if (name_.empty() || name_.size() > PD_MAX_NAME_BYTES)
    fail(PD_ERROR_PLUGIN, "its name must have 1 to ", PD_MAX_NAME_BYTES, " bytes");
  if (!descriptor.init) fail(PD_ERROR_PLUGIN, "its descriptor has no init function");
  info_.size = sizeof info_;
  info_.name = name_.c_str();
  info_.version = version_.c_str();
  info_.path = path_.c_str();
  info_.abi_major = descriptor.abi_major;
  info_.abi_minor = descriptor.abi_minor;
}

Plugin& Plugin::initialising() {
  if (!plugin_in_init)
    fail(PD_ERROR_INVALID_ARGUMENT, "this may be called only from a plugin's init function");
  return *plugin_in_init;
}

void Plugin::add_kernel(KernelRegistration registration) {
  if (kernels_.size() == kMaxKernels)
    fail(PD_ERROR_PLUGIN, "a plugin may have at most ", kMaxKernels, " kernels");
  if (!registration.needs || !registration.backend.empty())
    check_name("the backend", registration.backend);
  check_dtype_or_undefined(registration.key.dtype);
  check_layout(registration.key.layout);
  if (!registration.run) fail(PD_ERROR_INVALID_ARGUMENT, "the kernel function is null");
  OwnKernel& entry = kernels_.emplace_back(OwnKernel{{},
                                                     std::move(registration.signature),
                                                     std::move(registration.backend),
                                                     std::move(registration.needs)});
  kernel_ops_.insert(entry.signature.name);
  Kernel& kernel = entry.kernel;
  kernel.run = registration.run;
  kernel.key = registration.key;
  kernel.info.size = sizeof kernel.info;
  kernel.info.op = entry.signature.name.c_str();
  kernel.info.device_type = entry.backend.c_str();
  kernel.info.dtype = kernel.key.dtype;
  kernel.info.layout = kernel.key.layout;
  kernel.info.needs = entry.needs ? entry.needs->c_str() : nullptr;
  kernel.args.inputs.assign(entry.signature.inputs.size(), {{}, kernel.key.layout});
  kernel.args.outputs.assign(entry.signature.outputs.size(), {{}, kernel.key.layout});
  if (registration.define_args)
    FailureScope::run(PD_ERROR_PLUGIN, [&] { registration.define_args(&kernel.key, &kernel); });
}

void Plugin::add_op(Signature signature, Schema::Infer infer, uint32_t flags) {
  if (flags & ~uint32_t{PD_OP_ELEMENTWISE | PD_OP_PURE_INFERENCE | PD_OP_UPDATES_IN_PLACE})
    fail(PD_ERROR_INVALID_ARGUMENT, "unknown flags ", flags);
  if (const Schema* earlier = own_op(signature.name)) {
    // PD_BUILD_NEW_PHI_KERNEL registers its op again for each dtype.
    if (infer && earlier->infer() == infer && earlier->text() == signature.text() &&
        earlier->info().flags == flags)
      return;
    fail(PD_ERROR_PLUGIN, "duplicate op: ", quote(signature.name), " is registered twice");
  }
  // Paddle is given each kernel at once, and must not get one that is for the plugin's own op.
  if (kernel_ops_.count(signature.name))
    fail(PD_ERROR_PLUGIN, "the op ", quote(signature.name),
         " must be registered before its kernels");
  define(std::move(signature), infer, flags);
}

const Schema& Plugin::define(Signature signature, Schema::Infer infer, uint32_t flags) {
  Schema& schema = schemas_.emplace_back(std::move(signature), infer, flags);
  schema_by_name_[schema.name] = &schema;
  return schema;
}

Schema& Plugin::registered_op(std::string_view name) {
  const auto own = schema_by_name_.find(name);
  if (own == schema_by_name_.end())
    fail(PD_ERROR_PLUGIN, "the plugin has not registered an op ", quote(name), " yet");
  return *own->second;
}

void Plugin::add_pattern(std::string_view text) try {
  patterns_.emplace_back(text, [&](const std::string& name) -> const Schema& {
    const Schema* own = own_op(name);
    return own ? *own : find_op(name.c_str()).schema;
  });
} catch (const Error&) {
  rethrow_in("pattern ", patterns_.size() + 1);
}

void Plugin::add_arithmetic(uint32_t flags) {
  constexpr uint32_t kKnown =
      PD_ARITHMETIC_FLUSH_SUBNORMALS | PD_ARITHMETIC_TF32 | PD_ARITHMETIC_APPROXIMATE_FUNCTIONS;
  if (flags & ~kKnown)
    fail(PD_ERROR_INVALID_ARGUMENT, "the flags ", flags & ~kKnown, " are not PD_ARITHMETIC_* bits");
  info_.arithmetic |= flags;
}

void Plugin::set_extension(const PD_DeviceExtension& extension) {
  if (extension.size < sizeof extension.size)
    fail(PD_ERROR_INVALID_ARGUMENT, "the extension's size is not set");
  device_type_->extension = {};
  std::memcpy(&device_type_->extension, &extension, std::min(extension.size, sizeof extension));
}

template <class Body>
void Plugin::run_as_initialising(Body&& body) {
  Plugin* const outer = std::exchange(plugin_in_init, this);
  try {
    FailureScope::run(PD_ERROR_PLUGIN, body);
  } catch (...) {
    plugin_in_init = outer;
    throw;
  }
  plugin_in_init = outer;
}

// A plugin that was built against Paddle registers its kernels from static constructors.
void Plugin::open(void* (*open_file)(const std::string&)) {
  run_as_initialising([&] { handle_ = open_file(path_); });
}

void Plugin::initialise(const PD_PluginDescriptor& descriptor) {
  describe(descriptor);
  // A plugin built for a later Paddle clears the table by its own, larger size.
  struct RoomyTable {
    C_DeviceInterface table;
    char room[8192];
  };
  const auto roomy = std::make_unique<RoomyTable>();
  roomy->table.size = sizeof(C_DeviceInterface);
  CustomRuntimeParams params{};
  params.size = sizeof params;
  params.interface = &roomy->table;

  run_as_initialising([&] { descriptor.init(&params); });

  written_for_paddle_ = params.version.minor != 0;
  device_type_->table = roomy->table;
  if (params.device_type) {
    check_name("the device type", params.device_type);
    device_type_->name = params.device_type;
    check_callbacks(*device_type_);
  } else if (roomy->table.device_memory_allocate) {
    fail(PD_ERROR_PLUGIN, "it fills the device table but does not set device_type");
  } else if (kernels_.empty() && schemas_.empty() && patterns_.empty()) {
    fail(PD_ERROR_PLUGIN, "it registers no device, op or kernel");
  }
}

std::vector<std::string> Plugin::other_backends() const {
  std::set<std::string_view> names;
  for (const OwnKernel& entry : kernels_) names.insert(entry.backend);
  names.erase(device_type_->name);
  names.erase("");
  return {names.begin(), names.end()};
}

const Schema* Plugin::own_op(std::string_view name) const {
  const auto own = schema_by_name_.find(name);
  return own == schema_by_name_.end() ? nullptr : own->second;
}

// A source that was written for an earlier release may have been rebuilt, and then only its other
// arguments tell.
bool Plugin::predates_builtin(const OwnKernel& entry) const {
  const Signature& kernel = entry.signature;
  const Op* op = op_table().find(kernel.name.c_str());
  if (entry.needs || !op || op->schema.since_minor() == 0) return false;
  return op->schema.since_minor() > info_.abi_minor || !op->schema.same_kinds(kernel);
}

// Returns the op that the plugin's author meant by a kernel's name. That is the built-in op only if
// the plugin defines none of that name, and knew of the built-in one.
const Schema& Plugin::op_for(const OwnKernel& entry) {
  const Signature& kernel = entry.signature;
  if (const Schema* own = own_op(kernel.name)) {
    if (own->same_kinds(kernel)) return *own;
    fail(PD_ERROR_PLUGIN, "a kernel is ", kernel.text(), ", but the plugin's op is ", own->text());
  }
  if (predates_builtin(entry)) {
    for (const Plugin* earlier : loaded_plugins()) {
      if (const Schema* theirs = earlier->own_op(kernel.name)) return *theirs;
    }
  } else if (const Op* known = op_table().find(kernel.name.c_str())) {
    return known->schema;
  }
  return define(kernel, written_for_paddle_ ? paddles_inference(kernel) : nullptr, 0);
}

uint32_t Plugin::backend_of(const OwnKernel& entry) const {
  if (entry.backend.empty()) return Kernel::kAnyBackend;
  if (entry.backend == device_type_->name) return device_type_->index;
  if (const DeviceType* loaded = find_device_type(entry.backend)) return loaded->index;
  fail(PD_ERROR_PLUGIN, "its kernel for ", quote(entry.signature.name), " is for the device type ",
       quote(entry.backend), ", which is not loaded",
       suggestion(entry.backend, {device_type_->name, "cpu"}));
}

void Plugin::resolve_needs(Kernel& composite, const RegistryUpdate& update) try {
  composite.needs = parse_needs(composite.info.needs, [&](const std::string& name) -> const Op& {
    const Op* op = update.find(name.c_str());
    if (!op) detail::fail_unknown_op(name.c_str());
    const Schema* own = own_op(name);
    return *update.find((own ? *own : op->schema).info().qualified_name);
  });
  if (composite.backend != Kernel::kAnyBackend) return;
  Kernel& on_host = composites_on_host_.emplace_back(composite);
  on_host.backend = host_device().type().index;
  composite.on_host = &on_host;
} catch (const Error&) {
  rethrow_in("the needs of its composite for ", quote(composite.info.op));
}

void Plugin::commit() {
  DeviceType& own_type = *device_type_;
  const bool has_device = !own_type.name.empty();
  if (has_device && find_device_type(own_type.name))
    fail(PD_ERROR_PLUGIN, "duplicate device type: ", quote(own_type.name), " is already loaded");
  auto types = plugin_device_types().draft();
  own_type.index = static_cast<uint32_t>(types->value.size() + 1);

  RegistryUpdate update;
  size_t added_ops = 0;
  const auto add_new_ops = [&] {
    while (added_ops < schemas_.size()) update.add(schemas_[added_ops++], name_);
  };
  add_new_ops();
  for (OwnKernel& entry : kernels_) {
    entry.kernel.backend = backend_of(entry);
    const Schema& op = op_for(entry);
    add_new_ops();
    if (!op.same_kinds(entry.signature)) {
      set_aside_.emplace(entry.signature.text(), &op);
      continue;
    }
    if (written_for_paddle_) take_dtypes_as_paddle_does(entry.kernel.args, op);
    entry.kernel.plugin = name_.c_str();
    entry.kernel.shadows_builtin = predates_builtin(entry);
    entry.kernel.attach(op);
    update.add(entry.kernel);
    (entry.needs ? composite_infos_ : kernel_infos_).push_back(&entry.kernel.info);
  }
  for (OwnKernel& entry : kernels_) {
    if (entry.needs && entry.kernel.schema) resolve_needs(entry.kernel, update);
  }
  update.prepare();
  auto patterns = loaded_patterns.draft();
  auto next = patterns->value.begin();
  for (const Pattern& pattern : patterns_) next = patterns->value.insert(next, &pattern) + 1;
  for (const auto& [signature, schema] : set_aside_) {
    set_aside_texts_.push_back(signature.c_str());
    warn(concat("plugin ", quote(name_), ": the kernel ", signature,
                " is set aside, because the op is ", schema->text()));
  }
  if (has_device) {
    info_.device_table = &own_type.table;
    info_.device_extension = &own_type.extension;
    types->value.push_back(&own_type);
    discover_devices(own_type);
  }

  info_.device_type = own_type.name.c_str();
  info_.device_count = own_type.devices.size();
  info_.no_device_reason = own_type.no_device_reason.c_str();
  info_.kernel_count = kernel_infos_.size();
  info_.kernels = kernel_infos_.data();
  info_.composite_count = composite_infos_.size();
  info_.composites = composite_infos_.data();
  info_.set_aside_count = set_aside_texts_.size();
  info_.set_aside = set_aside_texts_.data();
  // Kernels first, so that no thread can hold one of the devices and yet miss them.
  update.commit();
  loaded_patterns.publish(std::move(patterns));
  if (has_device) plugin_device_types().publish(std::move(types));
}

}  // namespace pdplug
