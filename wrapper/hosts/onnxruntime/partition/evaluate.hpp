// Runs the lowerings of a stage, at once or into a recording.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_EVALUATE_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_EVALUATE_HPP

#include <unordered_map>

#include "partition/schedule.hpp"

namespace pd::onnx {

// The tensors that are alive in a run or a recording, each on the device, on the host or on both.
class Values {
 public:
  explicit Values(Place device) : device_(device) {}
  Place device() const { return device_; }

  void set(const TensorInfo* tensor, Value value);
  void erase(const Tensors& tensors);

  // These copy a tensor that is only in the other place, the first time.
  const Value& on_host(const TensorInfo* tensor);
  const Value& on_device(const TensorInfo* tensor);
  std::vector<Value> on_host(const Tensors& tensors);
  std::vector<Value> on_device(const Tensors& tensors);

 private:
  struct Copies {
    Value host;
    Value device;
  };
  Copies& copies_of(const TensorInfo* tensor);

  Place device_;
  std::unordered_map<const TensorInfo*, Copies> copies_;
};

// What a stage reads or leaves, in the order of its lists.
struct StageValues {
  std::vector<Value> device;
  std::vector<Value> host;
};

// With `in_place`, the outputs among the stage's `updates` may be written into their inputs.
StageValues evaluate(const Stage& stage, Place device, const StageValues& inputs, bool in_place);

}  // namespace pd::onnx

#endif
