// The arrangements that each case is run in, besides the dense one. An arrangement says how each of
// a case's tensors lies in memory: see prepared_case.hpp.
#pragma once

#include "check/prepared_case.hpp"

namespace check {

// kGapped leaves unused space between elements, kPermuted is column-major, and kReversed has
// negative strides.
enum class StridePattern { kDense, kGapped, kPermuted, kReversed };

// Gives `pattern` to each operand that the kernel accepts with strides, and leaves the others
// dense. With no `pattern`, the operands get a mix of patterns that depends on `case_index`.
Arrangement strided(const PreparedCase& prepared, std::optional<StridePattern> pattern,
                    size_t case_index = 0);

// Gives the strides of a custom case to each operand that the kernel accepts with strides.
struct CustomCase;
Arrangement with_strides_of(const CustomCase& custom, const PreparedCase& prepared);

// Makes each operand as well aligned as its storage.
Arrangement aligned(Arrangement arrangement);

// Passes blank outputs, which the kernel must allocate, and aligned inputs.
Arrangement with_outputs_allocated_by_kernel(const PreparedCase& prepared);

// Returns an arrangement for each way in which an output may share an input's memory. There are
// none unless the op is elementwise or updates in place.
std::vector<Arrangement> in_place(const PreparedCase& prepared);

// Returns an arrangement without each optional output, and one without all of them.
std::vector<Arrangement> with_outputs_left_out(const PreparedCase& prepared);

// A case for testing strides of 0. Such a stride needs an input whose values repeat along an axis,
// so this is a changed copy of another case.
struct Broadcast {
  Case test;
  std::map<size_t, size_t> axes;  // the repeating axis, by the index of the operand

  // `prepared` must have been made from `test`.
  Arrangement arrangement(const PreparedCase& prepared) const;
};
// Returns nothing if no input can be given a stride of 0. `case_index` varies the axes.
std::optional<Broadcast> broadcast_of(const PreparedCase& prepared, size_t case_index);

bool same_strides(const Arrangement& a, const Arrangement& b);

}  // namespace check
