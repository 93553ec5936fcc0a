// Getting a kernel's results into the caller's outputs, where it has not written them there itself.
#pragma once

#include "core/tensor.hpp"
#include "device/device.hpp"

namespace pdplug {

// Outputs whose results are in temporaries until the kernel has succeeded.
class PendingOutputs {
 public:
  // A blank tensor for the kernel to write, which lasts as long as this does.
  Tensor& temporary_for(Tensor& output) { return all_.emplace_front(output).result; }

  // An output with storage gets a copy of its result. Any other takes the result itself, moved to
  // `device` if that is not null, and does so only once nothing more can fail. A result with the
  // wrong dtype is the kernel's fault, and one with the wrong dims fails with `dims_code`.
  void commit(Device* device, PD_ErrorCode dims_code);

 private:
  struct Pending {
    explicit Pending(Tensor& output) : output(output) {}
    Tensor& output;
    Tensor result;
  };
  SmallList<Pending> all_;  // latest first, so a temporary may have a temporary of its own
};

namespace detail {
[[noreturn, gnu::cold]] void fail_unallocated(const Tensor& result);
[[gnu::cold]] void restore_outputs(Tensors outputs);
[[gnu::cold]] void restore_changed_outputs(Tensors outputs);
}  // namespace detail

// Fails, blaming the kernel, unless it has given `result` storage.
inline void check_allocated(const Tensor& result) {
  if (!result.is(traits::kUsable)) detail::fail_unallocated(result);
}

// Runs a kernel, which is free to describe an output anew or to give it other storage. An output
// that has storage must still end as it was described, with the result in that storage.
template <class Outputs, class Run>
[[gnu::always_inline]] inline void keeping_in_place(Outputs outputs, Run&& run) {
  for_each_tensor(outputs, [](Tensor& output) {
    if (output.is(traits::kHasStorage)) output.watch();
  });
  try {
    run();
  } catch (...) {
    detail::restore_outputs(outputs);
    throw;
  }
  bool changed = false;
  for_each_tensor(outputs, [&](Tensor& output) { changed |= output.unwatch(); });
  if (changed) detail::restore_changed_outputs(outputs);
}

}  // namespace pdplug
