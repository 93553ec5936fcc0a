// One case of one kernel: laying its tensors out between guards, running it, and looking at what
// it touched.
#pragma once

#include <pdplug/stream.hpp>

#include "check/arguments.hpp"
#include "check/driver.hpp"

namespace check {

Dims dense_strides(const Dims& shape);

// One tensor of a case.
struct Operand {
  std::string name;
  size_t arg = 0;
  bool is_output = false;
  bool takes_strides = false;
  PD_DataType dtype = PD_DTYPE_UNDEFINED;  // of an output, undefined if it cannot be known yet
  Dims shape;
  std::string bytes;  // in row-major order: an input's values, or an output's poison
};

// Where one operand lies in memory.
struct Placement {
  enum Kind { kGuarded, kMadeByKernel, kLeftOut, kInPlace };
  static constexpr int64_t kAlignedLead = 512;

  Kind kind = kGuarded;
  Dims strides;
  int64_t lead = 0;     // guard bytes before it
  size_t shares = 0;    // for kInPlace, the input
  bool zeroed = false;  // an output starts as zeros, not as poison
  // To test a diagnosis, the data goes where a kernel that ignored these would look for it.
  bool without_strides = false;
  bool without_offset = false;
};

struct Arrangement {
  std::string label;
  std::vector<Placement> placements;  // one for each operand
  bool queues_uploads = false;        // the tensors arrive on the kernel's stream, just ahead of it
  bool waits_for_device = false;      // and not only for that stream
};

// A device and a stream of its own, so that a kernel cannot get by with the default stream.
struct Station {
  explicit Station(pd::Place place) : driver(place), stream(place) {}

  Driver driver;
  pd::Stream stream;
};

struct Outcome {
  std::optional<pd::Error> error;   // from the call or from its queued work
  std::optional<Finding> trespass;  // it wrote where it must not, or made the wrong tensor
  std::vector<Operand> results;     // for each operand; an output's has its bytes
};

class Trial {
 public:
  // Without a reference, `outputs` has only the dtype and shape of each, or nothing at all.
  Trial(const PD_KernelInfo& kernel, PD_DataType dtype, Case test, std::vector<Expected> outputs,
        bool has_reference);

  const PD_OpInfo& op() const { return *kernel_.definition; }
  const Case& test() const { return test_; }
  const std::vector<Operand>& operands() const { return operands_; }
  const Expected& expected(const Operand& output) const {
    return outputs_.at(output.arg - op().input_count);
  }
  bool knows_outputs() const { return !outputs_.empty(); }
  bool has_reference() const { return has_reference_; }
  // strided_copy, whose attributes say where its output lies.
  bool writes_view() const;

  // Row-major tensors that start one element past an aligned address.
  Arrangement dense() const;

  // May be called on several threads at once, each with its own station.
  Outcome run(const Arrangement& arrangement, const Station& station) const;

 private:
  const PD_KernelInfo& kernel_;
  PD_DataType dtype_;
  Case test_;
  std::vector<Expected> outputs_;
  bool has_reference_;
  std::vector<Operand> operands_;
};

}  // namespace check
