// The checks of a plugin's file, which need no device: whether it loads, what it registers, and
// which symbols and libraries it exports and needs.
#pragma once

#include "check/plugin_summary.hpp"

namespace check {

// If `op` is not empty, this checks only that the plugin loads, and that op's name and signatures.
std::vector<Result> check_binary(const std::string& plugin, const PluginSummary& summary,
                                 const std::string& op);

}  // namespace check
