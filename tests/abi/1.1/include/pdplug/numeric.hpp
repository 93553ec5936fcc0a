// Element types, their dtypes, and the one rule for casting between them. Nothing here calls the
// host or keeps state, and whatever is marked PD_HOST_DEVICE also works in CUDA device code.
#ifndef PDPLUG_NUMERIC_HPP
#define PDPLUG_NUMERIC_HPP

#include <pdplug/data_type.h>
#include <pdplug/detail/element_types.hpp>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

// X(type, enumerator) for each dtype.
#define PD_DETAIL_FOR_EACH_DTYPE(X)        \
  X(bool, PD_DTYPE_BOOL)                   \
  X(std::uint8_t, PD_DTYPE_UINT8)          \
  X(std::uint16_t, PD_DTYPE_UINT16)        \
  X(std::uint32_t, PD_DTYPE_UINT32)        \
  X(std::uint64_t, PD_DTYPE_UINT64)        \
  X(std::int8_t, PD_DTYPE_INT8)            \
  X(std::int16_t, PD_DTYPE_INT16)          \
  X(std::int32_t, PD_DTYPE_INT32)          \
  X(std::int64_t, PD_DTYPE_INT64)          \
  X(float16, PD_DTYPE_FLOAT16)             \
  X(float, PD_DTYPE_FLOAT32)               \
  X(double, PD_DTYPE_FLOAT64)              \
  X(bfloat16, PD_DTYPE_BFLOAT16)           \
  X(complex64, PD_DTYPE_COMPLEX64)         \
  X(complex128, PD_DTYPE_COMPLEX128)       \
  X(float8_e4m3fn, PD_DTYPE_FLOAT8_E4M3FN) \
  X(float8_e5m2, PD_DTYPE_FLOAT8_E5M2)

namespace pd {

// Passes a type to a generic lambda: `using T = typename decltype(tag)::type`.
template <class T>
struct Type {
  using type = T;
};

template <class... Ts>
struct TypeList {};

using AllTypes = TypeList<bool, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t,
                          std::int8_t, std::int16_t, std::int32_t, std::int64_t, float16, float,
                          double, bfloat16, complex64, complex128, float8_e4m3fn, float8_e5m2>;

namespace detail {

template <class T>
struct DTypeOf {
  static_assert(!std::is_same_v<T, T>,
                "this type has no dtype: use bool, a fixed-width integer such as int64_t, float, "
                "double, or pd::float16, bfloat16, float8_e4m3fn, float8_e5m2, complex64 or "
                "complex128");
  static constexpr PD_DataType value = PD_DTYPE_UNDEFINED;
};

#define PD_DETAIL_CASE(T, enumerator)                \
  template <>                                        \
  struct DTypeOf<T> {                                \
    static constexpr PD_DataType value = enumerator; \
  };
PD_DETAIL_FOR_EACH_DTYPE(PD_DETAIL_CASE)
#undef PD_DETAIL_CASE

template <class Integer, class Real>
PD_HOST_DEVICE inline Integer truncate_saturating(Real value) {
  constexpr bool is_signed = std::is_signed_v<Integer>;
  constexpr auto highest_bits = ~0ULL >> (64 - 8 * sizeof(Integer) + is_signed);
  constexpr auto highest = static_cast<Integer>(highest_bits);
  constexpr auto lowest = static_cast<Integer>(is_signed ? ~highest_bits : 0);
  // `highest` may not be a Real, but the power of two just above it always is.
  constexpr Real limit = 2 * static_cast<Real>((highest_bits >> 1U) + 1);
  if (value >= limit) return highest;
  if (value > static_cast<Real>(lowest)) return static_cast<Integer>(value);
  return value < 0 ? lowest : Integer{0};
}

}  // namespace detail

template <class T>
inline constexpr PD_DataType dtype_of = detail::DTypeOf<std::remove_cv_t<T>>::value;

// Bytes per element, or 0 if `dtype` names no element type.
PD_HOST_DEVICE constexpr std::size_t size_of(PD_DataType dtype) {
  switch (dtype) {
#define PD_DETAIL_CASE(T, enumerator) \
  case enumerator:                    \
    return sizeof(T);
    PD_DETAIL_FOR_EACH_DTYPE(PD_DETAIL_CASE)
#undef PD_DETAIL_CASE
    default:
      return 0;
  }
}

// NumPy's and PyTorch's name, such as "bfloat16", or "undefined". Static text.
PD_HOST_DEVICE constexpr const char* name_of(PD_DataType dtype) {
  switch (dtype) {
#define PD_DETAIL_CASE(enumerator, name, size) \
  case enumerator:                             \
    return name;
    PD_FOR_EACH_DTYPE(PD_DETAIL_CASE)
#undef PD_DETAIL_CASE
    default:
      return "undefined";
  }
}

// Returns f(Type<T>{}) for the T that `dtype` names. Throws std::invalid_argument if there is none.
template <class F>
decltype(auto) visit_dtype(PD_DataType dtype, F&& f) {
  switch (dtype) {
#define PD_DETAIL_CASE(T, enumerator) \
  case enumerator:                    \
    return f(Type<T>{});
    PD_DETAIL_FOR_EACH_DTYPE(PD_DETAIL_CASE)
#undef PD_DETAIL_CASE
    default:
      throw std::invalid_argument("no dtype has the value " +
                                  std::to_string(static_cast<long long>(dtype)));
  }
}

// Reads one element. A bool tensor may hold any byte, and C++ allows a bool only 0 or 1, so read
// bools through this.
template <class T>
PD_HOST_DEVICE inline T load(const T* element) {
  if constexpr (std::is_same_v<T, bool>) {
    return *reinterpret_cast<const unsigned char*>(element) != 0;
  } else {
    return *element;
  }
}

// The cast that every device must match bit for bit, a NaN's payload aside:
//   to a float          rounded once, ties to even; float8_e4m3fn saturates at 448, and the others
//                       overflow to infinity
//   float to integer    toward zero, saturating; NaN gives 0
//   integer to integer  wraps
//   complex to real     the real part
//   to bool             whether it is not zero
// It assumes the default floating-point environment: round to nearest, subnormals not flushed.
template <class To, class From>
PD_HOST_DEVICE inline To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (is_complex<From> && is_complex<To>) {
    using Real = typename To::value_type;
    return To(static_cast<Real>(value.real), static_cast<Real>(value.imag));
  } else if constexpr (is_complex<From> && std::is_same_v<To, bool>) {
    return (unsigned{value.real != 0} | unsigned{value.imag != 0}) != 0;
  } else if constexpr (is_complex<From>) {
    return convert<To>(value.real);
  } else if constexpr (is_complex<To>) {
    return To(convert<typename To::value_type>(value));
  } else if constexpr (is_small_float<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return detail::truncate_saturating<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace pd

#undef PD_DETAIL_FOR_EACH_DTYPE

#endif
