#include "check/prepared_case.hpp"

#include <algorithm>

#include "check/guarded_tensor.hpp"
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

std::vector<Attribute> with_offset(std::vector<Attribute> attrs, int64_t offset) {
  const auto is_offset = [](const Attribute& attr) { return attr.name == "offset"; };
  attrs.erase(std::remove_if(attrs.begin(), attrs.end(), is_offset), attrs.end());
  attrs.push_back({"offset", std::to_string(offset)});
  return attrs;
}

std::optional<Finding> wrong_tensor(const Operand& wanted, const Operand& made) {
  if (wanted.dtype == PD_DTYPE_UNDEFINED ||
      (made.dtype == wanted.dtype && made.shape == wanted.shape))
    return std::nullopt;
  Finding finding("shape", "gave " + wanted.name + " the wrong shape or dtype");
  finding.expected = type_text(wanted.dtype, wanted.shape);
  finding.actual = type_text(made.dtype, made.shape);
  return finding;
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
  const Driver& driver = device.driver;
  const std::vector<Placement>& placements = arrangement.placements;
  const pd::StreamScope scope(device.stream);
  std::vector<std::optional<GuardedTensor>> buffers(operands_.size());
  std::vector<pd::Tensor> tensors(operands_.size());
  std::vector<bool> overwritten(operands_.size());
  for (size_t i = 0; i < operands_.size(); ++i) {
    if (placements[i].kind == Placement::kGuarded)
      tensors[i] = buffers[i].emplace(operands_[i], placements[i], driver.place()).view();
    if (placements[i].kind == Placement::kInPlace) {
      tensors[i] = tensors[placements[i].aliased_input].as_strided(operands_[i].shape,
                                                                   placements[i].strides);
      overwritten[placements[i].aliased_input] = true;
    }
  }
  const std::optional<GuardedTensor>& last = buffers.back();
  KernelCall kernel_call(
      kernel_, dtype_,
      writes_view() && last ? with_offset(test_.attrs, last->offset()) : test_.attrs);
  for (size_t i = 0; i < operands_.size(); ++i) {
    if (placements[i].kind != Placement::kLeftOut) kernel_call.add(operands_[i].arg, tensors[i]);
  }
  if (driver.allocates_on_streams()) device.stream.synchronize();
  for (auto& buffer : buffers) {
    if (buffer) arrangement.queues_uploads ? buffer->queue_upload(device) : buffer->upload(driver);
  }

  Outcome outcome;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const pd::Error& error) {
      if (!outcome.error) outcome.error = error;
    }
  };
  attempt([&] {
    kernel_call.bind(driver.place());
    kernel_call.call();
  });
  attempt([&] {
    arrangement.waits_for_device ? driver.place().synchronize() : device.stream.synchronize();
  });
  // The downloads may fail too, since after an error some drivers refuse every call.
  attempt([&] {
    for (size_t i = buffers.size(); i-- > 0 && !outcome.violation;) {
      if (auto& buffer = buffers[i]) {
        buffer->download(driver);
        outcome.violation = buffer->broken_guards();
        if (!outcome.violation && !operands_[i].is_output && !operands_[i].is_written &&
            !overwritten[i])
          outcome.violation = buffer->changed_elements();
      }
    }
  });
  if (outcome.error || outcome.violation) return outcome;

  outcome.results.resize(operands_.size());
  for (size_t i = 0; i < operands_.size(); ++i) {
    const bool is_result = operands_[i].is_output || operands_[i].is_written;
    if (!is_result || placements[i].kind == Placement::kLeftOut) continue;
    Operand& result = outcome.results[i];
    result.dtype = tensors[i].dtype();
    result.shape = tensors[i].shape().to_vector();
    const auto& buffer =
        buffers[placements[i].kind == Placement::kInPlace ? placements[i].aliased_input : i];
    if (result.dtype != PD_DTYPE_UNDEFINED)
      result.bytes = buffer ? buffer->elements() : elements_of(tensors[i], driver);
    if (!outcome.violation) outcome.violation = wrong_tensor(operands_[i], result);
  }
  return outcome;
}

}  // namespace check
