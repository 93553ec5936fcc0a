// The tensors of one call, as the runtime's handles.
//
// A pdplug.Tensor has its own handle. Another library's host tensor is borrowed for the call, which
// finishes its work before it returns. Any other tensor is left to exchanged_operands.hpp, as is
// every foreign tensor of a recorded call.
#pragma once

#include "exchanged_operands.hpp"
#include "tensor.hpp"

namespace pdplug::python {

class Operands {
 public:
  // `op` is for messages.
  explicit Operands(const char* op) : op_(op) {}
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;
  [[gnu::always_inline]] ~Operands() {
    for (const Loan& loan : loans_) {
      // A device may still use borrowed memory. Deleting the handle waits for that.
      if (*loan.home || (may_take_long_ && loan.is_borrowed)) {
        PD_DeleteTensor(loan.handle);
      } else {
        *loan.home = loan.handle;
      }
    }
  }

  // Sets `handle`, at once or in acquire(). It and `object` must outlive this.
  [[gnu::always_inline]] void add(PyObject* object, const char* name, bool written,
                                  PD_Tensor*& handle) {
    TensorObject* own = TensorObject::of(object);
    if (!own) return add_foreign(object, name, written, handle);
    if (!own->is_quick()) {
      may_take_long_ = true;
      own->note_use(written);
    }
    handle = written ? take_writer(*own) : own->handle();
  }

  // After the last add(). Makes the launch stream current until this is destroyed.
  void acquire() {
    if (exchanged_) may_take_long_ |= exchanged_->acquire(op_);
  }

  bool may_take_long() const { return may_take_long_; }

  // Whether a kernel gave `result` the memory of a borrowed operand, which it must not keep.
  bool is_borrowed_by(pd::TensorRef result);

  // After the launch: see ExchangedOperands.
  void hand_back() {
    if (exchanged_) exchanged_->hand_back();
  }

 private:
  // Making a handle costs as much as a small call, so handles are kept between calls. A call takes
  // one from its `home` and puts it back. Meanwhile another thread, or Python code that a kernel
  // runs, finds the home empty and makes its own. The GIL guards every home.
  struct Loan {
    PD_Tensor* handle;
    PD_Tensor** home;
    bool is_borrowed;
  };

  // A handle that is written may have no other user, and other threads can see the tensor's own.
  [[gnu::always_inline]] PD_Tensor* take_writer(TensorObject& tensor) {
    tensor.note_write();
    loans_.push_back({std::exchange(tensor.writer, nullptr), &tensor.writer, false});
    PD_Tensor*& handle = loans_.back().handle;
    return handle ? handle : handle = shared(tensor).release();
  }

  void add_foreign(PyObject* object, const char* name, bool written, PD_Tensor*& handle);
  bool add_if_recorded(PyObject* object, const char* name, bool written, PD_Tensor*& handle);
  void add_exchanged(PyObject* object, const DLTensor* view, const char* name, bool written,
                     PD_Tensor*& handle);
  PD_Tensor* borrow_host_memory(const Memory& memory);

  const char* op_;
  bool may_take_long_ = false;
  SmallVector<Loan, 4> loans_;
  std::unique_ptr<ExchangedOperands> exchanged_;
};

}  // namespace pdplug::python
