#include "check/limit_checks.hpp"

#include <algorithm>

#include "check/arrangements.hpp"
#include "check/case_checker.hpp"
#include "check/case_inference.hpp"
#include "check/run_budget.hpp"
#include "check/stretched_case.hpp"

namespace check {
namespace {

// These pass 1024 threads in a block, the sizes at which kernels commonly change their method, and
// at last both 65535 blocks and the 256 KiB that no shared memory exceeds in float32.
constexpr int64_t kLengths[] = {1031, 4099, 16411, 66001};
// A vast case passes these powers of two, in elements, on its way to 2^31. The first only measures
// the kernel's speed. The second is more than 65535 blocks of 1024 threads.
constexpr unsigned kFirstPowers[] = {20, 26};

// The CPU time that one size of a case may take, as a share of --timeout.
constexpr double kFavouredShare = 1.0 / 5;
constexpr double kCommonShare = 1.0 / 80;

// Returns the place of a dtype in the order from narrow to wide. Bools and 8-bit floats come last,
// since they have few values and often take another path through a kernel.
size_t width_rank(PD_DataType dtype) {
  constexpr PD_DataType kOrder[] = {PD_DTYPE_UINT8,   PD_DTYPE_INT8,  PD_DTYPE_BFLOAT16,
                                    PD_DTYPE_FLOAT16, PD_DTYPE_INT16, PD_DTYPE_FLOAT32,
                                    PD_DTYPE_INT32,   PD_DTYPE_BOOL};
  const size_t place = std::find(std::begin(kOrder), std::end(kOrder), dtype) - kOrder;
  return place < std::size(kOrder) ? place : place + dtype;
}

bool is_narrowest(const KernelUnderTest& tested, const KernelCheckOptions& options) {
  const std::vector<KernelEntry>& all = *options.all_kernels;
  return std::none_of(all.begin(), all.end(), [&](const KernelEntry& other) {
    return other.op == tested.op.name && width_rank(other.dtype) < width_rank(tested.dtype);
  });
}

// A plugin with few ops has the time to favour them all.
bool has_few_ops(const KernelCheckOptions& options) {
  std::set<std::string_view> ops;
  for (const KernelEntry& kernel : *options.all_kernels) ops.insert(kernel.op);
  return ops.size() <= 10;
}

std::string vast_label(LimitCase::Kind kind, const std::string& size) {
  const char* what = kind == LimitCase::kSpread   ? "strides"
                     : kind == LimitCase::kLookup ? "a table"
                                                  : "tensors";
  return what + (" past " + size);
}

class LimitCheck {
 public:
  LimitCheck(const KernelUnderTest& tested, const LimitCase& limit,
             const KernelCheckOptions& options)
      : tested_(tested),
        worker_(tested.worker),
        budget_(tested.worker, tested.device.driver.place(), options.timeout),
        limit_(limit),
        options_(options) {}

  std::optional<Finding> run() try {
    if (limit_.kind == LimitCase::kFixed) return fixed();
    if (limit_.kind != LimitCase::kLong) {
      small_ = std::make_unique<PreparedCase>(tested_.prepare(limit_.make(kPeriod)));
      if (!can_stretch(*small_, limit_.kind)) small_.reset();
    }
    if (!limit_.passes_32_bits()) return climb_lengths();
    return small_ && widest_row(*small_, limit_.kind) > 0 ? climb_powers() : std::nullopt;
  } catch (const CannotRun& reason) {
    worker_.report_omission(label_of_limit(limit_), reason.what());
    return std::nullopt;
  } catch (const SkipCase& skipped) {
    if (skipped.status == Status::kUnsupported) throw;
    worker_.report_omission(label_of_limit(limit_), skipped.what());
    return std::nullopt;
  }

