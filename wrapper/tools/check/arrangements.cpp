#include "check/arrangements.hpp"

#include <algorithm>

#include "common/op_info.hpp"

namespace check {
namespace {

// `variant` makes the gaps differ between operands, so that one's strides cannot serve another.
Dims strides_for(const Dims& shape, Striding striding, int64_t variant) {
  Dims strides = dense_strides(shape);
  if (striding == Striding::kReversed) {
    for (int64_t& stride : strides) stride = -stride;
  } else if (striding == Striding::kPermuted) {
    strides = dense_strides({shape.rbegin(), shape.rend()});
    std::reverse(strides.begin(), strides.end());
  } else if (striding == Striding::kGapped) {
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

Arrangement strided(const Trial& trial, std::optional<Striding> striding, size_t turn) {
  constexpr const char* kLabels[] = {"", "strides with gaps", "permuted strides",
                                     "negative strides"};
  Arrangement arrangement = trial.dense();
  arrangement.label = striding ? kLabels[static_cast<int>(*striding)] : "mixed strides";
  for (size_t i = 0; i < trial.operands().size(); ++i) {
    const Operand& operand = trial.operands()[i];
    if (!operand.takes_strides) continue;
    const Striding own = striding.value_or(static_cast<Striding>((turn + i) % std::size(kLabels)));
    arrangement.placements[i].strides = strides_for(operand.shape, own, static_cast<int64_t>(i));
  }
  return arrangement;
}

Arrangement made_by_kernel(const Trial& trial) {
  Arrangement arrangement = trial.dense();
  arrangement.label = "outputs that the kernel allocates";
  for (size_t i = 0; i < trial.operands().size(); ++i) {
    // Aligned inputs are the ones that take a kernel's vectorised path.
    arrangement.placements[i].lead = Placement::kAlignedLead;
    if (trial.operands()[i].is_output) arrangement.placements[i].kind = Placement::kMadeByKernel;
  }
  return arrangement;
}

std::vector<Arrangement> in_place(const Trial& trial) {
  if (!(trial.op().flags & PD_OP_ELEMENTWISE)) return {};
  const std::vector<Operand>& operands = trial.operands();
  // An optimizer's "param_out" replaces "param", and so on for all of its outputs at once.
  const bool by_name = trial.op().output_count > 1;
  std::vector<Arrangement> all;
  for (size_t out = 0; out < operands.size(); ++out) {
    for (size_t in = 0; operands[out].is_output && !operands[in].is_output; ++in) {
      if (operands[in].dtype != operands[out].dtype || operands[in].shape != operands[out].shape ||
          (by_name && operands[in].name + "_out" != operands[out].name))
        continue;
      if (!by_name || all.empty()) all.push_back(trial.dense());
      all.back().label =
          by_name ? "in place" : operands[out].name + " in place of " + operands[in].name;
      all.back().placements[out].kind = Placement::kInPlace;
      all.back().placements[out].shares = in;
    }
  }
  return all;
}

std::vector<Arrangement> with_outputs_left_out(const Trial& trial) {
  std::vector<Arrangement> all;
  Arrangement without_any = trial.dense();
  without_any.label = "every optional output left out";
  for (size_t i = 0; i < trial.operands().size(); ++i) {
    const Operand& operand = trial.operands()[i];
    if (!operand.is_output ||
        op_info::tensor(trial.op(), operand.arg).kind != PD_ARG_TYPE_OPTIONAL_TENSOR)
      continue;
    all.push_back(trial.dense());
    all.back().label = operand.name + " left out";
    all.back().placements[i].kind = without_any.placements[i].kind = Placement::kLeftOut;
  }
  if (all.size() > 1) all.push_back(std::move(without_any));
  return all;
}

// The inputs of an op that is not elementwise may depend on each other, as a pooling's result does
// on its source. They stay consistent if all repeat their first item.
std::optional<Broadcast> broadcast_of(const Trial& trial, size_t turn) {
  const bool independent = (trial.op().flags & PD_OP_ELEMENTWISE) || trial.op().input_count == 1;
  Broadcast broadcast{trial.test(), {}};
  size_t index = 0;
  for (Argument& argument : broadcast.test.inputs) {
    for (Array& array : argument) {
      const size_t operand = index++;
      if (array.shape.empty() || array.values.empty()) continue;
      const size_t axis = independent ? (turn + operand) % array.shape.size() : 0;
      if (array.shape[axis] == 1) continue;
      repeat_along(array, axis);
      if (trial.operands()[operand].takes_strides) broadcast.axes[operand] = axis;
    }
  }
  if (broadcast.axes.empty()) return std::nullopt;
  return broadcast;
}

Arrangement Broadcast::arrangement(const Trial& trial) const {
  Arrangement arrangement = trial.dense();
  arrangement.label = "zero strides";
  for (const auto& [operand, axis] : axes) {
    Dims stored = trial.operands()[operand].shape;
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
