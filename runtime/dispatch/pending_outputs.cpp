#include "dispatch/pending_outputs.hpp"

#include "copy/copy.hpp"

namespace pdplug {
namespace {

void check_result(const Tensor& result, const Tensor& output, PD_ErrorCode dims_code) {
  if (result.dtype() == output.dtype() && equal(result.dims(), output.dims())) return;
  fail(result.dtype() == output.dtype() ? dims_code : PD_ERROR_KERNEL,
       "the kernel made a result of ", result.dtype(), " ", result.dims(), " for an output of ",
       output.dtype(), " ", output.dims());
}

}  // namespace

void PendingOutputs::commit(Device* device, PD_ErrorCode dims_code) {
  for (auto& [output, result] : all_) {
    check_allocated(result);
    if (output.storage()) {
      check_result(result, output, dims_code);
    } else {
      if (device) result = to(result, {device});
      output.reserve_for(result);
    }
  }
  for (const auto& [output, result] : all_) {
    if (!output.storage()) continue;
    copy(output, result, Blocking::kNo);
    if (result.lod()) output.set_lod(*result.lod());
  }
  for (auto& [output, result] : all_) {
    if (!output.storage()) output.take(result);
  }
}

void detail::fail_unallocated(const Tensor& result) {
  const std::optional<Error> reason = quietly([&] { result.check_usable(); });
  fail(PD_ERROR_KERNEL, "the kernel did not allocate an output: ", reason.value_or(Error()).what());
}

void detail::restore_outputs(Tensors outputs) {
  for_each_tensor(outputs, [](Tensor& output) {
    if (output.unwatch()) output = *output.take_original();
  });
}

void detail::restore_changed_outputs(Tensors outputs) {
  PendingOutputs pending;
  try {
    for_each_tensor(outputs, [&](Tensor& output) {
      if (output.unwatch()) pending.temporary_for(output) = output;
    });
  } catch (...) {
    restore_outputs(outputs);
    throw;
  }
  restore_outputs(outputs);
  pending.commit(nullptr, PD_ERROR_KERNEL);
}

}  // namespace pdplug
