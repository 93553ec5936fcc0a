// An elementwise loop over strided operands, and its reduction to the fewest dims.
#ifndef PDPLUG_PLUGINS_COMMON_LOOP_HPP
#define PDPLUG_PLUGINS_COMMON_LOOP_HPP

#include <pdplug/numeric.hpp>

#include <cstdint>
#include <utility>

namespace pd::plugins {

enum class BinaryOp { add, multiply };

// `data` is borrowed, and points at element (0, ..., 0).
struct Operand {
  void* data;
  PD_DataType dtype;
};

// One value of any dtype.
struct Element {
  alignas(16) unsigned char bytes[16];
};

// Operand 0 is the output. Strides count elements and may be zero or negative. Entries past `rank`
// are never initialised, read or copied, which keeps a small loop cheap.
template <int N>
struct Loop {
  int rank = 0;
  int64_t dims[PD_MAX_RANK];
  Operand operands[N];
  int64_t strides[N][PD_MAX_RANK];

  // Not defaulted, so that `Loop<N>{}` does not zero the arrays.
  Loop() {}
  Loop(const Loop& other) { *this = other; }

  Loop& operator=(const Loop& other) {
    if (this == &other) return *this;
    rank = other.rank;
    for (int k = 0; k < N; ++k) operands[k] = other.operands[k];
    for (int d = 0; d < rank; ++d) {
      dims[d] = other.dims[d];
      for (int k = 0; k < N; ++k) strides[k][d] = other.strides[k][d];
    }
    return *this;
  }

  int64_t numel() const {
    // Unsigned, because the other dims of an empty loop may have a product that overflows.
    uint64_t count = 1;
    for (int d = 0; d < rank; ++d) count *= static_cast<uint64_t>(dims[d]);
    return static_cast<int64_t>(count);
  }
};

// Moves operand `k` on by `steps` along `dim`.
template <int N>
void advance(Loop<N>& loop, int k, size_t dim, int64_t steps) {
  Operand& operand = loop.operands[k];
  const auto size = static_cast<int64_t>(size_of(operand.dtype));
  operand.data = static_cast<char*>(operand.data) + steps * loop.strides[k][dim] * size;
}

namespace detail {

template <int N>
void make_flat(Loop<N>& loop, int64_t count) {
  loop.rank = 1;
  loop.dims[0] = count;
  for (int k = 0; k < N; ++k) loop.strides[k][0] = 1;
}

template <int N>
void flip_dim(Loop<N>& loop, int d) {
  for (int k = 0; k < N; ++k) {
    advance(loop, k, d, loop.dims[d] - 1);
    loop.strides[k][d] = -loop.strides[k][d];
  }
}

template <int N>
void move_dim(Loop<N>& loop, int from, int to) {
  loop.dims[to] = loop.dims[from];
  for (int k = 0; k < N; ++k) loop.strides[k][to] = loop.strides[k][from];
}

template <int N>
void swap_dims(Loop<N>& loop, int a, int b) {
  std::swap(loop.dims[a], loop.dims[b]);
  for (int k = 0; k < N; ++k) std::swap(loop.strides[k][a], loop.strides[k][b]);
}

template <int N>
bool can_merge(const Loop<N>& loop, int outer, int inner) {
  for (int k = 0; k < N; ++k) {
    if (loop.strides[k][outer] != loop.strides[k][inner] * loop.dims[inner]) return false;
  }
  return true;
}

template <int N>
void simplify_dims(Loop<N>& loop) {
  if (loop.numel() == 0) return make_flat(loop, 0);

  int kept = 0;
  for (int d = 0; d < loop.rank; ++d) {
    if (loop.dims[d] == 1) continue;
    if (loop.strides[0][d] < 0) flip_dim(loop, d);
    move_dim(loop, d, kept);
    for (int at = kept++; at > 0 && loop.strides[0][at - 1] < loop.strides[0][at]; --at) {
      swap_dims(loop, at - 1, at);
    }
  }
  if (kept == 0) return make_flat(loop, 1);

  int last = 0;
  for (int d = 1; d < kept; ++d) {
    if (can_merge(loop, last, d)) {
      loop.dims[d] *= loop.dims[last];
    } else {
      ++last;
    }
    move_dim(loop, d, last);
  }
  loop.rank = last + 1;
}

}  // namespace detail

// Rewrites `loop` to pair the same elements with as few dims as it can: dims of 1 are dropped, the
// output's strides become positive and falling, and neighbours that step evenly are merged. The
// rank ends at 1 or more; a loop of one element or none ends as rank 1 with strides of 1.
template <int N>
inline void simplify(Loop<N>& loop) {
  if (loop.rank == 0 || (loop.rank == 1 && loop.dims[0] == 1)) return detail::make_flat(loop, 1);
  if (loop.rank == 1 && loop.dims[0] > 1 && loop.strides[0][0] > 0) return;
  detail::simplify_dims(loop);
}

}  // namespace pd::plugins

#endif
