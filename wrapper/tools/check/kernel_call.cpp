#include "check/kernel_call.hpp"

#include "check/driver.hpp"
#include "check/plugin_summary.hpp"
#include "common/op_info.hpp"

namespace check {
namespace {

pd::Tensor uploaded(const Array& array, const Driver& driver) {
  pd::Tensor tensor(driver.place(), array.dtype, array.shape);
  const size_t size = tensor.size() * PD_DataTypeGetSize(array.dtype);
  std::string bytes = encoded(array);
  bytes.reserve(size);
  while (!bytes.empty() && bytes.size() < size) bytes.append(bytes, 0, size - bytes.size());
  if (driver.allocates_on_streams()) driver.place().synchronize();
  driver.write(tensor.view().data, std::string_view(bytes).substr(0, size));
  return tensor;
}

}  // namespace

std::string encoded(const Array& array) {
  const size_t size = PD_DataTypeGetSize(array.dtype);
  std::string bytes(array.values.size() * size, '\0');
  for (size_t i = 0; i < array.values.size(); ++i)
    encode(array.values[i], array.dtype, &bytes[i * size]);
  return bytes;
}

std::vector<pd::Attr> parsed(const std::vector<Attribute>& attrs) {
  std::vector<pd::Attr> result;
  result.reserve(attrs.size());
  for (const Attribute& attr : attrs)
    result.push_back(pd::Attr::parsed(attr.name.c_str(), attr.text.c_str()));
  return result;
}

KernelCall::KernelCall(const PD_KernelInfo& kernel, PD_DataType dtype, std::vector<Attribute> attrs)
    : kernel_(kernel),
      op_(*kernel.definition),
      dtype_(dtype),
      attrs_(std::move(attrs)),
      parsed_(parsed(attrs_)),
      tensors_(op_.input_count + op_.output_count) {}

void KernelCall::add(size_t arg, pd::Tensor& tensor) {
  // The tensor is given the kernel's layout. Otherwise the runtime would transpose it, or choose
  // another of the plugin's kernels.
  if (is_dim_order(kernel_.arg_layouts[arg]))
    pd::TensorMut(tensor).set_layout(kernel_.arg_layouts[arg]);
  tensors_.at(arg).push_back(tensor.handle());
}

void KernelCall::bind(pd::Place place) {
  for (const std::vector<PD_Tensor*>& items : tensors_) {
    const bool listed = !items.empty() && op_info::is_list(op_info::tensor(op_, handles_.size()));
    if (listed) lists_.emplace_back(pd::checked(PD_NewTensorList, items.data(), items.size()));
    handles_.push_back(listed ? lists_.back().handle() : items.empty() ? nullptr : items[0]);
  }
  place_ = place.handle();
  // A bound op cannot choose its kernel by the layout of a tensor, so this kernel is called by
  // name.
  if (is_dim_order(kernel_.layout) && op_.input_count > 0) return;
  bound_.reset(pd::checked(PD_NewBoundOp, op_.qualified_name, place_, dtype_, parsed_.data(),
                           parsed_.size()));
}

void KernelCall::call() const {
  PD_Tensor* const* outputs = handles_.data() + op_.input_count;
  if (bound_) {
    pd::checked(PD_BoundOpCall, bound_.get(), handles_.data(), op_.input_count, outputs,
                op_.output_count);
  } else {
    pd::checked(PD_CallOp, op_.qualified_name, place_, handles_.data(), op_.input_count,
                parsed_.data(), parsed_.size(), outputs, op_.output_count);
  }
}

RepeatedCall::RepeatedCall(const PD_KernelInfo& kernel, PD_DataType dtype,
                           const std::vector<Argument>& inputs, std::vector<Attribute> attrs,
                           pd::Place place)
    : input_count_(inputs.size()),
      outputs_(kernel.definition->output_count),
      call_(kernel, dtype, std::move(attrs)) {
  const Driver driver(place);
  for (size_t arg = 0; arg < inputs.size(); ++arg) {
    for (const Array& array : inputs[arg])
      call_.add(arg, inputs_.emplace_back(uploaded(array, driver)));
  }
  call_.bind(place);
}

void RepeatedCall::run_with_new_outputs() {
  for (size_t i = 0; i < outputs_.size(); ++i)
    call_.replace(input_count_ + i, outputs_[i] = pd::Tensor());
  call_.call();
}

}  // namespace check
