// Running one of the runtime's ops on Paddle's tensors, in their memory and on Paddle's stream.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_DEVICE_CALL_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_DEVICE_CALL_HPP

#include "adapter/output_rules.hpp"

namespace pd::paddle_adapter {

// An op whose arguments are of the same kinds as those of Paddle's op of its name.
class DeviceOp {
 public:
  explicit DeviceOp(const PD_OpInfo& info);

  // `key` is the dtype by which Paddle chose the kernel. Fails with PD_ERROR_UNSUPPORTED if the op
  // does not cover these arguments.
  void run(Arguments& arguments, DataType key) const;

 private:
  friend class DeviceCall;
  // The kernels with which Paddle reads and writes views.
  enum class Special : uint8_t { kNone, kFill, kContiguous, kStridedCopy };

  const PD_ArgInfo& output(size_t index) const {
    return *info_->args[info_->input_count + info_->attr_count + index];
  }

  const PD_OpInfo* info_;
  OutputRule output_rule_;
  Special special_ = Special::kNone;
  bool can_infer_;                    // whether PD_InferOp can describe its outputs
  bool has_optional_output_ = false;  // which Paddle may pass although the arguments do not give it
};

}  // namespace pd::paddle_adapter

#endif
