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

struct Launches {
  uint64_t calls = 0;
  uint64_t launches = 0;
};
PerProcess<std::map<std::tuple<const Schema*, const DeviceType*, PD_DataType>, Launches>> uses;

void print_composite_uses() {
  const std::vector<CompositeUse> all = composite_uses();
  if (all.empty()) return;
  warn("these kernels were missing, so composites ran them; the first would save most launches");
  std::fprintf(stderr, "%12s %10s  %s\n", "launches", "calls", "kernel");
  for (const CompositeUse& use : all) {
    std::fprintf(stderr, "%12llu %10llu  %s, %s, on %s\n",
                 static_cast<unsigned long long>(use.launches),
                 static_cast<unsigned long long>(use.calls), use.op->name.c_str(),
                 dtype_name(use.dtype), use.device_type->name.c_str());
  }
}

void print_missed_kernels() {
  const std::vector<MissedKernel> missed = missed_kernels();
  if (missed.empty()) return;
  warn("these kernels were missing, so the CPU ran them; the costliest is first");
  std::fprintf(stderr, "%12s %10s  %s\n", "time (ms)", "calls", "kernel");
  for (const MissedKernel& kernel : missed) {
    std::fprintf(stderr, "%12.3f %10llu  %s, %s, on %s\n", kernel.seconds * 1e3,
                 static_cast<unsigned long long>(kernel.calls), kernel.op.c_str(),
                 dtype_name(kernel.dtype), kernel.device_type.c_str());
  }
}

void print_report() noexcept try {
  print_missed_kernels();
  print_composite_uses();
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

void count_composite(const CompositeUse& more) {
  const auto all = uses.lock();
  Launches& use = (*all)[{more.op, more.device_type, more.dtype}];
  use.launches += more.launches;
  if (std::exchange(use.calls, use.calls + more.calls) > 0) return;
  const char* policy = std::getenv("PDPLUG_FALLBACK");
  if (policy && std::string_view(policy) == "report") report_missed_kernels_at_exit();
}

std::vector<CompositeUse> composite_uses() {
  std::vector<CompositeUse> list;
  const auto all = uses.lock();
  list.reserve(all->size());
  for (const auto& [key, use] : *all) {
    const auto& [op, device_type, dtype] = key;
    list.push_back({op, device_type, dtype, use.calls, use.launches});
  }
  const auto order = [](const CompositeUse& use) {
    const auto saved = static_cast<int64_t>(use.launches - use.calls);
    return std::tuple(-saved, std::string_view(use.op->name), use.device_type->index, use.dtype);
  };
  std::sort(list.begin(), list.end(),
            [&](const auto& a, const auto& b) { return order(a) < order(b); });
  return list;
}

void clear_missed_kernels() {
  costs.lock()->clear();
  uses.lock()->clear();
}

void report_missed_kernels_at_exit() {
  static std::atomic<bool> registered{false};
  if (!registered.exchange(true) && std::atexit(print_report) != 0) registered = false;
}

}  // namespace pdplug
