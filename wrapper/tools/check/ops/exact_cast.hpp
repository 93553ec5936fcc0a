// The cast rule, worked out on exact values in long double. It shares no code with pd::convert.
#pragma once

#include <pdplug/data_type.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

namespace exact {

using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64, "it must hold every 64-bit integer");
inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
inline constexpr Real nan = std::numeric_limits<Real>::quiet_NaN();

struct Value {
  Real real;
  Real imag = 0;
};

enum class Kind { boolean, unsigned_integer, signed_integer, real, complex };

struct DType {
  PD_DataType id;
  const char* name;
  int size;
  Kind kind;
  unsigned mantissa_bits = 0;

  constexpr bool is_integer() const {
    return kind == Kind::unsigned_integer || kind == Kind::signed_integer;
  }
  constexpr bool is_small_float() const { return kind == Kind::real && size <= 2; }
  constexpr bool saturates() const { return id == PD_DTYPE_FLOAT8_E4M3FN; }
  constexpr int part_size() const { return kind == Kind::complex ? size / 2 : size; }
};

inline constexpr DType dtypes[] = {
    {PD_DTYPE_BOOL, "bool", 1, Kind::boolean},
    {PD_DTYPE_UINT8, "uint8", 1, Kind::unsigned_integer},
    {PD_DTYPE_UINT16, "uint16", 2, Kind::unsigned_integer},
    {PD_DTYPE_UINT32, "uint32", 4, Kind::unsigned_integer},
    {PD_DTYPE_UINT64, "uint64", 8, Kind::unsigned_integer},
    {PD_DTYPE_INT8, "int8", 1, Kind::signed_integer},
    {PD_DTYPE_INT16, "int16", 2, Kind::signed_integer},
    {PD_DTYPE_INT32, "int32", 4, Kind::signed_integer},
    {PD_DTYPE_INT64, "int64", 8, Kind::signed_integer},
    {PD_DTYPE_FLOAT16, "float16", 2, Kind::real, 10},
    {PD_DTYPE_FLOAT32, "float32", 4, Kind::real, 23},
    {PD_DTYPE_FLOAT64, "float64", 8, Kind::real, 52},
    {PD_DTYPE_BFLOAT16, "bfloat16", 2, Kind::real, 7},
    {PD_DTYPE_COMPLEX64, "complex64", 8, Kind::complex, 23},
    {PD_DTYPE_COMPLEX128, "complex128", 16, Kind::complex, 52},
    {PD_DTYPE_FLOAT8_E4M3FN, "float8_e4m3fn", 1, Kind::real, 3},
    {PD_DTYPE_FLOAT8_E5M2, "float8_e5m2", 1, Kind::real, 2},
};

inline const DType& dtype(PD_DataType id) {
  return *std::find_if(std::begin(dtypes), std::end(dtypes),
                       [id](const DType& type) { return type.id == id; });
}

inline uint64_t read_bits(const unsigned char* bytes, int size) {
  uint64_t bits = 0;
  for (int i = 0; i < size; ++i) bits |= uint64_t{bytes[i]} << (8U * i);
  return bits;
}

inline void write_bits(unsigned char* bytes, int size, uint64_t bits) {
  for (int i = 0; i < size; ++i) bytes[i] = static_cast<unsigned char>(bits >> (8U * i));
}

// A small float's magnitudes, indexed by their bits. Where the format has an infinity it comes
// last, standing at the power of two that would have been next.
inline const std::vector<Real>& magnitudes(const DType& type) {
  static std::vector<Real> tables[11];
  std::vector<Real>& table = tables[type.mantissa_bits];
  if (!table.empty()) return table;
  const int steps = 1U << type.mantissa_bits;
  const int exponents = 1U << (8U * type.size - 1 - type.mantissa_bits);
  const int last = type.saturates() ? exponents * steps - 2 : (exponents - 1) * steps;
  for (int bits = 0; bits <= last; ++bits) {
    const int exponent = bits / steps;
    const Real significand = (exponent > 0) + static_cast<Real>(bits % steps) / steps;
    table.push_back(std::ldexp(significand, std::max(exponent, 1) - (exponents / 2 - 1)));
  }
  return table;
}

