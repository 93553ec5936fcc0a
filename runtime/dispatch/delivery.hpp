// Getting a kernel's results into the caller's outputs.
#pragma once

#include <forward_list>

#include "core/tensor.hpp"
#include "device/device.hpp"

namespace pdplug {

// Fails, blaming the kernel, unless it has given `result` storage.
void check_allocated(const Tensor& result);

// Stand-ins for the caller's outputs, which get the results once the kernel has succeeded.
class Deliveries {
 public:
  // A blank tensor, which lasts as long as this does.
  Tensor& stand_in_for(Tensor& output) { return all_.emplace_front(output).result; }

  // An output with storage gets a copy of its result. Any other takes the result itself, moved to
  // `device` if that is not null, and does so only once nothing more can fail. A wrong dtype is the
  // kernel's fault. Whose fault wrong dims are, `dims_code` says.
  void deliver(Device* device, PD_ErrorCode dims_code);

 private:
  struct Delivery {
    explicit Delivery(Tensor& output) : output(output) {}
    Tensor& output;
    Tensor result;
  };
  std::forward_list<Delivery> all_;  // latest first, so a stand-in may have one of its own
};

namespace detail {
void abandon_changes(Tensors outputs);
void deliver_changes(Tensors outputs);
}  // namespace detail

// Runs a kernel so that `outputs` end as they were described, on the storage that they had.
template <class Run>
void keeping_in_place(Tensors outputs, Run&& run) {
  for (Tensor* output : outputs) output->watch();
  try {
    run();
  } catch (...) {
    detail::abandon_changes(outputs);
    throw;
  }
  bool changed = false;
  for (Tensor* output : outputs) changed |= output->unwatch();
  if (changed) detail::deliver_changes(outputs);
}

}  // namespace pdplug
