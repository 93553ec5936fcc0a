// Tell the compiler which way a test usually goes, so that the usual path has no jumps. They are
// macros because Clang loses the hint in a function.
#pragma once

#define PD_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), true)
#define PD_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), false)
