#include "check/missing_cast.hpp"

#include "check/kernel_under_test.hpp"

namespace check {

void warn_of_a_missing_cast(const KernelUnderTest& tested, const Case& test) {
  if (tested.op.tier == 0 || std::string_view(tested.op.name) != "cast") return;
  // The refusal may have been for the case's shape, so a plain case is tried.
  const Case plain{"", {{{tested.dtype, {64}, std::vector<Value>(64, Value{1})}}}, test.attrs};
  const PreparedCase prepared = tested.prepare(plain);
  const PD_DataType target = prepared.operands().back().dtype;
  // Every device needs bool, since comparisons give it.
  const auto has = [&](PD_DataType dtype) {
    return dtype == PD_DTYPE_BOOL || tested.device.driver.place().has_dtype(dtype);
  };
  if (!has(tested.dtype) || !has(target)) return;
  const Outcome outcome = prepared.run(prepared.dense(), tested.device);
  if (!outcome.error || outcome.error->code() != PD_ERROR_UNSUPPORTED) return;
  Finding finding(
      kMissingCast,
      std::string("refuses to cast to ") + PD_DataTypeGetName(target) + ", which the device has",
      outcome.error->what());
  finding.is_warning = true;
  tested.worker.report(tested.worker.with_location(finding));
}

}  // namespace check
