#include "check/kernel_call.hpp"

#include <numeric>

#include "check/driver.hpp"
#include "check/ops/call.hpp"
#include "check/plugin_summary.hpp"
#include "common/op_info.hpp"
#include "common/text.hpp"

namespace check {
namespace {

pd::Tensor uploaded(const Array& array, const Driver& driver) {
  pd::Tensor tensor(driver.place(), array.dtype, array.shape);
  const size_t size = tensor.size() * PD_DataTypeGetSize(array.dtype);
  if (driver.allocates_on_streams()) driver.place().synchronize();
  driver.write(tensor.view().data, common::tiled(encoded(array), size));
  return tensor;
}

// A full set of values is put where the strides say, unless the gaps would take much of the host's
// memory. Otherwise the values are repeated through the storage.
pd::Tensor uploaded(const Array& array, const Dims& strides, const Driver& driver) {
  const int64_t count = ops::count(array.shape);
  if (strides.empty() || count == 0) return uploaded(array, driver);
  int64_t first = 0, span = 1;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    first -= std::min<int64_t>(strides[axis], 0) * (array.shape[axis] - 1);
    span += std::abs(strides[axis]) * (array.shape[axis] - 1);
  }
  Array storage{array.dtype, {span}, array.values};
  if (static_cast<int64_t>(array.values.size()) == count && span <= 2 * count + (1 << 20)) {
    storage.values.assign(span, array.values[0]);
    for (int64_t i = 0; i < count; ++i) {
      const Dims index = ops::coordinates(i, array.shape);
      storage.values[std::inner_product(index.begin(), index.end(), strides.begin(), first)] =
          array.values[i];
    }
  }
  return uploaded(storage, driver)
      .as_strided(array.shape, strides,
                  first * static_cast<int64_t>(PD_DataTypeGetSize(array.dtype)));
}

}  // namespace

std::string encoded(const Array& array) {
  const size_t size = PD_DataTypeGetSize(array.dtype);
  std::string bytes(array.values.size() * size, '\0');
  for (size_t i = 0; i < array.values.size(); ++i)
    encode(array.values[i], array.dtype, &bytes[i * size]);
  return bytes;
}

KernelCall::KernelCall(const PD_KernelInfo& kernel, PD_DataType dtype, std::vector<Attribute> attrs)
    : kernel_(kernel),
      op_(*kernel.definition),
      dtype_(dtype),
      attrs_(std::move(attrs)),
      parsed_(ops::text_attrs(attrs_)),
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
                           pd::Place place, const std::vector<Dims>& strides)
    : input_count_(inputs.size()),
      outputs_(kernel.definition->output_count),
      call_(kernel, dtype, std::move(attrs)) {
  const Driver driver(place);
  for (size_t arg = 0; arg < inputs.size(); ++arg) {
    for (const Array& array : inputs[arg]) {
      const Dims own = inputs_.size() < strides.size() ? strides[inputs_.size()] : Dims();
      call_.add(arg, inputs_.emplace_back(uploaded(array, own, driver)));
    }
  }
  call_.bind(place);
}

void RepeatedCall::run_with_new_outputs() {
  for (size_t i = 0; i < outputs_.size(); ++i)
    call_.replace(input_count_ + i, outputs_[i] = pd::Tensor());
  call_.call();
}

}  // namespace check
