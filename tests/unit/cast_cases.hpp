// The inputs on which casts go wrong, and the checks that pd::convert and the engine both pass.
#ifndef PDPLUG_TESTS_UNIT_CAST_CASES_HPP
#define PDPLUG_TESTS_UNIT_CAST_CASES_HPP

#include <catch2/catch_test_macros.hpp>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "ops/exact_cast.hpp"

namespace exact {

using Bytes = std::vector<unsigned char>;

// A way to cast a dense row.
struct Caster {
  std::string name;
  std::function<void(const DType& to, void* out, const DType& from, void* in, int64_t count)> run;
};

// Every tie of the small floats, every power of two (so every integer limit), and a sample of the
// ties of float32 and float64.
inline std::vector<Real> boundaries() {
  std::vector<Real> points = {0, infinity, nan};
  for (const DType& type : dtypes) {
    if (!type.is_small_float()) continue;
    const std::vector<Real>& table = magnitudes(type);
    for (size_t i = 1; i < table.size(); ++i) points.push_back((table[i - 1] + table[i]) / 2);
  }
  std::mt19937_64 random(1);
  for (int exponent = -160; exponent <= 130; ++exponent) {
    const Real power = std::ldexp(Real{1}, exponent);
    points.insert(points.end(), {power, power - 1, power - 0.5L, power + 1, power * 1.5L});
    for (const unsigned digits : {24U, 53U}) {
      const uint64_t steps = uint64_t{1} << (digits - 1);
      for (const uint64_t step : {uint64_t{0}, uint64_t{1}, steps - 1, random(), random()}) {
        points.push_back(power * (1 + (step % steps + 0.5L) / steps));
      }
    }
  }
  return points;
}

// Every value of an 8- or 16-bit type. For a wider one, each boundary in both signs with its two
// neighbours, and some random bits. A `step` above 1 takes only a sample.
inline Bytes hard_inputs(const DType& type, size_t step) {
  const int size = type.part_size();
  std::vector<uint64_t> parts;
  if (size <= 2) {
    for (uint64_t bits = 0; bits >> (8U * size) == 0; bits += step) parts.push_back(bits);
  } else {
    static const std::vector<Real> points = boundaries();
    for (size_t i = 0; i < points.size(); i += step) {
      for (const Real value : {points[i], -points[i]}) {
        unsigned char bytes[16];
        encode(type, {value}, false, bytes);
        const uint64_t bits = read_bits(bytes, size);
        parts.insert(parts.end(), {bits - 1, bits, bits + 1});
      }
    }
    std::sort(parts.begin(), parts.end());
    parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
    std::mt19937_64 random(type.id);
    for (size_t i = 0; i < 5000; i += step) parts.push_back(random());
  }
  Bytes bytes(parts.size() * type.size);
  for (size_t i = 0; i < parts.size(); ++i) {
    write_bits(&bytes[i * type.size], size, parts[i]);
    if (type.kind != Kind::complex) continue;
    write_bits(&bytes[i * type.size + size], size, parts[parts.size() - 1 - i]);
  }
  return bytes;
}

inline void check_row(const Caster& caster, const DType& to, const Bytes& expected,
                      const DType& from, Bytes& in) {
  const auto count = static_cast<int64_t>(in.size()) / from.size;
  Bytes actual(expected.size(), 0xa5);
  caster.run(to, actual.data(), from, in.data(), count);
  int64_t i = actual == expected ? count : 0;
  while (i < count && same(to, &actual[i * to.size], &expected[i * to.size])) ++i;
  if (i == count) {
    SUCCEED();
    return;
  }
  FAIL_CHECK(caster.name << ": " << from.name << " to " << to.name << " at " << i << " of " << count
                         << std::hex << ": bits " << read_bits(&in[i * from.size], from.part_size())
                         << " gave " << read_bits(&actual[i * to.size], to.part_size())
                         << ", expected " << read_bits(&expected[i * to.size], to.part_size()));
}

inline void check_all_pairs(const std::vector<Caster>& casters, size_t step = 1) {
  for (const DType& from : dtypes) {
    Bytes in = hard_inputs(from, from.size == 1 ? 1 : step);
    std::vector<Value> values(in.size() / from.size);
    for (size_t i = 0; i < values.size(); ++i) values[i] = decode(from, &in[i * from.size]);
    for (const DType& to : dtypes) {
      Bytes expected = to.id == from.id ? in : Bytes(values.size() * to.size);
      for (size_t i = 0; i < values.size() && to.id != from.id; ++i) {
        encode(to, values[i], from.is_integer(), &expected[i * to.size]);
      }
      for (const Caster& caster : casters) check_row(caster, to, expected, from, in);
    }
  }
}

// Casts on which well-known libraries have disagreed, each at all 67 positions of a row.
inline void check_reported_cases(const std::vector<Caster>& casters) {
  struct Case {
    const char* what;
    PD_DataType from;
    Value input;
    PD_DataType to;
    Real expected;
    uint64_t input_bits = 0;  // used in place of `input` if not 0
  };
  constexpr PD_DataType f32 = PD_DTYPE_FLOAT32, f64 = PD_DTYPE_FLOAT64;
  const Case cases[] = {
      {"NaN to an integer is 0", f32, {nan}, PD_DTYPE_INT32, 0},
      {"infinity saturates an integer", f32, {infinity}, PD_DTYPE_INT32, 2147483647},
      {"a large value saturates an integer", f32, {3e9}, PD_DTYPE_INT32, 2147483647},
      {"a negative value to unsigned is 0", f32, {-2}, PD_DTYPE_UINT8, 0},
      {"NaN to unsigned is 0", f32, {nan}, PD_DTYPE_UINT32, 0},
      {"a wide NaN to unsigned is 0", f64, {nan}, PD_DTYPE_UINT32, 0},
      {"rounding twice would go up", f64, {63343.99805}, PD_DTYPE_FLOAT16, 63328},
      {"rounding twice would overflow", f64, {65519.9999}, PD_DTYPE_FLOAT16, 65504},
      {"a tie goes down to even", f32, {1 + 1.0 / 256}, PD_DTYPE_BFLOAT16, 1},
      {"a tie goes up to even", f32, {1 + 3.0 / 256}, PD_DTYPE_BFLOAT16, 1.015625},
      {"a NaN with a low payload stays NaN", f32, {0}, PD_DTYPE_BFLOAT16, nan, 0x7f800001},
      {"the last tie of e4m3fn", f32, {464}, PD_DTYPE_FLOAT8_E4M3FN, 448},
      {"e4m3fn saturates", f32, {465}, PD_DTYPE_FLOAT8_E4M3FN, 448},
      {"infinity saturates e4m3fn", f32, {infinity}, PD_DTYPE_FLOAT8_E4M3FN, 448},
      {"e5m2 overflows", f32, {61440}, PD_DTYPE_FLOAT8_E5M2, infinity},
      {"an imaginary number is true", PD_DTYPE_COMPLEX64, {0, 1}, PD_DTYPE_BOOL, 1},
      {"complex to real takes the real part", PD_DTYPE_COMPLEX64, {1, 2}, f32, 1},
  };
  constexpr size_t count = 67;
  for (const Case& test : cases) {
    INFO(test.what);
    const DType& from = dtype(test.from);
    const DType& to = dtype(test.to);
    Bytes in(count * from.size), expected(count * to.size);
    for (size_t i = 0; i < count; ++i) {
      encode(from, test.input, false, &in[i * from.size]);
      if (test.input_bits != 0) write_bits(&in[i * from.size], from.size, test.input_bits);
      encode(to, {test.expected}, false, &expected[i * to.size]);
    }
    // The literal must survive encoding, or the oracle would be deciding the answer.
    const Real encoded = decode(to, expected.data()).real;
    CHECK((encoded == test.expected || (std::isnan(encoded) && std::isnan(test.expected))));
    for (const Caster& caster : casters) check_row(caster, to, expected, from, in);
  }
}

}  // namespace exact

#endif