 private:
  std::optional<Finding> run_whole(const Case& test) const {
    // A plugin's own op may give a result that grows faster than its input.
    constexpr int64_t kMostOutputElements = 1 << 21;
    if (tested_.op.tier == 0 && test.inputs.empty())
      throw CannotRun("its shape inference refuses the size");
    if (tested_.op.tier == 0 && output_size(tested_.op, test) > kMostOutputElements)
      throw CannotRun("its result would be too large to compare");
    const PreparedCase prepared = tested_.prepare(test);
    const Outcome outcome = prepared.run(aligned(prepared.dense()), tested_.device);
    if (outcome.error) throw pd::Error(*outcome.error);
    return tested_.fault_of(prepared, outcome);
  }

  // Returns the symptom of a run at one size, or an error as a finding of the kind kCallError.
  std::optional<Finding> run_at(int64_t size) try {
    worker_.heartbeat();
    if (!small_) return run_whole(limit_.make(size));
    StretchedCase stretched(*small_, limit_.kind, size);
    worker_.set_input(stretched.input_text());
    std::optional<Finding> finding = stretched.run(tested_.device);
    first_wrong_row_ = stretched.first_wrong_row();
    return finding;
  } catch (const pd::Error& error) {
    if (error.code() == PD_ERROR_OUT_OF_MEMORY) throw CannotRun("the device ran out of memory");
    if (error.code() == PD_ERROR_UNSUPPORTED && limit_.passes_32_bits())
      throw CannotRun("the kernel refuses it as unsupported");
    if (error.code() == PD_ERROR_UNSUPPORTED) throw SkipCase(Status::kUnsupported, error.what());
    if (!tested_.has_reference()) throw CannotRun("it gives an error, and has no reference");
    return Finding(kCallError, "fails with an error", error.what());
  }

  // Runs one size and measures it. `condition` ends the fault, also if that is a crash or a hang.
  std::optional<Finding> measured_run(int64_t size, const std::string& condition) {
    worker_.set_condition(condition);
    std::optional<Finding> finding;
    budget_.measure([&] { finding = run_at(size); });
    if (!finding) return std::nullopt;
    return worker_.with_location(*finding);
  }

  static Finding at_limit(Finding finding, const std::string& condition) {
    finding.kind = finding.kind == kWrongValues ? kWrongAtALimit : "limit";
    finding.fault += condition;
    finding.is_provisional = false;
    return finding;
  }

  std::optional<Finding> fixed() {
    const std::string condition = " with " + limit_.what;
    const std::optional<Finding> finding = measured_run(0, condition);
    return finding ? std::optional(at_limit(*finding, condition)) : std::nullopt;
  }

  std::string with_size(int64_t size) const {
    return " with " + std::to_string(size) + " " + limit_.what;
  }

  // Returns `finding`, which the size `failing` gave, with the limit in its fault.
  Finding bisected(const Finding& finding, int64_t passing, int64_t failing) try {
    const int64_t first_wrong_row = first_wrong_row_;
    int64_t least = failing;
    while (least - passing > 1) {
      const int64_t middle = passing + (least - passing) / 2;
      (run_at(middle) ? least : passing) = middle;
    }
    // After an error some drivers refuse every call, and then no size passes.
    if (run_at(passing)) return at_limit(finding, with_size(failing));
    if (small_ && finding.kind == kUnwritten && first_wrong_row + kPeriod > passing) {
      Finding named = at_limit(finding, "");
      named.fault = "leaves " + limit_.what + " from " + std::to_string(passing) + " on unwritten";
      return named;
    }
    return at_limit(finding, with_size(least) + ", but not with " + std::to_string(passing));
  } catch (const std::runtime_error&) {
    return at_limit(finding, with_size(failing));
  }

  double share_of_timeout(bool is_favoured) const {
    if (options_.is_for_one_op) return 1;
    return is_favoured || has_few_ops(options_) ? kFavouredShare : kCommonShare;
  }

  std::optional<Finding> climb_lengths() {
    // The reference is slow on long inputs, so the less used dtypes stop early.
    const PD_DataType dtype = tested_.dtype;
    const bool goes_all_the_way = small_ || options_.is_for_one_op || dtype == PD_DTYPE_FLOAT32 ||
                                  dtype == PD_DTYPE_FLOAT16 || dtype == PD_DTYPE_BFLOAT16 ||
                                  is_narrowest(tested_, options_);
    int64_t passed = kPeriod;
    for (const int64_t length : kLengths) {
      if (length > kLengths[1] && !goes_all_the_way) break;
      // The time may grow with the square of the length, which is 16 times.
      budget_.require_time(16, share_of_timeout(true));
      if (const std::optional<Finding> finding = measured_run(length, with_size(length)))
        return bisected(*finding, passed, length);
      passed = length;
    }
    return std::nullopt;
  }

