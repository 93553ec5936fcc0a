// Loops of rank 1 with a dense output, which need no tiles. A null kernel copies bits.
#ifndef PDPLUG_PLUGINS_CPU_SINGLE_ROW_HPP
#define PDPLUG_PLUGINS_CPU_SINGLE_ROW_HPP

#include <algorithm>
#include <cstring>

#include "cpu/engine.hpp"
#include "cpu/kernels.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/tiling.hpp"

namespace pd::plugins::host {

template <int N>
bool is_dense(const Loop<N>& loop) {
  if (loop.rank != 1) return false;
  for (int k = 0; k < N; ++k) {
    if (loop.strides[k][0] != 1) return false;
  }
  return true;
}

// Covers the loop with calls of `body(begin, end)`, on several threads. A store that straddles
// cache lines costs two, so every range but a short first one starts where the output's line does.
template <int N, class Body>
void parallel_ranges(const Loop<N>& loop, const Body& body) {
  constexpr int64_t piece = 128;
  const int64_t count = loop.dims[0];
  const auto bytes_past = reinterpret_cast<uintptr_t>(loop.operands[0].data) % cache_line;
  const int64_t past = static_cast<int64_t>(bytes_past) / element_bytes(loop.operands[0].dtype);
  const auto each = [=](int64_t first, int64_t last) {
    int64_t begin = first * piece - past;
    const int64_t end = std::min(last * piece - past, count);
    if (begin < 0) body(0, std::min(begin += piece, end));
    if (begin < end) body(begin, end);
  };
  parallel_for(pieces_of(count + past, piece), threads_repaid(loop), each);
}

// Every operand is dense.
template <int N>
void run_dense_row(const Loop<N>& loop, RowKernel kernel) {
  // By value and small, because a worker waits for each cache line that it reads of ours.
  char* data[N];
  uint8_t sizes[N];
  for (int k = 0; k < N; ++k) {
    data[k] = static_cast<char*>(loop.operands[k].data);
    sizes[k] = static_cast<uint8_t>(element_bytes(loop.operands[k].dtype));
  }
  const auto run = [=](int64_t begin, int64_t end) {
    void* operands[N];
    for (int k = 0; k < N; ++k) operands[k] = data[k] + begin * sizes[k];
    if (kernel.run != nullptr) return kernel.run(kernel.context, operands, end - begin);
    std::memcpy(operands[0], operands[1], (end - begin) * sizes[0]);
  };
  if (kernel.run == nullptr && threads_repaid(loop) <= 1) return run(0, loop.dims[0]);
  parallel_ranges(loop, run);
}

// The bytes of output in a burst, unless that is too few elements for a kernel.
inline constexpr int64_t row_burst_bytes = 256;

// How far beyond a burst the input is prefetched.
inline constexpr int64_t row_bytes_ahead = 4096;

// Writes past the cache, in short bursts that keep reads and writes in flight together. The
// hardware's prefetcher falls behind when the two take turns, so each burst asks for later input.
template <int N>
void stream_row(const Loop<N>& loop, RowKernel kernel, const MoveKernels& moves) {
  int64_t sizes[N];
  for (int k = 0; k < N; ++k) sizes[k] = element_bytes(loop.operands[k].dtype);
  const int64_t burst = std::max(row_burst_bytes / sizes[0], max_block);
  parallel_ranges(loop, [&](int64_t begin, int64_t end) {
    alignas(cache_line) char buffers[N][row_burst_bytes * sizeof(complex128)];
    for (int64_t first = begin; first < end; first += burst) {
      const int64_t count = std::min(burst, end - first);
      void* operands[N] = {buffers[0]};
      for (int k = 1; k < N; ++k) {
        const int64_t stride = loop.strides[k][0];
        const int64_t pitch = stride * sizes[k];
        char* in = static_cast<char*>(loop.operands[k].data) + first * pitch;
        if (pitch > 0 && pitch <= cache_line) prefetch_run(in, row_bytes_ahead, count * pitch);
        operands[k] = stride == 1 ? in : buffers[k];
        if (stride != 1) moves.for_size(sizes[k])({buffers[k], 0, 1}, {in, 0, stride}, 1, count);
      }
      if (kernel.run != nullptr) kernel.run(kernel.context, operands, count);
      moves.stream(static_cast<char*>(loop.operands[0].data) + first * sizes[0],
                   static_cast<char*>(operands[kernel.run != nullptr ? 0 : 1]), count * sizes[0]);
    }
    moves.end_streaming();
  });
}

}  // namespace pd::plugins::host

#endif
