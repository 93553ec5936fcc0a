// Paddle's shape inference describes the outputs of a few ops wrongly, and its own kernels then
// describe them again. The adapter allocates an output before the op runs, so it must know which.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_OUTPUT_RULES_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_OUTPUT_RULES_HPP

#include "adapter/arguments.hpp"

namespace pd::paddle_adapter {

struct OutputCorrection {
  DataType dtype = PD_DTYPE_UNDEFINED;  // stands for Paddle's
  bool op_sets_shape = false;           // and its dtype too, if it likes
};

// `key` is the dtype by which Paddle chose the kernel.
using OutputRule = OutputCorrection (*)(const Arguments& arguments, DataType key, size_t output);

// Null if Paddle is right about that op.
OutputRule output_rule_of(std::string_view op);

}  // namespace pd::paddle_adapter

#endif
