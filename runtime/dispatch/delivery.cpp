#include "dispatch/delivery.hpp"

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

void check_allocated(const Tensor& result) try {
  result.check_usable();
} catch (const Error& error) {
  fail(PD_ERROR_KERNEL, "the kernel did not allocate an output: ", error.what());
}

void Deliveries::deliver(Device* device, PD_ErrorCode dims_code) {
  for (auto& [output, result] : all_) {
    check_allocated(result);
    if (output.storage()) {
      check_result(result, output, dims_code);
    } else {
      if (device) result = to(result, {device});
      output.make_room_for(result);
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

void detail::abandon_changes(Tensors outputs) {
  for (Tensor* output : outputs) {
    if (output->unwatch()) *output = *output->take_original();
  }
}

// The kernel put its result elsewhere, or described it anew. The caller still gets it in place.
void detail::deliver_changes(Tensors outputs) {
  Deliveries deliveries;
  try {
    for (Tensor* output : outputs) {
      if (output->unwatch()) deliveries.stand_in_for(*output) = *output;
    }
  } catch (...) {
    abandon_changes(outputs);
    throw;
  }
  abandon_changes(outputs);
  deliveries.deliver(nullptr, PD_ERROR_KERNEL);
}

}  // namespace pdplug
