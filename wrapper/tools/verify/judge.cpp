#include "verify/judge.hpp"

#include <algorithm>
#include <cmath>

#include "check/value_text.hpp"
#include "check/values.hpp"
#include "common/op_info.hpp"
#include "verify/difference.hpp"
#include "verify/dot_product.hpp"

namespace verifier {
namespace {

using check::Finding;

// In the units of reference_work(). The first takes the reference milliseconds. The second takes it
// seconds, and a gigabyte or two.
constexpr double kLittleWork = 0x1p15;
constexpr double kMostWork = 0x1p26;

constexpr size_t kDotProductsJudged = 16;

constexpr const char* kOutsideBounds =
    "the CPU's result is not the reference's either, as for inputs that overflow";

bool is_random(const Launch& launch) {
  return launch.op.tier == 0 ? !launch.attr("seed").empty() : check::is_random(launch.op);
}

// The reference can pass over single elements that have several right values, but not these.
void require_one_right_answer(const Launch& launch) {
  if (launch.calls("histc")) throw NotVerified("rounding may put an element in either of two bins");
  if (launch.calls("topk") && launch.attr("sorted") == "false" && launch.attr("k") != "1")
    throw NotVerified("its results may come in any order");
}

std::string name_of(const Launch& launch, size_t result, size_t index) {
  const auto& [arg, tensor] = launch.results[result];
  check::Operand operand;
  operand.name = op_info::tensor(launch.op, arg).name;
  operand.shape = tensor.shape().to_vector();
  return check::element_name(operand, index);
}

// Returns a text such as "out[1, 2] is 3, not 4".
std::string mismatch_text(const Launch& launch, size_t result, size_t index, check::Value right) {
  const pd::Tensor& actual = launch.results[result].tensor;
  return name_of(launch, result, index) + " is " +
         check::value_text(element_of(actual, index), actual.dtype()) + ", not " +
         check::value_text(right, actual.dtype());
}

std::optional<Finding> wrong_shape(const Launch& launch, const ArgTensors& on_cpu) {
  for (size_t i = 0; i < on_cpu.size(); ++i) {
    const auto& [arg, actual] = launch.results.at(i);
    const pd::Tensor& right = on_cpu[i].tensor;
    if (actual.dtype() != right.dtype())
      throw NotVerified("its results have another dtype than the CPU's");
    if (actual.shape().to_vector() == right.shape().to_vector()) continue;
    Finding finding(
        "shape", std::string("gave ") + op_info::tensor(launch.op, arg).name + " the wrong shape");
    finding.expected = check::type_text(right.dtype(), right.shape().to_vector());
    finding.actual = check::type_text(actual.dtype(), actual.shape().to_vector());
    return finding;
  }
  return std::nullopt;
}

// The kit wants the outputs first, and then the changed inputs.
std::vector<check::Expected> expected_from_cpu(const Launch& launch, const ArgTensors& on_cpu,
                                               const check::Case& test) {
  const uint32_t arithmetic =
      launch.arithmetic & check::arithmetic_that_affects(launch.op, launch.dtype, test);
  std::vector<check::Expected> expected(launch.op.output_count);
  for (const auto& [arg, tensor] : on_cpu) {
    if (arg >= launch.op.input_count && op_info::is_list(op_info::tensor(launch.op, arg)))
      throw NotVerified("it differs from the CPU's kernel, but the kit has no bounds for a list");
    (arg < launch.op.input_count ? expected.emplace_back()
                                 : expected[arg - launch.op.input_count]) =
        check::expected_from(array_of(tensor), test, arithmetic);
  }
  return expected;
}

check::PreparedCase with_reference(const Launch& launch, const ArgTensors& on_cpu,
                                   check::Case test) {
  std::optional<std::vector<check::Expected>> expected =
      launch.op.tier == 0 ? expected_from_cpu(launch, on_cpu, test)
                          : check::reference(launch.op, launch.dtype, test, launch.arithmetic);
  if (!expected) throw NotVerified("this release of the kit does not know the op");
  return {launch.kernel, launch.dtype, std::move(test), std::move(*expected), true};
}

// The bounds do not allow for all that a program can pass, such as values that overflow on the way
// or the junk in new memory. So a result is wrong only if the CPU's is within them.
std::optional<Finding> compare(const check::PreparedCase& prepared, const check::Operand& operand,
                               std::string_view actual, std::string_view on_cpu) {
  if (actual.size() != operand.bytes.size())
    throw NotVerified("its results have another dtype or shape than the reference's");
  check::MismatchStats mismatches;
  std::optional<Finding> finding =
      check::compare(prepared, operand, std::string(actual), mismatches);
  if (finding && check::compare(prepared, operand, std::string(on_cpu), mismatches))
    throw NotVerified(kOutsideBounds);
  return finding;
}

std::optional<Finding> judge_whole(const Launch& launch, const ArgTensors& on_cpu) {
  const check::PreparedCase prepared = with_reference(launch, on_cpu, launch.to_case());
  for (size_t i = 0; i < on_cpu.size(); ++i) {
    for (const check::Operand& operand : prepared.operands()) {
      if (operand.arg != on_cpu[i].arg) continue;
      if (auto finding = compare(prepared, operand, bytes_of(launch.results[i].tensor),
                                 bytes_of(on_cpu[i].tensor)))
        return finding;
    }
  }
  return std::nullopt;
}

std::optional<Finding> judge_dot_product(const Launch& launch, const ArgTensors& on_cpu,
                                         size_t index) {
  const check::PreparedCase prepared =
      with_reference(launch, on_cpu, dot_product_case(launch, index));
  const check::Operand& out = prepared.operands().back();
  const size_t size = PD_DataTypeGetSize(on_cpu[0].tensor.dtype());
  if (!compare(prepared, out, bytes_of(launch.results[0].tensor).substr(index * size, size),
               bytes_of(on_cpu[0].tensor).substr(index * size, size)))
    return std::nullopt;
  return Finding(check::kWrongValues, "gives wrong values",
                 mismatch_text(launch, 0, index, prepared.expected(out).array.values[0]) + ".");
}

}  // namespace

// A product of matrices with these sizes has sqrt(a b c) terms, and convolutions and attention have
// a few times as many. An expected element costs more than an input's, since it has a bound too.
double reference_work(const Launch& launch) {
  std::vector<double> sizes;
  double work = 0;
  for (const ArgTensor& input : launch.inputs)
    work += sizes.emplace_back(static_cast<double>(input.tensor.size()));
  for (const ArgTensor& result : launch.results)
    work += 4 * sizes.emplace_back(static_cast<double>(result.tensor.size()));
  if (launch.op.timed_flops == 0 || sizes.size() < 3) return work;
  std::sort(sizes.rbegin(), sizes.rend());
  return work + std::sqrt(sizes[0] * sizes[1] * sizes[2]);
}

std::optional<Finding> judge(const Launch& launch, bool& was_judged) {
  if (is_random(launch)) throw NotVerified("its results are random");
  const ArgTensors on_cpu = launch.run_on_cpu();
  if (auto finding = wrong_shape(launch, on_cpu)) return finding;
  const std::vector<DifferingElement> furthest =
      furthest_elements(launch, on_cpu, kDotProductsJudged);
  if (furthest.empty()) return std::nullopt;
  require_one_right_answer(launch);

  const double work = reference_work(launch);
  const bool is_near = furthest[0].distance <= 1;
  const bool can_judge = work <= kMostWork || is_matrix_product(launch);
  if (is_near && work > kLittleWork && (was_judged || !can_judge)) return std::nullopt;
  if (!can_judge) {
    const auto [result, index, distance] = furthest[0];
    throw NotVerified(
        "it differs from the CPU, but is too large for the reference: " +
        mismatch_text(launch, result, index, element_of(on_cpu[result].tensor, index)));
  }

  was_judged = true;
  if (work <= kLittleWork || !is_matrix_product(launch)) return judge_whole(launch, on_cpu);
  for (const DifferingElement& element : furthest) {
    if (auto finding = judge_dot_product(launch, on_cpu, element.index)) return finding;
  }
  return std::nullopt;
}

}  // namespace verifier
