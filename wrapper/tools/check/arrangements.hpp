// The ways in which one case's tensors are laid out.
#pragma once

#include "check/trial.hpp"

namespace check {

enum class Striding { kDense, kGapped, kPermuted, kReversed };

// Dense, but for the operands that take strides. With no `striding`, each gets another by `turn`.
Arrangement strided(const Trial& trial, std::optional<Striding> striding, size_t turn = 0);

Arrangement made_by_kernel(const Trial& trial);

// The outputs on the inputs that they may replace; none unless the op is elementwise.
std::vector<Arrangement> in_place(const Trial& trial);

// Each optional output left out, and then all of them.
std::vector<Arrangement> with_outputs_left_out(const Trial& trial);

// A case whose inputs repeat along an axis, and the arrangement in which their stride there is 0.
struct Broadcast {
  Case test;
  std::map<size_t, size_t> axes;  // by operand

  Arrangement arrangement(const Trial& trial) const;
};
std::optional<Broadcast> broadcast_of(const Trial& trial, size_t turn);

bool same_strides(const Arrangement& a, const Arrangement& b);

}  // namespace check
