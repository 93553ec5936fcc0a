#include "common/loop.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <random>
#include <vector>

namespace {

using pd::plugins::Loop;
using Longs = std::vector<int64_t>;

char memory[1024 * 1024];
char* const middle = memory + sizeof memory / 2;

// The output is float32 and the input int16.
Loop<2> make_loop(const Longs& dims, const Longs& out_strides, const Longs& in_strides) {
  Loop<2> loop;
  loop.rank = static_cast<int>(dims.size());
  loop.operands[0] = {middle, PD_DTYPE_FLOAT32};
  loop.operands[1] = {middle, PD_DTYPE_INT16};
  std::copy(dims.begin(), dims.end(), loop.dims);
  std::copy(out_strides.begin(), out_strides.end(), loop.strides[0]);
  std::copy(in_strides.begin(), in_strides.end(), loop.strides[1]);
  return loop;
}

// The dims, the output's strides and the input's strides.
std::vector<Longs> simplified(Loop<2> loop) {
  simplify(loop);
  return {{loop.dims, loop.dims + loop.rank},
          {loop.strides[0], loop.strides[0] + loop.rank},
          {loop.strides[1], loop.strides[1] + loop.rank}};
}

std::vector<std::pair<int64_t, int64_t>> paired_addresses(const Loop<2>& loop) {
  std::vector<std::pair<int64_t, int64_t>> pairs;
  for (int64_t i = 0; i < loop.numel(); ++i) {
    int64_t out = static_cast<char*>(loop.operands[0].data) - middle;
    int64_t in = static_cast<char*>(loop.operands[1].data) - middle;
    int64_t rest = i;
    for (int d = 0; d < loop.rank; rest /= loop.dims[d++]) {
      out += rest % loop.dims[d] * loop.strides[0][d] * 4;
      in += rest % loop.dims[d] * loop.strides[1][d] * 2;
    }
    pairs.emplace_back(out, in);
  }
  std::sort(pairs.begin(), pairs.end());
  return pairs;
}

}  // namespace

TEST_CASE("one element or none becomes a dense loop of rank 1", "[loop]") {
  const std::vector<Longs> one = {{1}, {1}, {1}}, none = {{0}, {1}, {1}};
  CHECK(simplified(make_loop({}, {}, {})) == one);
  CHECK(simplified(make_loop({1}, {-7}, {0})) == one);
  CHECK(simplified(make_loop(Longs(PD_MAX_RANK, 1), Longs(PD_MAX_RANK), Longs(PD_MAX_RANK))) ==
        one);
  CHECK(simplified(make_loop({0}, {-1}, {3})) == none);
  CHECK(simplified(make_loop({INT64_MAX, 4, 0}, {-1, 1, 1}, {1, 1, 1})) == none);
}

TEST_CASE("dims are flipped, ordered and merged", "[loop]") {
  using Rows = std::vector<Longs>;
  CHECK(simplified(make_loop({2, 1, 3, 4}, {1, 99, 8, 2}, {1, 5, 8, 2})) == Rows{{24}, {1}, {1}});
  CHECK(simplified(make_loop({2, 3}, {-3, -1}, {3, 1})) == Rows{{6}, {1}, {-1}});
  CHECK(simplified(make_loop({2, 3}, {3, 1}, {0, 0})) == Rows{{6}, {1}, {0}});
  CHECK(simplified(make_loop({2, 3}, {1, 2}, {3, 1})) == Rows{{3, 2}, {2, 1}, {1, 3}});
  CHECK(simplified(make_loop({2, 3}, {4, 1}, {3, 1})) == Rows{{2, 3}, {4, 1}, {3, 1}});
}

TEST_CASE("a simplified loop pairs the same elements", "[loop]") {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Longs dims, out_strides, in_strides;
    constexpr int64_t strides[] = {0, 1, -1, 2, -2, 3, 4, -4, 6, 12};
    for (auto rank = random() % 6; rank > 0; --rank) {
      dims.push_back(1 + random() % 3);
      out_strides.push_back(strides[1 + random() % 9]);
      in_strides.push_back(random() % 2 ? out_strides.back() : strides[random() % 10]);
    }
    const Loop<2> original = make_loop(dims, out_strides, in_strides);
    Loop<2> loop = original;
    simplify(loop);
    REQUIRE(paired_addresses(loop) == paired_addresses(original));
    REQUIRE(std::is_sorted(loop.strides[0], loop.strides[0] + loop.rank, std::greater<>()));
    REQUIRE(loop.strides[0][loop.rank - 1] > 0);
  }
}
