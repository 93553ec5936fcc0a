// Calling a kernel whose arguments are known only at run time.
#pragma once

#include <pdplug/call.hpp>

#include "check/cases.hpp"
#include "check/ops/shapes.hpp"

namespace check {

using Dims = ops::Shape;

std::string encoded(const Array& array);

// The results borrow from `attrs`.
std::vector<pd::Attr> parsed(const std::vector<Attribute>& attrs);

// A call, from tensors that are added one by one.
class Arguments {
 public:
  Arguments(const PD_KernelInfo& kernel, PD_DataType dtype, std::vector<Attribute> attrs);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  // The tensor is borrowed.
  void add(size_t arg, pd::Tensor& tensor);
  // Once all are added.
  void bind(pd::Place place);
  // After that: gives an argument that is not a list another tensor.
  void replace(size_t arg, const pd::Tensor& tensor) { handles_.at(arg) = tensor.handle(); }
  void call() const;

 private:
  const PD_KernelInfo& kernel_;
  const PD_OpInfo& op_;
  PD_DataType dtype_;
  std::vector<Attribute> attrs_;
  std::vector<pd::Attr> parsed_;
  std::vector<std::vector<PD_Tensor*>> tensors_;
  std::vector<pd::Tensor> lists_;
  std::vector<PD_Tensor*> handles_;
  PD_Place* place_ = nullptr;
  std::unique_ptr<PD_BoundOp, decltype(&PD_DeleteBoundOp)> bound_{nullptr, PD_DeleteBoundOp};
};

// Dense inputs that stay on the device, to call a kernel with again and again. An array with fewer
// values than elements repeats them.
class ResidentCall {
 public:
  ResidentCall(const PD_KernelInfo& kernel, PD_DataType dtype, const std::vector<Argument>& inputs,
               std::vector<Attribute> attrs, pd::Place place);

  void into_new_outputs();
  void into_same_outputs() const { arguments_.call(); }
  const std::vector<pd::Tensor>& outputs() const { return outputs_; }

 private:
  size_t input_count_;
  std::vector<pd::Tensor> inputs_;
  std::vector<pd::Tensor> outputs_;
  Arguments arguments_;
};

}  // namespace check
