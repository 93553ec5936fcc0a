// Exact steps on the sign and exponent of a float32 or float64 Value, which no core op offers. They
// read its memory as the integer of the same size.
#ifndef PDPLUG_PLUGINS_COMPOSITE_FLOAT_BITS_HPP
#define PDPLUG_PLUGINS_COMPOSITE_FLOAT_BITS_HPP

#include <cmath>

#include "composite/definitions.hpp"

namespace pd::composite {

struct FloatFormat {
  explicit FloatFormat(const Value& x)
      : integer(x.dtype() == PD_DTYPE_FLOAT64 ? PD_DTYPE_INT64 : PD_DTYPE_INT32),
        fraction_bits(integer == PD_DTYPE_INT64 ? 52 : 23),
        bias(integer == PD_DTYPE_INT64 ? 1023 : 127) {}

  // The greatest exponent that times_power_of_two takes, of either sign.
  int reach() const { return 2 * bias - 2; }

  DataType integer;
  int fraction_bits;
  int bias;  // of the exponent
};

// Registers a composite for the floats. It also needs `integer_needs` in FloatFormat's integer.
template <auto Function>
void define_on_bits(Plugin& plugin, const char* op, const std::string& needs,
                    std::initializer_list<const char*> integer_needs) {
  const auto needs_with = [&](const char* integer) {
    std::string all = needs + " fill:" + integer;
    for (const char* need : integer_needs) all.append(" ").append(need).append(":").append(integer);
    return all;
  };
  define<Function, float16, bfloat16, float>(plugin, op, needs_with("int32"));
  define<Function, double>(plugin, op, needs_with("int64"));
}

// True for -0 too. It needs the integer's less_than.
inline Value has_sign_bit(const Value& x) { return x.bits_as(FloatFormat(x).integer) < 0; }

// For a whole `exponent` within FloatFormat's reach. The power may not be a normal float, so it is
// applied in two halves. It needs floor, add, subtract and multiply.
inline Value times_power_of_two(const Value& x, const Value& exponent) {
  const FloatFormat format(x);
  const auto power = [&](const Value& n) {
    const Value bits = (n + format.bias) * std::ldexp(1.0, format.fraction_bits);
    return bits.to(format.integer).bits_as(x.dtype());
  };
  const Value half = floor(exponent * 0.5);
  return x * power(half) * power(exponent - half);
}

}  // namespace pd::composite

#endif
