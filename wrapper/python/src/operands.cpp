#include "operands.hpp"

#include "import.hpp"
#include "names.hpp"
#include "streams.hpp"
#include "tensor.hpp"

namespace pdplug::python {
namespace {

// The DLPack code for a buffer's format, if that is one number in the machine's byte order.
std::optional<uint8_t> code_of_format(std::string_view format) {
  if (format == "Zf" || format == "Zd") return kDLComplex;
  if (format.size() != 1) return std::nullopt;
  // clang-format off
  switch (format[0]) {
    case 'e': case 'f': case 'd':                     return kDLFloat;
    case 'b': case 'h': case 'i': case 'l': case 'q': return kDLInt;
    case 'B': case 'H': case 'I': case 'L': case 'Q': return kDLUInt;
    case '?':                                         return kDLBool;
    default:                                          return std::nullopt;
  }
  // clang-format on
}

}  // namespace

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
    if (const pd::Tensor* own = own_tensor(operand.object)) {
      use_own(operand, *own);
    } else if (const Producer producer = Producer::of(operand.object); producer.api) {
      use_exchange_api(operand, producer);
    } else if (producer.library == Producer::Library::kNumPy) {
      use_buffer(operand);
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
  }
}

void Operands::use_own(Operand& operand, const pd::Tensor& tensor) {
  // A handle that is written may have no other user, and other threads can see this one.
  operand.handle = operand.written ? shared(tensor).release() : tensor.handle();
  operand.hold = operand.written ? Hold::kOwned : Hold::kNone;
  may_take_long_ = may_take_long_ || python::may_take_long(tensor);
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

  const pd::Place place = place_of(view.device);
  if (place != host_place() && !launches_on_stream_of(producer, view.device, place))
    return use_import(operand);
  borrow(operand, place, view, (flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0);
}

// NumPy's buffer is cheaper than its capsule. What it cannot describe is left for the import.
void Operands::use_buffer(Operand& operand) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(operand.object, &buffer, PyBUF_RECORDS_RO) != 0) return PyErr_Clear();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> held(&buffer, PyBuffer_Release);
  const std::optional<uint8_t> code = code_of_format(buffer.format);
  if (!code || buffer.ndim > PD_MAX_RANK) return;
  int64_t strides[PD_MAX_RANK];
  for (int i = 0; i < buffer.ndim; ++i) {
    if (buffer.strides[i] % buffer.itemsize != 0) return;
    strides[i] = buffer.strides[i] / buffer.itemsize;
  }
  const DLDataType dtype{*code, static_cast<uint8_t>(8 * buffer.itemsize), 1};
  borrow(operand, host_place(),
         {buffer.buf, {kDLCPU, 0}, buffer.ndim, dtype, buffer.shape, strides, 0},
         buffer.readonly != 0);
}

void Operands::borrow(Operand& operand, pd::Place place, const DLTensor& view, bool read_only) {
  void* data = view.data ? static_cast<char*>(view.data) + view.byte_offset : nullptr;
  operand.handle = exchanging([&] {
    const auto [code, bits, lanes] = view.dtype;
    return pd::checked(PD_NewTensorFromMemory, place.handle(),
                       pd::checked(PD_DataTypeFromDLPack, code, bits, lanes), view.ndim, view.shape,
                       view.strides, data, read_only ? uint32_t{PD_TENSOR_READ_ONLY} : 0U, nullptr,
                       nullptr);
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
  const void* storage = pd::checked(PD_TensorGetHolder, result.handle());
  return std::any_of(operands_.begin(), operands_.end(), [&](const Operand& operand) {
    return operand.hold == Hold::kBorrowed &&
           pd::checked(PD_TensorGetHolder, operand.handle) == storage;
  });
}

void Operands::hand_back() {
  for (PD_Stream stream : other_streams_)
    order_streams(pd::Place(launch_place_), launch_stream_, stream);
}

}  // namespace pdplug::python
