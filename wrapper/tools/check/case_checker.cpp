#include "check/case_checker.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "check/value_text.hpp"
#include "common/text.hpp"

namespace check {
namespace {

constexpr const char* kWrongDistribution = "distribution";

// Whether an output full of zeros would be accepted. If so, zeroing it beforehand proves nothing:
// it would pass even if the kernel never wrote to it.
bool zeros_would_pass(const Expected& expected) {
  for (size_t i = 0; i < expected.array.values.size(); ++i) {
    const Value& value = expected.array.values[i];
    const long double tolerance = expected.tolerance.empty() ? 0 : expected.tolerance[i];
    if (!(std::fabs(value.real) <= tolerance && std::fabs(value.imag) <= tolerance)) return false;
  }
  return true;
}

Finding blamed_on_race(const Finding& finding) {
  return with_cause(finding, "race",
                    "is wrong only at times: it has a race, or works outside its stream");
}

std::string strides_text(const PreparedCase& prepared, const Arrangement& arrangement) {
  std::vector<std::string> items;
  items.reserve(prepared.operands().size());
  for (size_t i = 0; i < prepared.operands().size(); ++i)
    items.push_back(prepared.operands()[i].name + " " +
                    dims_text(arrangement.placements[i].strides));
  return "strides: " + common::join(items);
}

}  // namespace

Finding with_cause(Finding finding, const char* kind, std::string fault) {
  if (finding.kind != kWrongValues && finding.kind != kCallError)
    finding.detail = "It " + finding.fault + ".";
  finding.is_provisional = false;
  finding.kind = kind;
  finding.fault = std::move(fault);
  return finding;
}

std::optional<Finding> CaseChecker::fault_in(const Outcome& outcome,
                                             MismatchStats& mismatches) const {
  if (outcome.violation) return outcome.violation;
  if (outcome.error) {
    const bool declined = outcome.error->code() == PD_ERROR_UNSUPPORTED;
    return Finding(declined ? kUnsupportedError : kCallError, "fails with an error",
                   outcome.error->what());
  }
  for (size_t i = 0; i < outcome.results.size() && prepared_.knows_outputs(); ++i) {
    const Operand& output = prepared_.operands()[i];
    const std::string& bytes = outcome.results[i].bytes;
    if (output.is_written && !prepared_.has_reference()) continue;
    if (bytes.empty() || (!dense_results_.empty() && dense_results_[i].bytes == bytes)) continue;
    if (auto finding = compare(prepared_, output, bytes, mismatches)) return finding;
    if (!is_random(prepared_.op())) continue;
    const Array result{output.dtype, output.shape, decoded(bytes, output.dtype)};
    if (const std::string flaw = judge_random(prepared_.op(), prepared_.test(), result);
        !flaw.empty()) {
      Finding finding(kWrongDistribution, "draws the wrong numbers", flaw);
      finding.actual = excerpt(output, result.values, 0);
      return finding;
    }
  }
  return std::nullopt;
}

std::optional<Finding> CaseChecker::fault_in(const Outcome& outcome) const {
  MismatchStats ignored;
  return fault_in(outcome, ignored);
}

bool CaseChecker::passes(const Arrangement& arrangement) {
  worker_.heartbeat();
  return !fault_in(prepared_.run(arrangement, device_));
}

std::optional<Finding> CaseChecker::run_and_check(const Arrangement& arrangement,
                                                  MismatchStats& mismatches,
                                                  std::vector<Operand>* results) {
  worker_.set_activity(arrangement.label);
  Outcome outcome = prepared_.run(arrangement, device_);
  if (const std::optional<Finding> finding = fault_in(outcome, mismatches))
    return worker_.with_location(*finding);
  if (results) *results = std::move(outcome.results);
  return std::nullopt;
}

// Looks for the fewest operands to which `change` must be applied for the case to pass. Returns
// their names, or "" if the change does not help.
std::string CaseChecker::operands_to_blame(const Arrangement& arrangement, const Change& change) {
  const size_t count = prepared_.operands().size();
  const auto passes_with = [&](const std::vector<bool>& changed) {
    Arrangement probe = arrangement;
    for (size_t i = 0; i < count; ++i) {
      if (changed[i]) change(i, probe.placements[i]);
    }
    return passes(probe);
  };
  // Changing an operand that the kernel handles correctly may itself make the case fail. So this
  // tries all operands, then each alone, then the inputs, and then the outputs.
  std::vector<bool> changed(count, true);
  bool fixed = passes_with(changed);
  for (size_t i = 0; i < count && !fixed; ++i) {
    for (size_t k = 0; k < count; ++k) changed[k] = k == i;
    fixed = passes_with(changed);
  }
  for (const bool outputs : {false, true}) {
    if (fixed) break;
    for (size_t k = 0; k < count; ++k) changed[k] = prepared_.operands()[k].is_output == outputs;
    fixed = passes_with(changed);
  }
  // Of the set that worked, keep only the operands that are needed.
  std::vector<std::string> names;
  for (size_t i = 0; i < count && fixed; ++i) {
    if (!changed[i]) continue;
    changed[i] = false;
    changed[i] = !passes_with(changed);
    if (changed[i]) names.push_back(prepared_.operands()[i].name);
  }
  return common::join(names, " and ");
}

std::optional<Finding> CaseChecker::check_dense() {
  const Arrangement dense = prepared_.dense();
  MismatchStats seen = mismatches_;
  std::optional<Finding> finding = run_and_check(dense, seen, &dense_results_);
  if (!finding || finding->kind == kUnsupportedError || finding->kind == kWrongDistribution)
    return finding;

  // An error has its own message, so only alignment is tried as its cause. More runs could be slow,
  // since a driver may try to compile the kernel each time.
  if (finding->kind == kCallError && !passes(aligned(dense))) return finding;

  // Each experiment below blames whatever makes the case pass. So first rule out a kernel that
  // sometimes passes by chance.
  if (passes(dense) || passes(dense)) return blamed_on_race(*finding);
  Arrangement with_device_wait = dense;
  with_device_wait.waits_for_device = true;
  if (passes(with_device_wait))
    return with_cause(*finding, "race", "works outside the stream that it is given");

  const std::string unaligned = operands_to_blame(dense, [](size_t, Placement& placement) {
    placement.leading_guard = Placement::kAlignedGuard;
  });
  if (!unaligned.empty()) {
    return with_cause(*finding, "alignment",
                      "needs more alignment in " + unaligned + " than that of an element");
  }
  // An input is given the offset 0. An output keeps its offset, and is looked for at the start of
  // its storage instead. With the offset 0 it would have no leading guard, and a kernel that writes
  // before the output would seem to pass.
  const std::string shifted = operands_to_blame(dense, [&](size_t i, Placement& placement) {
    placement.stored_at_start = prepared_.operands()[i].is_output;
    if (!placement.stored_at_start) placement.leading_guard = 0;
  });
  if (!shifted.empty()) return with_cause(*finding, "offset", "ignores the offset of " + shifted);

  // The kernel may be adding to what the output held. Adding to a NaN leaves it unchanged, so such
  // an output can also look wholly unwritten, which gives a provisional finding.
  if ((finding->kind == kWrongValues || finding->is_provisional) && prepared_.has_reference()) {
    const std::string read = operands_to_blame(dense, [&](size_t i, Placement& placement) {
      const Operand& operand = prepared_.operands()[i];
      placement.zeroed = operand.is_output && !zeros_would_pass(prepared_.expected(operand));
    });
    if (!read.empty()) {
      finding->is_provisional = false;
      finding->kind = kUnwritten;
      finding->fault = "relies on " + read + " being zero beforehand";
      finding->detail = "An output holds junk until the kernel writes it.";
      return finding;
    }
  }
  mismatches_ = std::move(seen);
  return finding;
}

std::optional<Finding> CaseChecker::check_strides(const Arrangement& arrangement, bool has_gaps) {
  const Arrangement dense = prepared_.dense();
  if (same_strides(arrangement, dense)) return std::nullopt;
  MismatchStats ignored;
  std::optional<Finding> finding = run_and_check(arrangement, ignored);
  if (!finding || finding->kind == kUnsupportedError) return finding;
  finding->input += "\n" + strides_text(prepared_, arrangement);
  if (passes(arrangement)) return blamed_on_race(*finding);

  // Only strides with gaps can show that a kernel ignores strides. With negative ones, a kernel
  // that merely drops their sign would look the same.
  const std::string ignored_in =
      !has_gaps ? "" : operands_to_blame(arrangement, [&](size_t i, Placement& placement) {
        placement.stored_densely = prepared_.operands()[i].takes_strides;
      });
  if (!ignored_in.empty())
    return with_cause(*finding, "strides", "ignores the strides of " + ignored_in);
  const std::string names = operands_to_blame(
      arrangement, [&](size_t i, Placement& placement) { placement = dense.placements[i]; });
  return with_cause(*finding, "strides",
                    "mishandles " + arrangement.label + (names.empty() ? "" : " in " + names));
}

// A broadcast case has new values, which may be what the kernel gets wrong. So the strides are
// blamed only if the same values pass when they are dense.
std::optional<Finding> CaseChecker::check_broadcast(const Broadcast& broadcast) {
  std::optional<Finding> finding = check_strides(broadcast.arrangement(prepared_));
  if (!finding) return finding;
  const std::optional<Finding> even_dense = check_dense();
  return even_dense ? even_dense : finding;
}

std::optional<Finding> CaseChecker::check_arrangement(const Arrangement& arrangement,
                                                      const char* kind, const std::string& fault) {
  MismatchStats ignored;
  std::optional<Finding> finding = run_and_check(arrangement, ignored);
  if (!finding || finding->kind == kUnsupportedError) return finding;
  return passes(arrangement) ? blamed_on_race(*finding) : with_cause(*finding, kind, fault);
}

// This run differs from the dense one in two ways: the kernel allocates the outputs, and the inputs
// are aligned. After a failure, alignment is tried alone to tell which was the cause.
std::optional<Finding> CaseChecker::check_kernel_allocation() {
  constexpr const char* kKind = "allocation";
  std::optional<Finding> finding =
      check_arrangement(with_outputs_allocated_by_kernel(prepared_), kKind,
                        "does not work with outputs that it must allocate");
  if (finding && finding->kind == kKind && !passes(aligned(prepared_.dense()))) {
    finding->kind = "aligned";
    finding->fault = "does not work on aligned tensors";
  }
  return finding;
}

// Calls a random op again. A seed must give the same numbers, except that the seed 0 must give new
// ones.
std::optional<Finding> CaseChecker::check_seeds() {
  const std::vector<Attribute>& attrs = prepared_.test().attrs;
  const bool seeded = std::any_of(attrs.begin(), attrs.end(), [](const Attribute& attr) {
    return attr.name == "seed" && attr.text != "0";
  });
  Arrangement dense = prepared_.dense();
  dense.label = "a second call";
  std::vector<Operand> again;
  if (auto finding = run_and_check(dense, mismatches_, &again)) return finding;
  const Operand& output = prepared_.operands().back();
  const std::vector<Value> first = decoded(dense_results_.back().bytes, output.dtype);
  std::set<long double> distinct;
  for (size_t i = 0; i < first.size() && distinct.size() < 16; ++i) distinct.insert(first[i].real);
  const bool repeats = again.back().bytes == dense_results_.back().bytes;
  if (seeded ? repeats : !repeats || distinct.size() < 16) return std::nullopt;
  Finding finding("seed", seeded ? "draws other numbers from the same seed"
                                 : "draws the same numbers at each call, though the seed is 0");
  if (seeded) finding.expected = excerpt(output, first, 0);
  finding.actual = excerpt(output, decoded(again.back().bytes, output.dtype), 0);
  return worker_.with_location(finding);
}

std::optional<Finding> CaseChecker::check_all(size_t case_index) {
  if (auto finding = check_dense()) return finding;
  if (auto finding = is_random(prepared_.op()) ? check_seeds() : std::nullopt) return finding;
  if (auto finding = check_strides(strided(prepared_, StridePattern::kGapped), true))
    return finding;
  for (const Arrangement& arrangement :
       {strided(prepared_, StridePattern::kPermuted), strided(prepared_, StridePattern::kReversed),
        strided(prepared_, std::nullopt, case_index)}) {
    if (auto finding = check_strides(arrangement)) return finding;
  }
  for (const Arrangement& arrangement : in_place(prepared_)) {
    if (auto finding = check_arrangement(arrangement, "in place", "does not work in place"))
      return finding;
  }
  for (const Arrangement& arrangement : with_outputs_left_out(prepared_)) {
    if (auto finding =
            check_arrangement(arrangement, "optional", "does not work with " + arrangement.label))
      return finding;
  }
  // This run comes last, because its outputs have no guards to catch a stray write.
  return check_kernel_allocation();
}

}  // namespace check
