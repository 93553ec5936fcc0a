// Calling a kernel through the C API, when its arguments are known only at run time. An `arg` is
// the position of a tensor argument, counting the op's inputs and then its outputs.
#pragma once

#include <pdplug/call.hpp>

#include "check/cases.hpp"
#include "check/ops/shapes.hpp"

namespace check {

using Dims = ops::Shape;

// Returns the array's elements as the bytes of a dense tensor.
std::string encoded(const Array& array);

// One call of a kernel. Use add() for each tensor, then bind() once, and then call().
class KernelCall {
 public:
  KernelCall(const PD_KernelInfo& kernel, PD_DataType dtype, std::vector<Attribute> attrs);
  KernelCall(const KernelCall&) = delete;
  KernelCall& operator=(const KernelCall&) = delete;

  // The tensor is borrowed. Adding several at the same `arg` makes a list.
  void add(size_t arg, pd::Tensor& tensor);
  void bind(pd::Place place);
  // Swaps in another tensor after bind(). The argument must not be a list.
  void replace(size_t arg, const pd::Tensor& tensor) { handles_.at(arg) = tensor.handle(); }
  void call() const;

 private:
  const PD_KernelInfo& kernel_;
  const PD_OpInfo& op_;
  PD_DataType dtype_;
  std::vector<Attribute> attrs_;
  std::vector<PD_Attr> parsed_;
  std::vector<std::vector<PD_Tensor*>> tensors_;
  std::vector<pd::Tensor> lists_;
  std::vector<PD_Tensor*> handles_;
  PD_Place* place_ = nullptr;
  std::unique_ptr<PD_BoundOp, decltype(&PD_DeleteBoundOp)> bound_{nullptr, PD_DeleteBoundOp};
};

// A call that can be made many times, for timing and for finding leaks. Its inputs are uploaded
// once. If an array has fewer values than elements, its values are repeated. `strides` has an entry
// for each array in turn, and an array with an empty one, or none, is dense.
class RepeatedCall {
 public:
  RepeatedCall(const PD_KernelInfo& kernel, PD_DataType dtype, const std::vector<Argument>& inputs,
               std::vector<Attribute> attrs, pd::Place place,
               const std::vector<Dims>& strides = {});

  void run_with_new_outputs();
  void run_with_same_outputs() const { call_.call(); }
  const std::vector<pd::Tensor>& outputs() const { return outputs_; }

 private:
  size_t input_count_;
  std::vector<pd::Tensor> inputs_;
  std::vector<pd::Tensor> outputs_;
  KernelCall call_;
};

}  // namespace check
