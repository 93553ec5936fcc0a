// Registering kernels, ops and device extensions.
#include "guard.hpp"

#include "loader/plugin.hpp"

using namespace pdplug;

namespace {

PD_List handles_of(std::vector<ArgDef>& defs) {
  return owned_list<void*>(defs.size(), [&](size_t i) { return &defs[i]; });
}

}  // namespace

void PD_RegisterPhiKernel(const char* op, const char* backend, PD_DataType dtype,
                          PD_DataLayout layout, size_t input_count,
                          PD_KernelArgumentType* input_kinds, size_t attr_count,
                          PD_KernelArgumentType* attr_kinds, size_t output_count,
                          PD_KernelArgumentType* output_kinds,
                          void (*define_args)(const PD_KernelKey*, PD_Kernel*),
                          void (*kernel)(PD_KernelContext*), void* /*eager_entry*/) {
  PD_GUARD(nullptr) {
    const std::string_view name = PD_TEXT(op);
    try {
      Plugin::initialising().add_kernel(
          {Signature::from_kinds(name, PD_ARRAY(input_kinds, input_count),
                                 PD_ARRAY(attr_kinds, attr_count),
                                 PD_ARRAY(output_kinds, output_count)),
           std::string(PD_TEXT(backend)),
           {dtype, layout},
           define_args,
           kernel,
           std::nullopt});
    } catch (const Error&) {
      rethrow_in("registering a kernel for ", quote(name));
    }
  };
}

void PD_RegisterComposite(const char* op, const char* backend, PD_DataType dtype, const char* needs,
                          size_t input_count, const PD_KernelArgumentType* input_kinds,
                          size_t attr_count, const PD_KernelArgumentType* attr_kinds,
                          size_t output_count, const PD_KernelArgumentType* output_kinds,
                          void (*define)(PD_KernelContext*)) {
  PD_GUARD(nullptr) {
    const std::string_view name = PD_TEXT(op);
    try {
      Plugin::initialising().add_kernel(
          {Signature::from_kinds(name, PD_ARRAY(input_kinds, input_count),
                                 PD_ARRAY(attr_kinds, attr_count),
                                 PD_ARRAY(output_kinds, output_count)),
           backend ? backend : "",
           {dtype, PD_LAYOUT_STRIDED},
           nullptr,
           define,
           std::string(&PD_NEED(needs))});
    } catch (const Error&) {
      rethrow_in("registering a composite for ", quote(name));
    }
  };
}

void PD_RegisterOpGradient(const char* op, const char* gradient) {
  PD_GUARD(nullptr) {
    const std::string_view name = PD_TEXT(op), gradient_name = PD_TEXT(gradient);
    Plugin& plugin = Plugin::initialising();
    plugin.registered_op(name).set_gradient(plugin.registered_op(gradient_name));
  };
}

void PD_RegisterOpServes(const char* op, const char* framework_op) {
  PD_GUARD(nullptr) {
    const std::string_view name = PD_TEXT(op), served = PD_TEXT(framework_op);
    Plugin::initialising().registered_op(name).set_served_op(served);
  };
}

void PD_RegisterPattern(const char* pattern) {
  PD_GUARD(nullptr) { Plugin::initialising().add_pattern(PD_TEXT(pattern)); };
}

void PD_RegisterArithmetic(uint32_t flags) {
  PD_GUARD(nullptr) { Plugin::initialising().add_arithmetic(flags); };
}

void PD_RegisterOp(const char* signature, void (*infer)(PD_InferMetaContext*), uint32_t flags) {
  PD_GUARD(nullptr) {
    Plugin::initialising().add_op(Signature::parse(PD_TEXT(signature)), infer, flags);
  };
}

void PD_RegisterOperator(const char* op, size_t input_count, PD_KernelArgumentType* input_kinds,
                         size_t attr_count, PD_KernelArgumentType* attr_kinds, size_t output_count,
                         PD_KernelArgumentType* output_kinds, void (*infer)(PD_InferMetaContext*)) {
  PD_GUARD(nullptr) {
    Plugin::initialising().add_op(
        Signature::from_kinds(PD_TEXT(op), PD_ARRAY(input_kinds, input_count),
                              PD_ARRAY(attr_kinds, attr_count),
                              PD_ARRAY(output_kinds, output_count)),
        infer, 0);
  };
}

void PD_RegisterDeviceExtension(const PD_DeviceExtension* extension) {
  PD_GUARD(nullptr) { Plugin::initialising().set_extension(PD_NEED(extension)); };
}

PD_DataType PD_KernelKeyGetDataType(PD_KernelKey* key, PD_Status* status) {
  PD_GUARD(status) { return PD_NEED(key).dtype; };
}

PD_DataLayout PD_KernelKeyGetLayout(PD_KernelKey* key, PD_Status* status) {
  PD_GUARD(status) { return PD_NEED(key).layout; };
}

PD_KernelArgsDef* PD_KernelGetArgsDef(PD_Kernel* kernel, PD_Status* status) {
  PD_GUARD(status) { return &PD_NEED(kernel).args; };
}

PD_List PD_KernelArgsDefGetInputArgDefs(PD_KernelArgsDef* args, PD_Status* status) {
  PD_GUARD(status) { return handles_of(PD_NEED(args).inputs); };
}

PD_List PD_KernelArgsDefGetOutputArgDefs(PD_KernelArgsDef* args, PD_Status* status) {
  PD_GUARD(status) { return handles_of(PD_NEED(args).outputs); };
}

void PD_TensorArgDefSetDataType(PD_TensorArgDef* arg, PD_DataType dtype, PD_Status* status) {
  PD_GUARD(status) {
    check_dtype_or_undefined(dtype);
    PD_NEED(arg).dtype = dtype;
  };
}

void PD_TensorArgDefSetDataLayout(PD_TensorArgDef* arg, PD_DataLayout layout, PD_Status* status) {
  PD_GUARD(status) {
    check_layout(layout);
    PD_NEED(arg).layout = layout;
  };
}
