// The CUDA plugin's planner and kernels, run thread by thread on the host against the CPU plugin's
// engine.
#include <catch2/catch_test_macros.hpp>

#include <array>
#include <set>
#include <string>

#include "cpu/engine.hpp"
#include "cuda/loops.hpp"
#include "cuda/plan.hpp"
#include "host/emulation.hpp"
#include "samples.hpp"

namespace {

using namespace pd::cuda;
using pd::plugins::BinaryOp;
using strided::any_dtype;
using strided::Array;
using strided::Longs;
using strided::Random;
using strided::random_array;
namespace host = pd::plugins::host;

// Whether `run` leaves the output's pages as `reference` does, given the same loop.
template <int N, class Run, class Reference>
bool same_as_cpu(const Longs& dims, const Array (&arrays)[N], const Run& run,
                 const Reference& reference) {
  return strided::matches<N>(
      dims, arrays, std::array{0}, [&](const Loop<N>& loop, int) { run(loop); },
      [&](unsigned char* result, unsigned char** at) {
        Loop<N> one;
        for (int k = 0; k < N; ++k) one.operands[k] = {k == 0 ? result : at[k], arrays[k].type.id};
        simplify(one);
        reference(one);
      });
}

bool copies_rightly(const Longs& dims, const Array (&arrays)[2]) {
  return same_as_cpu(
      dims, arrays, [&](const Loop<2>& loop) { queue_copy(loop, nullptr); },
      [](const Loop<2>& one) { host::copy(one); });
}

}  // namespace

TEST_CASE("a divider agrees with division up to 2^31") {
  Random random(1);
  for (int i = 0; i < 20000; ++i) {
    const auto divisor = static_cast<uint32_t>(1 + random() % (uint64_t{1} << (1 + random() % 30)));
    const auto multiple = static_cast<uint32_t>(random() % (1U << 31U) / divisor * divisor);
    for (const uint32_t n : {0U, multiple, std::max(multiple, 1U) - 1, (1U << 31U) - 1}) {
      if (Divider::by(divisor).quotient(n) != n / divisor) FAIL(n << " / " << divisor);
    }
  }
  CHECK(Divider::by(7).quotient(49) == 7);
}

TEST_CASE("every pair of dtypes casts as on the CPU") {
  Random random(2);
  for (const exact::DType& to : exact::dtypes) {
    for (const exact::DType& from : exact::dtypes) {
      CAPTURE(to.name, from.name);
      CHECK(copies_rightly({1024},
                           {Array(to, {1024}, {1}, random), Array(from, {1024}, {1}, random)}));
    }
  }
}

TEST_CASE("random views copy as on the CPU") {
  Random random(3);
  for (int i = 0; i < 250; ++i) {
    const Longs dims = strided::random_dims(random, 12000);
    const Array arrays[] = {random_array(random, any_dtype(random), dims, false),
                            random_array(random, any_dtype(random), dims, true)};
    CAPTURE(i, dims, arrays[0].strides, arrays[1].strides);
    CHECK(copies_rightly(dims, arrays));
  }
}

TEST_CASE("transposes of wide, thin and ragged planes reach every tile path") {
  Random random(4);
  std::set<std::string>& paths = emulation::fresh_log().paths;
  const int64_t sides[] = {2, 3, 7, 16, 31, 32, 49, 63, 64, 80, 130, 400};
  for (const int64_t a : sides) {
    for (const int64_t b : sides) {
      const exact::DType& to = any_dtype(random);
      const Longs dims = {a * b < 2000 ? 2 : 1, b, a};
      const Array arrays[] = {
          Array(to, dims, {a * b, a, 1}, random),
          Array(random() % 2 ? to : any_dtype(random), dims, {a * b, 1, b}, random)};
      CAPTURE(dims, to.name, arrays[1].type.name);
      CHECK(copies_rightly(dims, arrays));
    }
  }
  CHECK(paths == std::set<std::string>{"elements", "in elements", "in packed", "in vectors",
                                       "out elements", "out packed", "out vectors", "rows"});
}

