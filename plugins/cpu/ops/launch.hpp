// How one kernel serves both the cpu and the sim plugin. The kernel reads its attributes, allocates
// its outputs and launches a job, which cpu runs at once and sim runs later, on a stream:
//
//   launch(context, {input(x), output(context, out, x.dtype())},
//          [=](Buffer from, Buffer to) {...});
//
// So a job reaches memory only through its Buffers, and captures only values that it owns: never a
// reference, tensor, Span, Scalar or string_view. It may throw, outside parallel_for.
#ifndef PDPLUG_PLUGINS_CPU_OPS_LAUNCH_HPP
#define PDPLUG_PLUGINS_CPU_OPS_LAUNCH_HPP

#include <pdplug/kernel_args.hpp>

#include <optional>
#include <utility>

#include "common/loop.hpp"
#include "cpu/ops/buffer.hpp"

namespace pd::plugins::host {

using MaybeIn = std::optional<TensorRef>;
using MaybeOut = std::optional<TensorMut>;

// A Buffer at its device address, with the borrowed geometry that says which bytes it reaches.
struct Argument {
  Buffer buffer;
  int rank = 0;
  const int64_t* dims = nullptr;
  const int64_t* strides = nullptr;
};

// Everything here is borrowed until submit returns. `copy` makes a body that lasts until `destroy`.
struct Job {
  Span<Argument> arguments;
  const void* body;
  void (*run)(const void* body, const Argument* arguments);
  void* (*copy)(const void* body);
  void (*destroy)(void* body);
};

// Each plugin defines this. It runs the job, now or later, on arguments that the host can address.
void submit(Context context, const Job& job);

// A tensor whose data the job uses. One that matters only for its shape may have no data, and must
// not be passed.
inline Argument input(TensorRef tensor) {
  return {{const_cast<void*>(tensor.raw_data()), tensor.dtype(), tensor.size()},
          static_cast<int>(tensor.rank()),
          tensor.shape().data(),
          tensor.strides().data()};
}

inline Argument input(const MaybeIn& tensor) { return tensor ? input(*tensor) : Argument{}; }

// Allocates the output.
inline Argument output(Context context, TensorMut tensor, DataType dtype) {
  context.allocate(tensor, dtype);
  return input(TensorRef(tensor));
}

inline Argument output(Context context, const MaybeOut& tensor, DataType dtype) {
  return tensor ? output(context, *tensor, dtype) : Argument{};
}

namespace detail {

template <class Body, size_t... I>
void submit_body(Context context, const Argument* arguments, const Body& body,
                 std::index_sequence<I...>) {
  submit(context,
         {{arguments, sizeof...(I)},
          &body,
          [](const void* self, const Argument* resolved) {
            (*static_cast<const Body*>(self))(resolved[I].buffer...);
          },
          [](const void* self) -> void* { return new Body(*static_cast<const Body*>(self)); },
          [](void* self) { delete static_cast<Body*>(self); }});
}

}  // namespace detail

// Has `body` called with one Buffer for each argument, even if they are empty.
template <size_t N, class Body>
void launch(Context context, const Argument (&arguments)[N], const Body& body) {
  detail::submit_body(context, arguments, body, std::make_index_sequence<N>());
}

// Has `body` called with the loop, which must not be empty, at addresses that the host can use.
template <int N, class Body>
void launch_loop(Context context, const Loop<N>& loop, const Body& body) {
  Argument arguments[N];
  for (int k = 0; k < N; ++k) {
    const Operand& operand = loop.operands[k];
    arguments[k] = {
        {operand.data, operand.dtype, loop.numel()}, loop.rank, loop.dims, loop.strides[k]};
  }
  launch(context, arguments, [loop, body](auto... buffers) {
    Loop<N> resolved = loop;
    int k = 0;
    ((resolved.operands[k++].data = buffers.data), ...);
    body(resolved);
  });
}

}  // namespace pd::plugins::host

#endif
