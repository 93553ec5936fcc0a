// Failures as exceptions, and their way back across the C ABI.
#ifndef PDPLUG_ERROR_HPP
#define PDPLUG_ERROR_HPP

#include <pdplug/pdplug.h>

#include <new>
#include <sstream>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace pd {

using DataType = PD_DataType;
using DataLayout = PD_DataLayout;

// What every function of the wrapper throws. A kernel or a device may throw any exception; this one
// also chooses the code that the caller sees.
class Error : public std::runtime_error {
 public:
  // Never empty and never moved from: in a process that also has libc++, its destructor would free
  // libstdc++'s static empty string.
  Error(PD_ErrorCode code, const std::string& message)
      : runtime_error(message.empty() ? "no reason was given" : message), code_(code) {}
  Error(const Error&) = default;
  Error& operator=(const Error&) = default;

  PD_ErrorCode code() const noexcept { return code_; }

 private:
  PD_ErrorCode code_;
};

namespace detail {

template <class Part>
void write(std::ostream& out, const Part& part) {
  if constexpr (std::is_same_v<Part, DataType>) {
    out << PD_DataTypeGetName(part);
  } else {
    out << part;
  }
}

}  // namespace detail

// Throws an Error whose message is the parts, streamed one after another. A dtype gives its name.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(PD_ErrorCode code, const Parts&... parts) {
  std::ostringstream message;
  (detail::write(message, parts), ...);
  throw Error(code, message.str());
}

// Fails with PD_ERROR_INVALID_ARGUMENT unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail(PD_ERROR_INVALID_ARGUMENT, parts...);
}

namespace detail {

[[noreturn, gnu::cold]] inline void throw_last_error() {
  const PD_ErrorCode code = PD_GetLastErrorCode();
  throw Error(code, PD_GetLastErrorMessage());
}

}  // namespace detail

// Calls a C function whose last argument is a status, and throws if it fails:
//   pd::checked(PD_TensorGetByteSize, tensor.handle())
template <class Function, class... Args>
auto checked(Function function, Args... args) {
  PD_Status status = C_SUCCESS;
  if constexpr (std::is_void_v<decltype(function(args..., &status))>) {
    function(args..., &status);
    if (status != C_SUCCESS) detail::throw_last_error();
  } else {
    auto result = function(args..., &status);
    if (status != C_SUCCESS) detail::throw_last_error();
    return result;
  }
}

namespace detail {

// Passes the exception in flight to PD_SetError or PD_FailKernel, and returns the code that it
// used.
[[gnu::cold]] inline PD_ErrorCode report_exception(void (*report)(PD_ErrorCode, const char*),
                                                   PD_ErrorCode default_code) {
  const auto send = [&](PD_ErrorCode code, const char* message) {
    report(code, message);
    return code;
  };
  try {
    throw;
  } catch (const Error& error) {
    return send(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return send(PD_ERROR_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return send(default_code, error.what());
  } catch (...) {
    return send(default_code, "an exception of unknown type was thrown");
  }
}

}  // namespace detail
}  // namespace pd

#endif
