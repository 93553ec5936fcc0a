// Casting one of Paddle's tensors: with the plugin's `cast` kernel, or else through the host.
#ifndef PDPLUG_DETAIL_PADDLE_CAST_HPP
#define PDPLUG_DETAIL_PADDLE_CAST_HPP

#include <pdplug/device_context.h>

#include <pdplug/detail/paddle_kernel_table.hpp>
#include <pdplug/detail/paddle_ordering.hpp>
#include <pdplug/detail/paddle_tensor.hpp>
#include <pdplug/numeric.hpp>

#include <cstring>
#include <vector>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// The eager entries of `cast`, by the input's dtype.
using CastEntry = void(const PD_DeviceContext*, const PD_Tensor*, int, PD_Tensor*);
inline CastEntry* cast_entries[PD_DTYPE_COMPLEX128 + 1] = {};

// A type that holds every value of T. Going through it takes 3 conversions per dtype, not 17.
template <class T>
using Widest = std::conditional_t<!std::is_integral_v<T>, complex128,
                                  std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;

template <class Wide>
void store_as(PD_DataType dtype, Wide value, char* element) {
  visit_dtype(dtype, [&](auto type) {
    const auto result = convert<typename decltype(type)::type>(value);
    std::memcpy(element, &result, sizeof result);
  });
}

[[gnu::cold]] inline void cast_through_host(const PD_Tensor* x, PD_DataType dtype, void* result) {
  const auto count = static_cast<size_t>(PD_TensorGetElementCount(x, nullptr));
  C_Device_st device{};
  complete_table.get_device(&device);
  std::vector<char> converted(count * size_of(dtype));
  const PD_DataType given = PD_TensorGetPDDataType(x, nullptr);
  std::vector<char> values(count * size_of(given));
  copy_to_host(&device, values.data(), PD_TensorGetDataPointer(x, nullptr), values.size());
  for (size_t i = 0; i < count; ++i) {
    visit_dtype(given, [&](auto type) {
      using T = typename decltype(type)::type;
      const T value = pd::load(reinterpret_cast<const T*>(values.data()) + i);
      store_as(dtype, convert<Widest<T>>(value), &converted[i * size_of(dtype)]);
    });
  }
  copy_to_device(&device, result, converted.data(), converted.size());
}

inline void copy_on_device(const PD_DeviceContext* context, void* dst, const void* src,
                           size_t size) {
  using Table = C_DeviceInterface;
  C_Device_st device{};
  complete_table.get_device(&device);
  if (complete_table.async_memory_copy_d2d) {
    C_Stream stream = PD_DeviceContextGetStream(context, nullptr);
    call_or_throw<&Table::async_memory_copy_d2d>(&device, stream, dst, src, size);
  } else {
    wait_for(&device);
    call_or_throw<&Table::memory_copy_d2d>(&device, dst, src, size);
  }
}

// `x` is dense, and `out` is new.
inline void cast_tensor(const PD_DeviceContext* context, const PD_Tensor* x, PD_DataType dtype,
                        PD_Tensor* out) {
  set_dims_like(out, x);
  PD_TensorSetDataType(out, dtype, nullptr);
  // Paddle drops the data of an input that a gradient needs only for its shape.
  const auto bytes = static_cast<size_t>(PD_TensorGetElementCount(x, nullptr)) * size_of(dtype);
  if (bytes > 0 && !PD_TensorIsInitialized(x, nullptr)) return;
  void* result = PD_DeviceContextAllocateTensor(context, out, 0, dtype, nullptr);
  if (bytes == 0) return;
  const PD_DataType given = PD_TensorGetPDDataType(x, nullptr);
  if (given == dtype)
    return copy_on_device(context, result, PD_TensorGetDataPointer(x, nullptr), bytes);
  if (CastEntry* kernel = cast_entries[given])
    return kernel(context, x, paddles_number(dtype), out);
  cast_through_host(x, dtype, result);
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
