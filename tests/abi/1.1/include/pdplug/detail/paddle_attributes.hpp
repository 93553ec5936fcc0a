// Paddle's Scalar and IntArray attributes.
//
// A graph often gives such an attribute as a tensor, or a list of them. Paddle's own kernels
// convert that, but its C getters throw. So these do it, with Paddle's constructors.
#ifndef PDPLUG_DETAIL_PADDLE_ATTRIBUTES_HPP
#define PDPLUG_DETAIL_PADDLE_ATTRIBUTES_HPP

#include <pdplug/detail/paddle_error.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// Ample room for one of Paddle's objects.
struct alignas(16) Room {
  const int64_t* words[16];
};

// An IntArray starts with a std::vector, and Paddle exports no destructor for it.
struct DeleteIntArray {
  void operator()(Room* array) const {
    ::operator delete(const_cast<int64_t*>(array->words[0]));
    delete array;
  }
};

// Paddle gives most numbers as floats, and its integer kernels wrap one that does not fit, as in
// `1 - x` of a uint8 tensor. Ours wrap only an integer, so a whole number counts as one.
inline PD_DataType dtype_of_scalar(PD_Scalar* scalar) {
  // Paddle declares PD_ScalarGetDataType, but defines it under another name, with C++ linkage.
  const PD_DataType dtype =
      PD_DETAIL_MANGLED(PD_DataType(PD_Scalar*), "_Z16PD_ScalarGetTypeP9PD_Scalar")(scalar);
  if (dtype != PD_DTYPE_FLOAT32 && dtype != PD_DTYPE_FLOAT64) return dtype;
  const double value = PD_DETAIL_PADDLES(PD_ScalarGetFloat64Data)(scalar);
  const bool is_whole = value != 0 && std::abs(value) < 0x1p53 && value == std::trunc(value);
  return is_whole ? PD_DTYPE_INT64 : dtype;
}

using AttributeAt = const void*(PD_KernelContext*, size_t);
using Constructor = void(Room*, const void*);

// The tensor that an attribute refers to. Throws if it is of another kind.
inline const void* tensor_attribute(PD_KernelContext* context, size_t index) {
  static const auto at =
      paddles<AttributeAt>("_ZNK3phi13KernelContext6AttrAtINS_9TensorRefEEERKT_m");
  if (!at) throw_to_paddle("this Paddle's tensor attributes cannot be read");
  return *static_cast<const void* const*>(at(context, index));
}

inline PD_Scalar* scalar_attribute(PD_KernelContext* context, size_t index) {
  static const auto get =
      paddles<decltype(PD_KernelContextScalarAttrAt)>("PD_KernelContextScalarAttrAt");
  static const auto from_tensor =
      paddles<Constructor>("_ZN6paddle12experimental10ScalarBaseIN3phi11DenseTensorEEC1ERKS3_");
  try {
    return get(context, index);
  } catch (const std::exception&) {
    if (!from_tensor) throw;
  }
  thread_local std::map<size_t, Room> scalars;  // each lasts until a later call needs its place
  from_tensor(&scalars[index], tensor_attribute(context, index));
  return reinterpret_cast<PD_Scalar*>(&scalars[index]);
}

inline PD_IntArray* int_array_attribute(PD_KernelContext* context, size_t index) {
  static const auto get =
      paddles<decltype(PD_KernelContextIntArrayAttrAt)>("PD_KernelContextIntArrayAttrAt");
  static const auto from_tensor =
      paddles<Constructor>("_ZN6paddle12experimental12IntArrayBaseIN3phi11DenseTensorEEC1ERKS3_");
  static const auto list_at = paddles<AttributeAt>(
      "_ZNK3phi13KernelContext6AttrAtISt6vectorINS_9TensorRefESaIS3_EEEERKT_m");
  static const auto from_list = paddles<Constructor>(
      "_ZN6paddle12experimental12IntArrayBaseIN3phi11DenseTensorEEC1ERKSt6vectorINS2_"
      "9TensorRefESaIS6_EE");
  try {
    return get(context, index);
  } catch (const std::exception&) {
    if (!from_tensor || !list_at || !from_list) throw;
  }
  const void* source = nullptr;
  Constructor* construct = from_tensor;
  try {
    source = tensor_attribute(context, index);
  } catch (const std::exception&) {
    source = list_at(context, index);
    construct = from_list;
  }
  Room made{};
  construct(&made, source);
  std::unique_ptr<Room, DeleteIntArray> array(new Room(made));

  // A kernel that asks again may still hold the first answer.
  thread_local std::map<size_t, decltype(array)> arrays;
  auto& kept = arrays[index];
  if (!kept || !std::equal(made.words[0], made.words[1], kept->words[0], kept->words[1]))
    kept = std::move(array);
  return reinterpret_cast<PD_IntArray*>(kept.get());
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
