// A plugin: what its init function registers, and the checks that all of it must pass.
#pragma once

#include <deque>
#include <unordered_set>

#include <pdplug/plugin.h>

#include "dispatch/registry.hpp"

namespace pdplug {

struct KernelRegistration {
  Signature signature;
  std::string backend;
  PD_KernelKey key;
  void (*define_args)(const PD_KernelKey*, PD_Kernel*);
  void (*run)(PD_KernelContext*);
};

class Plugin {
 public:
  Plugin(void* handle, std::string path, const PD_PluginDescriptor& descriptor);
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;

  // The plugin whose init function is running on this thread. Fails if there is none.
  static Plugin& initialising();
  void add_kernel(KernelRegistration registration);
  void add_op(Signature signature, Schema::Infer infer, uint32_t flags);
  void set_extension(const PD_DeviceExtension& extension);

  // Runs the init function. Nothing outside this object changes.
  void initialise();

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
  };

  const Schema& define(Signature signature, Schema::Infer infer, uint32_t flags);
  const Schema* schema_for(const OwnKernel& entry);

  void* handle_;
  std::string path_;
  std::string name_;
  std::string version_;
  void (*init_)(CustomRuntimeParams*);
  std::unique_ptr<DeviceType> device_type_ =
      std::make_unique<DeviceType>();  // nameless if it has none
  std::deque<Schema> schemas_;
  std::unordered_map<std::string_view, const Schema*> schema_by_name_;
  std::deque<OwnKernel> kernels_;
  std::unordered_set<std::string_view> kernel_ops_;
  std::vector<const PD_KernelInfo*> kernel_infos_;
  PD_PluginInfo info_;
};

}  // namespace pdplug
