// One kernel for one dtype, with what is needed to test it: its cases, its device, and its
// reference. The reference gives the right results. For a built-in op it is the kit's own code, and
// for a plugin's own op it is another of the plugin's kernels, if there is one.
#pragma once

#include "check/plugin_summary.hpp"
#include "check/prepared_case.hpp"
#include "check/supervisor.hpp"

namespace check {

struct KernelUnderTest {
  KernelUnderTest(Worker& worker, const KernelEntry& entry, uint64_t seed);

  bool has_reference() const { return op.tier != 0 || own_reference; }

  // Each makes a case ready to run, and records its input with the worker. The first gets the
  // expected results from the reference, if there is one. The second infers only the outputs'
  // dtypes and shapes.
  PreparedCase prepare(const Case& given) const { return prepare(given, arithmetic); }
  PreparedCase prepare_without_reference(const Case& given) const;

  // The same as prepare(), with the bounds of those PD_ARITHMETIC_* bits.
  PreparedCase prepare(const Case& given, uint32_t allowed) const;

  // Returns a finding if the inference of a plugin's own op leaves an output undescribed.
  std::optional<Finding> fault_in_inference(const Case& given) const;

  // For reruns. The first returns the symptom of a run that went wrong. The second returns up to
  // `count` cases that pass in the dense arrangement, preferring the largest that have at most
  // `most_elements` input elements. A finding will show the input of the last one.
  std::optional<Finding> fault_of(const PreparedCase& prepared, const Outcome& outcome) const;
  std::vector<PreparedCase> passing_cases(size_t count, size_t most_elements) const;

  Worker& worker;
  const PD_KernelInfo& kernel;
  const PD_OpInfo& op;
  PD_DataType dtype;
  const PD_KernelInfo* own_reference;  // the plugin's reference kernel, or null
  DeviceAndStream device;
  uint32_t arithmetic;  // the PD_ARITHMETIC_* bits that are declared for it
  const std::vector<const CustomCase*>& custom_cases;  // if there are any, `cases` are made of them
  std::vector<Case> cases;
};

// A rerun takes a few cases that have passed, and runs them in other conditions, such as on
// several threads. Each rerun counts as one more case of the check.
struct Rerun {
  const char* label;
  std::optional<Finding> (*run)(const KernelUnderTest&);
};
extern const std::array<Rerun, 5> kReruns;
std::optional<Finding> in_a_graph(const KernelUnderTest& tested);

}  // namespace check
