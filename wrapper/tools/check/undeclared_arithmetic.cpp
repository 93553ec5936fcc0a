#include "check/undeclared_arithmetic.hpp"

#include "common/arithmetic_words.hpp"
#include "common/text.hpp"

namespace check {

void look_for_undeclared_arithmetic(const KernelUnderTest& tested, const Case& test,
                                    const Finding& finding, MismatchStats& mismatches) {
  if (finding.kind != kWrongValues || mismatches.has_unexplained_case) return;
  const auto passes_with = [&](uint32_t flags) {
    tested.worker.heartbeat();
    const PreparedCase prepared = tested.prepare(test, tested.arithmetic | flags);
    return !tested.fault_of(prepared, prepared.run(prepared.dense(), tested.device));
  };
  uint32_t& known = mismatches.explaining_arithmetic;
  if (known != 0 && passes_with(known)) return;
  uint32_t needed = kAnyArithmetic & ~tested.arithmetic & ~known;
  mismatches.has_unexplained_case = needed == 0 || !passes_with(known | needed);
  if (mismatches.has_unexplained_case) return;
  // The widest bounds are dropped first, so that the narrowest cause that is enough is named.
  for (const uint32_t flag :
       {PD_ARITHMETIC_TF32, PD_ARITHMETIC_APPROXIMATE_FUNCTIONS, PD_ARITHMETIC_FLUSH_SUBNORMALS}) {
    const uint32_t fewer = needed & ~flag;
    if (fewer != needed && fewer != 0 && passes_with(known | fewer)) needed = fewer;
  }
  known |= needed;
}

std::string how_to_declare(uint32_t flags) {
  if (flags == 0) return "";
  return "\nEach wrong value is within the bounds for " +
         common::join(common::arithmetic_nouns(flags), " and ") +
         ".\nIf the hardware is meant to work so, declare it in the plugin's init function:\n"
         "PD_RegisterArithmetic(" +
         common::join(common::arithmetic_words(flags, &common::ArithmeticWords::constant), " | ") +
         ");";
}

}  // namespace check
