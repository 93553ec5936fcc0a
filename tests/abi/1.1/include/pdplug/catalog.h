/* Loading plugins, and listing what is loaded. Everything returned here lasts as long as the
 * process and never changes. A plugin is native code with all of the process's rights. */
#ifndef PDPLUG_CATALOG_H
#define PDPLUG_CATALOG_H

#include <pdplug/registry.h>

PD_DETAIL_BEGIN_C

typedef struct PD_KernelInfo {
  size_t size;
  const char* op;
  const char* device_type; /* as it was registered */
  PD_DataType dtype;
  PD_DataLayout layout;
  const struct PD_OpInfo* definition; /* of its op: the plugin's own, or else pdplug's */
  /* What the kernel takes, for each input and then each output. The host converts other tensors.
   * PD_DTYPE_UNDEFINED is any dtype. */
  const PD_DataType* arg_dtypes;
  const PD_DataLayout* arg_layouts;
  /* For a composite, what it was registered with; NULL for a kernel. A composite for any device
   * has the device type "". Since 1.1. */
  const char* needs;
} PD_KernelInfo;

typedef struct PD_PluginInfo {
  size_t size;
  const char* name;
  const char* version;
  const char* path;
  uint32_t abi_major;
  uint32_t abi_minor;
  const char* device_type; /* "" for a plugin with kernels alone */
  size_t device_count;
  const char* no_device_reason; /* the plugin's reason for a count of 0, or "" */
  size_t kernel_count;
  const PD_KernelInfo* const* kernels;
  /* The signatures of the kernels that were left out because they do not match their op. */
  size_t set_aside_count;
  const char* const* set_aside;
  /* What the plugin filled in; NULL if it has no device type. Calling these directly bypasses the
   * host's cache and stream order, and must follow the device's first use through the host. */
  const C_DeviceInterface* device_table;
  const PD_DeviceExtension* device_extension;
  /* Its composites, which are not among its kernels. Since 1.1. */
  size_t composite_count;
  const PD_KernelInfo* const* composites;
  uint32_t arithmetic; /* the PD_ARITHMETIC_* bits that it declared. Since 1.1. */
} PD_PluginInfo;

typedef struct PD_ArgInfo {
  size_t size;
  const char* name;
  PD_KernelArgumentType kind;
  const char* default_value; /* as PD_VALUE_TEXT; NULL if the argument must be given */
  bool is_written;           /* an input that the op changes in place, `Tensor!`. Since 1.1. */
} PD_ArgInfo;

/* The level of a built-in op. It does not affect how the op is called. Since 1.1. */
enum {
  PD_OP_LEVEL_CORE = 1,      /* one of the few ops that the others can be made from */
  PD_OP_LEVEL_COMPOSITE = 2, /* it can be made from other ops */
  PD_OP_LEVEL_FUSED = 3      /* a composite that vendors' libraries have as one kernel */
};

typedef struct PD_OpInfo {
  size_t size;
  const char* name;
  const char* signature;
  size_t input_count;
  size_t attr_count;
  size_t output_count;
  const PD_ArgInfo* const* args; /* the inputs, then the attributes, then the outputs */
  const char* summary;           /* what it does, in Markdown; "" for a plugin's own op */
  /* From 1, in the order that a device should gain kernels; 0 for a plugin's own op. */
  uint32_t tier;
  uint32_t flags; /* PD_OP_* bits */
  /* "pdplug::add" for a built-in op, and "PLUGIN::NAME" for a plugin's own. Every function that
   * takes an op's name takes this too, and then means this op on any device. Since 1.1. */
  const char* qualified_name;

  /* Since 1.1. For a plugin's own op, each field from here to `timed_flops` is 0, empty or "". */
  uint32_t since_minor; /* the minor version of the ABI that added the op */
  uint32_t level;       /* a PD_OP_LEVEL_* value */
  /* The op is defined for kernels of these dtypes. */
  size_t dtype_count;
  const PD_DataType* dtypes;
  /* Small calls that are valid in each of those dtypes, with "; " between them. A later release may
   * choose other calls. A call is a list of NAME=VALUE with spaces between, such as
   * "x=int64[3]<5 weight=[5,4] padding_idx=1". Arguments that it does not name are left out.
   * - An input's value is its shape. A list is named once for each of its tensors.
   * - A tensor has the kernel's dtype, unless a dtype's name or "wide" comes before the shape.
   *   "wide" is float32 where the kernel's dtype is a 16-bit float, and otherwise the kernel's.
   * - After the shape, ">0" says that the elements must be positive, and "<N" that they are indices
   *   from 0 to N - 1.
   * - An attribute's value is as for PD_VALUE_TEXT. A DataType may also be "key", the kernel's
   *   dtype, or "other", which is float16 for a float32 kernel and float32 for the rest. */
  const char* samples;
  /* One such call of a realistic size, and the floating-point operations in it. The count is 0 if
   * memory, not arithmetic, limits the op's speed. */
  const char* timed_sample;
  double timed_flops;

  /* Since 1.1. What PD_RegisterOpGradient and PD_RegisterOpServes have given, or else NULL. */
  const struct PD_OpInfo* gradient;
  const char* serves;
} PD_OpInfo;

/* Loads a plugin, wholly or not at all; loading it again returns the same. `plugin` is a path if it
 * has a '/' or ends in ".so". Otherwise it is a NAME, and libpdplug_NAME.so is looked for in the
 * folders of PDPLUG_PLUGIN_PATH, among the bundled plugins, and then in added folders. A refused
 * load may be tried again, and then runs the plugin's init function again. Since 1.0. */
const PD_PluginInfo* PD_LoadPlugin(const char* plugin, PD_Status* status);

/* Makes `folder`, which must exist, the last in which plugins are looked for by name. It loads
 * nothing, and adding a folder again changes nothing. Since 1.0. */
void PD_AddPluginFolder(const char* folder, PD_Status* status);

/* Loads every plugin that PD_LoadPlugin would find by name, the simulator last. If some are refused
 * the rest are still loaded, and the failure names each. Since 1.0. */
void PD_LoadAllPlugins(PD_Status* status);

/* The same without the simulator, for a host that picks a device by itself. Since 1.1. */
void PD_LoadHardwarePlugins(PD_Status* status);

/* In order of loading; NULL past the last. Since 1.0. */
const PD_PluginInfo* PD_GetPluginAt(size_t index);
const PD_OpInfo* PD_GetOpAt(size_t index);

/* If several ops have the name, this and PD_GetOpAt give the first to be defined. Since 1.0. */
const PD_OpInfo* PD_GetOp(const char* name, PD_Status* status);

/* The op that a call of `name` means on `place`: that of the device's kernels, or else that of the
 * host's. A NULL `place` is the host. Since 1.1. */
const PD_OpInfo* PD_GetOpOn(const char* name, PD_Place* place, PD_Status* status);

/* The kernel or composite that runs a call of `op` on `place`, where `dtype` chooses the kernel. If
 * there is neither, so that the call would fall back, the result is NULL and this succeeds. A NULL
 * `place` is the host. Since 1.1. */
const PD_KernelInfo* PD_GetKernelOn(const char* op, PD_Place* place, PD_DataType dtype,
                                    PD_Status* status);

PD_DETAIL_END_C
#endif
