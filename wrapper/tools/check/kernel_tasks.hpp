// What `pdplug check` and `pdplug bench` share: choosing among a plugin's kernels, and running a
// job on each of them in worker processes.
#pragma once

#include "check/plugin_summary.hpp"
#include "check/supervisor.hpp"

namespace check {

// Returns the kernels for `op` and `dtype`, where an empty string means all. Fails if the plugin
// has no kernel for the op or dtype that is named.
std::vector<KernelEntry> chosen_kernels(const PluginSummary& summary, const std::string& op,
                                        const std::string& dtype);

// Runs `job` on each kernel. Each op gets its own process, so that damage done by one kernel is not
// blamed on another op. A kernel is reported as unchecked if its device is missing, or if
// `skip_reason` is not empty.
std::vector<Result> run_on_kernels(const std::vector<KernelEntry>& kernels,
                                   const PluginSummary& summary,
                                   const WorkerOptions& worker_options,
                                   const std::string& skip_reason,
                                   const std::function<void(Worker&, const KernelEntry&)>& job);

// Returns a message if the plugin defines a device type but found no device, and otherwise "".
std::string missing_device_reason(const PluginSummary& summary);

}  // namespace check
