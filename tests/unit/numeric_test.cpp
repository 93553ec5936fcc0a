#include <pdplug/numeric.hpp>

#include <catch2/catch_test_macros.hpp>

#include <string>

#include "cast_cases.hpp"
#include "common/arithmetic.hpp"

namespace {

void convert_row(const exact::DType& to, void* out, const exact::DType& from, void* in,
                 int64_t count) {
  pd::visit_dtype(to.id, [&](auto to_tag) {
    pd::visit_dtype(from.id, [&](auto from_tag) {
      using To = typename decltype(to_tag)::type;
      using From = typename decltype(from_tag)::type;
      if constexpr (std::is_same_v<To, bool> && std::is_same_v<From, bool>) {
        // The oracle expects a copy of the bytes, which a C++ bool cannot carry.
        std::memcpy(out, in, count);
      } else {
        for (int64_t i = 0; i < count; ++i) {
          static_cast<To*>(out)[i] = pd::convert<To>(pd::load(static_cast<From*>(in) + i));
        }
      }
    });
  });
}

template <class... Ts>
std::vector<PD_DataType> dtypes_in(pd::TypeList<Ts...>) {
  static_assert((std::is_trivial_v<Ts> && ...));
  return {pd::dtype_of<Ts>...};
}

}  // namespace

TEST_CASE("convert matches the exact rule for every pair of dtypes", "[numeric]") {
  exact::check_all_pairs({{"pd::convert", convert_row}});
}

TEST_CASE("convert settles the casts that libraries disagree on", "[numeric]") {
  exact::check_reported_cases({{"pd::convert", convert_row}});
}

TEST_CASE("each dtype has one type, size and name", "[numeric]") {
  std::vector<PD_DataType> ids;
  for (const exact::DType& type : exact::dtypes) {
    ids.push_back(type.id);
    CHECK(pd::size_of(type.id) == static_cast<size_t>(type.size));
    CHECK(std::string(pd::name_of(type.id)) == type.name);
    pd::visit_dtype(type.id, [&](auto tag) {
      using T = typename decltype(tag)::type;
      CHECK(pd::dtype_of<const T> == type.id);
      CHECK(alignof(T) == static_cast<size_t>(type.part_size()));
    });
  }
  CHECK(dtypes_in(pd::AllTypes{}) == ids);
}

TEST_CASE("an unknown dtype has no type, size or name", "[numeric]") {
  constexpr auto unknown = static_cast<PD_DataType>(99);
  STATIC_CHECK(pd::size_of(unknown) == 0);
  CHECK(std::string(pd::name_of(unknown)) == "undefined");
  CHECK_THROWS_AS(pd::visit_dtype(unknown, [](auto) {}), std::invalid_argument);
  CHECK_THROWS_AS(pd::visit_dtype(PD_DTYPE_UNDEFINED, [](auto) {}), std::invalid_argument);
}

TEST_CASE("small floats compute in float and round back explicitly", "[numeric]") {
  STATIC_CHECK(!std::is_convertible_v<float, pd::float16>);
  const pd::float16 x(1.5), y(2);
  CHECK(pd::float16(x + y).bits == 0x4300);
  CHECK(pd::bfloat16(x).bits == 0x3fc0);
  CHECK(pd::float8_e4m3fn::from_bits(0x7e) == 448.0f);
  CHECK(pd::float16(1 + 0x1p-11L + 0x1p-60L).bits == 0x3c01);
  CHECK(pd::float16(-1 - 0x3p-11L + 0x1p-60L).bits == 0xbc01);
}

TEST_CASE("load takes any byte but 0 as true", "[numeric]") {
  const unsigned char bytes[] = {0, 2};
  CHECK(int{pd::load(reinterpret_cast<const bool*>(bytes))} == 0);
  CHECK(int{pd::load(reinterpret_cast<const bool*>(bytes + 1))} == 1);
}

TEST_CASE("add and multiply wrap, saturate and never fuse", "[numeric]") {
  const pd::plugins::Add add;
  const pd::plugins::Multiply multiply;
  CHECK(add(INT32_MAX, 1) == INT32_MIN);
  CHECK(multiply(INT64_MIN, int64_t{-1}) == INT64_MIN);
  CHECK(multiply(uint16_t{65535}, uint16_t{65535}) == 1);
  CHECK(add(true, true));
  CHECK_FALSE(multiply(true, false));
  CHECK(add(pd::float8_e4m3fn(448), pd::float8_e4m3fn(448)) == 448.0f);
  CHECK(multiply(pd::complex128(1, 2), pd::complex128(3, 4)) == pd::complex128(-5, 10));
  // A fused product would leave the square's rounding error in the real part.
  const volatile float inexact = 1 + 0x1p-13f;
  CHECK(multiply(pd::complex64(inexact, inexact), pd::complex64(inexact, inexact)).real == 0);
}
