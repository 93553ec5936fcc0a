// One launch of a device's kernel, as tensors on the host, and the same call on the CPU.
#pragma once

#include <map>
#include <stdexcept>

#include "check/kernel_call.hpp"
#include "verifier_interface.hpp"

namespace verifier {

// Thrown for a launch of which the verifier cannot say whether it is right. The text says why.
struct NotVerified : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct ArgTensor {
  size_t arg;  // its position among the op's inputs and then outputs
  pd::Tensor tensor;
};
using ArgTensors = std::vector<ArgTensor>;

struct Launch {
  // Shares the memory of the snapshots.
  explicit Launch(const verifier_interface::Launch& given);

  bool calls(std::string_view builtin) const { return op.tier != 0 && op.name == builtin; }
  // These return null and "" if the call has no such argument.
  const pd::Tensor* input(std::string_view name) const;
  std::string_view attr(std::string_view name) const;

  // Decodes the inputs, which takes 32 bytes for each element.
  check::Case to_case() const;

  // Returns what the CPU gives for each of `results`. Throws NotVerified if it cannot run the call.
  ArgTensors run_on_cpu() const;

  const PD_KernelInfo& kernel;
  const PD_OpInfo& op;
  PD_DataType dtype;
  bool infers;
  uint32_t arithmetic;  // the PD_ARITHMETIC_* bits that hold for the kernel
  std::string plugin_path;
  std::vector<check::Attribute> attrs;
  ArgTensors inputs;   // with the strides that the kernel got
  ArgTensors results;  // the changed inputs and then the outputs, each row-major
  // By name, for the outputs that the kernel did not get row-major.
  std::map<std::string, check::Dims> output_strides;
};

// The first needs a row-major tensor, and borrows from it.
std::string_view bytes_of(const pd::Tensor& dense);
check::Array array_of(const pd::Tensor& tensor);

}  // namespace verifier
