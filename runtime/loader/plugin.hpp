// A plugin: what its init function registers, and the checks that all of it must pass.
#pragma once

#include <deque>
#include <map>
#include <unordered_set>

#include <pdplug/plugin.h>

#include "dispatch/registry.hpp"
#include "program/fusion/pattern.hpp"

namespace pdplug {

struct KernelRegistration {
  Signature signature;
  std::string backend;
  PD_KernelKey key;
  void (*define_args)(const PD_KernelKey*, PD_Kernel*);
  void (*run)(PD_KernelContext*);
  std::optional<std::string> needs;  // for a composite, whose backend may be "" for any
};

class Plugin {
 public:
  explicit Plugin(std::string path) : path_(std::move(path)) {}
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;

  // The plugin whose init function or static constructors are running on this thread. Fails if
  // there is none.
  static Plugin& initialising();
  void add_kernel(KernelRegistration registration);
  void add_op(Signature signature, Schema::Infer infer, uint32_t flags);
  Schema& registered_op(std::string_view name);  // fails unless the plugin has added it
  void add_pattern(std::string_view text);
  void add_arithmetic(uint32_t flags);
  void set_extension(const PD_DeviceExtension& extension);

  // These two run the plugin's code, which may register things. Nothing outside this object
  // changes.
  void open(void* (*open_file)(const std::string& path));
  void initialise(const PD_PluginDescriptor& descriptor);

  // The device types that its kernels are for, other than its own.
  std::vector<std::string> other_backends() const;

  // Checks it against what is loaded, starts its driver, and makes it all visible. After this it
  // must never be freed.
  void commit();

  void* handle() const { return handle_; }
  const PD_PluginInfo& info() const { return info_; }

 private:
  struct OwnKernel {
    Kernel kernel;
    Signature signature;
    std::string backend;
    std::optional<std::string> needs;
  };

  template <class Body>
  void run_as_initialising(Body&& body);
  void describe(const PD_PluginDescriptor& descriptor);
  const Schema& define(Signature signature, Schema::Infer infer, uint32_t flags);
  const Schema* own_op(std::string_view name) const;
  bool predates_builtin(const OwnKernel& entry) const;
  const Schema& op_for(const OwnKernel& entry);
  uint32_t backend_of(const OwnKernel& entry) const;
  void resolve_needs(Kernel& composite, const RegistryUpdate& update);

  void* handle_ = nullptr;
  std::string path_;
  std::string name_;
  std::string version_;
  bool written_for_paddle_ = false;
  std::unique_ptr<DeviceType> device_type_ =
      std::make_unique<DeviceType>();  // nameless if it has none
  std::deque<Schema> schemas_;
  std::unordered_map<std::string_view, Schema*> schema_by_name_;
  std::deque<OwnKernel> kernels_;
  std::deque<Pattern> patterns_;
  std::unordered_set<std::string_view> kernel_ops_;
  std::vector<const PD_KernelInfo*> kernel_infos_;
  std::vector<const PD_KernelInfo*> composite_infos_;
  std::deque<Kernel> composites_on_host_;
  std::map<std::string, const Schema*> set_aside_;  // a kernel's signature, and its op
  std::vector<const char*> set_aside_texts_;
  PD_PluginInfo info_{};
};

}  // namespace pdplug
