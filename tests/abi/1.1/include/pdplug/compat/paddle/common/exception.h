// PD_CHECK and PD_THROW. Their arguments are streamed one after another, not formatted.
#ifndef PDPLUG_COMPAT_EXCEPTION_H
#define PDPLUG_COMPAT_EXCEPTION_H

#include <pdplug/detail/phi/names.h>

#include <pdplug/detail/paddle_error.hpp>

#include <sstream>

namespace pd::detail::paddle {

struct CheckSite {
  const char* file;
  int line;
  const char* default_message;

  template <class... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) const {
    std::ostringstream message;
    (void)(message << ... << parts);
    if (message.tellp() == 0) message << default_message;
    message << " [" << file << ':' << line << ']';
    throw common::PD_Exception(message.str());
  }
};

}  // namespace pd::detail::paddle

#define PD_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), true)
#define PD_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), false)

#define PD_THROW(...) \
  ::pd::detail::paddle::CheckSite{__FILE__, __LINE__, "the kernel failed"}.fail(__VA_ARGS__)
#define PD_CHECK(condition, ...)                                                        \
  do {                                                                                  \
    if (!(condition))                                                                   \
      ::pd::detail::paddle::CheckSite{__FILE__, __LINE__, #condition " is false"}.fail( \
          __VA_ARGS__);                                                                 \
  } while (false)
#define PD_CHECK_STATUS(status) PD_CHECK((status) == C_SUCCESS, PD_GetLastErrorMessage())

#endif
