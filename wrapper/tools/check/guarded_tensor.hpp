// A tensor on a device, with guards around and between its elements. Guards are bytes of a known
// value. If one has changed after a call, the kernel wrote out of bounds.
#pragma once

#include "check/prepared_case.hpp"

namespace check {

// Upload it, pass view() to the kernel, download it, and then inspect it. It borrows the operand
// and the placement.
class GuardedTensor {
 public:
  GuardedTensor(const Operand& operand, const Placement& placement, pd::Place place);

  void upload(const Driver& driver) const;
  // Uploads on the device's stream without waiting. Until that copy runs, the memory holds only
  // guard bytes, so a kernel that starts too early reads the wrong data.
  void queue_upload(const DeviceAndStream& device);
  void download(const Driver& driver);

  pd::Tensor view() const;
  int64_t offset() const { return offset_; }

  // These need download() first. elements() returns the bytes of the elements in row-major order,
  // and changed_elements() is for an input whose guards are intact.
  std::string elements() const;
  std::optional<Finding> broken_guards() const;
  std::optional<Finding> changed_elements() const;

 private:
  const Operand& operand_;
  const Placement& placement_;
  int64_t element_size_;
  int64_t offset_;      // in bytes; the offset of view()
  Dims positions_;      // where each element is in the storage, in bytes
  std::string before_;  // the whole storage, as uploaded
  std::string after_;   // the whole storage, as downloaded
  pd::Tensor storage_;
  std::optional<RawBuffer> staging_;
};

// Downloads the elements of any tensor, in row-major order, without running a kernel.
std::string elements_of(const pd::Tensor& tensor, const Driver& driver);

}  // namespace check
