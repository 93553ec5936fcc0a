// Chooses how each loop is run: as one row, one small matrix, groups of dims, or tiles.
#include "cpu/engine.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/grouping.hpp"
#include "cpu/kernels.hpp"
#include "cpu/single_row.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/tile_runner.hpp"
#include "cpu/tiling.hpp"

namespace pd::plugins::host {
namespace {

// Not inlined, so that small calls do not pay for its stack frame.
template <int N>
[[gnu::noinline]] void run_tiled(const Loop<N>& loop, RowKernel kernel, Target target) {
  if (loop.rank == 1 && may_stream(loop)) return stream_row(loop, kernel, move_kernels(target));
  if (is_dense(loop)) return run_dense_row(loop, kernel);
  const Tiling<N> tiling(loop);
  const MoveKernels& moves = move_kernels(target);
  parallel_for(tiling.tile_count(), threads_repaid(loop), [&](int64_t begin, int64_t end) {
    TileRunner<N>(tiling, moves, kernel).run(begin, end);
  });
}

[[gnu::noinline]] void run_grouped(const Loop<2>& loop, ConvertRow kernel, Target target) {
  const GroupedCopy grouped(loop, kernel, move_kernels(target));
  parallel_for(grouped.tile_count(), threads_repaid(loop),
               [&](int64_t begin, int64_t end) { grouped.run(begin, end); });
}

// Whether one kernel call should do it all.
template <int N>
bool is_short_row(const Loop<N>& loop) {
  return is_dense(loop) && loop.dims[0] <= 512;
}

bool is_fill(const Loop<2>& loop) {
  return std::all_of(loop.strides[1], loop.strides[1] + loop.rank,
                     [](int64_t stride) { return stride == 0; });
}

bool is_in_place(const Loop<2>& loop) {
  return loop.operands[0].data == loop.operands[1].data &&
         std::equal(loop.strides[0], loop.strides[0] + loop.rank, loop.strides[1]);
}

// Converts the value once, and not once for each element.
[[gnu::noinline]] void fill_converted(Loop<2> loop, ConvertRow kernel, Target target) {
  complex128 value;
  kernel(&value, loop.operands[1].data, 1);
  loop.operands[1] = {&value, loop.operands[0].dtype};
  run_tiled(loop, {}, target);
}

constexpr int64_t max_small_elements = max_tile_bytes / sizeof(complex128);

// Whether the loop is one tile, with a dense output.
bool is_small_matrix(const Loop<2>& loop) {
  const int last = loop.rank - 1;
  return last <= 1 && loop.numel() <= max_small_elements && loop.strides[0][last] == 1 &&
         (last == 0 || loop.strides[0][0] == loop.dims[1]);
}

[[gnu::noinline]] void copy_small_matrix(const Loop<2>& loop, ConvertRow kernel, Target target) {
  alignas(cache_line) char buffer[max_tile_bytes];
  const auto& [out, in] = loop.operands;
  const int last = loop.rank - 1;
  const int64_t rows = last == 0 ? 1 : loop.dims[0];
  const int64_t cols = loop.dims[last];
  const Tile to{kernel != nullptr ? buffer : static_cast<char*>(out.data), cols, 1};
  const Tile from{static_cast<char*>(in.data), loop.strides[1][0], loop.strides[1][last]};
  move_kernels(target).for_size(element_bytes(in.dtype))(to, from, rows, cols);
  if (kernel != nullptr) kernel(out.data, buffer, rows * cols);
}

// The dtype of the start of each input element, if the cast needs no more of it and gathering only
// that is less work. Otherwise the input's own dtype.
PD_DataType part_to_gather(const Loop<2>& loop) {
  const auto& [out, in] = loop.operands;
  const int64_t size = element_bytes(in.dtype);
  const int64_t* strides = loop.strides[1];
  if (size < 4 || strides[loop.rank - 1] == 1) return in.dtype;
  // A transpose of the whole elements has vectors to help it.
  if (size < 16 && std::count(strides, strides + loop.rank, 1) != 0) return in.dtype;
  const auto is_complex = [](PD_DataType dtype) {
    return dtype == PD_DTYPE_COMPLEX64 || dtype == PD_DTYPE_COMPLEX128;
  };
  if (is_complex(in.dtype) && !is_complex(out.dtype) && out.dtype != PD_DTYPE_BOOL) {
    return size == 8 ? PD_DTYPE_FLOAT32 : PD_DTYPE_FLOAT64;
  }
  const auto is_integer = [](PD_DataType dtype) {
    return dtype >= PD_DTYPE_UINT8 && dtype <= PD_DTYPE_INT64;
  };
  const bool wraps =
      is_integer(in.dtype) && is_integer(out.dtype) && element_bytes(out.dtype) < size;
  return wraps && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? out.dtype : in.dtype;
}

[[gnu::noinline]] void copy_parts(Loop<2> loop, PD_DataType part, Target target) {
  const int64_t parts = element_bytes(loop.operands[1].dtype) / element_bytes(part);
  loop.operands[1].dtype = part;
  for (int d = 0; d < loop.rank; ++d) loop.strides[1][d] *= parts;
  copy(loop, target);
}

// Their context is the address of the function to call.
void run_convert_row(const void* row, void* const* operands, int64_t count) {
  (*static_cast<const ConvertRow*>(row))(operands[0], operands[1], count);
}

void run_binary_row(const void* row, void* const* operands, int64_t count) {
  (*static_cast<const BinaryRow*>(row))(operands[0], operands[1], operands[2], count);
}

}  // namespace

void copy(const Loop<2>& loop, Target target) {
  const auto& [out, in] = loop.operands;
  const ConvertRow kernel =
      convert_kernels(target).rows[dtype_slot(out.dtype)][dtype_slot(in.dtype)];
  if (kernel == nullptr && is_in_place(loop)) return;
  if (is_short_row(loop)) {
    if (kernel != nullptr) return kernel(out.data, in.data, loop.dims[0]);
    std::memcpy(out.data, in.data, loop.dims[0] * element_bytes(out.dtype));
  } else if (kernel != nullptr && is_fill(loop)) {
    fill_converted(loop, kernel, target);
  } else if (const PD_DataType part = part_to_gather(loop); part != in.dtype) {
    copy_parts(loop, part, target);
  } else if (is_small_matrix(loop) && !is_dense(loop)) {
    copy_small_matrix(loop, kernel, target);
  } else if (is_better_grouped(loop)) {
    run_grouped(loop, kernel, target);
  } else {
    run_tiled(loop, {kernel != nullptr ? run_convert_row : nullptr, &kernel}, target);
  }
}

void binary(BinaryOp op, const Loop<3>& loop, Target target) {
  const auto& [out, a, b] = loop.operands;
  const BinaryRow kernel = binary_kernels(target).rows[static_cast<int>(op)][dtype_slot(out.dtype)];
  if (is_short_row(loop)) return kernel(out.data, a.data, b.data, loop.dims[0]);
  run_tiled(loop, {run_binary_row, &kernel}, target);
}

template <int N>
void map(const Loop<N>& loop, RowKernel kernel) {
  if (!is_short_row(loop)) return run_tiled(loop, kernel, default_target());
  void* operands[N];
  for (int k = 0; k < N; ++k) operands[k] = loop.operands[k].data;
  kernel.run(kernel.context, operands, loop.dims[0]);
}

template void map(const Loop<2>&, RowKernel);
template void map(const Loop<3>&, RowKernel);
template void map(const Loop<4>&, RowKernel);

void copy(const Loop<2>& loop) { copy(loop, default_target()); }

void binary(BinaryOp op, const Loop<3>& loop) { binary(op, loop, default_target()); }

}  // namespace pd::plugins::host
