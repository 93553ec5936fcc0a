// Running a case of a few rows as one of very many, at little more than the kernel's own cost.
//
// The small case has kPeriod rows, which are one period. In the stretched case each dim of that
// size is longer, and the period repeats along it. The rows are independent, so the results repeat
// too, and the reference need compute only the small case. A vast tensor is written and compared in
// only a few windows of rows, and the rest of it holds whatever the memory held.
#pragma once

#include "check/limit_cases.hpp"
#include "check/prepared_case.hpp"

namespace check {

// Whether the results repeat with the rows. A sum over the rows does not, but a vast case leaves
// such an output out if it is optional.
bool can_stretch(const PreparedCase& small, LimitCase::Kind kind);

class StretchedCase {
 public:
  // `small` is borrowed. `rows` is at least kPeriod, and for kSpread it says how many rows the
  // tensors would have if they were dense.
  StretchedCase(const PreparedCase& small, LimitCase::Kind kind, int64_t rows);

  // The inputs and attributes, as a finding shows them.
  std::string input_text() const;
  // The size of all of its tensors together.
  int64_t bytes() const;

  // Calls the kernel, and returns the symptom if that goes wrong. The call's errors are thrown.
  std::optional<Finding> run(const DeviceAndStream& device);
  // After a run that gave wrong results: the first row of the first period that was wrong.
  int64_t first_wrong_row() const { return first_wrong_row_; }

 private:
  struct Window {
    int64_t first;  // a multiple of kPeriod
    int64_t rows;
  };
  struct Layout;

  std::vector<Attribute> attributes() const;
  std::string with_far_indices(const Operand& indices) const;
  void upload(const Layout& layout, const Driver& driver) const;
  std::optional<Finding> compare_periods(const Layout& layout, const Driver& driver);

  const PreparedCase& small_;
  LimitCase::Kind kind_;
  int64_t rows_;
  std::vector<Window> windows_;
  int64_t first_wrong_row_ = 0;
};

// Returns the most elements that one row has in any of the small case's tensors that would be
// stretched, or 0 if there is no such tensor.
int64_t widest_row(const PreparedCase& small, LimitCase::Kind kind);

}  // namespace check