  // Runs past 2^power elements, if there is time and memory for it. The report calls that `size`.
  std::optional<Finding> run_past(unsigned power, const std::string& size) {
    // The last window lies wholly beyond the power of two.
    const int64_t rows =
        ((int64_t{1} << power) + 8192) / widest_row(*small_, limit_.kind) + 3 * kPeriod;
    const bool is_spread = limit_.kind == LimitCase::kSpread;
    const bool is_vast = power > kFirstPowers[1];
    const bool can_bisect = !is_vast && !is_spread;
    const std::string condition =
        can_bisect ? with_size(rows)
                   : (is_spread ? " with strides that span more than " : " with more than ") +
                         size + (is_vast ? ", as if an index or offset had 32 bits" : "");
    const int64_t growth = int64_t{1} << (power - passed_power_);
    budget_.require_time(growth, power > 31 ? kCommonShare : share_of_timeout(limit_.is_favoured));
    std::optional<Finding> finding;
    budget_.with_memory(StretchedCase(*small_, limit_.kind, rows).bytes(), growth,
                        [&] { finding = measured_run(rows, condition); });
    if (finding)
      return can_bisect ? bisected(*finding, passed_rows_, rows) : at_limit(*finding, condition);
    if (is_vast) worker_.report_vast_case(vast_label(limit_.kind, size));
    passed_power_ = power;
    passed_rows_ = rows;
    return std::nullopt;
  }

  // Returns nothing also if the size cannot run.
  std::optional<Finding> try_past(unsigned power, const std::string& size) try {
    return run_past(power, size);
  } catch (const CannotRun&) {
    return std::nullopt;
  }

  std::optional<Finding> climb_powers() {
    for (const unsigned power : kFirstPowers) {
      if (auto finding = run_past(power, "2^" + std::to_string(power) + " elements"))
        return finding;
    }
    try {
      if (auto finding = run_past(31, "2^31 elements")) return finding;
    } catch (const CannotRun&) {
      // An offset in bytes overflows with fewer elements.
      unsigned power = 31;
      for (size_t size = PD_DataTypeGetSize(tested_.dtype); size > 1; size /= 2) --power;
      if (auto finding = power < 31 ? try_past(power, "2^31 bytes") : std::nullopt) return finding;
      throw;
    }
    return try_past(32, "2^32 elements");
  }

  const KernelUnderTest& tested_;
  Worker& worker_;
  RunBudget budget_;
  const LimitCase& limit_;
  const KernelCheckOptions& options_;
  std::unique_ptr<PreparedCase> small_;  // the case to stretch, if its results repeat
  unsigned passed_power_ = kFirstPowers[0];
  int64_t passed_rows_ = kPeriod;
  int64_t first_wrong_row_ = 0;  // in the last run
};

}  // namespace

std::vector<LimitCase> limit_cases_of(const KernelUnderTest& tested,
                                      const KernelCheckOptions& options) {
  std::vector<LimitCase> cases =
      limit_cases_for(tested.op, tested.dtype, options.seed, tested.cases);
  if (!is_narrowest(tested, options)) {
    while (!cases.empty() && cases.back().passes_32_bits()) cases.pop_back();
  }
  return cases;
}

std::string label_of_limit(const LimitCase& limit) {
  if (limit.kind == LimitCase::kFixed) return limit.what;
  if (limit.passes_32_bits()) return vast_label(limit.kind, "2^31 elements");
  return "more than 65535 " + limit.what;
}

std::optional<Finding> check_limit(const KernelUnderTest& tested, const LimitCase& limit,
                                   const KernelCheckOptions& options) {
  return LimitCheck(tested, limit, options).run();
}

}  // namespace check
