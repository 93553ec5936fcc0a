// What the conformance kit reports, and the terms that all of its files use.
//
// A check tests one thing: a property of the plugin's file or device, or one kernel for one dtype.
// It runs one or more numbered cases, and ends with a Result. A fault is something that the plugin
// does wrong, and a Finding describes one. The three parts of a run are the checks of the file, of
// the device and of the kernels.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace check {

// The order is from best to worst. docs/check.md says what each means.
enum class Status { kPassed, kUnsupported, kKnown, kUnchecked, kFailed };

// The statuses in the order in which a report lists them.
constexpr Status kEveryStatus[] = {Status::kPassed, Status::kFailed, Status::kUnsupported,
                                   Status::kUnchecked, Status::kKnown};

inline const char* status_name(Status status) {
  constexpr const char* kNames[] = {"passed", "unsupported", "known", "unchecked", "failed"};
  return kNames[static_cast<int>(status)];
}

// How many cases, or checks, have each status.
struct Counts {
  std::array<size_t, 5> by_status{};

  size_t& operator[](Status status) { return by_status[static_cast<size_t>(status)]; }
  size_t operator[](Status status) const { return by_status[static_cast<size_t>(status)]; }
};

struct Finding {
  Finding() = default;
  Finding(std::string kind, std::string fault, std::string detail = "")
      : kind(std::move(kind)), fault(std::move(fault)), detail(std::move(detail)) {}

  // Adds a line to `detail`.
  void add_detail(const std::string& line) { detail += (detail.empty() ? "" : "\n") + line; }

  std::string kind;   // a short tag; a check reports only one finding of each kind
  std::string fault;  // what the plugin did: "ignores the strides of x"
  std::string detail;
  std::string where;  // the case, and how its tensors were laid out
  std::string input;  // a line for each argument
  std::string expected;
  std::string actual;
  int64_t case_index = -1;  // -1 if the fault did not happen in a case
  bool is_warning = false;
  // The finding says little, so a later and more exact one of the same kind replaces it.
  bool is_provisional = false;
  // The fault was worked out from all of the cases, so a replay must run them all.
  bool needs_all_cases = false;
  bool needs_all_dtypes = false;  // the same, for the op's other kernels
};

// A finding that a known deviation describes: see deviations.hpp.
struct Deviation;
struct KnownFinding {
  const Deviation* deviation;
  Finding finding;
};

// The values of Result::part.
constexpr const char* kBinaryPart = "binary";
constexpr const char* kDevicePart = "device";
constexpr const char* kKernelsPart = "kernels";
constexpr const char* kEveryPart[] = {kBinaryPart, kDevicePart, kKernelsPart};

// A Result::reason. The kernel's author can do nothing about this one, so --strict allows it.
constexpr const char* kNoOutputs = "the op has no outputs";

// The result of one check.
struct Result {
  Result(std::string part, std::string name) : part(std::move(part)), name(std::move(name)) {}

  std::string part;
  std::string name;
  std::string op;
  std::string dtype;
  Counts cases;
  std::string reason;  // why some cases are unsupported or unchecked
  std::vector<Finding> findings;
  std::map<std::string, double> measurements;  // from `pdplug bench`, by name
  // --strict or an unseen deviation fails the check, though none of its cases failed.
  bool fails_strictly = false;
  std::vector<const Deviation*> deviations;      // those that name this check
  std::vector<KnownFinding> known;               // these are not among `findings`
  std::set<int64_t> known_cases;                 // the numbers of the cases whose status is kKnown
  std::map<std::string, std::string> omissions;  // why each of these large cases did not run
  std::vector<std::string> vast_cases;           // those past 2^31 that passed

  // Counts one more case. Only the first reason is kept.
  void count(Status outcome, const std::string& why = "") {
    ++cases[outcome];
    if (reason.empty()) reason = why;
  }

  // A check has the status of its worst case.
  Status status() const {
    if (fails_strictly) return Status::kFailed;
    for (const Status worst : {Status::kFailed, Status::kUnchecked, Status::kKnown,
                               Status::kUnsupported, Status::kPassed}) {
      if (cases[worst] > 0 || (worst == Status::kKnown && !known.empty())) return worst;
    }
    return Status::kUnchecked;
  }

  bool refused_every_case() const {
    return status() == Status::kUnsupported && cases[Status::kPassed] == 0;
  }

  // Says in a few words why the check did not pass.
  const std::string& first_problem() const { return findings.empty() ? reason : findings[0].fault; }
};

}  // namespace check
