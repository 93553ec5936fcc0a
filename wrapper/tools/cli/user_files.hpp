// Reading the files that tell `check` and `bench` what to run and what to expect. docs/cases.md
// describes them. Each function fails for a mistake, with the file, the line and the cause.
#pragma once

#include "check/custom_case.hpp"
#include "check/deviations.hpp"

namespace cli {

std::vector<check::CustomCase> read_cases(const std::string& path);

std::vector<check::Deviation> read_deviations(const std::string& path);

struct Trace {
  std::vector<check::CustomCase> cases;  // one for each set of equal calls
  size_t fallbacks = 0;                  // how many calls the CPU ran for a device
};
// Takes the calls on `device_type`. If there are none, the trace is from another machine, and this
// takes those on any accelerator, or else those on the CPU.
Trace read_trace(const std::string& path, const std::string& device_type);

}  // namespace cli
