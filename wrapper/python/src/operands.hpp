// The tensors of one op call, and the stream that it runs on.
//
// Another library's tensor is borrowed when nothing can free it too early: on the host, where the
// call finishes its work, and on the producer's own stream, which orders its frees. Otherwise it is
// imported, and the runtime holds it until the work is done. A tensor of pdplug.torch's is neither:
// its storage is the runtime's own.
#pragma once

#include <pdplug/tensor.hpp>

#include "producer.hpp"
#include "small_vector.hpp"
#include "tensor.hpp"

namespace pdplug::python {

class Operands {
 public:
  Operands() = default;
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;
  ~Operands();

  // `object` must outlive this. `name` is for messages.
  void add(PyObject* object, const char* name, bool written) {
    operands_.push_back({object, name, nullptr, nullptr, written, Hold::kNone});
  }

  // Gets a handle for each operand, and makes the launch stream current until this is destroyed.
  void acquire(const char* op);

  // In the order of adding.
  PD_Tensor* handle(size_t index) { return operands_[index].handle; }

  bool may_take_long() const { return may_take_long_; }

  // Whether a kernel gave `result` the memory of a borrowed operand, which it must not keep.
  bool is_borrowed_by(pd::TensorRef result);

  // Makes the producers that work on other streams wait for the launch. For one that gives no
  // stream and whose tensor was written, the host waits instead.
  void hand_back();

 private:
  enum class Hold : uint8_t { kNone, kOwned, kBorrowed };
  struct Operand {
    PyObject* object;
    const char* name;
    PD_Tensor* handle;
    DLManagedTensorVersioned* lender;
    bool written;
    Hold hold;
  };

  void use_own(Operand& operand, const TensorObject& tensor);
  void use_exchange_api(Operand& operand, const Producer& producer);
  void use_import(Operand& operand);
  void borrow(Operand& operand, pd::Place place, const Memory& memory);
  bool launches_on_stream_of(const Producer& producer, DLDevice device, pd::Place place);

  SmallVector<Operand> operands_;
  bool may_take_long_ = false;

  PD_Place* launch_place_ = nullptr;
  PD_Stream launch_stream_ = nullptr;
  PD_Stream previous_stream_ = nullptr;
  const DLPackExchangeAPI* api_on_launch_stream_ = nullptr;
  SmallVector<PD_Stream, 2> other_streams_;
  PD_Place* place_to_wait_for_ = nullptr;
};

}  // namespace pdplug::python
