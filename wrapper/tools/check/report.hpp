// The results of a whole run of `pdplug check`, and writing them as text, JSON, JUnit XML or HTML.
//
// A replay is a command that shows one finding again. A tier is a group of built-in ops; a vendor
// implements the tiers in order.
#pragma once

#include "check/plugin_summary.hpp"
#include "common/json.hpp"

namespace check {

struct Report {
  PluginSummary summary;
  std::string plugin;  // as the user named it
  uint64_t seed = 0;
  bool covers_all_kernels = true;    // false if only some were chosen, or the plugin did not load
  bool is_quick = false;             // the kernels ran without their large cases
  std::vector<std::string> command;  // the words with which every replay starts
  std::vector<Result> results;
  bool has_deviations = false;  // whether there is a file of known deviations, even an empty one

  // Counts the checks of one part by status, or with "" those of all parts.
  Counts counts(std::string_view part = "") const;
  size_t warning_count() const;

  // For --strict: fails the checks that have warnings, and the kernels that were not verified.
  void make_strict();

  // The status of the whole run. It is kUnchecked if nothing failed, but no case of the device or
  // of a kernel passed either.
  Status verdict() const;

  // A shell command that shows the finding again.
  std::string replay(const Result& result, const Finding& finding) const;

  // How many of the CPU plugin's kernels this one lacks, so that calls fall back.
  size_t absent_count() const;

  // The built-in ops whose kernel for their usual dtype has passed.
  std::set<std::string> passing_ops() const;
  // Returns the other ops of each tier, but for those that the device runs as composites. A core op
  // needs a kernel.
  std::map<uint32_t, std::vector<std::string>> missing_by_tier() const;
};

// Formats the lines that go under a finding's heading: its case, input, values, note and replay.
std::string finding_text(const Report& report, const Result& result, const Finding& finding);

// Returns "FAULT: REASON (FILE:LINE)".
std::string known_text(const KnownFinding& known);

std::string report_text(const Report& report);
std::string report_json(const Report& report);
std::string report_junit(const Report& report);
// `timings` are the results of time_kernel() for the chart.
std::string report_html(const Report& report, const std::vector<Result>& timings);

// Both say which ops ran past 2^31 elements, and which large cases did not run and why. A group is
// a heading with the names of its ops.
using NamedGroup = std::pair<std::string, std::vector<std::string>>;
std::vector<NamedGroup> large_case_groups(const Report& report);
common::Json large_cases_json(const Report& report);

common::Json plugin_json(const PluginSummary& summary);

}  // namespace check