TEST_CASE("add, multiply and fill over random views are as on the CPU") {
  Random random(5);
  std::set<std::string>& paths = emulation::fresh_log().paths;
  for (int i = 0; i < 150; ++i) {
    Longs dims = strided::random_dims(random, 1500);
    if (i % 2) dims.back() = (dims.back() + 15) / 16 * 16;
    const exact::DType& type = any_dtype(random);
    const auto array = [&](bool is_input) { return random_array(random, type, dims, is_input); };
    const Array arrays[] = {array(false), array(true), array(true)};
    const BinaryOp op = random() % 2 ? BinaryOp::add : BinaryOp::multiply;
    CAPTURE(i, dims, type.name);
    CHECK(same_as_cpu(
        dims, arrays, [&](const Loop<3>& loop) { queue_binary(op, loop, nullptr); },
        [&](const Loop<3>& one) { host::binary(op, one); }));

    const Array repeated[] = {arrays[0], Array(type, dims, Longs(dims.size()), random)};
    const auto fill = [&](const Loop<2>& loop) {
      Loop<1> out;
      out.rank = loop.rank;
      out.operands[0] = loop.operands[0];
      std::copy_n(loop.dims, loop.rank, out.dims);
      std::copy_n(loop.strides[0], loop.rank, out.strides[0]);
      pd::plugins::Element value{};
      std::memcpy(value.bytes, loop.operands[1].data, type.size);
      queue_fill(out, value, nullptr);
    };
    CHECK(same_as_cpu(dims, repeated, fill, [](const Loop<2>& one) { host::copy(one); }));
  }
  CHECK(paths == std::set<std::string>{"elements", "rows"});
}

TEST_CASE("a loop of more dims than a launch has, or with ragged ends, is cut and still right") {
  Random random(6);
  std::set<std::string>& paths = emulation::fresh_log().paths;
  const exact::DType& type = exact::dtype(PD_DTYPE_INT16);
  Longs rising;
  for (int64_t stride = 1; stride < 8192; stride *= 2) rising.push_back(stride);
  const Longs dims(rising.size(), 2);
  CHECK(copies_rightly(dims, {Array(type, dims, {rising.rbegin(), rising.rend()}, random),
                              Array(type, dims, rising, random)}));

  paths.clear();
  CHECK(copies_rightly({300007},
                       {Array(type, {300007}, {1}, random), Array(type, {300007}, {1}, random)}));
  CHECK(paths == std::set<std::string>{"elements", "rows"});
}

TEST_CASE("a loop beyond 32 bits is cut into pieces that fit and that cover it once") {
  constexpr int64_t kRows = 70001;
  constexpr int64_t kColumns = 90007;
  Loop<2> loop;
  loop.rank = 2;
  loop.dims[0] = loop.strides[1][1] = kRows;
  loop.dims[1] = loop.strides[0][0] = kColumns;
  loop.strides[0][1] = loop.strides[1][0] = 1;
  const strided::Pages memory(kRows * kColumns);
  loop.operands[0] = loop.operands[1] = {memory.begin(), PD_DTYPE_UINT8};

  struct Rectangle {
    int64_t row, column, rows, columns;
  };
  std::vector<Rectangle> pieces;
  int64_t covered = 0;
  for_each_piece(loop, [&](const Loop<2>& piece) {
    const auto start = [&](int k) {
      return static_cast<unsigned char*>(piece.operands[k].data) - memory.begin();
    };
    const Rectangle own{start(0) / kColumns, start(0) % kColumns, piece.dims[0], piece.dims[1]};
    CHECK(start(1) == own.column * kRows + own.row);
    CHECK((own.row + own.rows <= kRows && own.column + own.columns <= kColumns));
    CHECK(std::max(own.rows * kColumns, own.columns * kRows) < INT32_MAX);
    for (const Rectangle& other : pieces) {
      CHECK((own.row >= other.row + other.rows || other.row >= own.row + own.rows ||
             own.column >= other.column + other.columns ||
             other.column >= own.column + own.columns));
    }
    pieces.push_back(own);
    covered += piece.numel();
  });
  CHECK(covered == kRows * kColumns);
}
