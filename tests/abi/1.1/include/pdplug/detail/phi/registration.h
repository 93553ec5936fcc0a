// PD_BUILD_PHI_KERNEL and PD_BUILD_NEW_PHI_KERNEL, and what their trailing body sees.
#ifndef PDPLUG_DETAIL_PHI_REGISTRATION_H
#define PDPLUG_DETAIL_PHI_REGISTRATION_H

#include <paddle/common/exception.h>
#include <paddle/phi/backends/device_ext.h>
#include <pdplug/detail/phi/arguments.h>

#include <pdplug/detail/entries.hpp>

namespace phi::capi {

class TensorArgDef : public WrapperBase<PD_TensorArgDef> {
 public:
  using WrapperBase::WrapperBase;

  TensorArgDef& SetDataType(PD_DataType dtype) {
    call(PD_TensorArgDefSetDataType, dtype);
    return *this;
  }
  TensorArgDef& SetDataLayout(PD_DataLayout layout) {
    call(PD_TensorArgDefSetDataLayout, layout);
    return *this;
  }
};

class KernelArgsDef : public WrapperBase<PD_KernelArgsDef> {
 public:
  using WrapperBase::WrapperBase;

  std::vector<TensorArgDef> input_defs() const { return defs(PD_KernelArgsDefGetInputArgDefs); }
  std::vector<TensorArgDef> output_defs() const { return defs(PD_KernelArgsDefGetOutputArgDefs); }

 private:
  std::vector<TensorArgDef> defs(PD_List (*getter)(PD_KernelArgsDef*, PD_Status*)) const {
    return pd::detail::wrapped<TensorArgDef, PD_TensorArgDef*>(call(getter));
  }
};

class KernelKey : public WrapperBase<PD_KernelKey> {
 public:
  using WrapperBase::WrapperBase;

  PD_DataType dtype() const { return call(PD_KernelKeyGetDataType); }
  PD_DataLayout layout() const { return call(PD_KernelKeyGetLayout); }
};

class Kernel : public WrapperBase<PD_Kernel> {
 public:
  using WrapperBase::WrapperBase;

  KernelArgsDef args_def() const { return KernelArgsDef(call(PD_KernelGetArgsDef)); }
  TensorArgDef InputAt(size_t index) const { return at(args_def().input_defs(), "input ", index); }
  TensorArgDef OutputAt(size_t index) const {
    return at(args_def().output_defs(), "output ", index);
  }

 private:
  static TensorArgDef at(const std::vector<TensorArgDef>& defs, const char* side, size_t index) {
    pd::require(index < defs.size(), "the kernel has no ", side, index);
    return defs[index];
  }
};

}  // namespace phi::capi

namespace pd::detail {

template <auto Function, class Type = decltype(Function)>
struct PhiKernelEntries;

template <auto Function, class Result, class First, class... Parameters, bool NoExcept>
struct PhiKernelEntries<Function, Result (*)(First, Parameters...) noexcept(NoExcept)> {
  using List = ParameterList<Parameters...>;
  static_assert(std::is_same_v<std::decay_t<First>, phi::Context>,
                "a kernel's first parameter is a const phi::Context&");
  static_assert((ArgOf<Parameters>::for_kernels && ...),
                "unsupported kernel parameter type; docs/paddle-abi.md lists those of Paddle");
  static_assert(List::in_order(),
                "a kernel takes its inputs first, then its attributes, then its outputs");

  // A kernel may be called from other files that see only its declaration, so it must be emitted.
  [[gnu::used]] static inline const auto kept = Function;

  static void run(PD_KernelContext* context) {
    const phi::Context device(PD_KernelContextGetDeviceContext(context));
    as_kernel(PD_ERROR_KERNEL, [&] { List::template call<Function>(context, device); }, run);
  }

  static void run_eager(PD_DeviceContext* device, typename ArgOf<Parameters>::Eager... eager) {
    (void)kept;
    as_kernel(
        PD_ERROR_KERNEL,
        [&] { Function(phi::Context(device), ArgOf<Parameters>(FromEager{}, eager).get()...); },
        run);
  }
};

struct PhiRegistration {
  const char* op;
  const char* backend;
  PD_DataLayout layout;
  void (*infer)(PD_InferMetaContext*);  // null for a kernel of an op that the host has
  void (*define_args)(const PD_KernelKey*, PD_Kernel*);

  template <void (*Body)(const phi::capi::KernelKey&, phi::capi::Kernel*)>
  static void run_body(const PD_KernelKey* key, PD_Kernel* handle) {
    phi::capi::Kernel kernel(handle);
    as_kernel(PD_ERROR_PLUGIN,
              [&] { Body(phi::capi::KernelKey(const_cast<PD_KernelKey*>(key)), &kernel); });
  }

  template <auto Function, class T>
  void add() const {
    using Entries = PhiKernelEntries<Function>;
    add(phi::capi::CppTypeToPDType<T>::Type(), Entries::List::kinds, Entries::run,
        reinterpret_cast<void*>(Entries::run_eager));
  }

  [[gnu::noinline]] void add(PD_DataType dtype, std::vector<PD_KernelArgumentType> (*kinds)(Role),
                             void (*run)(PD_KernelContext*), void* run_eager) const {
    auto inputs = kinds(Role::input);
    auto attrs = kinds(Role::attribute);
    auto outputs = kinds(Role::output);
    if (infer) {
      PD_RegisterOperator(op, inputs.size(), inputs.data(), attrs.size(), attrs.data(),
                          outputs.size(), outputs.data(), infer);
    }
    PD_RegisterPhiKernel(op, backend, dtype, layout, inputs.size(), inputs.data(), attrs.size(),
                         attrs.data(), outputs.size(), outputs.data(), define_args, run, run_eager);
  }
};

}  // namespace pd::detail

#define PD_DATALAYOUT(layout) PD_DataLayout::layout

// The arguments that name things are made text or pasted at once, in case they are also macros.
#define PD_DETAIL_BUILD(id, op, backend, layout, function, infer, ...)                      \
  static void pd_body_##id(const ::phi::capi::KernelKey&, ::phi::capi::Kernel*);            \
  template <class... PdTypes>                                                               \
  static void pd_register_##id() {                                                          \
    const ::pd::detail::PhiRegistration registration{                                       \
        op, backend, layout, infer, ::pd::detail::PhiRegistration::run_body<pd_body_##id>}; \
    (registration.add<&function<PdTypes>, PdTypes>(), ...);                                 \
  }                                                                                         \
  [[maybe_unused]] static const bool pd_deferred_##id =                                     \
      ::pd::detail::paddle::deferred().emplace_back(pd_register_##id<__VA_ARGS__>);         \
  static void pd_body_##id([[maybe_unused]] const ::phi::capi::KernelKey& kernel_key,       \
                           [[maybe_unused]] ::phi::capi::Kernel* kernel)

// Registers `function<T>` for each type T that follows it. A body in braces comes after.
#define PD_BUILD_PHI_KERNEL(op, backend, layout, function, ...)                              \
  PD_DETAIL_BUILD(op##_##backend##_##layout, #op, #backend, PD_DataLayout::layout, function, \
                  nullptr, __VA_ARGS__)

// The same, for an op of the plugin's own, with its shape inference.
#define PD_BUILD_NEW_PHI_KERNEL(op, backend, layout, function, infer, ...)                   \
  PD_DETAIL_BUILD(op##_##backend##_##layout, #op, #backend, PD_DataLayout::layout, function, \
                  ::pd::detail::InferenceEntry<&infer>::run, __VA_ARGS__)

#endif
