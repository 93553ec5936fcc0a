// Giving Paddle a KernelObject for a device, and which of its ops can be given one.
#ifndef PDPLUG_DETAIL_PADDLE_REGISTRATION_HPP
#define PDPLUG_DETAIL_PADDLE_REGISTRATION_HPP

#include <pdplug/detail/paddle_fallback.hpp>
#include <pdplug/detail/paddle_fallback_sharing.hpp>

#include <string_view>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// The dtypes that a KernelObject may be for. Needs can_read_signatures().
[[gnu::cold]] inline std::vector<PD_DataType> paddles_dtypes() {
  std::vector<PD_DataType> dtypes{PD_DTYPE_FLOAT8_E4M3FN, PD_DTYPE_FLOAT8_E5M2};
  for (int number = PD_DTYPE_BOOL; number <= PD_DTYPE_COMPLEX128; ++number) {
    if (number < PD_DTYPE_UINT16 || number > PD_DTYPE_UINT64 || has_wide_unsigned())
      dtypes.push_back(static_cast<PD_DataType>(number));
  }
  return dtypes;
}

// Paddle calls these for views, with strides that no fallback follows.
inline bool is_for_views(std::string_view op) { return op == "contiguous" || op == "strided_copy"; }

// Besides dense tensors, a kernel may read the sparse gradient of an embedding.
inline bool has_servable_tensors(const ArgsDef& arguments) {
  const auto is_dense = [](const TensorDef& def) { return kind_of(def) != PD_ARG_TYPE_CONTEXT; };
  return std::all_of(arguments.outputs.begin(), arguments.outputs.end(), is_dense) &&
         std::all_of(arguments.inputs.begin(), arguments.inputs.end(), [&](const TensorDef& def) {
           return is_dense(def) || std::strcmp(def.type->name(), "N3phi12SelectedRowsE") == 0;
         });
}

// Each op that a KernelObject can serve. The rest are left to Paddle: those that it has a kernel of
// for every device, those with which a graph keeps tensors on the host, and those of other tensors.
[[gnu::cold]] inline std::vector<const PaddlesOp*> servable_ops() {
  std::vector<const PaddlesOp*> ops;
  for (const std::string& name : paddles_ops()) {
    const PaddlesKernel* kernel = paddles_kernel(name.c_str());
    if (!kernel || !kernel->eager || paddles_kernel(name.c_str(), kCustomBackend)) continue;
    if (name == "data" || name == "fetch" || name == "full_int_array") continue;
    const Signature signature = signature_of(*kernel);
    if (has_servable_tensors(kernel->arguments) && signature.fits_eager_arguments())
      ops.push_back(new PaddlesOp{name, signature});
  }
  return ops;
}

// Declares the tensors as the CPU's kernel does, if there is one. A sparse one is to be on the
// host.
[[gnu::cold]] inline void register_object(const char* device_type, const CpuFallback* kernel) {
  static const CpuFallback* registering = nullptr;  // `define_args` has no parameter for it
  registering = kernel;
  // The C API refuses float8, so the key gets its dtype here, just before Paddle stores it.
  const auto define_args = [](const PD_KernelKey* key, PD_Kernel* made) {
    reinterpret_cast<KernelKey*>(const_cast<PD_KernelKey*>(key))->dtype =
        paddles_number(registering->dtype);
    const PaddlesKernel* model = registering->cpus_kernel();
    if (!model) return;
    auto& args = *reinterpret_cast<ArgsDef*>(PD_DETAIL_PADDLES(PD_KernelGetArgsDef)(made, nullptr));
    for (const auto side : {&ArgsDef::inputs, &ArgsDef::outputs}) {
      TensorDef* ours = (args.*side).begin();
      for (const TensorDef& theirs : model->arguments.*side) {
        const bool is_anywhere = side == &ArgsDef::inputs && theirs.key.backend == kAnyBackend;
        const bool is_sparse = kind_of(theirs) == PD_ARG_TYPE_CONTEXT;
        const Backend backend = is_anywhere || is_sparse ? theirs.key.backend : ours->key.backend;
        *ours++ = {{backend, theirs.key.layout, theirs.key.dtype}, theirs.type};
      }
    }
  };
  const bool is_float8 = kernel->dtype > PD_DTYPE_COMPLEX128;
  if (is_float8 && !kernel->cpus_kernel()) return;
  Signature kinds = kernel->op.signature;
  for (Kinds* tensors : {&kinds.inputs, &kinds.outputs})
    std::replace(tensors->begin(), tensors->end(), PD_ARG_TYPE_CONTEXT, PD_ARG_TYPE_TENSOR);
  const Entries entries = entries_for(kernel);
  PD_DETAIL_PADDLES(PD_RegisterPhiKernel)(
      kernel->op.name.c_str(), device_type, is_float8 ? PD_DTYPE_UNDEFINED : kernel->dtype,
      PD_LAYOUT_ANY, kinds.inputs.size(), kinds.inputs.data(), kinds.attributes.size(),
      kinds.attributes.data(), kinds.outputs.size(), kinds.outputs.data(), define_args,
      entries.graph, entries.eager);
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
