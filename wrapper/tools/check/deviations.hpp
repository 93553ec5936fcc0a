// Known deviations: faults that a plugin's author knows of, and has given a reason for.
//
// A finding that a deviation describes is "known". It does not fail its check, and the check goes
// on as if the case had passed, so that other faults still show.
#pragma once

#include "check/plugin_summary.hpp"

namespace check {

struct Report;

struct Deviation {
  std::string origin;  // "deviations.toml:12"
  // One of these two is empty. `check` names a check of the file or of the device.
  std::string op;
  std::string check;
  std::string dtype;  // empty for any
  // Words of Finding::fault. If there are none, it means wrong values from a kernel, and anything
  // but a crash or a hang from another check.
  std::string fault;
  std::string case_name;        // empty for any
  bool is_custom_case = false;  // `case_name` is of a case in a case file
  bool may_be_unseen = false;   // as when the fault shows only at times
  std::string reason;

  bool is_for(const Result& result) const;
  bool describes(const Finding& finding) const;
};

// Fills in result.deviations, which then borrows from `deviations`.
void attach_deviations(const std::vector<Deviation>& deviations, Result& result);

// Returns whether one of result.deviations describes the finding. Each deviation's first finding is
// kept in result.known.
bool keep_if_known(Result& result, const Finding& finding);

// Does the same for the findings that no worker gave, such as those of the file and of --strict.
void apply_deviations(const std::vector<Deviation>& deviations, Result& result);

// Fails for a deviation that names a kernel which the plugin lacks, or none of `checks`.
void validate_deviations(const std::vector<Deviation>& deviations, const PluginSummary& summary,
                         const std::vector<std::string_view>& checks);

// Fails for an `own_case` that is not among the cases which `kernels` have for its op, if any.
void validate_own_cases(const std::vector<Deviation>& deviations,
                        const std::vector<KernelEntry>& kernels);

// Fails the check of each deviation that was not seen, though all that it names was run. `plugin`
// has every kernel of the plugin, chosen or not.
void fail_unseen_deviations(const std::vector<Deviation>& deviations, const PluginSummary& plugin,
                            Report& report);

// Returns the lines of a deviation that describes the finding, with an empty reason. There are none
// if nothing can.
std::string deviation_text(const Report& report, const Result& result, const Finding& finding);

}  // namespace check
