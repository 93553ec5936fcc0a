#include "check/examiner.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "check/value_text.hpp"
#include "common/text.hpp"

namespace check {
namespace {

constexpr const char* kWrongDraws = "distribution";

// Zeros that a kernel never touched would then pass for its result.
bool zeros_would_do(const Expected& expected) {
  for (size_t i = 0; i < expected.array.values.size(); ++i) {
    const Value& value = expected.array.values[i];
    const long double tolerance = expected.tolerance.empty() ? 0 : expected.tolerance[i];
    if (!(std::fabs(value.real) <= tolerance && std::fabs(value.imag) <= tolerance)) return false;
  }
  return true;
}

Finding as_race(const Finding& finding) {
  return explained(finding, "race",
                   "is wrong only at times: it has a race, or works outside its stream");
}

Arrangement aligned(Arrangement arrangement) {
  for (Placement& placement : arrangement.placements) placement.lead = Placement::kAlignedLead;
  return arrangement;
}

std::string strides_text(const Trial& trial, const Arrangement& arrangement) {
  std::vector<std::string> items;
  items.reserve(trial.operands().size());
  for (size_t i = 0; i < trial.operands().size(); ++i)
    items.push_back(trial.operands()[i].name + " " + dims_text(arrangement.placements[i].strides));
  return "strides: " + common::join(items);
}

}  // namespace

Finding explained(Finding finding, const char* kind, std::string fault) {
  if (finding.kind != kWrongValues && finding.kind != kRefused)
    finding.detail = "It " + finding.fault + ".";
  finding.is_vague = false;
  finding.kind = kind;
  finding.fault = std::move(fault);
  return finding;
}

std::optional<Finding> Examiner::fault_in(const Outcome& outcome, Evidence& evidence) const {
  if (outcome.trespass) return outcome.trespass;
  if (outcome.error) {
    const bool declined = outcome.error->code() == PD_ERROR_UNSUPPORTED;
    return Finding(declined ? kDeclined : kRefused, "fails with an error", outcome.error->what());
  }
  for (size_t i = 0; i < outcome.results.size() && trial_.knows_outputs(); ++i) {
    const Operand& output = trial_.operands()[i];
    const std::string& bytes = outcome.results[i].bytes;
    if (bytes.empty() || (!accepted_.empty() && accepted_[i].bytes == bytes)) continue;
    if (auto finding = compare(trial_, output, bytes, evidence)) return finding;
    if (!is_random(trial_.op())) continue;
    const Array result{output.dtype, output.shape, decoded(bytes, output.dtype)};
    if (const std::string flaw = judge_random(trial_.op(), trial_.test(), result); !flaw.empty()) {
      Finding finding(kWrongDraws, "draws the wrong numbers", flaw);
      finding.actual = excerpt(output, result.values, 0);
      return finding;
    }
  }
  return std::nullopt;
}

std::optional<Finding> Examiner::fault_in(const Outcome& outcome) const {
  Evidence ignored;
  return fault_in(outcome, ignored);
}

bool Examiner::passes(const Arrangement& arrangement) {
  worker_.beat();
  return !fault_in(trial_.run(arrangement, station_));
}

std::optional<Finding> Examiner::attempt(const Arrangement& arrangement, Evidence& evidence,
                                         std::vector<Operand>* results) {
  worker_.doing(arrangement.label);
  Outcome outcome = trial_.run(arrangement, station_);
  if (const std::optional<Finding> finding = fault_in(outcome, evidence))
    return worker_.located(*finding);
  if (results) *results = std::move(outcome.results);
  return std::nullopt;
}

// The names of the fewest operands on which `change` makes the fault go away; "" if none do.
std::string Examiner::cured_by(const Arrangement& arrangement, const Change& change) {
  const size_t count = trial_.operands().size();
  const auto cures = [&](const std::vector<bool>& changed) {
    Arrangement probe = arrangement;
    for (size_t i = 0; i < count; ++i) {
      if (changed[i]) change(i, probe.placements[i]);
    }
    return passes(probe);
  };
  // A kernel that is at fault with only some operands passes with exactly those changed.
  std::vector<bool> changed(count, true);
  bool cured = cures(changed);
  for (size_t i = 0; i < count && !cured; ++i) {
    for (size_t k = 0; k < count; ++k) changed[k] = k == i;
    cured = cures(changed);
  }
  for (const bool outputs : {false, true}) {
    if (cured) break;
    for (size_t k = 0; k < count; ++k) changed[k] = trial_.operands()[k].is_output == outputs;
    cured = cures(changed);
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < count && cured; ++i) {
    if (!changed[i]) continue;
    changed[i] = false;
    changed[i] = !cures(changed);
    if (changed[i]) names.push_back(trial_.operands()[i].name);
  }
  return common::join(names, " and ");
}

std::optional<Finding> Examiner::examine_dense() {
  const Arrangement dense = trial_.dense();
  Evidence seen = evidence_;
  std::optional<Finding> finding = attempt(dense, seen, &accepted_);
  if (!finding || finding->kind == kDeclined || finding->kind == kWrongDraws) return finding;

  // An error speaks for itself, and may be slow to come: a driver compiles the kernel each time.
  if (finding->kind == kRefused && !passes(aligned(dense))) return finding;

  // Every other diagnosis takes a run that passes for a cure, so chance is ruled out first.
  if (passes(dense) || passes(dense)) return as_race(*finding);
  Arrangement patient = dense;
  patient.waits_for_device = true;
  if (passes(patient))
    return explained(*finding, "race", "works outside the stream that it is given");

  const std::string unaligned = cured_by(
      dense, [](size_t, Placement& placement) { placement.lead = Placement::kAlignedLead; });
  if (!unaligned.empty()) {
    return explained(*finding, "alignment",
                     "needs more alignment in " + unaligned + " than that of an element");
  }
  // An output keeps its guards: a kernel that writes before it must not seem cured.
  const std::string shifted = cured_by(dense, [&](size_t i, Placement& placement) {
    placement.without_offset = trial_.operands()[i].is_output;
    if (!placement.without_offset) placement.lead = 0;
  });
  if (!shifted.empty()) return explained(*finding, "offset", "ignores the offset of " + shifted);

  // Poison that is added to comes out as it went in, so the whole output seems unwritten.
  if ((finding->kind == kWrongValues || finding->is_vague) && trial_.has_reference()) {
    const std::string read = cured_by(dense, [&](size_t i, Placement& placement) {
      const Operand& operand = trial_.operands()[i];
      placement.zeroed = operand.is_output && !zeros_would_do(trial_.expected(operand));
    });
    if (!read.empty()) {
      finding->is_vague = false;
      finding->kind = kUnwritten;
      finding->fault = "relies on " + read + " being zero beforehand";
      finding->detail = "An output holds junk until the kernel writes it.";
      return finding;
    }
  }
  evidence_ = std::move(seen);
  return finding;
}

std::optional<Finding> Examiner::examine_strides(const Arrangement& arrangement, bool has_gaps) {
  const Arrangement dense = trial_.dense();
  if (same_strides(arrangement, dense)) return std::nullopt;
  Evidence ignored;
  std::optional<Finding> finding = attempt(arrangement, ignored);
  if (!finding || finding->kind == kDeclined) return finding;
  finding->input += "\n" + strides_text(trial_, arrangement);
  if (passes(arrangement)) return as_race(*finding);

  // Without gaps, a kernel that only drops a stride's sign would look the same.
  const std::string ignored_in =
      !has_gaps ? "" : cured_by(arrangement, [&](size_t i, Placement& placement) {
        placement.without_strides = trial_.operands()[i].takes_strides;
      });
  if (!ignored_in.empty())
    return explained(*finding, "strides", "ignores the strides of " + ignored_in);
  const std::string names = cured_by(
      arrangement, [&](size_t i, Placement& placement) { placement = dense.placements[i]; });
  return explained(*finding, "strides",
                   "mishandles " + arrangement.label + (names.empty() ? "" : " in " + names));
}

// The values are new, so a fault may have nothing to do with the strides.
std::optional<Finding> Examiner::examine_broadcast(const Broadcast& broadcast) {
  std::optional<Finding> finding = examine_strides(broadcast.arrangement(trial_));
  if (!finding) return finding;
  const std::optional<Finding> even_dense = examine_dense();
  return even_dense ? even_dense : finding;
}

std::optional<Finding> Examiner::examine_as(const Arrangement& arrangement, const char* kind,
                                            const std::string& fault) {
  Evidence ignored;
  std::optional<Finding> finding = attempt(arrangement, ignored);
  if (!finding || finding->kind == kDeclined) return finding;
  return passes(arrangement) ? as_race(*finding) : explained(*finding, kind, fault);
}

// This run changes two things, so a fault is tried again with one of them.
std::optional<Finding> Examiner::examine_allocation() {
  constexpr const char* kKind = "allocation";
  std::optional<Finding> finding =
      examine_as(made_by_kernel(trial_), kKind, "does not work with outputs that it must allocate");
  if (finding && finding->kind == kKind && !passes(aligned(trial_.dense()))) {
    finding->kind = "aligned";
    finding->fault = "does not work on aligned tensors";
  }
  return finding;
}

// The seed 0 asks for new numbers at each call.
std::optional<Finding> Examiner::examine_seeds() {
  const std::vector<Attribute>& attrs = trial_.test().attrs;
  const bool seeded = std::any_of(attrs.begin(), attrs.end(), [](const Attribute& attr) {
    return attr.name == "seed" && attr.text != "0";
  });
  Arrangement dense = trial_.dense();
  dense.label = "a second call";
  std::vector<Operand> again;
  if (auto finding = attempt(dense, evidence_, &again)) return finding;
  const Operand& output = trial_.operands().back();
  const std::vector<Value> first = decoded(accepted_.back().bytes, output.dtype);
  std::set<long double> distinct;
  for (size_t i = 0; i < first.size() && distinct.size() < 16; ++i) distinct.insert(first[i].real);
  const bool repeats = again.back().bytes == accepted_.back().bytes;
  if (seeded ? repeats : !repeats || distinct.size() < 16) return std::nullopt;
  Finding finding("seed", seeded ? "draws other numbers from the same seed"
                                 : "draws the same numbers at each call, though the seed is 0");
  if (seeded) finding.expected = excerpt(output, first, 0);
  finding.actual = excerpt(output, decoded(again.back().bytes, output.dtype), 0);
  return worker_.located(finding);
}

std::optional<Finding> Examiner::examine(size_t turn) {
  if (auto finding = examine_dense()) return finding;
  if (auto finding = is_random(trial_.op()) ? examine_seeds() : std::nullopt) return finding;
  if (auto finding = examine_strides(strided(trial_, Striding::kGapped), true)) return finding;
  for (const Arrangement& arrangement :
       {strided(trial_, Striding::kPermuted), strided(trial_, Striding::kReversed),
        strided(trial_, std::nullopt, turn)}) {
    if (auto finding = examine_strides(arrangement)) return finding;
  }
  for (const Arrangement& arrangement : in_place(trial_)) {
    if (auto finding = examine_as(arrangement, "in place", "does not work in place"))
      return finding;
  }
  for (const Arrangement& arrangement : with_outputs_left_out(trial_)) {
    if (auto finding =
            examine_as(arrangement, "optional", "does not work with " + arrangement.label))
      return finding;
  }
  // Last, because these outputs have no guards to catch a stray write.
  return examine_allocation();
}

}  // namespace check
