// Launching an elementwise functor over strided, broadcast tensors.
#ifndef PDPLUG_PLUGINS_CPU_OPS_MAPPING_HPP
#define PDPLUG_PLUGINS_CPU_OPS_MAPPING_HPP

#include <new>

#include "cpu/ops/element_loops.hpp"
#include "cpu/ops/float_rows.hpp"
#include "cpu/ops/launch.hpp"

namespace pd::plugins::host {

// A functor and the loop that applies it, with their types erased so that one job serves every op.
struct Mapping {
  RowFunction row = nullptr;
  // Whether `row` takes float for a 16-bit float.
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

// These functions give the same bits for a signed integer as for the unsigned one of its size, so
// one loop serves both. Leaving a function out only makes the binary larger.
using SignIndependentOps = TypeList<Subtract, Equal, NotEqual, BitwiseAnd, BitwiseOr, BitwiseNot,
                                    IntegerPower, Scale<uint64_t>>;

// Returns the loop of Op for T, or null if `dtype` is not T or another type's loop serves T.
template <class Op, class T>
RowFunction find_row(Type<T>, [[maybe_unused]] DataType dtype) {
  constexpr bool is_signed_integer = std::is_integral_v<T> && std::is_signed_v<T>;
  if constexpr (is_small_float<T> || (is_signed_integer && is_among<Op, SignIndependentOps>)) {
    return nullptr;
  } else if constexpr (std::is_same_v<T, float> && is_among<Op, SimdOps>) {
    constexpr int index = index_in<Op>(SimdOps{});
    return dtype == dtype_of<T> ? float_rows().maps[index] : nullptr;
  } else if constexpr (std::is_same_v<T, double> && is_among<Op, DoubleSimdOps>) {
    constexpr int index = index_in<Op>(DoubleSimdOps{});
    return dtype == dtype_of<T> ? float_rows().double_maps[index] : nullptr;
  } else {
    return dtype == dtype_of<T> ? plain_map_row<Op, T> : nullptr;
  }
}

template <class Op, class... Types>
RowFunction find_row(Type<TypeList<Types...>>, DataType dtype) {
  RowFunction row = nullptr;
  ((row = row != nullptr ? row : find_row<Op>(Type<Types>{}, dtype)), ...);
  return row;
}

// Applies `op` to elements of `dtype`, which must be among `Types`. The loop for float also serves
// the 16-bit floats.
template <class Types, class Op>
Mapping mapping_of(const Op& op, DataType dtype) {
  static_assert(std::is_trivially_copyable_v<Op> && sizeof op <= sizeof Mapping::functor);
  const Type<Types> types;
  Mapping mapping{find_row<Op>(types, wide(dtype)), wide(dtype) != dtype};
  if (mapping.row == nullptr) mapping.row = find_row<Op>(types, without_sign(dtype));
  if (mapping.row == nullptr) fail(PD_ERROR_UNSUPPORTED, "the kernel does not compute in ", dtype);
  new (mapping.functor) Op(op);
  return mapping;
}

}  // namespace pd::plugins::host

#endif
