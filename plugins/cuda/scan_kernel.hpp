// Running sums within each part of a line, as what one thread of one block does. For host and
// device.
//
// A thread sums its own few neighbours, and the threads of a part then share their totals by
// doubling (Hillis and Steele, 1986). Nothing is ever subtracted, so an infinity does no harm.
#pragma once

#include "cuda/fold_kernel.hpp"
#include "cuda/values.hpp"

namespace pd::cuda {

template <class Total, class Bits>
struct ScanKernel {
  // A step reads one row and writes the other.
  struct Shared {
    Total totals[2][kThreads];
  };
  struct Own {
    Lane lane;
    Total values[kScanRun];
  };

  ReducePass pass;
  const Bits* x;
  Bits* out;
  const Word<sizeof(Total)>* carries;  // what comes before each part; null if there is one part
  PD_DataType dtype;
  bool exclusive;
  bool reverse;
  int steps = steps_of(pass);

  // Along the line, of the thread's i-th element in the order of the sum. It may be past the end.
  PD_HOST_DEVICE int64_t position(const Lane& lane, int i) const {
    const int rank = lane.along * kScanRun + i;
    return lane.begin + (reverse ? pass.part_length - 1 - rank : rank);
  }

  PD_HOST_DEVICE Own begin(int64_t block, int thread, Shared& shared) const {
    Own own{Lane::of(pass, block, thread), {}};
    Total total = 0;
    PD_UNROLL
    for (int i = 0; i < kScanRun; ++i) {
      const int64_t at = position(own.lane, i);
      const Bits word = at < own.lane.end ? x[own.lane.first + at * pass.shape.inner] : Bits{0};
      total += own.values[i] = decode<Total>(word, dtype);
    }
    shared.totals[0][thread] = total;
    return own;
  }

  PD_HOST_DEVICE void step(int step, const Own& own, Shared& shared) const {
    const Total* totals = shared.totals[step % 2] + own.lane.thread;
    const int distance = 1 << step;
    shared.totals[1 - step % 2][own.lane.thread] =
        own.lane.along >= distance ? totals[-distance * pass.inner_threads] + *totals : *totals;
  }

  PD_HOST_DEVICE void end(const Own& own, const Shared& shared) const {
    const Lane& lane = own.lane;
    if (!lane.inside) return;
    Total total = carries ? from_word<Total>(carries[lane.part]) : Total{0};
    if (lane.along > 0) total += shared.totals[steps % 2][lane.thread - pass.inner_threads];
    PD_UNROLL
    for (int i = 0; i < kScanRun; ++i) {
      const Total before = total;
      total += own.values[i];
      if (const int64_t at = position(lane, i); at < lane.end)
        out[lane.first + at * pass.shape.inner] = encode<Bits>(exclusive ? before : total, dtype);
    }
  }
};

}  // namespace pd::cuda
