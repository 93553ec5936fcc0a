#include "check/arrangements.hpp"

#include <algorithm>

#include "check/custom_case.hpp"
#include "common/op_info.hpp"

namespace check {
namespace {

// `variant` makes the gaps differ between operands. This exposes a kernel that uses one operand's
// strides for another.
Dims strides_for(const Dims& shape, StridePattern pattern, int64_t variant) {
  Dims strides = dense_strides(shape);
  if (pattern == StridePattern::kReversed) {
    for (int64_t& stride : strides) stride = -stride;
  } else if (pattern == StridePattern::kPermuted) {
    strides = dense_strides({shape.rbegin(), shape.rend()});
    std::reverse(strides.begin(), strides.end());
  } else if (pattern == StridePattern::kGapped) {
    int64_t stride = 2 + variant % 2;
    for (size_t axis = shape.size(); axis-- > 0;) {
      strides[axis] = stride;
      stride = stride * shape[axis] + 1 + variant;
    }
  }
  return strides;
}

void repeat_along(Array& array, size_t axis) {
  const int64_t stride = dense_strides(array.shape)[axis];
  for (size_t i = 0; i < array.values.size(); ++i)
    array.values[i] = array.values[i - i / stride % array.shape[axis] * stride];
}

}  // namespace

Arrangement strided(const PreparedCase& prepared, std::optional<StridePattern> pattern,
                    size_t case_index) {
  constexpr const char* kLabels[] = {"", "strides with gaps", "permuted strides",
                                     "negative strides"};
  Arrangement arrangement = prepared.dense();
  arrangement.label = pattern ? kLabels[static_cast<int>(*pattern)] : "mixed strides";
  for (size_t i = 0; i < prepared.operands().size(); ++i) {
    const Operand& operand = prepared.operands()[i];
    if (!operand.takes_strides) continue;
    const StridePattern own =
        pattern.value_or(static_cast<StridePattern>((case_index + i) % std::size(kLabels)));
    arrangement.placements[i].strides = strides_for(operand.shape, own, static_cast<int64_t>(i));
  }
  return arrangement;
}

Arrangement with_strides_of(const CustomCase& custom, const PreparedCase& prepared) {
  Arrangement arrangement = prepared.dense();
  arrangement.label = "the case's strides";
  std::map<size_t, size_t> items_seen;
  for (size_t i = 0; i < prepared.operands().size(); ++i) {
    const Operand& operand = prepared.operands()[i];
    const Dims strides = strides_in(custom, op_info::tensor(prepared.op(), operand.arg).name,
                                    items_seen[operand.arg]++);
    if (operand.takes_strides && strides.size() == operand.shape.size())
      arrangement.placements[i].strides = strides;
  }
  return arrangement;
}

Arrangement aligned(Arrangement arrangement) {
  for (Placement& placement : arrangement.placements)
    placement.leading_guard = Placement::kAlignedGuard;
  return arrangement;
}

Arrangement with_outputs_allocated_by_kernel(const PreparedCase& prepared) {
  // The inputs are aligned in this run, so that a kernel's vectorised path is tested too.
  Arrangement arrangement = aligned(prepared.dense());
  arrangement.label = "outputs that the kernel allocates";
  for (size_t i = 0; i < prepared.operands().size(); ++i) {
    if (prepared.operands()[i].is_output)
      arrangement.placements[i].kind = Placement::kAllocatedByKernel;
  }
  return arrangement;
}

std::vector<Arrangement> in_place(const PreparedCase& prepared) {
  const bool is_elementwise = (prepared.op().flags & PD_OP_ELEMENTWISE) != 0;
  if (!is_elementwise && !(prepared.op().flags & PD_OP_UPDATES_IN_PLACE)) return {};
  const std::vector<Operand>& operands = prepared.operands();
  // An optimizer's "param_out" replaces "param", and so on for all of its outputs at once.
  const bool by_name = prepared.op().output_count > 1;
  std::vector<Arrangement> all;
  for (size_t out = 0; out < operands.size(); ++out) {
    for (size_t in = 0; operands[out].is_output && !operands[in].is_output; ++in) {
      const bool updates = operands[in].name + "_out" == operands[out].name ||
                           (!is_elementwise && in == 0 && operands[out].name == "out");
      if (operands[in].dtype != operands[out].dtype || operands[in].shape != operands[out].shape ||
          operands[in].is_written || ((by_name || !is_elementwise) && !updates))
        continue;
      if (!by_name || all.empty()) all.push_back(prepared.dense());
      all.back().label =
          by_name ? "in place" : operands[out].name + " in place of " + operands[in].name;
      all.back().placements[out].kind = Placement::kInPlace;
      all.back().placements[out].aliased_input = in;
    }
  }
  return all;
}

std::vector<Arrangement> with_outputs_left_out(const PreparedCase& prepared) {
  std::vector<Arrangement> all;
  Arrangement without_any = prepared.dense();
  without_any.label = "every optional output left out";
  for (size_t i = 0; i < prepared.operands().size(); ++i) {
    const Operand& operand = prepared.operands()[i];
    if (!operand.is_output ||
        op_info::tensor(prepared.op(), operand.arg).kind != PD_ARG_TYPE_OPTIONAL_TENSOR)
      continue;
    all.push_back(prepared.dense());
    all.back().label = operand.name + " left out";
    all.back().placements[i].kind = without_any.placements[i].kind = Placement::kLeftOut;
  }
  if (all.size() > 1) all.push_back(std::move(without_any));
  return all;
}

// The inputs of an op that is not elementwise may depend on each other: the gradient of a pooling
// takes both the pooling's input and its result. Such inputs stay consistent if they all repeat
// along axis 0.
std::optional<Broadcast> broadcast_of(const PreparedCase& prepared, size_t case_index) {
  const bool independent =
      (prepared.op().flags & PD_OP_ELEMENTWISE) || prepared.op().input_count == 1;
  Broadcast broadcast{prepared.test(), {}};
  size_t index = 0;
  for (Argument& argument : broadcast.test.inputs) {
    for (Array& array : argument) {
      const size_t operand = index++;
      if (array.shape.empty() || array.values.empty() || prepared.operands()[operand].is_written)
        continue;
      const size_t axis = independent ? (case_index + operand) % array.shape.size() : 0;
      if (array.shape[axis] == 1) continue;
      repeat_along(array, axis);
      if (prepared.operands()[operand].takes_strides) broadcast.axes[operand] = axis;
    }
  }
  if (broadcast.axes.empty()) return std::nullopt;
  return broadcast;
}

Arrangement Broadcast::arrangement(const PreparedCase& prepared) const {
  Arrangement arrangement = prepared.dense();
  arrangement.label = "zero strides";
  for (const auto& [operand, axis] : axes) {
    Dims stored = prepared.operands()[operand].shape;
    stored[axis] = 1;
    arrangement.placements[operand].strides = dense_strides(stored);
    arrangement.placements[operand].strides[axis] = 0;
  }
  return arrangement;
}

bool same_strides(const Arrangement& a, const Arrangement& b) {
  return std::equal(a.placements.begin(), a.placements.end(), b.placements.begin(),
                    [](const Placement& x, const Placement& y) { return x.strides == y.strides; });
}

}  // namespace check
