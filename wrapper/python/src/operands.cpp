#include "operands.hpp"

#include "import.hpp"
#include "names.hpp"
#include "numpy_array.hpp"
#include "streams.hpp"
#include "torch_adapter.hpp"

namespace pdplug::python {

Operands::~Operands() {
  // The handles go first: leaving a stream that memory still refers to costs an event.
  for (const Operand& operand : operands_) {
    if (operand.hold != Hold::kNone) PD_DeleteTensor(operand.handle);
    if (operand.lender) ReleaseManaged()(operand.lender);
  }
  PD_Status ignored = C_SUCCESS;
  if (launch_stream_ != previous_stream_)
    PD_PlaceSetCurrentStream(launch_place_, previous_stream_, &ignored);
}

void Operands::acquire(const char* op) {
  for (Operand& operand : operands_) {
    if (const TensorObject* own = TensorObject::of(operand.object)) {
      use_own(operand, *own);
    } else if (const Producer producer = Producer::of(operand.object); producer.api) {
      use_exchange_api(operand, producer);
    } else if (producer.is_readable_array()) {
      if (ArrayMemory memory; memory.read(operand.object)) borrow(operand, host_place(), memory);
    }
  }
  // The rest have to be told the launch stream, which is known only now.
  for (Operand& operand : operands_) {
    if (operand.handle) continue;
    if (!has_dlpack(operand.object) && !PyCapsule_CheckExact(operand.object)) {
      throw_python(PyExc_TypeError, "op '", op, "': '", operand.name,
                   "' must be a tensor with __dlpack__, got ", class_name(operand.object));
    }
    use_import(operand);
    const pd::Place place = pd::TensorRef(operand.handle).place();
    if (operand.written && place != host_place()) place_to_wait_for_ = place.handle();
  }
  for (const Operand& operand : operands_) {
    if (!operand.written) continue;
    const TensorObject* own = TensorObject::of(operand.object);
    own ? own->note_write() : Producer::of(operand.object).note_write(operand.object);
  }
}

void Operands::use_own(Operand& operand, const TensorObject& tensor) {
  // A handle that is written may have no other user, and other threads can see this one.
  operand.handle = operand.written ? shared(tensor).release() : tensor.handle();
  operand.hold = operand.written ? Hold::kOwned : Hold::kNone;
  may_take_long_ = may_take_long_ || !tensor.is_quick();
}

void Operands::use_import(Operand& operand) {
  pd::Tensor tensor =
      import_tensor(operand.object, operand.written ? Copy::kNever : Copy::kAllowed);
  may_take_long_ = may_take_long_ || python::may_take_long(tensor);
  operand.handle = tensor.release();
  operand.hold = Hold::kOwned;
}

void Operands::use_exchange_api(Operand& operand, const Producer& producer) {
  // Only the managed form can say that it is read-only, which a PyTorch tensor never is.
  const bool needs_flags = operand.written && producer.library != Producer::Library::kPyTorch;
  if (needs_flags || !producer.api->dltensor_from_py_object_no_sync)
    operand.lender = producer.take(operand.object).release();
  if (needs_flags) refuse_if_copied(*operand.lender);
  const DLTensor view =
      operand.lender ? operand.lender->dl_tensor : producer.borrow(operand.object);
  const uint64_t flags = operand.lender ? operand.lender->flags : 0;

  if (producer.is_adapted(view.device)) {
    std::optional<pd::Tensor> tensor = share_with_torch(view);
    if (!tensor) return use_import(operand);
    operand.handle = tensor->release();
    operand.hold = Hold::kBorrowed;
    may_take_long_ = true;
    return;
  }
  const pd::Place place = place_of(view.device);
  if (place != host_place() && !launches_on_stream_of(producer, view.device, place))
    return use_import(operand);
  borrow(operand, place, memory_of(view, (flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0));
}

void Operands::borrow(Operand& operand, pd::Place place, const Memory& memory) {
  operand.handle = exchanging([&] {
    return pd::checked(PD_NewTensorFromMemory, place.handle(), memory.dtype, memory.rank,
                       memory.dims, memory.strides, memory.data, memory.flags, nullptr, nullptr);
  });
  operand.hold = Hold::kBorrowed;
  may_take_long_ = may_take_long_ || place != host_place() ||
                   pd::TensorRef(operand.handle).size() > kMostElementsWithGil;
}

// The first producer's stream is the launch stream, unless the user chose one.
bool Operands::launches_on_stream_of(const Producer& producer, DLDevice device, pd::Place place) {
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

bool Operands::is_borrowed_by(pd::TensorRef result) {
  return std::any_of(operands_.begin(), operands_.end(), [&](const Operand& operand) {
    return operand.hold == Hold::kBorrowed && same_storage(operand.handle, result.handle());
  });
}

void Operands::hand_back() {
  for (PD_Stream stream : other_streams_)
    order_streams(pd::Place(launch_place_), launch_stream_, stream);
  if (place_to_wait_for_) wait_for_current_stream(pd::Place(place_to_wait_for_));
}

}  // namespace pdplug::python
