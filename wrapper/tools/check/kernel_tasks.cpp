#include "check/kernel_tasks.hpp"

#include <pdplug/error.hpp>

#include <algorithm>

#include "common/text.hpp"

namespace check {

std::vector<KernelEntry> chosen_kernels(const PluginSummary& summary, const std::string& op,
                                        const std::string& dtype) {
  std::vector<KernelEntry> chosen;
  std::vector<std::string_view> ops;
  for (const KernelEntry& kernel : summary.kernels) {
    ops.emplace_back(kernel.op);
    if ((op.empty() || kernel.op == op) &&
        (dtype.empty() || dtype == PD_DataTypeGetName(kernel.dtype)))
      chosen.push_back(kernel);
  }
  const auto is_chosen = [&](const std::string& signature) { return op_name_in(signature) == op; };
  if (!chosen.empty() || (op.empty() && dtype.empty()) ||
      std::any_of(summary.set_aside.begin(), summary.set_aside.end(), is_chosen))
    return chosen;
  const auto is_for_op = [&](const KernelEntry& composite) { return composite.op == op; };
  const bool has_composite =
      std::count(ops.begin(), ops.end(), op) == 0 &&
      std::any_of(summary.composites.begin(), summary.composites.end(), is_for_op);
  const std::string_view* meant = summary.built_in.count(op) ? nullptr : common::nearest(op, ops);
  pd::fail(PD_ERROR_NOT_FOUND, "the plugin ", common::quote(summary.name), " has no ", dtype,
           dtype.empty() ? "" : " ", "kernel", op.empty() ? "" : " for " + common::quote(op),
           has_composite ? "; `pdplug check --composites` checks its composite" : "",
           meant && *meant != op ? "; did you mean " + common::quote(*meant) + "?" : "");
}

std::string missing_device_reason(const PluginSummary& summary) {
  if (!summary.lacks_hardware()) return "";
  return "there is no device: " + summary.no_device_reason;
}

std::vector<Result> run_on_kernels(const std::vector<KernelEntry>& kernels,
                                   const PluginSummary& summary,
                                   const WorkerOptions& worker_options,
                                   const std::string& skip_reason,
                                   const std::function<void(Worker&, const KernelEntry&)>& job) {
  std::vector<Task> tasks;
  std::vector<Result> not_run;
  for (const KernelEntry& kernel : kernels) {
    Result result(kKernelsPart, kernel.label);
    result.op = kernel.op;
    result.dtype = PD_DataTypeGetName(kernel.dtype);
    if (!skip_reason.empty() || !kernel.has_device) {
      const std::string reason = kernel.has_device ? skip_reason : missing_device_reason(summary);
      result.count(Status::kUnchecked, reason.empty() ? "there is no device of its type" : reason);
      not_run.push_back(std::move(result));
      continue;
    }
    if (tasks.empty() || tasks.back().checks[0].result.op != kernel.op) tasks.emplace_back();
    tasks.back().checks.push_back(
        {std::move(result), [&](Worker& worker) { job(worker, kernel); }});
  }
  run_tasks(tasks, worker_options);
  std::vector<Result> results;
  for (Task& task : tasks) {
    for (Check& check : task.checks) results.push_back(std::move(check.result));
  }
  results.insert(results.end(), not_run.begin(), not_run.end());
  return results;
}

}  // namespace check
