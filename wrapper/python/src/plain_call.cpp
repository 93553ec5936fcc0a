#include "plain_call.hpp"

#include "numpy_array.hpp"
#include "tensor.hpp"

namespace pdplug::python {
namespace {

// A handle that stands for one argument after another. Between calls nothing reads its memory.
struct StandIn {
  PD_Tensor* handle;
  const PD_TensorView* view;

  // Null if the tensor is too large, or is refused: call_op() will say why.
  PD_Tensor* lend(const Memory& memory) {
    if (!handle) {
      handle = pd::Tensor().release();
      view = PD_TensorGetView(handle, nullptr);
    }
    PD_Status status = C_SUCCESS;
    PD_TensorSetMemory(handle, nullptr, memory.dtype, memory.rank, memory.dims, memory.strides,
                       memory.data, memory.flags, &status);
    return status == C_SUCCESS && view->numel <= kMostElementsWithGil ? handle : nullptr;
  }
};

// The GIL is not enough to guard the stand-ins and the tensors' writers: a kernel or a subclass of
// torch.Tensor may run Python code. Other calls take the long way meanwhile.
bool plain_call_is_running = false;
StandIn stand_ins[4];

[[gnu::noinline, gnu::flatten]] PD_Tensor* lend_foreign(PyObject* object, StandIn& stand_in,
                                                        bool written) {
  const Producer producer = Producer::of(object);
  if (!producer.api) {
    ArrayMemory memory;
    return producer.is_readable_array() && memory.read(object) ? stand_in.lend(memory) : nullptr;
  }
  // Another library's view could not say that it is read-only.
  if (producer.library != Producer::Library::kPyTorch ||
      !producer.api->dltensor_from_py_object_no_sync)
    return nullptr;
  const DLTensor view = producer.borrow(object);
  PD_Tensor* handle =
      view.device.device_type == kDLCPU ? stand_in.lend(memory_of(view, false)) : nullptr;
  if (handle && written) producer.note_write(object);
  return handle;
}

[[gnu::cold, gnu::noinline]] PD_Tensor* make_writer(TensorObject& tensor) {
  return tensor.writer.emplace(shared(tensor)).handle();
}

// Null if the object has no place in a plain call.
[[gnu::always_inline]] inline PD_Tensor* plain_handle(PyObject* object, StandIn& stand_in,
                                                      bool written) {
  TensorObject* own = TensorObject::of(object);
  if (!own) return lend_foreign(object, stand_in, written);
  if (!own->is_quick()) return nullptr;
  if (!written) return own->handle();
  own->note_write();
  // A handle that is written may have no other user, and other threads can see the tensor's own.
  const std::optional<pd::Tensor>& writer = own->writer;
  return writer ? writer->handle() : make_writer(*own);
}

[[gnu::noinline]] PyObject* call_into_new(const PD_OpInfo& op, PD_Tensor* const* inputs) {
  pd::Tensor result;
  PD_Tensor* output = result.handle();
  pd::checked(PD_CallOp, op.name, nullptr, inputs, op.input_count, nullptr, size_t{0}, &output,
              size_t{1});
  if (result.dtype() == PD_DTYPE_UNDEFINED) Py_RETURN_NONE;
  // A kernel may give its result the memory of an input, which we may only have borrowed.
  for (size_t i = 0; i < op.input_count; ++i) {
    if (inputs[i] == stand_ins[i].handle && same_storage(inputs[i], output))
      return to_python(result.copy_to(result.place())).release().ptr();
  }
  return to_python(std::move(result)).release().ptr();
}

// Runs `call` if no other plain call is running, and turns its exception into Python's.
template <class Call>
[[gnu::always_inline]] inline PyObject* exclusively(Call call) noexcept {
  if (plain_call_is_running) return Py_NotImplemented;
  plain_call_is_running = true;
  PyObject* result = nullptr;
  try {
    result = call();
  } catch (...) {
    set_python_error_from_exception();
  }
  plain_call_is_running = false;
  return result;
}

}  // namespace

template <size_t InputCount>
PyObject* try_plain_call(const PD_OpInfo& op, PyObject* const* inputs, PyObject* out) noexcept {
  return exclusively([&] {
    PD_Tensor* handles[InputCount];
#pragma GCC unroll 4
    for (size_t i = 0; i < InputCount; ++i) {
      handles[i] = plain_handle(inputs[i], stand_ins[i], false);
      if (!handles[i]) return Py_NotImplemented;
    }
    if (!out) return call_into_new(op, handles);
    PD_Tensor* output = plain_handle(out, stand_ins[InputCount], true);
    if (!output) return Py_NotImplemented;
    pd::checked(PD_CallOp, op.name, nullptr, handles, InputCount, nullptr, size_t{0}, &output,
                size_t{1});
    return Py_NewRef(out);
  });
}

PyObject* try_plain_copy(PyObject* target, PyObject* source) noexcept {
  return exclusively([&] {
    const PD_Tensor* from = plain_handle(source, stand_ins[1], false);
    PD_Tensor* to = from ? plain_handle(target, stand_ins[0], true) : nullptr;
    if (!to) return Py_NotImplemented;
    pd::checked(PD_TensorCopy, to, from, 0U);
    return Py_NewRef(target);
  });
}

template PyObject* try_plain_call<1>(const PD_OpInfo&, PyObject* const*, PyObject*) noexcept;
template PyObject* try_plain_call<2>(const PD_OpInfo&, PyObject* const*, PyObject*) noexcept;
template PyObject* try_plain_call<3>(const PD_OpInfo&, PyObject* const*, PyObject*) noexcept;

}  // namespace pdplug::python
