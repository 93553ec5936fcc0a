#include "check/case_run.hpp"

#include <algorithm>

#include "check/value_text.hpp"

namespace check {
namespace {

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

CaseRun::CaseRun(const PreparedCase& prepared, const Arrangement& arrangement,
                 const DeviceAndStream& device)
    : prepared_(prepared),
      arrangement_(arrangement),
      device_(device),
      buffers_(prepared.operands().size()),
      tensors_(prepared.operands().size()) {
  const std::vector<Operand>& operands = prepared.operands();
  const std::vector<Placement>& placements = arrangement.placements;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (placements[i].kind == Placement::kGuarded)
      tensors_[i] = buffers_[i].emplace(operands[i], placements[i], device.driver.place()).view();
    if (placements[i].kind == Placement::kInPlace)
      tensors_[i] = tensors_[placements[i].aliased_input].as_strided(operands[i].shape,
                                                                     placements[i].strides);
  }
  const std::optional<GuardedTensor>& last = buffers_.back();
  const std::vector<Attribute>& attrs = prepared.test().attrs;
  call_ = std::make_unique<KernelCall>(
      prepared.kernel(), prepared.dtype(),
      prepared.writes_view() && last ? with_offset(attrs, last->offset()) : attrs);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (placements[i].kind != Placement::kLeftOut) call_->add(operands[i].arg, tensors_[i]);
  }
  if (device.driver.allocates_on_streams()) device.stream.synchronize();
}

void CaseRun::upload() {
  for (auto& buffer : buffers_) {
    if (buffer)
      arrangement_.queues_uploads ? buffer->queue_upload(device_) : buffer->upload(device_.driver);
  }
}

void CaseRun::call() {
  call_->bind(device_.driver.place());
  call_->call();
}

bool CaseRun::is_overwritten(size_t input) const {
  const std::vector<Placement>& placements = arrangement_.placements;
  return std::any_of(placements.begin(), placements.end(), [&](const Placement& placement) {
    return placement.kind == Placement::kInPlace && placement.aliased_input == input;
  });
}

// Returns the first write that the kernel should not have made.
std::optional<Finding> CaseRun::download() {
  for (size_t i = buffers_.size(); i-- > 0;) {
    std::optional<GuardedTensor>& buffer = buffers_[i];
    if (!buffer) continue;
    buffer->download(device_.driver);
    if (auto violation = buffer->broken_guards()) return violation;
    const Operand& operand = prepared_.operands()[i];
    if (operand.is_output || operand.is_written || is_overwritten(i)) continue;
    if (auto violation = buffer->changed_elements()) return violation;
  }
  return std::nullopt;
}

Outcome CaseRun::finish(std::optional<pd::Error> error) {
  Outcome outcome{std::move(error), {}, {}};
  const auto attempt = [&](const auto& step) {
    const std::optional<pd::Error> thrown = error_of(step);
    if (!outcome.error) outcome.error = thrown;
  };
  attempt([&] {
    arrangement_.waits_for_device ? device_.driver.place().synchronize()
                                  : device_.stream.synchronize();
  });
  // The downloads may fail too, since after an error some drivers refuse every call.
  attempt([&] { outcome.violation = download(); });
  if (outcome.error || outcome.violation) return outcome;

  const std::vector<Operand>& operands = prepared_.operands();
  outcome.results.resize(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const Placement& placement = arrangement_.placements[i];
    const bool is_result = operands[i].is_output || operands[i].is_written;
    if (!is_result || placement.kind == Placement::kLeftOut) continue;
    Operand& result = outcome.results[i];
    result.dtype = tensors_[i].dtype();
    result.shape = tensors_[i].shape().to_vector();
    const auto& buffer =
        buffers_[placement.kind == Placement::kInPlace ? placement.aliased_input : i];
    if (result.dtype != PD_DTYPE_UNDEFINED)
      result.bytes = buffer ? buffer->elements() : elements_of(tensors_[i], device_.driver);
    if (!outcome.violation) outcome.violation = wrong_tensor(operands[i], result);
  }
  return outcome;
}

}  // namespace check
