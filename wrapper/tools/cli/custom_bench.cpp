#include "custom_bench.hpp"

#include <algorithm>
#include <cstdio>

#include "check/kernel_checks.hpp"
#include "check/kernel_tasks.hpp"
#include "check/ops/shapes.hpp"
#include "common/text.hpp"

namespace cli {
namespace {

bool is_chosen(const KernelChoice& choice, const std::string& op, PD_DataType dtype) {
  return (choice.op.empty() || choice.op == op) &&
         (choice.dtype.empty() || choice.dtype == PD_DataTypeGetName(dtype));
}

std::string formatted(const char* format, double number) {
  char text[64];
  std::snprintf(text, sizeof text, format, number);
  return text;
}

}  // namespace

std::vector<check::KernelEntry> chosen_for_cases(std::vector<check::KernelEntry> kernels,
                                                 const KernelChoice& choice,
                                                 const std::string& file) {
  const auto is_other = [&](const auto& kernel) {
    return !is_chosen(choice, kernel.op, kernel.dtype);
  };
  kernels.erase(std::remove_if(kernels.begin(), kernels.end(), is_other), kernels.end());
  pd::require(!kernels.empty() || (choice.op.empty() && choice.dtype.empty()), file, " has no ",
              choice.dtype, choice.dtype.empty() ? "" : " ", "case",
              choice.op.empty() ? "" : " for " + common::quote(choice.op));
  return kernels;
}

CustomBench::CustomBench(const BenchOptions& options, const check::PluginSummary& summary) {
  const KernelChoice& choice = options.kernels;
  const bool is_trace = !options.trace.empty();
  file_ = is_trace
              ? read_trace(options.trace, summary.device_type.empty() ? "cpu" : summary.device_type)
              : Trace{read_cases(choice.cases)};
  const std::vector<check::KernelEntry> kernels = chosen_for_cases(
      check::kernels_for(file_.cases, summary, check::Purpose::kTiming, choice.timeout), choice,
      is_trace ? options.trace : choice.cases);

  // Each case gets an entry of its own. Those with no device go last, as their results do.
  std::vector<check::KernelEntry> entries;
  for (const bool has_device : {true, false}) {
    for (check::KernelEntry kernel : kernels) {
      if (kernel.has_device != has_device) continue;
      for (const check::CustomCase* custom : std::exchange(kernel.custom_cases, {})) {
        entries.emplace_back(kernel).custom_cases = {custom};
        if (!is_trace) entries.back().label += ", " + custom->label() + ",";
        cases_.push_back(custom);
      }
    }
  }
  results_ = check::run_on_kernels(entries, summary, {summary.path, choice.timeout, 1}, "",
                                   check::time_kernel);

  const std::set<const check::CustomCase*> with_kernel(cases_.begin(), cases_.end());
  for (const check::CustomCase& custom : file_.cases) {
    const std::string op = check::unqualified_name(custom.op);
    if (with_kernel.count(&custom) > 0 || !is_chosen(choice, op, custom.dtype)) continue;
    const std::string dtype = PD_DataTypeGetName(custom.dtype);
    check::Result& result =
        results_.emplace_back(check::kKernelsPart, common::join({op, dtype}, " "));
    result.op = op;
    result.dtype = dtype;
    result.count(check::Status::kUnchecked, "the plugin has no kernel for it");
    cases_.push_back(&custom);
  }
}

std::string CustomBench::case_text(size_t i) const {
  if (!cases_[i]->name.empty() || results_[i].status() != check::Status::kPassed)
    return cases_[i]->name;
  return results_[i].reason;
}

struct CustomBench::Rank {
  const check::Result* costliest = nullptr;  // the case whose calls take the longest together
  double costliest_seconds = -1;
  size_t calls = 0;
  size_t cases = 0;
  double seconds = 0;
  double share = 0;
};

std::vector<CustomBench::Rank> CustomBench::ranking() const {
  std::map<std::string, Rank> by_kernel;
  double total = 0;
  for (size_t i = 0; i < results_.size(); ++i) {
    if (results_[i].status() != check::Status::kPassed) continue;
    Rank& rank = by_kernel[results_[i].name];
    const double seconds =
        results_[i].measurements.at(check::kSeconds) * static_cast<double>(traced_calls(i));
    if (seconds > rank.costliest_seconds)
      rank.costliest = &results_[i], rank.costliest_seconds = seconds;
    rank.calls += traced_calls(i);
    ++rank.cases;
    rank.seconds += seconds;
    total += seconds;
  }
  std::vector<Rank> ranks;
  ranks.reserve(by_kernel.size());
  for (const auto& [name, rank] : by_kernel)
    ranks.emplace_back(rank).share = total > 0 ? rank.seconds / total : 0;
  std::stable_sort(ranks.begin(), ranks.end(),
                   [](const Rank& a, const Rank& b) { return a.seconds > b.seconds; });
  return ranks;
}

std::string CustomBench::ranking_text() const {
  std::vector<std::vector<std::string>> rows{
      {" share", "        time", "calls", "cases", "kernel", "costliest case"}};
  double total = 0;
  for (const Rank& rank : ranking()) {
    total += rank.seconds;
    rows.push_back({formatted("%5.1f%%", rank.share * 100),
                    formatted("%9.4g ms", rank.seconds * 1e3), std::to_string(rank.calls),
                    std::to_string(rank.cases), rank.costliest->name, rank.costliest->reason});
  }
  std::string text = rows.size() == 1 ? ""
                                      : common::table(rows) + "\nThese calls take " +
                                            formatted("%.4g ms", total * 1e3) +
                                            " together. Copies are not timed.\n";
  std::map<std::string, size_t> untimed_calls;
  for (size_t i = 0; i < results_.size(); ++i) {
    const check::Result& result = results_[i];
    if (result.status() != check::Status::kPassed)
      untimed_calls[result.name + ": " + result.first_problem()] += traced_calls(i);
  }
  for (const auto& [problem, calls] : untimed_calls)
    text +=
        common::printable("Not timed: " + common::counted(calls, "call") + " of " + problem) + "\n";
  if (file_.fallbacks > 0)
    text += "Not timed: " + common::counted(file_.fallbacks, "call") +
            " that fell back to the CPU, which PDPLUG_FALLBACK=report ranks\n";
  return text;
}

common::Json CustomBench::ranking_json() const {
  using common::Json;
  std::vector<Json> ranks;
  for (const Rank& rank : ranking()) {
    ranks.push_back(Json::object({{"op", rank.costliest->op},
                                  {"dtype", rank.costliest->dtype},
                                  {"calls", rank.calls},
                                  {"cases", rank.cases},
                                  {"seconds", Json::number(rank.seconds)},
                                  {"share", Json::number(rank.share)}}));
  }
  return Json::array(ranks);
}

}  // namespace cli
