#include "cpu/engine.hpp"

#include <sys/wait.h>
#include <catch2/catch_test_macros.hpp>

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "cast_cases.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/tiling.hpp"
#include "strided_case.hpp"

namespace {

namespace host = pd::plugins::host;
using exact::DType;
using exact::Kind;
using pd::plugins::BinaryOp;
using pd::plugins::Loop;
using strided::any_dtype;
using strided::Array;
using strided::Longs;
using strided::Random;
using strided::random_array;

#if defined(__SANITIZE_THREAD__)
#define UNDER_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER
#endif
#endif

const DType& float32() { return exact::dtype(PD_DTYPE_FLOAT32); }

Loop<2> row_loop(PD_DataType to, void* out, PD_DataType from, void* in, int64_t count) {
  Loop<2> loop;
  loop.rank = 1;
  loop.dims[0] = count;
  loop.operands[0] = {out, to};
  loop.operands[1] = {in, from};
  loop.strides[0][0] = loop.strides[1][0] = 1;
  return loop;
}

std::vector<exact::Caster> casters() {
  std::vector<exact::Caster> all;
  for (const host::Target target : host::supported_targets()) {
    all.push_back({host::target_name(target),
                   [target](const DType& to, void* out, const DType& from, void* in, int64_t n) {
                     host::copy(row_loop(to.id, out, from.id, in, n), target);
                   }});
  }
  return all;
}

bool copy_is_right(const Longs& dims, const Array& out, const Array& in) {
  return strided::matches<2>(
      dims, {out, in}, host::supported_targets(),
      [](const Loop<2>& loop, host::Target target) { host::copy(loop, target); },
      [&](unsigned char* result, unsigned char** at) {
        exact::cast(out.type, result, in.type, at[1]);
      });
}

template <class Real>
exact::Value compute_in(BinaryOp op, bool is_complex, exact::Value x, exact::Value y) {
  const auto a = static_cast<Real>(x.real), b = static_cast<Real>(x.imag);
  const auto c = static_cast<Real>(y.real), d = static_cast<Real>(y.imag);
  if (op == BinaryOp::add) return {a + c, b + d};
  if (!is_complex) return {a * c};
  const volatile Real ac = a * c, bd = b * d, ad = a * d, bc = b * c;
  return {ac - bd, ad + bc};
}

bool binary_is_right(BinaryOp op, const Longs& dims, const Array& out, const Array& a,
                     const Array& b) {
  const DType& type = out.type;
  return strided::matches<3>(
      dims, {out, a, b}, host::supported_targets(),
      [op](const Loop<3>& loop, host::Target target) { host::binary(op, loop, target); },
      [&](unsigned char* result, unsigned char** at) {
        if (type.is_integer()) {
          const uint64_t x = exact::read_bits(at[1], type.size);
          const uint64_t y = exact::read_bits(at[2], type.size);
          return exact::write_bits(result, type.size, op == BinaryOp::add ? x + y : x * y);
        }
        const auto compute = type.part_size() == 8 ? compute_in<double> : compute_in<float>;
        const exact::Value value = compute(op, type.kind == Kind::complex,
                                           exact::decode(type, at[1]), exact::decode(type, at[2]));
        exact::encode(type, value, false, result);
      });
}

bool random_copy_is_right(uint64_t seed, int64_t max_elements) {
  Random random(seed);
  const Longs dims = strided::random_dims(random, max_elements);
  const Array out = random_array(random, any_dtype(random), dims, false);
  Array in = random_array(random, random() % 2 ? out.type : any_dtype(random), dims, true);
  if (in.type.id != out.type.id && in.type.size == out.type.size &&
      in.type.part_size() <= out.type.part_size() && random() % 2) {
    in.strides = out.strides;
    in.data = out.data;
  }
  return copy_is_right(dims, out, in);
}

bool random_binary_is_right(uint64_t seed, int64_t max_elements) {
  Random random(seed);
  const Longs dims = strided::random_dims(random, max_elements);
  const Array out = random_array(random, any_dtype(random), dims, false);
  const Array a = random() % 5 == 0 ? out : random_array(random, out.type, dims, true);
  const Array b = random() % 5 == 0 ? out : random_array(random, out.type, dims, true);
  return binary_is_right(random() % 2 ? BinaryOp::add : BinaryOp::multiply, dims, out, a, b);
}

bool threaded_transpose_is_right(uint64_t seed) {
  Random random(seed);
  const Longs dims = {301, 403};
  return copy_is_right(dims, {float32(), dims, {403, 1}, random},
                       {float32(), dims, {1, 301}, random});
}

}  // namespace

