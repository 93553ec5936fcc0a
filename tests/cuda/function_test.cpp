// The CUDA plugin's families of elementwise ops over random views, thread by thread on the host,
// against exact arithmetic. `pdplug check` on the emulated device judges each op's values.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <array>

#include "cuda/functions.hpp"
#include "cuda/loops.hpp"
#include "host/emulation.hpp"
#include "samples.hpp"

namespace function_test {

using namespace pd::cuda;
namespace functions = pd::plugins;
using pd::plugins::Loop;
using strided::Array;
using strided::Longs;
using strided::Random;
using strided::random_array;

// Every other one suits the kernel that works by rows.
struct Views {
  Views(Random& source, int round) : random(source), dims(strided::random_dims(random, 1200)) {
    if (round % 2) dims.back() = (dims.back() + 15) / 16 * 16;
  }
  Array output(const exact::DType& type) const { return random_array(random, type, dims, false); }
  Array input(const exact::DType& type) const { return random_array(random, type, dims, true); }

  template <int N, class Run, class Compute>
  bool match(const Array (&arrays)[N], const Run& run, const Compute& compute) const {
    return strided::matches<N>(
        dims, arrays, std::array{0}, [&](const Loop<N>& loop, int) { run(loop); }, compute);
  }

  Random& random;
  Longs dims;
};

const std::set<std::string> both_kernels{"elements", "rows"};

exact::Real value(const exact::DType& type, const unsigned char* bytes) {
  return exact::decode(type, bytes).real;
}

TEST_CASE("abs, and a comparison that narrows to bool, follow any strides") {
  Random random(11);
  const emulation::Log& log = emulation::fresh_log();
  for (int round = 0; round < 100; ++round) {
    const Views views(random, round);
    const exact::DType& type = emulation::any_real_dtype(random, false);
    CAPTURE(round, views.dims, type.name);
    const Array one[] = {views.output(type), views.input(type)};
    // A NaN loses only its sign, unless it is widened first.
    strided::for_each_element<1>(views.dims, &one[1], [&](unsigned char** at) {
      if (std::isnan(value(type, at[0]))) exact::encode(type, {-3}, true, at[0]);
    });
    CHECK(views.match(
        one,
        [](const Loop<2>& loop) { queue_function(Unary::of(functions::Abs{}), loop, nullptr); },
        [&](unsigned char* result, unsigned char** at) {
          exact::encode(type, {std::fabs(value(type, at[1]))}, true, result);
        }));

    const Array two[] = {views.output(exact::dtype(PD_DTYPE_BOOL)), one[1], views.input(type)};
    CHECK(views.match(
        two,
        [](const Loop<3>& loop) {
          queue_function(Comparison::of(functions::LessThan{}), loop, nullptr);
        },
        [&](unsigned char* result, unsigned char** at) {
          *result = value(type, at[1]) < value(type, at[2]);
        }));
  }
  CHECK(log.paths == both_kernels);
}

TEST_CASE("where reads a byte of its condition for each element of any size") {
  Random random(12);
  const emulation::Log& log = emulation::fresh_log();
  for (int round = 0; round < 150; ++round) {
    const Views views(random, round);
    const exact::DType& type = strided::any_dtype(random);
    CAPTURE(round, views.dims, type.name);
    const Array arrays[] = {views.output(type), views.input(exact::dtype(PD_DTYPE_BOOL)),
                            views.input(type), views.input(type)};
    strided::for_each_element<1>(views.dims, &arrays[1], [&](unsigned char** at) {
      *at[0] = random() % 2 ? 0 : static_cast<unsigned char>(random());
    });
    CHECK(views.match(
        arrays, [](const Loop<4>& loop) { queue_where(loop, nullptr); },
        [&](unsigned char* result, unsigned char** at) {
          std::memcpy(result, *at[1] ? at[2] : at[3], type.size);
        }));
  }
  CHECK(log.paths == both_kernels);
}

TEST_CASE("an integer division faults, once, if and only if a divisor is 0") {
  Random random(13);
  const emulation::Log& log = emulation::fresh_log();
  for (int round = 0; round < 200; ++round) {
    const Views views(random, round);
    const exact::DType& type = emulation::any_real_dtype(random, false);
    if (!type.is_integer()) continue;
    CAPTURE(round, views.dims, type.name);
    const Array arrays[] = {views.output(type), views.input(type), views.input(type)};
    std::vector<unsigned char*> divisors;
    strided::for_each_element<1>(views.dims, &arrays[2], [&](unsigned char** at) {
      const exact::Real magnitude = 1 + random() % 9;
      exact::encode(type, {random() % 2 ? magnitude : -magnitude}, true, at[0]);
      divisors.push_back(at[0]);
    });
    const bool has_zero = random() % 2;
    if (has_zero) std::memset(divisors[random() % divisors.size()], 0, type.size);

    CHECK(views.match(
        arrays,
        [](const Loop<3>& loop) {
          queue_function(Binary::of(functions::Divide{}, value_fault()), loop, nullptr);
        },
        [&](unsigned char* result, unsigned char** at) {
          const exact::Real x = value(type, at[1]);
          const exact::Real y = value(type, at[2]);
          exact::encode(type, {y == 0 ? 0 : (x - std::fmod(x, y)) / y}, true, result);
        }));
    if (has_zero)
      CHECK_THROWS_WITH(report_value_fault(), Catch::Matchers::ContainsSubstring("'y' holds 0"));
    CHECK_NOTHROW(report_value_fault());
  }
  CHECK(log.paths == both_kernels);
}

TEST_CASE("an op with no branch for a dtype is refused, and never runs as another") {
  Random random(14);
  const emulation::Log& log = emulation::fresh_log();
  const auto refuses = [&](auto function, PD_DataType dtype) {
    constexpr int kOperands = decltype(function)::kInputs + 1;
    const Array array = random_array(random, exact::dtype(dtype), {8}, false);
    Loop<kOperands> loop;
    loop.rank = 1;
    loop.dims[0] = 8;
    for (int k = 0; k < kOperands; ++k) {
      loop.operands[k] = {array.data, dtype};
      loop.strides[k][0] = 1;
    }
    CAPTURE(function.position, dtype);
    CHECK_THROWS_WITH(queue_function(function, loop, nullptr),
                      Catch::Matchers::ContainsSubstring("has no branch"));
  };
  constexpr int kNewOp = 999;
  refuses(Unary{kNewOp}, PD_DTYPE_FLOAT32);
  refuses(Unary::of(functions::BitwiseNot{}), PD_DTYPE_FLOAT16);
  refuses(Unary::of(functions::Sqrt{}), PD_DTYPE_INT32);
  refuses(Unary::of(functions::Abs{}), PD_DTYPE_BOOL);
  refuses(Binary::of(functions::BitwiseOr{}), PD_DTYPE_FLOAT64);
  refuses(Binary::of(functions::Subtract{}), PD_DTYPE_BOOL);
  refuses(Comparison{kNewOp}, PD_DTYPE_INT8);
  CHECK(log.paths.empty());
}

}  // namespace function_test
