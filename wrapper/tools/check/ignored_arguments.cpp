#include "check/ignored_arguments.hpp"

#include <algorithm>

#include "check/case_checker.hpp"
#include "check/value_text.hpp"
#include "check/values.hpp"

namespace check {
namespace {

// Each variant runs the reference again, which is slow for a large case.
constexpr size_t kLargestCaseToVary = 20000;

// The failed case with one argument changed, and the fault that the change would show.
struct Variant {
  Case test;
  std::string fault;
};

// Returns the words, such as "top_left", that the op's cases give for a string attribute.
std::set<std::string> words_for(const KernelUnderTest& tested, const std::string& name) {
  const PD_OpInfo& op = tested.op;
  const bool is_string = std::any_of(
      op.args + op.input_count, op.args + op.input_count + op.attr_count,
      [&](const PD_ArgInfo* arg) { return arg->name == name && arg->kind == PD_ARG_TYPE_STRING; });
  std::set<std::string> words;
  for (const Case& test : tested.cases) {
    for (const Attribute& attr : test.attrs) {
      if (is_string && attr.name == name) words.insert(attr.text);
    }
  }
  return words;
}

std::vector<Variant> variants_of(const KernelUnderTest& tested, const Case& test) {
  std::vector<Variant> variants;
  const auto add = [&](std::string fault) -> Case& {
    return variants.emplace_back(Variant{test, std::move(fault)}).test;
  };
  for (size_t i = 0; i < test.attrs.size(); ++i) {
    const auto& [name, text] = test.attrs[i];
    std::vector<Attribute>& attrs = add("ignores " + name).attrs;
    attrs.erase(attrs.begin() + static_cast<std::ptrdiff_t>(i));
    const std::string mistakes = ("takes " + name).append("=").append(text).append(" for ");
    for (const std::string& word : words_for(tested, name)) {
      if (word != text) add(mistakes + word).attrs[i].text = word;
    }
  }
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    const PD_ArgInfo& arg = *tested.op.args[i];
    if (arg.kind == PD_ARG_TYPE_OPTIONAL_TENSOR && !test.inputs[i].empty())
      add(std::string("ignores ") + arg.name).inputs[i].clear();
  }
  return variants;
}

// The bytes of each output of a case, in the order of its operands.
using Outputs = std::vector<std::string>;

// Returns nothing if the run fails.
Outputs kernel_outputs(const KernelUnderTest& tested, const PreparedCase& prepared) {
  const Outcome outcome = prepared.run(prepared.dense(), tested.device);
  Outputs outputs;
  for (size_t i = 0; i < outcome.results.size(); ++i) {
    if (prepared.operands()[i].is_output) outputs.push_back(outcome.results[i].bytes);
  }
  return outputs;
}

Outputs reference_outputs(const PreparedCase& prepared) {
  Outputs outputs;
  for (const Operand& operand : prepared.operands()) {
    if (operand.is_output) outputs.push_back(encoded(prepared.expected(operand).array));
  }
  return outputs;
}

bool are_right_for(const PreparedCase& prepared, const Outputs& outputs) {
  size_t next = 0;
  for (const Operand& operand : prepared.operands()) {
    if (!operand.is_output) continue;
    MismatchStats unused;
    if (next == outputs.size() || outputs[next].size() != operand.bytes.size() ||
        compare(prepared, operand, outputs[next], unused))
      return false;
    ++next;
  }
  return next == outputs.size();
}

// A kernel that gives the same everywhere would seem to ignore every argument.
bool has_several_values(const PreparedCase& prepared, const Outputs& outputs) {
  const auto first = std::find_if(prepared.operands().begin(), prepared.operands().end(),
                                  [](const Operand& operand) { return operand.is_output; });
  const size_t size = PD_DataTypeGetSize(first->dtype);
  const std::string_view bytes = outputs[0];
  return bytes.size() > size && bytes.substr(size) != bytes.substr(0, bytes.size() - size);
}

}  // namespace

Finding blame_an_argument(const KernelUnderTest& tested, const Case& test, Finding finding) {
  if (tested.op.tier == 0 || test.input_size() > kLargestCaseToVary) return finding;
  // In an op that has value faults, a change of axis could put an index out of range.
  if (!value_faults_for(tested.op, tested.dtype).empty()) return finding;
  const PreparedCase failed = tested.prepare(test);
  const Outputs given = kernel_outputs(tested, failed);
  if (given.empty() || are_right_for(failed, given) || !has_several_values(failed, given))
    return finding;
  for (const Variant& variant : variants_of(tested, test)) {
    tested.worker.heartbeat();
    try {
      // Inference throws if the change makes the arguments invalid.
      if (!tested.prepare_without_reference(variant.test).knows_outputs()) continue;
      const PreparedCase changed = tested.prepare(variant.test);
      if (are_right_for(failed, reference_outputs(changed))) continue;
      // The second test finds a kernel that has a value of its own in place of the argument.
      if (are_right_for(changed, given) || kernel_outputs(tested, changed) == given)
        return with_cause(finding, kIgnoredArgument, variant.fault);
    } catch (const pd::Error&) {
      continue;
    }
  }
  return finding;
}

}  // namespace check
