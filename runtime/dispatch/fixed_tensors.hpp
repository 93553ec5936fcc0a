// The arguments of the commonest calls, in a form that spares a launch its loops and tests.
#pragma once

#include "core/tensor.hpp"

namespace pdplug {

// One or two arguments, neither of them null. The steps of a launch are templates that take either
// this or `Tensors`.
template <size_t Count>
struct FixedTensors {
  static_assert(Count == 1 || Count == 2);
  static constexpr size_t size() { return Count; }
  Tensor* const* data() const { return handles; }

  Tensor* const* handles;
};

// No argument may be a list. That holds once a cached plan has matched them.
template <size_t Count, class Visit>
[[gnu::always_inline]] inline void for_each_tensor(FixedTensors<Count> arguments, Visit&& visit) {
  visit(*arguments.handles[0]);
  if constexpr (Count == 2) visit(*arguments.handles[1]);
}

// Whether `test(argument)` holds for each in turn. An argument may be null, or a list.
template <class Test>
[[gnu::always_inline]] inline bool all_arguments(Tensors arguments, Test&& test) {
  for (const Tensor* argument : arguments) {
    if (!test(argument)) return false;
  }
  return true;
}

template <size_t Count, class Test>
[[gnu::always_inline]] inline bool all_arguments(FixedTensors<Count> arguments, Test&& test) {
  const Tensor* first = arguments.handles[0];
  const Tensor* last = arguments.handles[Count - 1];
  if (!first || !last) __builtin_unreachable();
  return test(first) && (Count == 1 || test(last));
}

}  // namespace pdplug
