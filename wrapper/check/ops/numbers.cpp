#include "ops/numbers.hpp"

#include "ops/exact_cast.hpp"

namespace check {

void encode(Value value, PD_DataType dtype, void* bytes) {
  // As a uint8, a bool keeps its byte.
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

int64_t count(const Shape& shape, size_t first) {
  int64_t product = 1;
  for (size_t d = first; d < shape.size(); ++d) product *= shape[d];
  return product;
}

size_t axis_in(const Shape& shape, int64_t axis) {
  return axis < 0 ? axis + std::max<size_t>(shape.size(), 1) : axis;
}

Shape with_dim(Shape shape, int64_t axis, int64_t size) {
  if (!shape.empty()) shape[axis_in(shape, axis)] = size;
  return shape;
}

Shape coordinates(int64_t index, const Shape& shape) {
  Shape at(shape.size());
  for (size_t d = shape.size(); d-- > 0; index /= shape[d]) at[d] = index % shape[d];
  return at;
}

int64_t index_at(const Shape& coordinates, const Shape& shape) {
  int64_t index = 0;
  for (size_t d = 0; d < shape.size(); ++d) index = index * shape[d] + coordinates[d];
  return index;
}

Shape broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape shape = a.size() < b.size() ? b : a;
  const size_t missing = shape.size() - shorter.size();
  for (size_t d = 0; d < shorter.size(); ++d) {
    if (shorter[d] != 1) shape[missing + d] = shorter[d];
  }
  return shape;
}

Indices sources(const Shape& from, const Shape& to) {
  const size_t missing = to.size() - from.size();
  Indices indices(count(to));
  for (size_t i = 0; i < indices.size(); ++i) {
    const Shape at = coordinates(i, to);
    for (size_t d = 0; d < from.size(); ++d)
      indices[i] = indices[i] * from[d] + (from[d] == 1 ? 0 : at[missing + d]);
  }
  return indices;
}

std::vector<Indices> groups(const Shape& from, const Shape& to) {
  std::vector<Indices> members(count(from));
  int64_t i = 0;
  for (const int64_t source : sources(from, to)) members[source].push_back(i++);
  return members;
}

std::vector<Indices> lines(const Shape& shape, int64_t axis) {
  return groups(with_dim(shape, axis, 1), shape);
}

std::string text_of(const Shape& list) {
  std::string text = "[";
  for (const int64_t item : list) text += (text.size() > 1 ? "," : "") + std::to_string(item);
  return text + "]";
}

}  // namespace ops
}  // namespace check
