// The launch shapes of the row, reduction and matrix kernels.
#include "cuda/layer_plan.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <random>

using pd::cuda::RowPlan;

TEST_CASE("a row's threads hold all of it, in whole warps") {
  for (const size_t size : {2, 4, 8}) {
    for (int64_t length = 1; length < 70000; length += 1 + length / 50) {
      const RowPlan plan = pd::cuda::plan_rows(length, size, length % 3 != 0);
      const int threads = plan.threads_per_row * plan.rows_per_block;
      const bool vectors =
          plan.kind == RowPlan::Kind::kVectors16 || plan.kind == RowPlan::Kind::kVectors32;
      CAPTURE(size, length);
      REQUIRE((threads % 32 == 0 && threads <= (size == 8 ? 512 : 1024)));
      REQUIRE((plan.rows_per_block == 1 || 32 % plan.threads_per_row == 0));
      REQUIRE((!vectors || (length % 3 != 0 && length * size % 16 == 0)));
      if (plan.kind != RowPlan::Kind::kStreamed)
        REQUIRE(plan.threads_per_row *
                    (plan.kind == RowPlan::Kind::kVectors32 ? 32 : (vectors ? 16 : 8)) >=
                length);
    }
  }
}

TEST_CASE("a reduction's passes, carried out, sum the right elements") {
  std::mt19937_64 random(7);
  for (int round = 0; round < 300; ++round) {
    std::vector<int64_t> dims(random() % 5);
    std::vector<int64_t> axes;
    int64_t count = 1;
    for (size_t d = 0; d < dims.size(); ++d) {
      count *= dims[d] =
          count < 8 && random() % 3 == 0 ? 9001 : 1 + random() % (count > 1000 ? 2 : 5);
      if (random() % 2) axes.push_back(static_cast<int64_t>(d));
    }
    std::vector<int64_t> values(count);
    std::vector<int64_t> expected;
    for (int64_t i = 0; i < count; ++i) {
      size_t target = 0;
      for (int64_t d = 0, step = count; d < static_cast<int64_t>(dims.size()); ++d) {
        step /= dims[d];
        if (!axes.empty() && std::count(axes.begin(), axes.end(), d) == 0)
          target = target * dims[d] + i / step % dims[d];
      }
      expected.resize(std::max(expected.size(), target + 1));
      expected[target] += values[i] = static_cast<int64_t>(random() % 1000);
    }

    for (const auto& pass : pd::cuda::plan_reduction(dims, axes)) {
      const auto [outer, length, inner] = pass.shape;
      REQUIRE(outer * length * inner == static_cast<int64_t>(values.size()));
      std::vector<int64_t> next(outer * pass.parts * inner);
      for (int64_t i = 0; i < outer * length * inner; ++i) {
        next.at((i / inner / length * pass.parts + i / inner % length / pass.part_length) * inner +
                i % inner) += values[i];
      }
      values = next;
    }
    CAPTURE(dims, axes);
    REQUIRE(values == expected);
  }
}

TEST_CASE("reducing an empty tensor reads nothing, and writes only the result") {
  constexpr int64_t kVast = int64_t{1} << 60;
  const std::vector<int64_t> shapes[] = {{kVast, 3, 0}, {0, 3, kVast}, {0, 3, 0}, {5, 3, 0}};
  for (const auto& dims : shapes) {
    CAPTURE(dims);
    const auto passes = pd::cuda::plan_reduction(dims, {0, 2});
    REQUIRE(passes.size() == 1);
    CHECK(passes[0].shape.length == 0);
    CHECK(passes[0].shape.outer * passes[0].parts * passes[0].shape.inner == 3);
  }
}

TEST_CASE("a matmul against one matrix is one product, and crossed broadcasts stay apart") {
  const auto folded = pd::cuda::plan_matmul({8, 5, 7, 9}, {3, 9}, false, true);
  CHECK(std::vector{folded.m, folded.n, folded.k, folded.batch.numel()} ==
        std::vector<int64_t>{280, 3, 9, 1});

  const auto crossed = pd::cuda::plan_matmul({2, 1, 9, 7}, {3, 9, 5}, true, false);
  CHECK(std::vector{crossed.m, crossed.n, crossed.k} == std::vector<int64_t>{7, 5, 9});
  const auto pair = [&](const int64_t* values) {
    return pd::Shape(values, static_cast<size_t>(crossed.batch.rank));
  };
  CHECK(pair(crossed.batch.dims) == pd::Shape{2, 3});
  CHECK(pair(crossed.batch.strides[0]) == pd::Shape{105, 35});
  CHECK(pair(crossed.batch.strides[1]) == pd::Shape{63, 0});
  CHECK(pair(crossed.batch.strides[2]) == pd::Shape{0, 45});
}
