// One run of a prepared case, in its steps: upload(), call() and finish().
#pragma once

#include "check/guarded_tensor.hpp"

namespace check {

// It borrows all three of its arguments. The device's stream must be the current one while it
// lasts.
class CaseRun {
 public:
  // Allocates the operands.
  CaseRun(const PreparedCase& prepared, const Arrangement& arrangement,
          const DeviceAndStream& device);

  // Gives the inputs their values, and the outputs their poison.
  void upload();
  // Calls the kernel. Only once.
  void call();
  // Waits for the work and downloads the results. `error` is what the call threw, if anything.
  Outcome finish(std::optional<pd::Error> error = std::nullopt);

  const pd::Tensor& tensor(size_t operand) const { return tensors_[operand]; }

 private:
  std::optional<Finding> download();
  bool is_overwritten(size_t input) const;

  const PreparedCase& prepared_;
  const Arrangement& arrangement_;
  const DeviceAndStream& device_;
  std::vector<std::optional<GuardedTensor>> buffers_;
  std::vector<pd::Tensor> tensors_;
  std::unique_ptr<KernelCall> call_;
};

// Returns the error that `step()` throws, if it does.
template <class Step>
std::optional<pd::Error> error_of(const Step& step) try {
  step();
  return std::nullopt;
} catch (const pd::Error& error) {
  return error;
}

}  // namespace check
