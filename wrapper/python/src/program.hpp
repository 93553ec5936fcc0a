// The Python class Program.
#pragma once

#include <pdplug/program.hpp>

#include <optional>

#include "recording.hpp"

namespace pdplug::python {

// How a function returned its tensors.
struct ResultForm {
  enum class Kind : uint8_t { kSingle, kTuple, kList };
  Kind kind = Kind::kSingle;
  std::vector<bool> is_tensor;  // by item; the others are None
};

// Any thread may use it. The runtime is called only without the GIL, since a replay holds the
// program's lock and may need the GIL meanwhile.
class ProgramObject {
 public:
  // Takes what it needs of `recording`, which is still active.
  ProgramObject(pd::Program program, Recording& recording, ResultForm form);
  ProgramObject(ProgramObject&&) = default;
  ~ProgramObject();

  nb::object replay(const nb::args& inputs, nb::handle out) const;
  std::string_view text(std::string_view stage) const;
  PD_ProgramStats stats() const;
  pd::Place place() const { return place_; }

 private:
  nb::tuple given_outputs(nb::handle out) const;

  pd::Program program_;
  pd::Place place_;
  ResultForm form_;
  std::vector<bool> writes_input_;
  std::vector<std::string> input_names_;  // for messages
  std::vector<ForeignUse> foreign_;
  uint64_t interrupts_at_birth_;
};

void bind_program(nb::module_& module);

// In record.cpp.
void bind_record(nb::module_& module);

}  // namespace pdplug::python