TEST_CASE("the engine matches the exact rule for every pair of dtypes", "[engine]") {
  exact::check_all_pairs(casters());
}

TEST_CASE("the engine settles the casts that libraries disagree on", "[engine]") {
  exact::check_reported_cases(casters());
}

TEST_CASE("dense rows are right at lengths around each vector width", "[engine]") {
  for (const int64_t count : {1, 2, 3, 7, 8, 9, 15, 17, 31, 32, 33, 63, 64, 65, 131, 513}) {
    Random random(count);
    for (const DType& to : exact::dtypes) {
      const Array out(to, {count}, {1}, random), other(to, {count}, {1}, random);
      CAPTURE(count, to.name);
      CHECK(binary_is_right(BinaryOp::add, {count}, out, out, other));
      CHECK(binary_is_right(BinaryOp::multiply, {count}, out, other, out));
      for (const DType& from : exact::dtypes) {
        CAPTURE(from.name);
        CHECK(copy_is_right({count}, out, {from, {count}, {1}, random}));
      }
    }
  }
}

TEST_CASE("transposes and steps are right for each element size", "[engine]") {
  const Longs extents = {2, 3, 4, 5, 8, 16, 17, 33, 64, 131};
  for (const PD_DataType id : {PD_DTYPE_UINT8, PD_DTYPE_FLOAT16, PD_DTYPE_FLOAT32,
                               PD_DTYPE_COMPLEX64, PD_DTYPE_COMPLEX128}) {
    const DType& type = exact::dtype(id);
    Random random(id);
    for (const int64_t rows : extents) {
      for (const int64_t cols : extents) {
        const Longs dims = {rows, cols};
        const Array out(type, dims, {cols, 1}, random);
        for (const Longs& strides : {Longs{1, rows},
                                     {2 * cols + 1, 2},
                                     {3 * cols + 1, 3},
                                     {4 * cols + 1, 4},
                                     {cols, -1},
                                     {1, 0}}) {
          CAPTURE(type.name, dims, strides);
          CHECK(copy_is_right(dims, out, {type, dims, strides, random}));
        }
      }
    }
  }
}

TEST_CASE("transposes of several tiles and strips are right at odd and round pitches", "[engine]") {
  const std::pair<PD_DataType, PD_DataType> casts[] = {{PD_DTYPE_INT8, PD_DTYPE_UINT8},
                                                       {PD_DTYPE_FLOAT16, PD_DTYPE_FLOAT32},
                                                       {PD_DTYPE_COMPLEX128, PD_DTYPE_BOOL}};
  Random random(0);
  for (const auto& [to, from] : casts) {
    for (const Longs& dims : {Longs{163, 291}, {256, 133}, {3, 5501}, {1201, 37}}) {
      CAPTURE(to, dims);
      CHECK(copy_is_right(dims, {exact::dtype(to), dims, {dims[1], 1}, random},
                          {exact::dtype(from), dims, {1, dims[0]}, random}));
    }
  }
}

