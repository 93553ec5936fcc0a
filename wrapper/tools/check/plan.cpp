#include "check/plan.hpp"

#include <pdplug/error.hpp>

#include <algorithm>

#include "common/text.hpp"

namespace check {

std::vector<KernelEntry> chosen_kernels(const Survey& survey, const std::string& op,
                                        const std::string& dtype) {
  std::vector<KernelEntry> chosen;
  std::vector<std::string_view> ops;
  for (const KernelEntry& kernel : survey.kernels) {
    ops.emplace_back(kernel.op);
    if ((op.empty() || kernel.op == op) &&
        (dtype.empty() || dtype == PD_DataTypeGetName(kernel.dtype)))
      chosen.push_back(kernel);
  }
  const auto is_chosen = [&](const std::string& signature) { return op_in(signature) == op; };
  if (!chosen.empty() || (op.empty() && dtype.empty()) ||
      std::any_of(survey.set_aside.begin(), survey.set_aside.end(), is_chosen))
    return chosen;
  const std::string_view* meant = survey.built_in.count(op) ? nullptr : common::nearest(op, ops);
  pd::fail(PD_ERROR_NOT_FOUND, "the plugin ", common::quote(survey.name), " has no ", dtype,
           dtype.empty() ? "" : " ", "kernel", op.empty() ? "" : " for " + common::quote(op),
           meant && *meant != op ? "; did you mean " + common::quote(*meant) + "?" : "");
}

std::string lack_of_device(const Survey& survey) {
  if (survey.device_type.empty() || !survey.devices.empty()) return "";
  return "there is no device: " + survey.no_device_reason;
}

std::vector<Result> run_on_kernels(const std::vector<KernelEntry>& kernels, const Survey& survey,
                                   const Supervision& supervision, const std::string& obstacle,
                                   const std::function<void(Worker&, const KernelEntry&)>& job) {
  std::vector<Task> tasks;
  std::vector<Result> not_run;
  for (const KernelEntry& kernel : kernels) {
    Result result(kKernelsPart, kernel.label);
    result.op = kernel.op;
    result.dtype = PD_DataTypeGetName(kernel.dtype);
    if (!obstacle.empty() || !kernel.has_device) {
      const std::string reason = kernel.has_device ? obstacle : lack_of_device(survey);
      result.count(Status::kUnchecked, reason.empty() ? "there is no device of its type" : reason);
      not_run.push_back(std::move(result));
      continue;
    }
    if (tasks.empty() || tasks.back().checks[0].result.op != kernel.op) tasks.emplace_back();
    tasks.back().checks.push_back(
        {std::move(result), [&](Worker& worker) { job(worker, kernel); }});
  }
  run_tasks(tasks, supervision);
  std::vector<Result> results;
  for (Task& task : tasks) {
    for (Check& check : task.checks) results.push_back(std::move(check.result));
  }
  results.insert(results.end(), not_run.begin(), not_run.end());
  return results;
}

}  // namespace check
