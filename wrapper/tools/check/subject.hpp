// A kernel under test, for one dtype: its cases, and where their right results come from.
#pragma once

#include "check/supervisor.hpp"
#include "check/survey.hpp"
#include "check/trial.hpp"

namespace check {

struct Subject {
  Subject(Worker& worker, const KernelEntry& entry, uint64_t seed);

  bool has_reference() const { return op.tier != 0 || own_reference; }

  // These also tell the worker the input. The second is for a case that has no right result.
  Trial prepare(const Case& given) const;
  Trial prepare_unjudged(const Case& given) const;

  std::optional<Finding> fault_in_inference(const Case& given) const;

  Worker& worker;
  const PD_KernelInfo& kernel;
  const PD_OpInfo& op;
  PD_DataType dtype;
  const PD_KernelInfo* own_reference;
  Station station;
  std::vector<Case> cases;
};

// A few of the cases again, in other conditions.
struct Rerun {
  const char* label;
  std::optional<Finding> (*run)(const Subject&);
};
extern const std::array<Rerun, 4> kReruns;

}  // namespace check
