// Reading a NumPy array's own fields, which costs a tenth of what its buffer or its capsule does.
#pragma once

#include "producer.hpp"

namespace pdplug::python {

// Whether the NumPy that has been imported is one whose ABI we know.
bool knows_array_layout();

// It points into the array, and into itself.
class ArrayMemory : public Memory {
 public:
  ArrayMemory() {}  // not defaulted, so that nothing is zeroed
  ArrayMemory(const ArrayMemory&) = delete;
  ArrayMemory& operator=(const ArrayMemory&) = delete;

  // False for an array that is left to DLPack, to be imported or refused: one that is misaligned,
  // has another byte order, or holds anything but NumPy's own numbers.
  bool read(PyObject* array);

 private:
  int64_t element_strides_[PD_MAX_RANK];
};

}  // namespace pdplug::python
