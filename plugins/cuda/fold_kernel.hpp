// One pass of a reduction, as what one thread of one block does. For host and device.
//
// A Fold names its State and offers:
//   identity(), combine(a, b)    in any order and grouping
//   lift(word, position)         an element as a State; position counts along the line
//   store(out, at, state)        the last pass's result
#pragma once

#include "cuda/layer_plan.hpp"
#include "cuda/words.hpp"

namespace pd::cuda {

// How a thread keeps several loads in flight. An unrolled loop tests no bounds between them, but
// the compiler overlaps them only if no branch or store comes between. A batch is loaded whole
// before any of it is used.
enum class Loads : uint8_t { kBatched, kUnrolled };

// A thread's place in a pass. One that is outside the shape has nothing between `begin` and `end`.
struct Lane {
  int thread;
  int along;      // its rank among the threads that share its part
  int64_t line;   // among the [outer, inner] lines
  int64_t first;  // the offset of that line's first element
  int64_t begin;  // of its part, along the line
  int64_t end;
  int64_t part;  // in [outer, parts, inner]
  bool inside;   // an empty line is inside the shape too, and has a result

  PD_HOST_DEVICE static Lane of(const ReducePass& pass, int64_t block, int thread) {
    const AxisSplit& shape = pass.shape;
    const int per_outer = pass.inner_threads * pass.length_threads;
    const int64_t inner_blocks = ceil_div<int64_t>(shape.inner, pass.inner_threads);
    const int64_t inner = block % inner_blocks * pass.inner_threads + thread % pass.inner_threads;
    const int64_t part = block / inner_blocks % pass.parts;
    const int64_t outer =
        block / inner_blocks / pass.parts * (kThreads / per_outer) + thread / per_outer;
    const int64_t begin = part * pass.part_length;
    const int64_t end = part + 1 < pass.parts ? begin + pass.part_length : shape.length;
    const bool inside = inner < shape.inner && outer < shape.outer;
    return {thread,
            thread % per_outer / pass.inner_threads,
            outer * shape.inner + inner,
            outer * shape.length * shape.inner + inner,
            begin,
            inside ? end : begin,
            (outer * pass.parts + part) * shape.inner + inner,
            inside};
  }

  // Calls `visit(element, position)` on the thread's share, with several loads in flight.
  template <Loads How = Loads::kBatched, class T, class Visit>
  PD_HOST_DEVICE void for_each(const ReducePass& pass, const T* x, const Visit& visit) const {
    const int64_t step = pass.length_threads;
    if constexpr (How == Loads::kUnrolled) {
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
      for (int64_t at = begin + along; at < end; at += step)
        visit(x[first + at * pass.shape.inner], at);
    } else {
      constexpr int kInFlight = 4;
      PD_NO_UNROLL
      for (int64_t from = begin + along; from < end; from += kInFlight * step) {
        T elements[kInFlight] = {};
        PD_UNROLL
        for (int i = 0; i < kInFlight; ++i) {
          if (from + i * step < end) elements[i] = x[first + (from + i * step) * pass.shape.inner];
        }
        PD_UNROLL
        for (int i = 0; i < kInFlight; ++i) {
          if (from + i * step < end) visit(elements[i], from + i * step);
        }
      }
    }
  }
};

// How many halvings or doublings span the threads that share a part.
inline int steps_of(const ReducePass& pass) {
  return __builtin_ctz(static_cast<unsigned>(pass.length_threads));
}

// `In` is a word, or an earlier pass's State. The order depends on the shape alone, so a result is
// the same on every run.
template <class Fold, class In, Loads How>
struct FoldKernel {
  using State = typename Fold::State;
  struct Shared {
    State states[kThreads];
  };

  Fold fold;
  ReducePass pass;
  const In* x;
  void* out;
  bool is_last;
  int steps = steps_of(pass);

  PD_HOST_DEVICE Lane begin(int64_t block, int thread, Shared& shared) const {
    const Lane lane = Lane::of(pass, block, thread);
    State state = fold.identity();
    lane.for_each<How>(pass, x, [&](In element, int64_t position) {
      state = fold.combine(state, lift(element, position));
    });
    shared.states[thread] = state;
    return lane;
  }

  PD_HOST_DEVICE void step(int step, const Lane& lane, Shared& shared) const {
    const int distance = pass.length_threads >> (step + 1);
    State& state = shared.states[lane.thread];
    if (lane.along < distance)
      state = fold.combine(state, shared.states[lane.thread + distance * pass.inner_threads]);
  }

  PD_HOST_DEVICE void end(const Lane& lane, const Shared& shared) const {
    if (!lane.inside || lane.along != 0) return;
    if (is_last) return fold.store(out, lane.part, shared.states[lane.thread]);
    static_cast<State*>(out)[lane.part] = shared.states[lane.thread];
  }

  PD_HOST_DEVICE State lift(In element, [[maybe_unused]] int64_t position) const {
    if constexpr (std::is_integral_v<In>) {
      return fold.lift(element, position);
    } else {
      return element;
    }
  }
};

}  // namespace pd::cuda
