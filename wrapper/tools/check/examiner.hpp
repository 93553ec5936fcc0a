// Judging one case in each of its arrangements, and working out what a failure means.
#pragma once

#include "check/arrangements.hpp"
#include "check/supervisor.hpp"
#include "check/values.hpp"

namespace check {

// The kinds of finding for a call that returned an error.
constexpr const char* kDeclined = "declined";  // PD_ERROR_UNSUPPORTED, which is no fault
constexpr const char* kRefused = "error";

// `finding` is how it shows; `fault` is its cause.
Finding explained(Finding finding, const char* kind, std::string fault);

class Examiner {
 public:
  // `evidence` gathers over a kernel's cases.
  Examiner(const Trial& trial, const Station& station, Worker& worker, Evidence& evidence)
      : trial_(trial), station_(station), worker_(worker), evidence_(evidence) {}

  // The first fault in any arrangement but that with zero strides. `turn` varies the choices.
  std::optional<Finding> examine(size_t turn);
  // For a trial of the broadcast's own case.
  std::optional<Finding> examine_broadcast(const Broadcast& broadcast);

  // What is wrong with one run, with no diagnosis.
  std::optional<Finding> fault_in(const Outcome& outcome, Evidence& evidence) const;
  std::optional<Finding> fault_in(const Outcome& outcome) const;

 private:
  using Change = std::function<void(size_t operand, Placement&)>;

  std::optional<Finding> attempt(const Arrangement& arrangement, Evidence& evidence,
                                 std::vector<Operand>* results = nullptr);
  std::optional<Finding> examine_dense();
  std::optional<Finding> examine_strides(const Arrangement& arrangement, bool has_gaps = false);
  std::optional<Finding> examine_as(const Arrangement& arrangement, const char* kind,
                                    const std::string& fault);
  std::optional<Finding> examine_allocation();
  std::optional<Finding> examine_seeds();
  bool passes(const Arrangement& arrangement);
  std::string cured_by(const Arrangement& arrangement, const Change& change);

  const Trial& trial_;
  const Station& station_;
  Worker& worker_;
  Evidence& evidence_;
  std::vector<Operand> accepted_;  // the results of the dense run, once they have passed
};

}  // namespace check
