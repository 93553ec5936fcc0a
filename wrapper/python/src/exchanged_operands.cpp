#include "exchanged_operands.hpp"

#include "import.hpp"
#include "names.hpp"
#include "streams.hpp"
#include "tensor.hpp"
#include "torch_adapter.hpp"

namespace pdplug::python {

ExchangedOperands::~ExchangedOperands() {
  // The handles go first: leaving a stream that memory still refers to costs an event.
  for (const Operand& operand : operands_) {
    PD_DeleteTensor(operand.handle);
    if (operand.lender) ReleaseManaged()(operand.lender);
  }
  PD_Status ignored = C_SUCCESS;
  if (launch_stream_ != previous_stream_)
    PD_PlaceSetCurrentStream(launch_place_, previous_stream_, &ignored);
}

void ExchangedOperands::add(PyObject* object, const Producer& producer, const DLTensor* view,
                            const char* name, bool written, PD_Tensor*& handle) {
  operands_.push_back({object, name, &handle, nullptr, nullptr, written, false});
  if (producer.api) use_exchange_api(operands_.back(), producer, view);
}

bool ExchangedOperands::acquire(const char* op) {
  for (Operand& operand : operands_) {
    if (operand.handle) continue;
    if (!is_tensor_or_capsule(operand.object)) {
      throw_python(PyExc_TypeError, "op '", op, "': '", operand.name,
                   "' must be a tensor with __dlpack__, got ", class_name(operand.object));
    }
    import(operand);
    const pd::Place place = pd::TensorRef(operand.handle).place();
    if (operand.written && place != host_place()) place_to_wait_for_ = place.handle();
  }
  bool takes_long = false;
  for (const Operand& operand : operands_) {
    *operand.callers_handle = operand.handle;
    takes_long = takes_long || may_take_long(pd::TensorRef(operand.handle));
    if (operand.written) Producer::of(operand.object).note_write(operand.object);
  }
  return takes_long;
}

void ExchangedOperands::import(Operand& operand) {
  const Copy copy = operand.written ? Copy::kNever : Copy::kAllowed;
  operand.handle = import_tensor(operand.object, copy).release();
}

void ExchangedOperands::use_exchange_api(Operand& operand, const Producer& producer,
                                         const DLTensor* lent) {
  if (!lent) {
    operand.lender = producer.take(operand.object).release();
    if (operand.written) refuse_if_copied(*operand.lender);
  }
  const DLTensor& view = lent ? *lent : operand.lender->dl_tensor;
  if (producer.is_adapted(view.device)) {
    std::optional<pd::Tensor> tensor = share_with_torch(view);
    if (!tensor) return import(operand);
    operand.handle = tensor->release();
  } else {
    const pd::Place place = place_of(view.device);
    if (place != host_place() && !launches_on_stream_of(producer, view.device, place))
      return import(operand);
    const Memory memory =
        memory_of(view, !lent && (operand.lender->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0);
    operand.handle = exchanging([&] {
      return pd::checked(PD_NewTensorFromMemory, place.handle(), memory.dtype, memory.rank,
                         memory.dims, memory.strides, memory.data, memory.flags, nullptr, nullptr);
    });
  }
  operand.is_borrowed = true;
}

// The first producer's stream is the launch stream, unless the user chose one.
bool ExchangedOperands::launches_on_stream_of(const Producer& producer, DLDevice device,
                                              pd::Place place) {
  // The runtime refuses a call on two devices before it launches anything.
  if (launch_place_ && launch_place_ != place.handle()) return true;
  if (producer.api == api_on_launch_stream_) return true;
  PD_Stream theirs = producer.work_stream(device, place);
  if (!launch_place_) {
    launch_stream_ = previous_stream_ = pd::current_stream(place).handle;
    launch_place_ = place.handle();
    if (theirs != launch_stream_ && !user_chose_stream(place)) {
      pd::checked(PD_PlaceSetCurrentStream, launch_place_, theirs);
      launch_stream_ = theirs;
    }
  }
  if (theirs == launch_stream_) {
    api_on_launch_stream_ = producer.api;
    return true;
  }
  if (std::find(other_streams_.begin(), other_streams_.end(), theirs) == other_streams_.end())
    other_streams_.push_back(theirs);
  return false;
}

bool ExchangedOperands::is_borrowed_by(pd::TensorRef result) {
  return std::any_of(operands_.begin(), operands_.end(), [&](const Operand& operand) {
    return operand.is_borrowed && same_storage(operand.handle, result.handle());
  });
}

void ExchangedOperands::hand_back() {
  for (PD_Stream stream : other_streams_)
    order_streams(pd::Place(launch_place_), launch_stream_, stream);
  if (place_to_wait_for_) wait_for_current_stream(pd::Place(place_to_wait_for_));
}

}  // namespace pdplug::python
