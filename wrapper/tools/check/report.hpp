// A whole run of `pdplug check`, and the ways to write it down.
#pragma once

#include "check/survey.hpp"
#include "common/json.hpp"

namespace check {

struct Report {
  Survey survey;
  std::string plugin;  // as the user named it
  uint64_t seed = 0;
  bool covers_all_kernels = true;
  std::vector<std::string> command;  // the words with which every replay starts
  std::vector<Result> results;

  // Of one part's checks, or with "" of all.
  Counts counts(std::string_view part = "") const;
  size_t warning_count() const;

  // For --strict: fails the checks that have warnings, and the kernels that were not verified.
  void make_strict();

  // Unchecked if nothing failed, but no case of the device or of a kernel passed.
  Status verdict() const;

  // A shell command that shows the finding again.
  std::string replay(const Result& result, const Finding& finding) const;

  // How many of the CPU plugin's kernels this one lacks, so that calls fall back.
  size_t absent_count() const;

  // For each tier, the ops that have no passing kernel for the dtype that they are most used with.
  std::map<uint32_t, std::vector<std::string>> missing_by_tier() const;
};

// All that is known of a finding but its fault, a line for each fact.
std::string finding_text(const Report& report, const Result& result, const Finding& finding);

std::string report_text(const Report& report);
std::string report_json(const Report& report);
std::string report_junit(const Report& report);

common::Json plugin_json(const Survey& survey);

}  // namespace check
