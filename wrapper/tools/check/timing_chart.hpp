// The chart of timings in the HTML report.
#pragma once

#include "check/report.hpp"

namespace check {

// Chooses the kernels to time, of those that were checked: for each op, one that did not fail. It
// is that of the op's usual dtype if it can be. A kernel with custom cases is chosen once for each.
std::vector<KernelEntry> kernels_to_chart(const Report& report);

// Returns HTML for the results of time_kernel(), or "" if there are none.
std::string timing_chart(const PluginSummary& summary, const std::vector<Result>& timings);

}  // namespace check
