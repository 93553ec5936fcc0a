// Reading an op's declaration, for the command, the kit and the Python module. Not installed.
#pragma once

#include <pdplug/catalog.h>

namespace op_info {

inline bool is_list(const PD_ArgInfo& arg) {
  return arg.kind == PD_ARG_TYPE_LIST_TENSOR || arg.kind == PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR;
}

inline bool is_optional(const PD_ArgInfo& arg) {
  return arg.kind == PD_ARG_TYPE_OPTIONAL_TENSOR || arg.kind == PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR;
}

inline const PD_ArgInfo& output(const PD_OpInfo& op, size_t index) {
  return *op.args[op.input_count + op.attr_count + index];
}

// Counting the inputs and then the outputs.
inline const PD_ArgInfo& tensor(const PD_OpInfo& op, size_t index) {
  return index < op.input_count ? *op.args[index] : output(op, index - op.input_count);
}

// Whether a call gives anything: an output, or a change to an input.
inline bool has_results(const PD_OpInfo& op) {
  for (size_t i = 0; i < op.input_count; ++i) {
    if (op.args[i]->is_written) return true;
  }
  return op.output_count > 0;
}

inline bool has_lists(const PD_OpInfo& op) {
  for (size_t i = 0; i < op.input_count + op.output_count; ++i) {
    if (is_list(tensor(op, i))) return true;
  }
  return false;
}

}  // namespace op_info
