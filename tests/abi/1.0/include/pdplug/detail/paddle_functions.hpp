// The C API under Paddle: its own functions where it has them, and stand-ins for our additions.
#ifndef PDPLUG_DETAIL_PADDLE_FUNCTIONS_HPP
#define PDPLUG_DETAIL_PADDLE_FUNCTIONS_HPP

#include <dlfcn.h>
#include <pdplug/pdplug.h>

#include <pdplug/detail/paddle_attributes.hpp>
#include <pdplug/detail/paddle_kernels.hpp>
#include <pdplug/numeric.hpp>

#include <cstdio>
#include <cstring>
#include <string>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

inline thread_local PD_ErrorCode last_code = PD_ERROR_NONE;
inline thread_local char last_message[1024] =
    "Paddle refused a null handle or an index out of range";

inline bool find_library() {
  library = dlopen("libphi_core.so", RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr;
}

// Paddle reports only a callback's status, so the reason is printed. Running out of memory is
// routine.
inline void set_error(PD_ErrorCode code, const char* message) {
  last_code = code == PD_ERROR_NONE ? PD_ERROR_DEVICE : code;
  if (message && message != last_message)
    std::snprintf(last_message, sizeof last_message, "%s", message);
  if (code != PD_ERROR_OUT_OF_MEMORY)
    std::fprintf(stderr, "pdplug: plugin '%s': %s\n", plugin_name, last_message);
}

inline const char* layout_name(PD_DataLayout layout) {
#define PD_DETAIL_ROW(value, name) \
  if (layout == value) return name;
  PD_DETAIL_FOR_EACH_LAYOUT(PD_DETAIL_ROW)
#undef PD_DETAIL_ROW
  return "undefined";
}

inline PD_AnyFunction stand_in(const char* name) {
#define PD_DETAIL_STAND_IN(function, ...) \
  if (std::strcmp(name, #function) == 0)  \
  return reinterpret_cast<PD_AnyFunction>(static_cast<decltype(&function)>(__VA_ARGS__))
  PD_DETAIL_STAND_IN(PD_GetAbiVersion, [](uint32_t* major, uint32_t* minor) {
    if (major) *major = PD_ABI_MAJOR;
    if (minor) *minor = PD_ABI_MINOR;
  });
  PD_DETAIL_STAND_IN(PD_GetLastErrorCode, [] { return last_code; });
  PD_DETAIL_STAND_IN(PD_GetLastErrorMessage, []() -> const char* { return last_message; });
  PD_DETAIL_STAND_IN(PD_SetError, set_error);
  PD_DETAIL_STAND_IN(PD_FailKernel, fail_kernel);
  PD_DETAIL_STAND_IN(PD_DataTypeGetName, name_of);
  PD_DETAIL_STAND_IN(PD_DataTypeGetSize, size_of);
  PD_DETAIL_STAND_IN(PD_DataLayoutGetName, layout_name);
  PD_DETAIL_STAND_IN(PD_KernelContextGetArgs,
                     [](PD_KernelContext*) -> const PD_KernelArgs* { return nullptr; });
  PD_DETAIL_STAND_IN(PD_TensorGetView,
                     [](const PD_Tensor*, PD_Status* status) -> const PD_TensorView* {
                       if (status) *status = C_SUCCESS;
                       return nullptr;
                     });
  PD_DETAIL_STAND_IN(PD_KernelContextScalarAttrAt, scalar_attribute);
  PD_DETAIL_STAND_IN(PD_KernelContextIntArrayAttrAt, int_array_attribute);
  PD_DETAIL_STAND_IN(PD_RegisterPhiKernel, register_kernel);
  PD_DETAIL_STAND_IN(PD_TensorArgDefSetDataLayout, set_arg_layout);
  PD_DETAIL_STAND_IN(PD_RegisterOp, [](const char* signature, auto...) { note_own_op(signature); });
  PD_DETAIL_STAND_IN(PD_RegisterOperator, [](const char* op, auto...) { note_own_op(op); });
  PD_DETAIL_STAND_IN(PD_RegisterDeviceExtension, [](const PD_DeviceExtension*) {});
  // Paddle declares this function, but defines it under another name, with C++ linkage.
  PD_DETAIL_STAND_IN(PD_ScalarGetDataType,
                     paddles<decltype(PD_ScalarGetDataType)>("_Z16PD_ScalarGetTypeP9PD_Scalar"));
#undef PD_DETAIL_STAND_IN
  return nullptr;
}

[[noreturn]] inline void unavailable(const char* name) {
  throw_to_paddle(std::string(name) +
                  " needs the pdplug runtime; it is not available under Paddle");
}

inline PD_AnyFunction lookup(const char* name) {
  if (const PD_AnyFunction function = stand_in(name)) return function;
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
