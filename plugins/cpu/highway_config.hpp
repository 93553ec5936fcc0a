// Include this before any Highway header. The kernel files are compiled once per target by
// Highway's foreach_target.h, which widens the instruction set only for functions in that target's
// namespace. Shared inline functions therefore stay baseline code, whichever copy the linker keeps.
#ifndef PDPLUG_PLUGINS_CPU_HIGHWAY_CONFIG_HPP
#define PDPLUG_PLUGINS_CPU_HIGHWAY_CONFIG_HPP

// With this and our own choice of target, nothing refers to the Highway library.
#define HWY_HEADER_ONLY

#ifdef __x86_64__
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLED_TARGETS (~(HWY_SSE2 | HWY_AVX2 | HWY_AVX3))
#else
// The kernels keep vectors in arrays, which needs a size known at compile time.
#define HWY_DISABLED_TARGETS (HWY_ALL_SVE | HWY_RVV)
#define HWY_COMPILE_ONLY_STATIC
#endif

#include <hwy/detect_targets.h>

#if HWY_TARGETS & HWY_AVX2
#define PD_AVX2_COPY(name) N_AVX2::name
#else
#define PD_AVX2_COPY(name) HWY_STATIC_DISPATCH(name)
#endif

#if HWY_TARGETS & HWY_AVX3
#define PD_AVX512_COPY(name) N_AVX3::name
#else
#define PD_AVX512_COPY(name) PD_AVX2_COPY(name)
#endif

// The copy of `name` that was compiled for `target`.
#define PD_COPY_FOR_TARGET(target, name)             \
  ((target) == Target::avx512 ? PD_AVX512_COPY(name) \
   : (target) == Target::avx2 ? PD_AVX2_COPY(name)   \
                              : HWY_STATIC_DISPATCH(name))

#endif
