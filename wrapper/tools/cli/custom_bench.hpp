// What `pdplug bench` does for the cases of a case file or a trace: a timing for each case, and for
// a trace, a ranking of the kernels.
#pragma once

#include "check/result.hpp"
#include "commands.hpp"
#include "common/json.hpp"
#include "user_files.hpp"

namespace cli {

// Returns those of the cases' kernels that --op and --dtype choose, and fails if there are none.
// `file` is where the cases are from.
std::vector<check::KernelEntry> chosen_for_cases(std::vector<check::KernelEntry> kernels,
                                                 const KernelChoice& choice,
                                                 const std::string& file);

class CustomBench {
 public:
  // Reads the file that the options name, and times each case.
  CustomBench(const BenchOptions& options, const check::PluginSummary& summary);

  // There is a result for each case. Its `measurements` are those of kernel_checks.hpp.
  const std::vector<check::Result>& results() const { return results_; }
  // Returns the name of the case of results()[i], or else its inputs' shapes.
  std::string case_text(size_t i) const;
  size_t traced_calls(size_t i) const { return cases_[i]->traced_calls; }

  // These rank a trace's kernels by their share of the time of all the calls that were timed.
  std::string ranking_text() const;
  common::Json ranking_json() const;

 private:
  struct Rank;
  std::vector<Rank> ranking() const;

  Trace file_;
  std::vector<check::Result> results_;
  std::vector<const check::CustomCase*> cases_;
};

}  // namespace cli
