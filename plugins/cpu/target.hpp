// The SIMD instruction sets that the engine is compiled for, and the choice among them.
#ifndef PDPLUG_PLUGINS_CPU_TARGET_HPP
#define PDPLUG_PLUGINS_CPU_TARGET_HPP

#include <vector>

namespace pd::plugins::host {

// From narrowest to widest. The baseline is SSE2 on x86-64, and the only target elsewhere.
enum class Target { baseline, avx2, avx512 };

// Static text, spelled as PDPLUG_CPU_TARGET takes it.
const char* target_name(Target target);

// What this machine can run, narrowest first, whatever PDPLUG_CPU_TARGET says.
std::vector<Target> supported_targets();

// The widest supported target that PDPLUG_CPU_TARGET allows. The first call reads the variable.
Target default_target();

}  // namespace pd::plugins::host

#endif
