// The Python class Tensor, which is a pd::Tensor that always has storage.
#pragma once

#include <pdplug/tensor.hpp>

#include <vector>

#include "producer.hpp"
#include "recording.hpp"
#include "torch_tensor.hpp"

namespace pdplug::python {

// Its description never changes.
class TensorObject : public pd::Tensor {
 public:
  explicit TensorObject(pd::Tensor&& tensor);
  TensorObject(TensorObject&& other) noexcept
      : pd::Tensor(std::move(other)),
        torch_source(std::move(other.torch_source)),
        writer(std::exchange(other.writer, nullptr)),
        recording_(std::move(other.recording_)),
        is_quick_(other.is_quick_) {}
  ~TensorObject() {
    if (writer) PD_DeleteTensor(writer);
  }

  // False if may_take_long(), or if it belongs to a recording.
  bool is_quick() const { return is_quick_; }

  // Null if `object` is not a pdplug.Tensor.
  static TensorObject* of(nb::handle object) {
    return object.type().is(python_class) ? nb::inst_ptr<TensorObject>(object) : nullptr;
  }
  static inline PyObject* python_class = nullptr;

  // Before a write: see Producer::note_write.
  void note_write() const {
    if (torch_source.is_valid()) note_write_to_source();
  }

  // The recording that it belongs to, or null. Such a tensor has no values.
  const std::shared_ptr<Recording>& recording() const { return recording_; }
  void set_recording(std::shared_ptr<Recording> recording) {
    recording_ = std::move(recording);
    is_quick_ &= !recording_;
  }

  // Before a call uses it: see Recording::use.
  void note_use(bool written = false) const {
    if (recording_) recording_->use(*this, written);
  }

  // Whether its values may be read or exported. They may not while its device's calls are being
  // recorded, since no replay would repeat that.
  bool is_readable() const {
    return !recording_ && !(Recording::any_is_active() && Recording::on(place()));
  }
  void check_readable() const;

  // `view` is on the same storage.
  TensorObject with_view(pd::Tensor&& view) const;

  // The PyTorch tensor whose memory this is, if it was imported from one.
  nb::object torch_source;

  // A second handle, or null, which operands.hpp keeps for writing.
  PD_Tensor* writer = nullptr;

 private:
  [[gnu::noinline]] void note_write_to_source() const;

  std::shared_ptr<Recording> recording_;
  bool is_quick_;
};

// A shape or its strides. One integer stands for a list of one.
std::vector<int64_t> to_integers(nb::handle values);

nb::object to_python(pd::Tensor&& tensor);

// For the result of a call or a copy. If that was recorded, on the tensor's place or on `source`,
// the tensor belongs to the recording.
TensorObject new_tensor(pd::Tensor&& tensor, std::optional<pd::Place> source = std::nullopt);

// Another handle on the same memory.
pd::Tensor shared(pd::TensorRef tensor);

bool same_storage(const PD_Tensor* first, const PD_Tensor* second);

// The same memory as another dtype of the same size.
pd::Tensor reinterpreted(pd::TensorRef tensor, pd::DataType dtype);

// Whether any use of the tensor may have to wait for a device.
bool may_wait(pd::TensorRef tensor);

// Whether work on the tensor is worth letting go of the GIL, which can cost milliseconds to get
// back from a busy thread.
bool may_take_long(pd::TensorRef tensor);
inline constexpr int64_t kMostElementsWithGil = 2048;

void bind_tensor(nb::module_& module);

// Tensor.to and Tensor.contiguous.
void bind_to(nb::class_<TensorObject>& tensor_class);

}  // namespace pdplug::python
