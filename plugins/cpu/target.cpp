#include "cpu/target.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace pd::plugins::host {
namespace {

constexpr Target all_targets[] = {Target::baseline, Target::avx2, Target::avx512};

Target widest_supported() {
#ifdef __x86_64__
  __builtin_cpu_init();
  // Clang 14's builtin does not know F16C.
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
  const bool avx2 = f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  if (avx2) return avx512 ? Target::avx512 : Target::avx2;
#endif
  return Target::baseline;
}

std::optional<Target> parse_target(const char* text) {
  if (text == nullptr || *text == '\0') return Target::avx512;
  for (const Target target : all_targets) {
    if (std::strcmp(text, target_name(target)) == 0) return target;
  }
  return std::nullopt;
}

}  // namespace

const char* target_name(Target target) {
  constexpr const char* names[] = {"baseline", "avx2", "avx512"};
  return names[static_cast<int>(target)];
}

std::vector<Target> supported_targets() {
  return {all_targets, all_targets + static_cast<int>(widest_supported()) + 1};
}

Target default_target() {
  // An atomic and not a guarded static, whose lock a forked child could inherit while it is held.
  static std::atomic<int> chosen{-1};
  int known = chosen.load(std::memory_order_relaxed);
  if (known >= 0) return static_cast<Target>(known);

  const char* text = std::getenv("PDPLUG_CPU_TARGET");
  const std::optional<Target> cap = parse_target(text);
  const Target target = std::min(widest_supported(), cap.value_or(Target::avx512));
  if (chosen.compare_exchange_strong(known, static_cast<int>(target)) && !cap) {
    std::fprintf(stderr,
                 "pdplug: warning: PDPLUG_CPU_TARGET is \"%s\", expected baseline, avx2 or avx512; "
                 "using %s\n",
                 text, target_name(target));
  }
  return target;
}

}  // namespace pd::plugins::host
