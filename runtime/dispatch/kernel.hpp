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

namespace pdplug {

class Op;

// An op that a composite calls. PD_RegisterComposite explains the choices.
struct Need {
  const Op* op = nullptr;                  // by its qualified name
  PD_DataType dtype = PD_DTYPE_UNDEFINED;  // undefined for the call's
  bool widens = true;                      // a 16-bit float call needs float32
  bool is_kernel = false;                  // another composite will not do
};

}  // namespace pdplug

// A kernel or a composite. Never changed or freed once its plugin is loaded.
struct PD_Kernel {
  static constexpr uint32_t kAnyBackend = UINT32_MAX;  // for a composite

  bool is_composite() const { return info.needs != nullptr; }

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

  std::vector<pdplug::Need> needs;
  // A composite for any device, as one for the host alone. A call that has it falls back.
  const PD_Kernel* on_host = nullptr;

  // Sets the schema, and works out from it what each tensor must be like.
  void attach(const pdplug::Schema& op);
};

namespace pdplug {
using Kernel = ::PD_Kernel;
using ArgDef = ::PD_TensorArgDef;
}  // namespace pdplug
