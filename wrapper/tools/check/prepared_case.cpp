#include "check/prepared_case.hpp"

#include <algorithm>

#include "check/case_run.hpp"
#include "check/value_text.hpp"
#include "check/values.hpp"
#include "common/op_info.hpp"

namespace check {
namespace {

Dims strides_of_view(const Case& test) {
  for (const Attribute& attr : test.attrs) {
    if (attr.name == "out_stride") return integers_in(attr.text);
  }
  return {};
}

}  // namespace

Dims dense_strides(const Dims& shape) {
  Dims strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;)
    strides[i - 1] = strides[i] * std::max<int64_t>(shape[i], 1);
  return strides;
}

PreparedCase::PreparedCase(const PD_KernelInfo& kernel, PD_DataType dtype, Case test,
                           std::vector<Expected> outputs, bool has_reference)
    : kernel_(kernel),
      dtype_(dtype),
      test_(std::move(test)),
      outputs_(std::move(outputs)),
      has_reference_(has_reference) {
  const auto add = [&](size_t arg, const Array& array) -> Operand& {
    return operands_.emplace_back(
        Operand{op_info::tensor(op(), arg).name, arg, arg >= op().input_count,
                kernel.arg_layouts[arg] == PD_LAYOUT_STRIDED, array.dtype, array.shape, ""});
  };
  for (size_t arg = 0; arg < test_.inputs.size(); ++arg) {
    for (size_t item = 0; item < test_.inputs[arg].size(); ++item) {
      Operand& input = add(arg, test_.inputs[arg][item]);
      input.bytes = encoded(test_.inputs[arg][item]);
      input.is_written = op().args[arg]->is_written;
      if (op_info::is_list(op_info::tensor(op(), arg)))
        input.name += "[" + std::to_string(item) + "]";
    }
  }
  for (size_t i = 0; i < op().output_count; ++i) {
    if (!knows_outputs()) {
      add(op().input_count + i, {});
    } else if (outputs_.at(i).array.dtype != PD_DTYPE_UNDEFINED) {
      add(op().input_count + i, outputs_[i].array).bytes = poison_for(outputs_[i].array);
    }
  }
  if (writes_view()) operands_.back().takes_strides = false;
}

const Expected& PreparedCase::expected(const Operand& result) const {
  if (result.is_output) return outputs_.at(result.arg - op().input_count);
  const auto is_written = [](const PD_ArgInfo* arg) { return arg->is_written; };
  return outputs_.at(op().output_count +
                     std::count_if(op().args, op().args + result.arg, is_written));
}

bool PreparedCase::writes_view() const {
  return op().tier != 0 && std::string_view(op().name) == "strided_copy";
}

Arrangement PreparedCase::dense() const {
  Arrangement arrangement{"dense tensors at an offset", {}};
  for (const Operand& operand : operands_) {
    Placement& placement = arrangement.placements.emplace_back();
    placement.strides = dense_strides(operand.shape);
    placement.leading_guard = Placement::kAlignedGuard + PD_DataTypeGetSize(operand.dtype);
    if (operand.dtype == PD_DTYPE_UNDEFINED) placement.kind = Placement::kAllocatedByKernel;
  }
  if (writes_view()) arrangement.placements.back().strides = strides_of_view(test_);
  return arrangement;
}

Outcome PreparedCase::run(const Arrangement& arrangement, const DeviceAndStream& device) const {
  const pd::StreamScope scope(device.stream);
  CaseRun run(*this, arrangement, device);
  run.upload();
  return run.finish(error_of([&] { run.call(); }));
}

}  // namespace check
