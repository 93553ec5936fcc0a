// Reporting a failure under Paddle, whose only channel is an exception of a type that it knows.
#ifndef PDPLUG_DETAIL_PADDLE_ERROR_HPP
#define PDPLUG_DETAIL_PADDLE_ERROR_HPP

#include <cxxabi.h>
#include <dlfcn.h>
#include <pdplug/error.h>
#include <pdplug/kernel_context.h>

#include <cstdio>
#include <exception>
#include <string>
#include <typeinfo>

#pragma GCC visibility push(hidden)

// Paddle knows this type by name. Its eager mode keeps the message, but its static executor does
// not.
namespace common {
class PD_Exception : public std::exception {
 public:
  explicit PD_Exception(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};
}  // namespace common

namespace pd::detail::paddle {

inline void* library = nullptr;  // Paddle's libphi_core.so
inline const char* plugin_name = "";

inline thread_local PD_ErrorCode last_code = PD_ERROR_NONE;
inline thread_local char last_message[1024] =
    "Paddle refused a null handle or an index out of range";

// Paddle reports only a callback's status, so the reason is printed. Running out of memory is
// routine.
inline void set_error(PD_ErrorCode code, const char* message) {
  last_code = code == PD_ERROR_NONE ? PD_ERROR_DEVICE : code;
  if (message && message != last_message)
    std::snprintf(last_message, sizeof last_message, "%s", message);
  if (code != PD_ERROR_OUT_OF_MEMORY)
    std::fprintf(stderr, "pdplug: plugin '%s': %s\n", plugin_name, last_message);
}

inline bool find_library() {
  library = dlopen("libphi_core.so", RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr;
}

// A kernel is known by its entry for static graphs.
using KernelEntry = void (*)(PD_KernelContext*);
inline thread_local KernelEntry failing_kernel = nullptr;
inline void (*log_call)(KernelEntry) = nullptr;

template <class Function>
Function* paddles(const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

// A symbol of Paddle's, looked up once.
#define PD_DETAIL_MANGLED(Type, name)                                       \
  [] {                                                                      \
    static const auto pd_found = ::pd::detail::paddle::paddles<Type>(name); \
    return pd_found;                                                        \
  }()

// Paddle's own function of the C API, where that name is bound to one of ours.
#define PD_DETAIL_PADDLES(function) PD_DETAIL_MANGLED(decltype(function), #function)

// Paddle's number for a kind of error, which decides the type of the exception in Python.
inline int paddles_number(PD_ErrorCode code) {
  if (code == PD_ERROR_INVALID_ARGUMENT || code == PD_ERROR_WRONG_TYPE) return 1;
  if (code == PD_ERROR_NOT_FOUND) return 2;
  if (code == PD_ERROR_OUT_OF_RANGE) return 3;
  if (code == PD_ERROR_OUT_OF_MEMORY) return 5;
  return code == PD_ERROR_UNSUPPORTED ? 9 : 12;
}

// Throws Paddle's own EnforceNotMet, whose message reaches Python in both modes. That class has no
// C interface, so it is built by Paddle's constructor, and only if Paddle's strings are like ours.
[[noreturn]] inline void throw_to_paddle(const std::string& message,
                                         [[maybe_unused]] PD_ErrorCode code = PD_ERROR_DEVICE) {
#if _GLIBCXX_USE_CXX11_ABI
  struct ErrorSummary {
    int code;
    std::string message;
  };
  constexpr size_t kAmpleSize = 1024;
  const auto construct = paddles<void(void*, const ErrorSummary&, const char*, int)>(
      "_ZN6common7enforce13EnforceNotMetC1ERKNS_12ErrorSummaryEPKci");
  const auto destroy = paddles<void(void*)>("_ZN6common7enforce13EnforceNotMetD1Ev");
  auto* type = static_cast<std::type_info*>(dlsym(library, "_ZTIN6common7enforce13EnforceNotMetE"));
  const bool same_strings =
      dlsym(library, "_ZNK6common12ErrorSummary9to_stringB5cxx11Ev") != nullptr;
  if (construct && destroy && type && same_strings) {
    const ErrorSummary summary{paddles_number(code), message};
    void* error = abi::__cxa_allocate_exception(kAmpleSize);
    construct(error, summary, "a pdplug plugin", 0);
    abi::__cxa_throw(error, type, destroy);
  }
#endif
  throw common::PD_Exception(message);
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
