// A registered kernel, and what it needs of its tensors.
#pragma once

#include "ops/schema.hpp"

struct PD_KernelKey {
  PD_DataType dtype;
  PD_DataLayout layout;
};

struct PD_TensorArgDef {
  std::optional<PD_DataType> dtype;  // only if the kernel set one; UNDEFINED means any
  PD_DataLayout layout;

  // Filled by PD_Kernel::attach.
  PD_DataType required_dtype = PD_DTYPE_UNDEFINED;  // what the kernel must get; UNDEFINED for any

  bool converts_dtype() const { return dtype && *dtype != PD_DTYPE_UNDEFINED; }
  bool takes_strides() const { return layout == PD_LAYOUT_STRIDED; }
  bool names_layout() const { return layout != PD_LAYOUT_ANY && layout != PD_LAYOUT_STRIDED; }
};

struct PD_KernelArgsDef {
  std::vector<PD_TensorArgDef> inputs;
  std::vector<PD_TensorArgDef> outputs;
};

// Never changed or freed once its plugin is loaded.
struct PD_Kernel {
  void (*run)(PD_KernelContext*) = nullptr;
  PD_KernelArgsDef args;
  PD_KernelKey key{};
  const pdplug::Schema* schema = nullptr;
  uint32_t backend = 0;  // a DeviceType's index
  const char* plugin = "";
  // pdplug has gained an op of this name since the plugin was built. The name keeps the plugin's
  // meaning wherever this kernel serves.
  bool shadows_builtin = false;
  PD_KernelInfo info{};
  std::vector<PD_DataType> arg_dtypes;  // these two are for `info`
  std::vector<PD_DataLayout> arg_layouts;

  // Sets the schema, and works out from it what each tensor must be like.
  void attach(const pdplug::Schema& op);
};

namespace pdplug {
using Kernel = ::PD_Kernel;
using ArgDef = ::PD_TensorArgDef;
}  // namespace pdplug
