#include "operands.hpp"

#include "import.hpp"
#include "numpy_array.hpp"

namespace pdplug::python {
namespace {

// By the order of borrowing, so that a repeated call finds each handle with the right shape.
// Between calls nothing reads the memory that they name.
PD_Tensor* spare_handles[8];

}  // namespace

PD_Tensor* Operands::borrow_host_memory(const Memory& memory) {
  PD_Tensor*& home = spare_handles[loans_.size() % std::size(spare_handles)];
  loans_.push_back({std::exchange(home, nullptr), &home, true});
  PD_Tensor*& handle = loans_.back().handle;
  if (!handle) handle = pd::Tensor().release();
  exchanging([&] {
    pd::checked(PD_TensorSetMemory, handle, nullptr, memory.dtype, memory.rank, memory.dims,
                memory.strides, memory.data, memory.flags);
  });
  uint64_t count = 1;
  for (int64_t d = 0; d < memory.rank; ++d) count *= memory.dims[d];
  may_take_long_ |= count > kMostElementsWithGil;
  return handle;
}

[[gnu::noinline, gnu::flatten]] void Operands::add_foreign(PyObject* object, const char* name,
                                                           bool written, PD_Tensor*& handle) {
  if (Recording::any_is_active() && add_if_recorded(object, name, written, handle)) return;
  const Producer producer = Producer::of(object);
  if (producer.can_lend(written)) {
    const DLTensor view = producer.borrow(object);
    if (view.device.device_type != kDLCPU)
      return add_exchanged(object, &view, name, written, handle);
    handle = borrow_host_memory(memory_of(view, false));
    if (written) producer.note_write(object);
  } else if (ArrayMemory memory; producer.is_readable_array && memory.read(object)) {
    handle = borrow_host_memory(memory);
  } else {
    add_exchanged(object, nullptr, name, written, handle);
  }
}

// A program outlasts the call, so it must own its share of the tensor. And the call has to stay on
// the recording's stream. Both hold for an import, which is what a producer with no API gets.
[[gnu::cold, gnu::noinline]] bool Operands::add_if_recorded(PyObject* object, const char* name,
                                                            bool written, PD_Tensor*& handle) {
  if (!is_tensor_or_capsule(object)) return false;
  const std::shared_ptr<Recording> recording = Recording::on(place_of_tensor(object));
  if (!recording) return false;
  recording->use_foreign(object, written);
  if (!exchanged_) exchanged_ = std::make_unique<ExchangedOperands>();
  exchanged_->add(object, Producer{}, nullptr, name, written, handle);
  return true;
}

[[gnu::noinline]] void Operands::add_exchanged(PyObject* object, const DLTensor* view,
                                               const char* name, bool written, PD_Tensor*& handle) {
  if (!exchanged_) exchanged_ = std::make_unique<ExchangedOperands>();
  exchanged_->add(object, Producer::of(object), view, name, written, handle);
}

bool Operands::is_borrowed_by(pd::TensorRef result) {
  for (const Loan& loan : loans_) {
    if (loan.is_borrowed && same_storage(loan.handle, result.handle())) return true;
  }
  return exchanged_ && exchanged_->is_borrowed_by(result);
}

}  // namespace pdplug::python
