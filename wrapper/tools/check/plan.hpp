// What `pdplug check` and `pdplug bench` share: choosing kernels, and running a job on each.
#pragma once

#include "check/supervisor.hpp"
#include "check/survey.hpp"

namespace check {

// Fails if the options name an op or a dtype that the plugin has no kernel for.
std::vector<KernelEntry> chosen_kernels(const Survey& survey, const std::string& op,
                                        const std::string& dtype);

// Each op has a process of its own, so that what one kernel breaks is not blamed on another op's.
// With an `obstacle`, or without their device, the kernels are unchecked.
std::vector<Result> run_on_kernels(const std::vector<KernelEntry>& kernels, const Survey& survey,
                                   const Supervision& supervision, const std::string& obstacle,
                                   const std::function<void(Worker&, const KernelEntry&)>& job);

// Why a plugin's device cannot be tried, or "".
std::string lack_of_device(const Survey& survey);

}  // namespace check
