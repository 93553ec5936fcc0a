// Launching an elementwise functor over strided, broadcast tensors.
#ifndef PDPLUG_PLUGINS_COMMON_HOST_OPS_MAPPING_HPP
#define PDPLUG_PLUGINS_COMMON_HOST_OPS_MAPPING_HPP

#include <new>

#include "cpu/ops/element_loops.hpp"
#include "cpu/ops/float_rows.hpp"
#include "cpu/ops/launch.hpp"

namespace pd::plugins::host {

// A functor and the loop that applies it, with their types erased so that one job serves every op.
struct Mapping {
  RowFunction row = nullptr;
  // Whether `row`, which then has at most two inputs, takes float for a 16-bit float.
  bool widens = false;
  alignas(8) unsigned char functor[24] = {};
};

// The inputs are broadcast to the shape of `out`, which is allocated as `dtype`.
void launch_map(Context context, const Mapping& mapping, TensorMut out, DataType dtype,
                Span<TensorRef> inputs);

template <class Op, class T>
void plain_map_row(const void* context, void* const* operands, int64_t count) {
  map_operands<Op, T>(context, operands, count);
}

template <class Op, class T>
RowFunction find_row(Type<T>, DataType dtype) {
  constexpr int place = place_in<Op>(SimdOps{});
  if (dtype != dtype_of<T>) return nullptr;
  if constexpr (std::is_same_v<T, float> && place < simd_op_count) {
    return float_rows().maps[place];
  } else {
    return plain_map_row<Op, T>;
  }
}

template <class Op, class... Types>
RowFunction find_row(Type<TypeList<Types...>>, DataType dtype) {
  RowFunction row = nullptr;
  ((row = row != nullptr ? row : find_row<Op>(Type<Types>{}, dtype)), ...);
  return row;
}

// `op` on elements of `dtype`. Its loop is compiled for `Types`, among which float also serves the
// 16-bit floats, and an unsigned type also serves the signed one of its size, if that is missing.
template <class... Types, class Op>
Mapping mapping_of(const Op& op, DataType dtype) {
  static_assert(std::is_trivially_copyable_v<Op> && sizeof op <= sizeof Mapping::functor);
  const Type<TypeList<Types...>> types;
  Mapping mapping{find_row<Op>(types, wide(dtype)), wide(dtype) != dtype};
  if (mapping.row == nullptr) mapping.row = find_row<Op>(types, without_sign(dtype));
  if (mapping.row == nullptr) fail(PD_ERROR_UNSUPPORTED, "the kernel does not compute in ", dtype);
  new (mapping.functor) Op(op);
  return mapping;
}

}  // namespace pd::plugins::host

#endif
