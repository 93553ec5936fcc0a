// The CUDA plugin's kernels for dense tensors, thread by thread on the host, against plain loops in
// exact arithmetic.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "cuda/grids.hpp"
#include "cuda/index.hpp"
#include "host/emulation.hpp"
#include "samples.hpp"

namespace grid_test {

using namespace pd::cuda;
using emulation::Dense;
using exact::Real;
using strided::Longs;
using strided::Random;

int64_t count_of(AxisSplit shape) { return shape.outer * shape.length * shape.inner; }

// Every fourth has lines that are long enough to be cut into parts.
AxisSplit random_split(Random& random, int round) {
  const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  emulation::fresh_log().backwards = random() % 2;
  if (round % 4 == 0) {
    const int64_t inner = Longs{1, 1, 3, 70}[random() % 4];
    return {up_to(2), (9000 + up_to(3000)) / inner, inner};
  }
  const int64_t length = up_to(Longs{2, 9, 70, 1100}[random() % 4]);
  const int64_t inner = random() % 2 ? 1 : up_to(std::min<int64_t>(2200 / length, 150));
  return {up_to(std::min<int64_t>(2200 / length / inner, 300)), length, inner};
}

// Calls visit(line, at), where at(i) is the offset of the line's i-th element.
template <class Visit>
void for_each_line(AxisSplit shape, const Visit& visit) {
  for (int64_t line = 0; line < shape.outer * shape.inner; ++line) {
    visit(line, [&](int64_t i) {
      return (line / shape.inner * shape.length + i) * shape.inner + line % shape.inner;
    });
  }
}

TEST_CASE("argmax finds the first NaN or the first greatest, in one pass and in two") {
  Random random(21);
  std::set<size_t> launches;
  for (int round = 0; round < 80; ++round) {
    const AxisSplit shape = random_split(random, round);
    const Dense x(emulation::any_real_dtype(random, true), count_of(shape), random);
    const Real few[] = {-exact::infinity, -2, -0.0L, 0};
    if (x.type.kind == exact::Kind::real && random() % 2) {
      for (int64_t i = 0; i < x.size; ++i) x.set(i, few[random() % (1 + round % 4)]);
    }
    const Dense out(exact::dtype(random() % 2 ? PD_DTYPE_INT32 : PD_DTYPE_INT64),
                    shape.outer * shape.inner, random);
    queue_argmax(out.operand(), x.operand(), shape, nullptr);
    launches.insert(emulation::log().grids.size());

    CAPTURE(round, shape.outer, shape.length, shape.inner, x.type.name);
    for_each_line(shape, [&](int64_t line, const auto& at) {
      int64_t best = 0;
      for (int64_t i = 1; i < shape.length && !std::isnan(x[at(best)]); ++i) {
        if (std::isnan(x[at(i)]) || x[at(i)] > x[at(best)]) best = i;
      }
      if (out[line] != best) FAIL("line " << line << " has " << out[line] << ", not " << best);
    });
    CHECK(out.margins_are_intact());
  }
  CHECK(launches == std::set<size_t>{1, 2});
}

TEST_CASE("one row of logits is searched by many blocks") {
  Random random(22);
  const Dense x(exact::dtype(PD_DTYPE_INT32), 50257, random);
  const Dense out(exact::dtype(PD_DTYPE_INT64), 1, random);
  x.set(50256, INT32_MAX);
  const emulation::Log& log = emulation::fresh_log();
  queue_argmax(out.operand(), x.operand(), {1, x.size, 1}, nullptr);
  CHECK(out[0] == 50256);
  CHECK(log.grids[0] >= 8);
}

TEST_CASE("cumsum is exact on whole numbers, in each direction, in place, and at every depth") {
  Random random(23);
  std::set<size_t> launches;
  for (int round = 0; round < 80; ++round) {
    const AxisSplit shape = round == 1 ? AxisSplit{1, 300, 65} : random_split(random, round);
    const Dense x(emulation::any_real_dtype(random, false), count_of(shape), random);
    std::vector<int64_t> terms(x.size);
    for (int64_t i = 0; i < x.size; ++i)
      x.set(i, terms[i] = static_cast<int64_t>(random() % 201) - 100);
    const Dense out = random() % 4 == 0 ? x : Dense(x.type, x.size, random);
    const bool exclusive = random() % 2;
    const bool reverse = random() % 2;
    emulation::log().grids.clear();
    queue_cumsum(out.data, x.operand(), shape, exclusive, reverse, nullptr);
    launches.insert(emulation::log().grids.size());

    CAPTURE(round, shape.outer, shape.length, shape.inner, x.type.name, exclusive, reverse);
    for_each_line(shape, [&](int64_t, const auto& at) {
      for (int64_t i = 0, total = 0; i < shape.length; ++i) {
        const int64_t where = at(reverse ? shape.length - 1 - i : i);
        unsigned char expected[8];
        exact::encode(x.type, {Real(exclusive ? total : total + terms[where])}, true, expected);
        if (!exact::same(x.type, out.at(where), expected)) FAIL("wrong at " << where);
        total += terms[where];
      }
    });
    CHECK(out.margins_are_intact());
  }
  CHECK(launches == std::set<size_t>{1, 3, 5});
}

TEST_CASE("log_softmax holds with masks and a large offset, and a NaN or +inf spoils one line") {
  Random random(24);
  std::set<size_t> launches;
  const PD_DataType floats[] = {PD_DTYPE_FLOAT16, PD_DTYPE_BFLOAT16, PD_DTYPE_FLOAT32,
                                PD_DTYPE_FLOAT64};
  for (int round = 0; round < 48; ++round) {
    const AxisSplit shape = random_split(random, round);
    const Dense x(exact::dtype(floats[random() % 4]), count_of(shape), random);
    for (int64_t i = 0; i < x.size; ++i)
      x.set(i, random() % 4 == 0 ? -exact::infinity : 800 + Real(random() % 9000) / 700);
    if (round % 3 == 0) x.set(random() % x.size, random() % 2 ? exact::nan : exact::infinity);
    std::vector<Real> values(x.size);
    for (int64_t i = 0; i < x.size; ++i) values[i] = x[i];
    const Dense out = random() % 4 == 0 ? x : Dense(x.type, x.size, random);
    queue_log_softmax(out.data, x.operand(), shape, nullptr);
    launches.insert(emulation::log().grids.size());

    CAPTURE(round, shape.outer, shape.length, shape.inner, x.type.name);
    const Real error = std::ldexp(x.type.size == 2 ? 0.51L : 4, -int(x.type.mantissa_bits));
    for_each_line(shape, [&](int64_t, const auto& at) {
      Real sum = 0;  // a long double has the range for it
      for (int64_t i = 0; i < shape.length; ++i) sum += std::exp(values[at(i)] - 800);
      const Real total = std::isinf(sum) ? exact::nan : std::log(sum);
      for (int64_t i = 0; i < shape.length; ++i) {
        const Real expected = values[at(i)] - 800 - total;
        const Real actual = out[at(i)];
        const bool right = std::isfinite(expected)
                               ? std::fabs(actual - expected) <= error * (1 - expected)
                               : actual == expected || (std::isnan(expected) && std::isnan(actual));
        if (!right) FAIL("at " << at(i) << ": " << actual << ", not " << expected);
      }
    });
    CHECK(out.margins_are_intact());
  }
  CHECK(launches == std::set<size_t>{2, 3});
}

bool is_zero(const unsigned char* bytes, int64_t count) {
  return std::all_of(bytes, bytes + count, [](unsigned char byte) { return byte == 0; });
}

TEST_CASE("tril keeps the bits on and below any diagonal") {
  Random random(25);
  for (int round = 1; round < 120; round += 2) {
    const AxisSplit shape = random_split(random, round);
    const Dense x(strided::any_dtype(random), count_of(shape), random);
    const Dense out(x.type, x.size, random);
    const int32_t diagonals[] = {0, -1, 1, int32_t(random() % 60) - 30, INT32_MIN, INT32_MAX};
    const int32_t diagonal = diagonals[random() % 6];
    queue_tril(out.data, x.operand(), shape, diagonal, nullptr);

    CAPTURE(round, shape.outer, shape.length, shape.inner, x.type.name, diagonal);
    for_each_line(shape, [&](int64_t line, const auto& at) {
      for (int64_t row = 0; row < shape.length; ++row) {
        const unsigned char* actual = out.at(at(row));
        const bool right = line % shape.inner - row > diagonal
                               ? is_zero(actual, x.type.size)
                               : std::memcmp(actual, x.at(at(row)), x.type.size) == 0;
        if (!right) FAIL("wrong at " << at(row));
      }
    });
    CHECK(out.margins_are_intact());
  }
}

TEST_CASE("gather_nd copies slices, and a bad index gives zeros and one report") {
  Random random(26);
  const exact::DType& bytes = exact::dtype(PD_DTYPE_UINT8);
  for (int round = 0; round < 150; ++round) {
    Longs dims(random() % 4);
    int64_t slices = 1;
    for (int64_t& dim : dims) slices *= dim = 1 + random() % 5;
    const auto depth = static_cast<int64_t>(dims.size());
    const int64_t width = Longs{0, 1, 3, 4, 12, 16, 48, 208}[random() % 8];
    const int64_t tuples = 1 + random() % 40;
    const Dense x(bytes, std::max<int64_t>(slices * width, 1), random);
    const Dense out(bytes, std::max<int64_t>(tuples * width, 1), random);
    const Dense index(exact::dtype(random() % 2 ? PD_DTYPE_INT32 : PD_DTYPE_INT64),
                      std::max<int64_t>(tuples * depth, 1), random);
    Longs picks(tuples);
    for (int64_t i = 0; i < tuples * depth; ++i) {
      const int64_t dim = dims[i % depth];
      const int64_t id = random() % dim;
      index.set(i, random() % 2 ? id : id - dim);
      picks[i / depth] = picks[i / depth] * dim + id;
    }
    const bool faults = depth > 0 && random() % 3 == 0;
    const int64_t bad = random() % index.size;
    if (faults) {
      const int64_t dim = dims[bad % depth];
      const int64_t lowest = index.type.size == 8 ? INT64_MIN : INT32_MIN;
      index.set(bad, Longs{dim, -dim - 1, lowest, -(lowest + 1)}[random() % 4]);
    }
    queue_gather(out.data, x.data, dims, width, index.operand(), tuples, nullptr);

    CAPTURE(round, dims, width, tuples);
    for (int64_t i = 0; i < tuples; ++i) {
      const bool right = faults && i == bad / depth
                             ? is_zero(out.at(i * width), width)
                             : std::memcmp(out.at(i * width), x.at(picks[i] * width), width) == 0;
      if (!right) FAIL("slice " << i << " is wrong");
    }
    CHECK(out.margins_are_intact());
    if (faults) {
      const std::string words = "'index' holds " + std::to_string(int64_t(index[bad])) + ",";
      CHECK_THROWS_WITH(report_value_fault(), Catch::Matchers::ContainsSubstring(words));
    }
    CHECK_NOTHROW(report_value_fault());
  }
}

// Only the last blocks run, on pages that take memory only once touched.
TEST_CASE("the dense kernels index past 32 bits") {
  constexpr int64_t kRows = (int64_t{1} << 26) + 3;
  constexpr int64_t kCount = kRows * 80;
  const strided::Pages x(kCount);
  const strided::Pages out(kCount);
  const Operand from{x.begin(), PD_DTYPE_UINT8};
  unsigned char* const row = x.begin() + kCount - 80;
  unsigned char* const result = out.begin() + kCount - 80;
  std::iota(row, row + 80, 1);
  row[70] = 200;
  emulation::fresh_log().last_blocks = 2;

  queue_range({out.begin(), PD_DTYPE_UINT8}, kCount, 0.0, 0x1p-25, nullptr);
  CHECK(result[79] == 160);
  queue_tril(out.begin(), from, {kRows, 8, 10}, 0, nullptr);
  CHECK(Longs(result + 76, result + 80) == Longs{77, 78, 0, 0});
  queue_cumsum(out.begin(), from, {kRows, 80, 1}, false, false, nullptr);
  CHECK(result[79] == (80 * 81 / 2 - 71 + 200) % 256);
  int64_t last = -1;
  queue_gather(result, x.begin(), {kRows}, 80, {&last, PD_DTYPE_INT64}, 1, nullptr);
  CHECK(std::equal(row, row + 80, result));
  queue_argmax({out.begin(), PD_DTYPE_INT32}, from, {kRows, 80, 1}, nullptr);
  CHECK(exact::read_bits(out.begin() + 4 * (kRows - 1), 4) == 70);
  emulation::fresh_log();
}

TEST_CASE("more blocks than a launch allows are cut into launches that cover them once") {
  Longs runs;
  for_each_launch(2 * kMaxLaunchExtent + 5,
                  [&](int64_t first, uint32_t count) { runs.insert(runs.end(), {first, count}); });
  CHECK(runs == Longs{0, 1LL << 30, 1LL << 30, 1LL << 30, 1LL << 31, 5});
}

}  // namespace grid_test