TEST_CASE("every order of short dims is right, with gaps in the input or none", "[engine]") {
  const Longs dims = {3, 19, 2, 37};
  const Longs dense = {1406, 74, 37, 1};
  Random random(0);
  for (const PD_DataType id : {PD_DTYPE_UINT8, PD_DTYPE_INT16, PD_DTYPE_FLOAT32, PD_DTYPE_INT64}) {
    const DType& type = exact::dtype(id);
    int order[] = {0, 1, 2, 3};
    do {
      for (const int64_t step : {1, 3}) {
        Longs strides(dims.size());
        int64_t stride = step;
        for (const int d : order) strides[d] = std::exchange(stride, stride * dims[d]);
        const Array in(type, dims, strides, random);
        CAPTURE(type.name, strides);
        CHECK(copy_is_right(dims, {step == 1 ? any_dtype(random) : type, dims, dense, random}, in));
      }
    } while (std::next_permutation(order, order + 4));
  }
}

TEST_CASE("tiles that are visited in the input's order cover the output", "[engine][threads]") {
  const DType& wide = exact::dtype(PD_DTYPE_COMPLEX128);
  const Longs dims = {3, 2, 701, 7};
  const Longs dense = {9814, 4907, 7, 1};
  Random random(0);
  CHECK(copy_is_right(dims, {wide, dims, dense, random}, {wide, dims, {8, 16824, 24, 1}, random}));
  const Longs planes = {5, 3, 41, 61};
  CHECK(copy_is_right(planes, {wide, planes, {7503, 2501, 61, 1}, random},
                      {exact::dtype(PD_DTYPE_FLOAT64), planes, {41, 12505, 1, 205}, random}));
}

TEST_CASE("random strided loops match a naive loop", "[engine]") {
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    REQUIRE(random_copy_is_right(seed, 5000));
    REQUIRE(random_binary_is_right(seed, 3000));
  }
}

TEST_CASE("large random loops match a naive loop", "[engine][threads]") {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    REQUIRE(random_copy_is_right(seed, 300000));
    REQUIRE(random_binary_is_right(seed, 150000));
  }
}

TEST_CASE("outputs large enough to stream are right", "[engine]") {
  const DType& wide = exact::dtype(PD_DTYPE_COMPLEX128);
  constexpr int64_t cols = 1027;
  const int64_t rows = host::min_streamed_bytes / (cols * wide.size) + 1;
  const Longs dims = {rows, cols};
  Random random(rows);
  const Array dense(wide, dims, {cols, 1}, random), padded(wide, dims, {cols + 1, 1}, random);
  CHECK(copy_is_right(dims, padded, dense));
  CHECK(copy_is_right(dims, dense, {wide, dims, {1, rows}, random}));
  CHECK(copy_is_right(dims, dense, {exact::dtype(PD_DTYPE_INT8), dims, {cols, 1}, random}));
  CHECK(copy_is_right(dims, padded, {exact::dtype(PD_DTYPE_INT8), dims, {1, rows}, random}));
  CHECK(copy_is_right(dims, dense, {exact::dtype(PD_DTYPE_INT8), dims, {0, 0}, random}));
  CHECK(binary_is_right(BinaryOp::add, dims, dense, padded, {wide, dims, {0, 1}, random}));

  // No two of these dims make a good tile, so they are grouped.
  const Longs groups = {rows / 2 + 1, 2, 79, 13};
  CHECK(copy_is_right(groups, {wide, groups, {2 * cols, cols, 13, 1}, random},
                      {exact::dtype(PD_DTYPE_INT8), groups, {2 * cols, 1, 2, 158}, random}));

  const Longs row = {rows * cols};
  const Array flat(wide, row, {1}, random);
  CHECK(copy_is_right(row, flat, {float32(), row, {2}, random}));
  CHECK(binary_is_right(BinaryOp::add, row, flat, {wide, row, {1}, random},
                        {wide, row, {-1}, random}));
}

