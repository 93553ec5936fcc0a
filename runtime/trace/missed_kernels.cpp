#include "trace/missed_kernels.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>

#include "core/dtype.hpp"
#include "core/fork.hpp"

namespace pdplug {
namespace {

struct Cost {
  uint64_t calls = 0;
  double seconds = 0;
};
PerProcess<std::map<std::tuple<std::string, std::string, PD_DataType>, Cost>> costs;

void print_missed_kernels() noexcept try {
  const std::vector<MissedKernel> missed = missed_kernels();
  if (missed.empty()) return;
  warn("these kernels were missing, so the CPU ran them; the costliest is first");
  std::fprintf(stderr, "%12s %10s  %s\n", "time (ms)", "calls", "kernel");
  for (const MissedKernel& kernel : missed) {
    std::fprintf(stderr, "%12.3f %10llu  %s, %s, on %s\n", kernel.seconds * 1e3,
                 static_cast<unsigned long long>(kernel.calls), kernel.op.c_str(),
                 dtype_name(kernel.dtype), kernel.device_type.c_str());
  }
} catch (const std::bad_alloc&) {
  std::fputs("pdplug: there is no memory for the report of missed kernels\n", stderr);
}

}  // namespace

void count_missed_kernel(std::string_view op, std::string_view device_type, PD_DataType dtype,
                         double seconds) {
  const auto all = costs.lock();
  Cost& cost = (*all)[{std::string(op), std::string(device_type), dtype}];
  ++cost.calls;
  cost.seconds += seconds;
}

std::vector<MissedKernel> missed_kernels() {
  std::vector<MissedKernel> list;
  const auto all = costs.lock();
  list.reserve(all->size());
  for (const auto& [key, cost] : *all) {
    const auto& [op, device_type, dtype] = key;
    list.push_back({op, device_type, dtype, cost.calls, cost.seconds});
  }
  std::stable_sort(list.begin(), list.end(),
                   [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
  return list;
}

void clear_missed_kernels() { costs.lock()->clear(); }

void report_missed_kernels_at_exit() {
  static std::atomic<bool> registered{false};
  if (!registered.exchange(true) && std::atexit(print_missed_kernels) != 0) registered = false;
}

}  // namespace pdplug
