#include "ops/numbers.hpp"

#include "ops/exact_cast.hpp"

namespace check {

void encode(Value value, PD_DataType dtype, void* bytes) {
  // A bool is written as a uint8, so that a true byte other than 1 is kept.
  const exact::DType& type = exact::dtype(dtype == PD_DTYPE_BOOL ? PD_DTYPE_UINT8 : dtype);
  exact::encode(type, {value.real, value.imag}, false, static_cast<unsigned char*>(bytes));
}

Value decode(const void* bytes, PD_DataType dtype) {
  const auto [real, imag] =
      exact::decode(exact::dtype(dtype), static_cast<const unsigned char*>(bytes));
  return {real, imag};
}

Value rounded(Value value, PD_DataType dtype) {
  unsigned char bytes[16];
  exact::encode(exact::dtype(dtype), {value.real, value.imag}, false, bytes);
  return decode(bytes, dtype);
}

namespace ops {

std::vector<PD_DataType> all_dtypes() {
  std::vector<PD_DataType> dtypes;
  for (const exact::DType& type : exact::dtypes) dtypes.push_back(type.id);
  return dtypes;
}

bool is_integer(PD_DataType dtype) { return exact::dtype(dtype).is_integer(); }
bool is_complex(PD_DataType dtype) { return exact::dtype(dtype).kind == exact::Kind::complex; }
bool is_inexact(PD_DataType dtype) { return exact::dtype(dtype).mantissa_bits > 0; }

PD_DataType wide(PD_DataType dtype) {
  return exact::dtype(dtype).is_small_float() ? PD_DTYPE_FLOAT32 : dtype;
}

Real lowest(PD_DataType dtype) {
  if (is_inexact(dtype)) return -highest(dtype);
  return is_integer(dtype) ? rounded({-kInfinity}, dtype).real : 0;
}

Real highest(PD_DataType dtype) {
  const Real saturated = rounded({kInfinity}, dtype).real;
  return std::isinf(saturated) ? (2 - epsilon(dtype)) * 2 / least_normal(dtype) : saturated;
}

Real epsilon(PD_DataType dtype) {
  return std::ldexp(1.0L, -static_cast<int>(exact::dtype(dtype).mantissa_bits));
}

Real least_normal(PD_DataType dtype) {
  const exact::DType& type = exact::dtype(dtype);
  const unsigned exponent_bits = 8 * type.part_size() - 1 - type.mantissa_bits;
  return std::ldexp(1.0L, 2 - (1 << (exponent_bits - 1)));
}

uint64_t bits_of(Real integer) { return exact::wrapped_integer(integer); }

Real wrapped(uint64_t bits, PD_DataType dtype) {
  unsigned char bytes[sizeof bits];
  exact::write_bits(bytes, sizeof bits, bits);
  return decode(bytes, dtype).real;
}

Value converted(Value value, PD_DataType from, PD_DataType to) {
  if (is_integer(from) && is_integer(to)) return {wrapped(bits_of(value.real), to)};
  return rounded(value, to);
}

}  // namespace ops
}  // namespace check
