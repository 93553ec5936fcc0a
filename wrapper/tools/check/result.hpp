// What a check finds.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace check {

// From best to worst.
enum class Status { kPassed, kUnsupported, kUnchecked, kFailed };

// In the order of a report.
constexpr Status kEveryStatus[] = {Status::kPassed, Status::kFailed, Status::kUnsupported,
                                   Status::kUnchecked};

inline const char* status_name(Status status) {
  constexpr const char* kNames[] = {"passed", "unsupported", "unchecked", "failed"};
  return kNames[static_cast<int>(status)];
}

struct Counts {
  std::array<size_t, 4> by_status{};

  size_t& operator[](Status status) { return by_status[static_cast<size_t>(status)]; }
  size_t operator[](Status status) const { return by_status[static_cast<size_t>(status)]; }
};

struct Finding {
  Finding() = default;
  Finding(std::string kind, std::string fault, std::string detail = "")
      : kind(std::move(kind)), fault(std::move(fault)), detail(std::move(detail)) {}

  std::string kind;   // a check keeps its first finding of each kind
  std::string fault;  // what the plugin did: "ignores the strides of x"
  std::string detail;
  std::string where;  // the case, and how its tensors were laid out
  std::string input;  // a line for each argument
  std::string expected;
  std::string actual;
  int64_t step = -1;  // the number of the case, if it was in one
  bool is_warning = false;
  bool is_vague = false;       // a later one of its kind may tell more, and then replaces it
  bool sums_up_cases = false;  // its fault was named from all of the cases
};

// The values of Result::part.
constexpr const char* kBinaryPart = "binary";
constexpr const char* kDevicePart = "device";
constexpr const char* kKernelsPart = "kernels";
constexpr const char* kEveryPart[] = {kBinaryPart, kDevicePart, kKernelsPart};

// The reason for the one kind of unchecked kernel that its author can do nothing about.
constexpr const char* kNoOutputs = "the op has no outputs";

// One check: a property of the file or of the device, or one kernel for one dtype.
struct Result {
  Result(std::string part, std::string name) : part(std::move(part)), name(std::move(name)) {}

  std::string part;
  std::string name;
  std::string op;
  std::string dtype;
  Counts cases;
  std::string reason;  // why some cases are unsupported or unchecked
  std::vector<Finding> findings;
  std::map<std::string, double> figures;
  bool fails_strictly = false;  // though none of its cases failed

  void count(Status outcome, const std::string& why = "") {
    ++cases[outcome];
    if (reason.empty()) reason = why;
  }

  // That of its worst case.
  Status status() const {
    if (fails_strictly) return Status::kFailed;
    for (const Status worst :
         {Status::kFailed, Status::kUnchecked, Status::kUnsupported, Status::kPassed}) {
      if (cases[worst] > 0) return worst;
    }
    return Status::kUnchecked;
  }

  bool refused_every_case() const {
    return status() == Status::kUnsupported && cases[Status::kPassed] == 0;
  }
};

}  // namespace check
