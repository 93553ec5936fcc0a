#include "program/fusion/numbers.hpp"

#include <cmath>
#include <limits>
#include <vector>

#include "ops/attribute_words.hpp"

namespace pdplug {
namespace {

// As in std::numeric_limits.
struct FloatFormat {
  int digits, min_exponent, max_exponent;
};

FloatFormat format_of(PD_DataType dtype) {
  if (dtype == PD_DTYPE_FLOAT16) return {11, -13, 16};
  if (dtype == PD_DTYPE_BFLOAT16) return {8, -125, 128};
  return dtype == PD_DTYPE_FLOAT32 ? FloatFormat{24, -125, 128} : FloatFormat{53, -1021, 1024};
}

std::vector<uint64_t> words_of(const Attr& attr) {
  std::vector<uint64_t> words;
  for_each_word(attr, [&](uint64_t word) { words.push_back(word); });
  return words;
}

}  // namespace

bool Number::stands_for(double exact) const {
  const double wanted = is_divisor ? 1 / exact : exact;
  if (rounded_to(dtype, value) == rounded_to(dtype, wanted)) return true;
  // A model works out a constant such as 1 / sqrt(2) in float64, which rounds it twice.
  return std::isfinite(wanted) &&
         std::fabs(value - wanted) <= std::numeric_limits<double>::epsilon() * std::fabs(wanted);
}

bool is_float(PD_DataType dtype) {
  return dtype == PD_DTYPE_FLOAT16 || dtype == PD_DTYPE_BFLOAT16 || dtype == PD_DTYPE_FLOAT32 ||
         dtype == PD_DTYPE_FLOAT64;
}

double rounded_to(PD_DataType dtype, double value) {
  if (!std::isfinite(value)) return value;
  const FloatFormat format = format_of(dtype);
  int exponent = 0;
  std::frexp(value, &exponent);
  const int last_place = std::max(exponent, format.min_exponent) - format.digits;
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
  std::frexp(rounded, &exponent);
  return exponent > format.max_exponent ? std::copysign(HUGE_VAL, value) : rounded;
}

std::optional<double> real_of(const Attr& attr) {
  if (attr.kind == PD_ARG_TYPE_FLOAT32 || attr.kind == PD_ARG_TYPE_FLOAT64) return attr.scalar.f;
  if (attr.kind != PD_ARG_TYPE_SCALAR) return std::nullopt;
  const PD_Scalar& scalar = attr.scalar;
  if (scalar.dtype == PD_DTYPE_FLOAT64) return scalar.f;
  // An integer that a double would round is not taken for one.
  constexpr int64_t kMostExact = int64_t{1} << 53;
  if (scalar.dtype == PD_DTYPE_UINT64 || scalar.i > kMostExact || scalar.i < -kMostExact)
    return std::nullopt;
  return static_cast<double>(scalar.i);
}

Attr real_attr(ArgKind kind, double value) {
  Attr attr{kind, {{PD_DTYPE_FLOAT64, {}}}};
  attr.scalar.f = kind == PD_ARG_TYPE_FLOAT32 ? rounded_to(PD_DTYPE_FLOAT32, value) : value;
  return attr;
}

std::optional<int64_t> sole_integer_of(const Attr& attr) {
  if (attr.kind == PD_ARG_TYPE_INT_ARRAY || attr.kind == PD_ARG_TYPE_LIST_INT64)
    return attr.array.list.size == 1 ? std::optional(attr.items<int64_t>()[0]) : std::nullopt;
  const bool is_integer = attr.kind == PD_ARG_TYPE_INT32 || attr.kind == PD_ARG_TYPE_INT64 ||
                          (attr.kind == PD_ARG_TYPE_SCALAR && attr.scalar.dtype == PD_DTYPE_INT64);
  return is_integer ? std::optional(attr.scalar.i) : std::nullopt;
}

bool is_same_attr(const Attr& a, const Attr& b) {
  if (real_of(a) || real_of(b)) return real_of(a) == real_of(b);
  return a.kind == b.kind && words_of(a) == words_of(b);
}

}  // namespace pdplug
