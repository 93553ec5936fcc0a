// The tensors of one call that come through DLPack with an owner or a stream to look after, and the
// stream that the call runs on.
//
// Such a tensor is borrowed when nothing can free it too early: on the host, and on the producer's
// own stream, which orders its frees. Otherwise it is imported, and the runtime holds it until the
// work is done. A tensor of pdplug.torch's is neither: its storage is the runtime's own.
#pragma once

#include <pdplug/tensor.hpp>

#include "producer.hpp"
#include "small_vector.hpp"

namespace pdplug::python {

// Its members stay out of line: the calls are flattened, and would each take in all of DLPack.
class ExchangedOperands {
 public:
  ExchangedOperands() {}  // not defaulted, so that nothing is zeroed
  ExchangedOperands(const ExchangedOperands&) = delete;
  ExchangedOperands& operator=(const ExchangedOperands&) = delete;
  [[gnu::noinline]] ~ExchangedOperands();

  // As in Operands. `view` is what the producer has lent, or null.
  void add(PyObject* object, const Producer& producer, const DLTensor* view, const char* name,
           bool written, PD_Tensor*& handle);

  // Imports the tensors whose producers must be told the launch stream, which is known only now.
  // Returns whether work on any of the tensors may take long.
  [[gnu::noinline]] bool acquire(const char* op);

  bool is_borrowed_by(pd::TensorRef result);

  // Makes the producers that work on other streams wait for the launch. For one that gives no
  // stream and whose tensor was written, the host waits instead.
  [[gnu::noinline]] void hand_back();

 private:
  struct Operand {
    PyObject* object;
    const char* name;
    PD_Tensor** callers_handle;
    PD_Tensor* handle;
    DLManagedTensorVersioned* lender;
    bool written;
    bool is_borrowed;
  };

  void import(Operand& operand);
  void use_exchange_api(Operand& operand, const Producer& producer, const DLTensor* lent);
  bool launches_on_stream_of(const Producer& producer, DLDevice device, pd::Place place);

  SmallVector<Operand> operands_;

  PD_Place* launch_place_ = nullptr;
  PD_Stream launch_stream_ = nullptr;
  PD_Stream previous_stream_ = nullptr;
  const DLPackExchangeAPI* api_on_launch_stream_ = nullptr;
  SmallVector<PD_Stream, 2> other_streams_;
  PD_Place* place_to_wait_for_ = nullptr;
};

}  // namespace pdplug::python