template <class T>
T read_as(const unsigned char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

inline Real decode_part(const DType& type, const unsigned char* bytes) {
  if (type.mantissa_bits == 23) return read_as<float>(bytes);
  if (type.mantissa_bits == 52) return read_as<double>(bytes);
  const uint64_t bits = read_bits(bytes, type.size);
  const uint64_t top = uint64_t{1} << (8U * type.size - 1);
  if (type.kind == Kind::boolean) return bits != 0;
  if (type.kind == Kind::unsigned_integer) return bits;
  if (type.kind == Kind::signed_integer) return static_cast<Real>(bits & ~top) - (bits & top);
  const std::vector<Real>& table = magnitudes(type);
  const uint64_t index = bits & ~top;
  if (index >= table.size()) return nan;
  const Real magnitude = index + 1 == table.size() && !type.saturates() ? infinity : table[index];
  return bits & top ? -magnitude : magnitude;
}

inline Value decode(const DType& type, const unsigned char* bytes) {
  return {decode_part(type, bytes),
          type.kind == Kind::complex ? decode_part(type, bytes + type.size / 2) : 0};
}

inline uint64_t nearest_small_float(const DType& type, Real x) {
  const uint64_t sign = uint64_t{1} << (8U * type.size - 1);
  if (std::isnan(x)) return sign - 1;
  const std::vector<Real>& table = magnitudes(type);
  const Real magnitude = std::min(std::fabs(x), table.back());
  uint64_t index = std::lower_bound(table.data(), &table.back(), magnitude) - table.data();
  if (index > 0) {
    const Real middle = (table[index - 1] + table[index]) / 2;
    if (magnitude < middle || (magnitude == middle && index % 2 == 1)) --index;
  }
  return index | (std::signbit(x) ? sign : 0);
}

inline uint64_t wrapped_integer(Real x) {
  const auto magnitude = static_cast<uint64_t>(std::fabs(x));
  return x < 0 ? 0 - magnitude : magnitude;
}

inline uint64_t saturated_integer(const DType& type, Real x) {
  const Real half_range = static_cast<Real>(uint64_t{1} << (8U * type.size - 1));
  const Real lowest = type.kind == Kind::signed_integer ? -half_range : 0;
  return std::isnan(x) ? 0 : wrapped_integer(std::clamp(x, lowest, lowest + (2 * half_range - 1)));
}

// The value is exact, so the hardware's narrowing of a long double is a single rounding.
template <class T>
void write_as(unsigned char* bytes, Real x) {
  const auto value = static_cast<T>(x);
  std::memcpy(bytes, &value, sizeof value);
}

// `wraps` says that the value came from an integer type.
inline void encode(const DType& type, const Value& value, bool wraps, unsigned char* bytes) {
  if (type.kind == Kind::boolean) {
    *bytes = value.real != 0 || value.imag != 0;
  } else if (type.is_integer()) {
    write_bits(bytes, type.size,
               wraps ? wrapped_integer(value.real) : saturated_integer(type, value.real));
  } else if (type.is_small_float()) {
    write_bits(bytes, type.size, nearest_small_float(type, value.real));
  } else {
    const auto write = type.part_size() == 4 ? write_as<float> : write_as<double>;
    write(bytes, value.real);
    if (type.kind == Kind::complex) write(bytes + type.size / 2, value.imag);
  }
}

inline void cast(const DType& to, unsigned char* out, const DType& from, const unsigned char* in) {
  if (to.id == from.id) {
    std::memmove(out, in, to.size);
  } else {
    encode(to, decode(from, in), from.is_integer(), out);
  }
}

// Equal bits, except that any NaN matches any other.
inline bool same(const DType& type, const unsigned char* a, const unsigned char* b) {
  const int size = type.part_size();
  for (int at = 0; at < type.size; at += size) {
    if (std::memcmp(a + at, b + at, size) == 0) continue;
    if (!std::isnan(decode_part(type, a + at)) || !std::isnan(decode_part(type, b + at))) {
      return false;
    }
  }
  return true;
}

}  // namespace exact
