// A tensor on a device, with guard bytes around and between its elements.
#pragma once

#include "check/trial.hpp"

namespace check {

class Guarded {
 public:
  Guarded(const Operand& operand, const Placement& placement, pd::Place place);

  void upload(const Driver& driver) const;
  // Until the stream gets to the copy, the memory holds guard bytes alone.
  void queue_upload(const Station& station);
  void download(const Driver& driver);

  pd::Tensor view() const;
  int64_t offset() const { return offset_; }

  // After download().
  std::string elements() const;
  std::optional<Finding> broken_guards() const;
  std::optional<Finding> changed_elements() const;

 private:
  const Operand& operand_;
  const Placement& placement_;
  int64_t element_size_;
  int64_t offset_;  // as the kernel is told
  Dims positions_;  // of each element, in bytes
  std::string before_;
  std::string after_;
  pd::Tensor storage_;
  std::optional<Block> staging_;
};

// The elements of any tensor in row-major order, by a plain copy.
std::string elements_of(const pd::Tensor& tensor, const Driver& driver);

}  // namespace check
