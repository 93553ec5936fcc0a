// The choices that Tensor::to takes.
#ifndef PDPLUG_TENSOR_OPTIONS_HPP
#define PDPLUG_TENSOR_OPTIONS_HPP

#include <pdplug/place.hpp>

#include <optional>

namespace pd {

using MemoryFormat = PD_MemoryFormat;

// A value. Whatever is left unset stays as it is in the tensor:
//   pd::TensorOptions().device("sim:0").dtype(PD_DTYPE_BFLOAT16)
class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(Place device) : device_(device) {}
  TensorOptions(const char* device) : device_(Place(device)) {}

  [[nodiscard]] TensorOptions dtype(std::optional<DataType> value) const {
    return with(&TensorOptions::dtype_, value);
  }
  [[nodiscard]] TensorOptions layout(std::optional<DataLayout> value) const {
    return with(&TensorOptions::layout_, value);
  }
  [[nodiscard]] TensorOptions device(std::optional<Place> value) const {
    return with(&TensorOptions::device_, value);
  }
  [[nodiscard]] TensorOptions pinned_memory(std::optional<bool> value) const {
    return with(&TensorOptions::pinned_, value);
  }
  [[nodiscard]] TensorOptions memory_format(std::optional<MemoryFormat> value) const {
    return with(&TensorOptions::format_, value);
  }

 private:
  friend class Tensor;

  template <class T>
  TensorOptions with(T TensorOptions::* field, const T& value) const {
    TensorOptions result = *this;
    result.*field = value;
    return result;
  }

  std::optional<DataType> dtype_;
  std::optional<DataLayout> layout_;
  std::optional<Place> device_;
  std::optional<bool> pinned_;
  std::optional<MemoryFormat> format_;
};

}  // namespace pd

#endif
