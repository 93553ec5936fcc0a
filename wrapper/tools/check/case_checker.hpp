// Running one case of a kernel in each of its arrangements, and diagnosing a failure.
//
// The diagnosis is by experiment: the case is run again with one thing changed, such as the
// alignment of an input. If it then passes, that thing is reported as the cause.
#pragma once

#include "check/arrangements.hpp"
#include "check/supervisor.hpp"
#include "check/values.hpp"

namespace check {

// The values of Finding::kind for a call that returned an error. PD_ERROR_UNSUPPORTED has its own,
// because a kernel is allowed to return it.
constexpr const char* kUnsupportedError = "unsupported";
constexpr const char* kCallError = "error";

// Turns a finding of a symptom into a finding of its cause, which is `fault`. The symptom moves
// into the detail.
Finding with_cause(Finding finding, const char* kind, std::string fault);

class CaseChecker {
 public:
  // `mismatches` is shared by all of a kernel's cases, and this case adds to it.
  CaseChecker(const PreparedCase& prepared, const DeviceAndStream& device, Worker& worker,
              MismatchStats& mismatches)
      : prepared_(prepared), device_(device), worker_(worker), mismatches_(mismatches) {}

  // Runs every arrangement except the one with zero strides, and returns the first fault with its
  // cause. `case_index` varies the mixed strides from case to case.
  std::optional<Finding> check_all(size_t case_index);
  // Runs the arrangement with zero strides. This checker's case must be `broadcast.test`.
  std::optional<Finding> check_broadcast(const Broadcast& broadcast);
  // Runs an arrangement that differs from the dense one in its strides.
  std::optional<Finding> check_strides(const Arrangement& arrangement, bool has_gaps = false);

  // Returns the symptom of one run that went wrong, without looking for its cause.
  std::optional<Finding> fault_in(const Outcome& outcome, MismatchStats& mismatches) const;
  std::optional<Finding> fault_in(const Outcome& outcome) const;

 private:
  using Change = std::function<void(size_t operand, Placement&)>;

  std::optional<Finding> run_and_check(const Arrangement& arrangement, MismatchStats& mismatches,
                                       std::vector<Operand>* results = nullptr);
  std::optional<Finding> check_dense();
  std::optional<Finding> check_arrangement(const Arrangement& arrangement, const char* kind,
                                           const std::string& fault);
  std::optional<Finding> check_kernel_allocation();
  std::optional<Finding> check_seeds();
  bool passes(const Arrangement& arrangement);
  std::string operands_to_blame(const Arrangement& arrangement, const Change& change);

  const PreparedCase& prepared_;
  const DeviceAndStream& device_;
  Worker& worker_;
  MismatchStats& mismatches_;
  std::vector<Operand> dense_results_;  // the results of the dense run, once they have passed
};

}  // namespace check
