// One case of one kernel, ready to run, and what a run of it gives.
//
// An operand is one of the case's input or output tensors. A placement says how one operand lies in
// memory, and an arrangement has a placement for each operand; a case is run in several
// arrangements. Guards are known bytes around an operand's elements, which show writes out of
// bounds. Poison is what an output holds before the call, which shows elements left unwritten.
#pragma once

#include <pdplug/stream.hpp>

#include "check/driver.hpp"
#include "check/kernel_call.hpp"

namespace check {

Dims dense_strides(const Dims& shape);

struct Operand {
  std::string name;
  size_t arg = 0;  // its position among the op's inputs and then outputs
  bool is_output = false;
  bool takes_strides = false;              // whether the kernel accepts any strides for it
  PD_DataType dtype = PD_DTYPE_UNDEFINED;  // of an output, undefined if it cannot be known yet
  Dims shape;
  std::string bytes;        // in row-major order: an input's values, or an output's poison
  bool is_written = false;  // an input that the op changes in place
};

struct Placement {
  // Every input is kGuarded. An output may instead be blank for the kernel to allocate, be left out
  // if it is optional, or share an input's memory.
  enum Kind { kGuarded, kAllocatedByKernel, kLeftOut, kInPlace };
  // A leading guard of this size leaves the operand as well aligned as its storage.
  static constexpr int64_t kAlignedGuard = 512;

  Kind kind = kGuarded;
  Dims strides;
  int64_t leading_guard = 0;  // the number of guard bytes before the operand
  size_t aliased_input = 0;   // for kInPlace, the index of the input operand
  bool zeroed = false;        // an output starts as zeros, not as poison
  // These two are for diagnosis. The kernel is still given the real strides and offset, but the
  // elements are stored where a kernel that ignored the strides, or the offset, would look.
  bool stored_densely = false;
  bool stored_at_start = false;
};

struct Arrangement {
  std::string label;
  std::vector<Placement> placements;  // one for each operand
  bool queues_uploads = false;    // upload on the kernel's stream, and do not wait before the call
  bool waits_for_device = false;  // after the call, wait for all streams and not only that one
};

// Where a case runs. The stream is a new one, so that a kernel that uses the default stream in
// place of the one that it is given is caught.
struct DeviceAndStream {
  explicit DeviceAndStream(pd::Place place) : driver(place), stream(place) {}

  Driver driver;
  pd::Stream stream;
};

// What one run gave. `results` is empty after an error or a write out of bounds.
struct Outcome {
  std::optional<pd::Error> error;    // from the call or from its queued work
  std::optional<Finding> violation;  // a stray write, or an output of the wrong shape or dtype
  std::vector<Operand>
      results;  // one for each operand, but only those that the op writes are filled in
};

class PreparedCase {
 public:
  // Without a reference, `outputs` has only the dtype and shape of each, or nothing at all. With
  // one, it goes on with what each written input must become.
  PreparedCase(const PD_KernelInfo& kernel, PD_DataType dtype, Case test,
               std::vector<Expected> outputs, bool has_reference);

  const PD_KernelInfo& kernel() const { return kernel_; }
  PD_DataType dtype() const { return dtype_; }
  const PD_OpInfo& op() const { return *kernel_.definition; }
  const Case& test() const { return test_; }
  const std::vector<Operand>& operands() const { return operands_; }
  const Expected& expected(const Operand& result) const;
  bool knows_outputs() const { return !outputs_.empty(); }
  bool has_reference() const { return has_reference_; }
  // Whether the op is strided_copy, whose attributes give the strides and offset of its output.
  bool writes_view() const;

  // The first arrangement that is tried: row-major tensors that start one element past an aligned
  // address.
  Arrangement dense() const;

  // Uploads the operands, calls the kernel, and downloads the results, but does not compare their
  // values. Several threads may call this at once, each with its own DeviceAndStream.
  Outcome run(const Arrangement& arrangement, const DeviceAndStream& device) const;

 private:
  const PD_KernelInfo& kernel_;
  PD_DataType dtype_;
  Case test_;
  std::vector<Expected> outputs_;
  bool has_reference_;
  std::vector<Operand> operands_;
};

}  // namespace check
