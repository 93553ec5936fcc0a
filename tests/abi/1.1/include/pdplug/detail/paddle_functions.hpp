// The C API under Paddle: its own functions where it has them, and substitutes for our additions.
#ifndef PDPLUG_DETAIL_PADDLE_FUNCTIONS_HPP
#define PDPLUG_DETAIL_PADDLE_FUNCTIONS_HPP

#include <dlfcn.h>
#include <pdplug/pdplug.h>

#include <pdplug/detail/paddle_attributes.hpp>
#include <pdplug/detail/paddle_kernels.hpp>
#include <pdplug/numeric.hpp>

#include <algorithm>
#include <cstring>
#include <string>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

inline const char* layout_name(PD_DataLayout layout) {
#define PD_DETAIL_ROW(value, name) \
  if (layout == value) return name;
  PD_DETAIL_FOR_EACH_LAYOUT(PD_DETAIL_ROW)
#undef PD_DETAIL_ROW
  return "undefined";
}

inline PD_AnyFunction substitute_for(const char* name) {
#define PD_DETAIL_SUBSTITUTE(function, ...) \
  if (std::strcmp(name, #function) == 0)    \
  return reinterpret_cast<PD_AnyFunction>(static_cast<decltype(&function)>(__VA_ARGS__))
  PD_DETAIL_SUBSTITUTE(PD_GetAbiVersion, [](uint32_t* major, uint32_t* minor) {
    if (major) *major = PD_ABI_MAJOR;
    if (minor) *minor = PD_ABI_MINOR;
  });
  PD_DETAIL_SUBSTITUTE(PD_GetLastErrorCode, [] { return last_code; });
  PD_DETAIL_SUBSTITUTE(PD_GetLastErrorMessage, []() -> const char* { return last_message; });
  PD_DETAIL_SUBSTITUTE(PD_SetError, set_error);
  PD_DETAIL_SUBSTITUTE(PD_FailKernel, fail_kernel);
  PD_DETAIL_SUBSTITUTE(PD_DataTypeGetName, name_of);
  PD_DETAIL_SUBSTITUTE(PD_DataTypeGetSize, size_of);
  PD_DETAIL_SUBSTITUTE(PD_DataLayoutGetName, layout_name);
  PD_DETAIL_SUBSTITUTE(PD_KernelContextGetArgs,
                       [](PD_KernelContext*) -> const PD_KernelArgs* { return nullptr; });
  PD_DETAIL_SUBSTITUTE(PD_TensorGetView,
                       [](const PD_Tensor*, PD_Status* status) -> const PD_TensorView* {
                         if (status) *status = C_SUCCESS;
                         return nullptr;
                       });
  PD_DETAIL_SUBSTITUTE(PD_KernelContextScalarAttrAt, scalar_attribute);
  PD_DETAIL_SUBSTITUTE(PD_KernelContextIntArrayAttrAt, int_array_attribute);
  PD_DETAIL_SUBSTITUTE(PD_TensorSetDims, set_dims);
  PD_DETAIL_SUBSTITUTE(PD_TensorSetStrides, set_strides);
  PD_DETAIL_SUBSTITUTE(PD_RegisterPhiKernel, register_kernel);
  PD_DETAIL_SUBSTITUTE(PD_KernelKeyGetDataType, ArgDefs::key_dtype);
  PD_DETAIL_SUBSTITUTE(PD_KernelKeyGetLayout, ArgDefs::key_layout);
  PD_DETAIL_SUBSTITUTE(PD_KernelGetArgsDef, ArgDefs::of_kernel);
  PD_DETAIL_SUBSTITUTE(PD_KernelArgsDefGetInputArgDefs, ArgDefs::list_inputs);
  PD_DETAIL_SUBSTITUTE(PD_KernelArgsDefGetOutputArgDefs, ArgDefs::list_outputs);
  PD_DETAIL_SUBSTITUTE(PD_TensorArgDefSetDataType, ArgDefs::set_dtype);
  PD_DETAIL_SUBSTITUTE(PD_TensorArgDefSetDataLayout, ArgDefs::set_layout);
  PD_DETAIL_SUBSTITUTE(PD_KernelContextInputAt, InputCopies::input_at);
  PD_DETAIL_SUBSTITUTE(PD_KernelContextMultiInputAt, InputCopies::inputs_at);
  PD_DETAIL_SUBSTITUTE(PD_OptionalTensorGetPointer, InputCopies::inside_optional);
  PD_DETAIL_SUBSTITUTE(PD_TensorVectorToList, InputCopies::inside_list);
  PD_DETAIL_SUBSTITUTE(PD_RegisterOp,
                       [](const char* signature, auto...) { note_own_op(signature); });
  PD_DETAIL_SUBSTITUTE(PD_RegisterOperator, [](const char* op, auto...) { note_own_op(op); });
  PD_DETAIL_SUBSTITUTE(PD_RegisterComposite, [](auto...) {});
  PD_DETAIL_SUBSTITUTE(PD_RegisterOpGradient, [](auto...) {});
  PD_DETAIL_SUBSTITUTE(PD_RegisterOpServes, [](auto...) {});
  PD_DETAIL_SUBSTITUTE(PD_RegisterPattern, [](auto...) {});
  PD_DETAIL_SUBSTITUTE(PD_RegisterArithmetic, [](auto...) {});
  PD_DETAIL_SUBSTITUTE(PD_RegisterDeviceExtension, [](const PD_DeviceExtension*) {});
  PD_DETAIL_SUBSTITUTE(PD_ScalarGetDataType, dtype_of_scalar);
#undef PD_DETAIL_SUBSTITUTE
  return nullptr;
}

[[noreturn]] inline void unavailable(const char* name) {
  throw_to_paddle(std::string(name) +
                  " needs the pdplug runtime; it is not available under Paddle");
}

inline PD_AnyFunction lookup(const char* name) {
  if (const PD_AnyFunction function = substitute_for(name)) return function;
  if (const PD_AnyFunction function = paddles<void()>(name)) return function;
#define PD_DETAIL_REFUSAL(result, function, parameters, arguments) \
  {#function, [] { unavailable(#function); }},
  static constexpr struct {
    const char* name;
    PD_AnyFunction refuse;
  } kRefusals[] = {PD_DETAIL_FOR_EACH_FUNCTION(PD_DETAIL_REFUSAL, PD_DETAIL_REFUSAL)};
#undef PD_DETAIL_REFUSAL
  for (const auto& row : kRefusals) {
    if (std::strcmp(name, row.name) == 0) return row.refuse;
  }
  return nullptr;
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
