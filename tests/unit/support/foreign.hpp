// A DLPack tensor as another library would make it, which counts the calls of its deleter.
#ifndef PDPLUG_TESTS_UNIT_SUPPORT_FOREIGN_HPP
#define PDPLUG_TESTS_UNIT_SUPPORT_FOREIGN_HPP

#include <dlpack/dlpack.h>

#include <atomic>

#include "support/support.hpp"

namespace support {

struct Foreign {
  // Float32 on the host, over the values 0 to 11, until the test edits `described()`.
  explicit Foreign(Longs dims, Longs steps = {})
      : shape(std::move(dims)), strides(std::move(steps)) {
    managed.version = {1, 0};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensorVersioned* self) {
      ++static_cast<Foreign*>(self->manager_ctx)->deletions;
    };
    described() = {buffer,
                   {kDLCPU, 0},
                   static_cast<int32_t>(shape.size()),
                   {kDLFloat, 32, 1},
                   shape.data(),
                   strides.empty() ? nullptr : strides.data(),
                   0};
  }

  DLTensor& described() { return managed.dl_tensor; }
  Tensor import() { return Tensor::from_dlpack(&managed); }

  // Describes the memory of `owner` instead.
  void point_at(const Tensor& owner) {
    checked(PD_TensorFillDLTensor, owner.handle(), &described());
  }

  float buffer[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  Longs shape;
  Longs strides;
  DLManagedTensorVersioned managed{};
  std::atomic<int> deletions{0};
};

}  // namespace support

#endif