TEST_CASE("strides beyond 32 bits reach the right elements", "[engine]") {
  constexpr int64_t far = 0x1'0000'0005;
  constexpr int64_t cols = 100;
  const strided::Pages sparse(far + cols);
  for (const host::Target target : host::supported_targets()) {
    std::vector<int16_t> in(2 * cols), out(2 * cols);
    std::iota(in.begin(), in.end(), static_cast<int16_t>(target));
    Loop<2> loop = row_loop(PD_DTYPE_UINT8, sparse.begin(), PD_DTYPE_INT16, in.data(), 2);
    loop.rank = 2;
    loop.dims[1] = loop.strides[1][0] = cols;
    loop.strides[0][0] = far;
    loop.strides[0][1] = loop.strides[1][1] = 1;
    host::copy(loop, target);
    CHECK(sparse.begin()[far + 1] == in[cols + 1]);

    // Back again, transposed and with the far rows swapped.
    loop.operands[0] = {out.data(), PD_DTYPE_INT16};
    loop.operands[1] = {sparse.begin() + far, PD_DTYPE_UINT8};
    loop.strides[0][0] = 1;
    loop.strides[0][1] = 2;
    loop.strides[1][0] = -far;
    simplify(loop);
    host::copy(loop, target);
    for (int64_t i = 0; i < 2 * cols; ++i) REQUIRE(out[i] == in[(1 - i % 2) * cols + i / 2]);
  }
}

TEST_CASE("tiles cover a count beyond 32 bits", "[engine]") {
  constexpr int64_t count = 0x1'0000'0007;
  const strided::Pages sparse(count + 1);
  const Loop<2> loop =
      row_loop(PD_DTYPE_UINT8, sparse.begin(), PD_DTYPE_BOOL, sparse.begin(), count);
  const host::Tiling<2> tiling(loop);
  const host::TileSet<2> last = host::Tiling<2>::Cursor(tiling, tiling.tile_count() - 1).next();
  CHECK(last.operands[0].data + last.cols - reinterpret_cast<char*>(sparse.begin()) == count);
}

TEST_CASE("the pool covers a range once, awake, asleep or nested", "[engine][threads]") {
  for (int64_t count = 1; count < 200; ++count) {
    if (count % 20 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    std::vector<int> visits(count * count);
    host::parallel_for(count, 64, [&](int64_t first_row, int64_t end_row) {
      host::parallel_for(count, 64, [&](int64_t begin, int64_t end) {
        for (int64_t row = first_row; row < end_row; ++row) {
          for (int64_t col = begin; col < end; ++col) ++visits[row * count + col];
        }
      });
    });
    REQUIRE(std::count(visits.begin(), visits.end(), 1) == count * count);
  }
}

TEST_CASE("the pool's caller gets what any range throws, and the pool goes on",
          "[engine][threads]") {
  constexpr int64_t count = 8;
  for (int64_t bad = 0; bad < count; ++bad) {
    const auto run_throwing = [&](const auto& error) {
      host::parallel_for(count, count, [&](int64_t begin, int64_t end) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));  // so that workers get a share
        if (begin <= bad && bad < end) throw error;
      });
    };
    CHECK_THROWS_AS(run_throwing(std::bad_alloc()), std::bad_alloc);
    std::string message;
    try {
      run_throwing(std::length_error("too long"));
    } catch (const std::exception& error) {
      message = error.what();
    }
    CHECK(message == "too long");
    CHECK(threaded_transpose_is_right(bad));
  }
}

TEST_CASE("several threads may call the engine at once", "[engine][threads]") {
  std::atomic<int> failures{0};
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (uint64_t seed = 0; seed < 5; ++seed) failures += !threaded_transpose_is_right(seed);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(failures == 0);
}

// ThreadSanitizer does not let the child of a threaded process start threads.
#ifndef UNDER_THREAD_SANITIZER
TEST_CASE("a forked child can use the engine", "[engine]") {
  const auto child_succeeds = [] {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(threaded_transpose_is_right(1) ? 0 : 1);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
  };
  REQUIRE(threaded_transpose_is_right(0));
  CHECK(child_succeeds());

  // Again, while another thread is in the middle of a job.
  std::atomic<bool> started{false}, forked{false};
  std::thread owner([&] {
    host::parallel_for(2, 2, [&](int64_t, int64_t) {
      started = true;
      while (!forked) std::this_thread::yield();
    });
  });
  while (!started) std::this_thread::yield();
  CHECK(child_succeeds());
  forked = true;
  owner.join();
}
#endif
