// Copies between strided tiles, by element size: rows, fills, reversals, gathers and transposes.
// Where a length is not a whole number of vectors, the last vector overlaps the one before it.
#include "common/host/highway_config.hpp"

#include <algorithm>
#include <cstring>

#include "common/host/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/host/move_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t vector_bytes = hn::MaxLanes(hn::ScalableTag<uint8_t>());

// Through bytes, because a complex element is aligned to only half its size.
template <class D>
HWY_INLINE hn::Vec<D> load_vector(D d, const char* in) {
  return hn::BitCast(
      d, hn::LoadU(hn::Repartition<uint8_t, D>(), reinterpret_cast<const uint8_t*>(in)));
}

template <class V>
HWY_INLINE void store_vector(V v, char* out) {
  const hn::Repartition<uint8_t, hn::DFromV<V>> bytes;
  hn::StoreU(hn::BitCast(bytes, v), bytes, reinterpret_cast<uint8_t*>(out));
}

// The start of the block after the one at `at`; `count` if there is none.
HWY_INLINE int64_t next_block(int64_t at, int64_t width, int64_t count) {
  return at + width == count ? count : HWY_MIN(at + width, count - width);
}

// Rows of `Width` to 2 * Width bytes take two moves each, and no call.
template <int64_t Width>
HWY_INLINE void copy_short_rows(char* out, int64_t out_pitch, const char* in, int64_t in_pitch,
                                int64_t rows, int64_t bytes) {
  if constexpr (Width > 1) {
    if (bytes < Width) return copy_short_rows<Width / 2>(out, out_pitch, in, in_pitch, rows, bytes);
  }
  for (int64_t r = 0; r < rows; ++r) {
    std::memcpy(out + r * out_pitch, in + r * in_pitch, Width);
    std::memcpy(out + r * out_pitch + bytes - Width, in + r * in_pitch + bytes - Width, Width);
  }
}

HWY_NOINLINE void copy_rows(char* out, int64_t out_pitch, const char* in, int64_t in_pitch,
                            int64_t rows, int64_t bytes) {
  if (bytes <= 64) return copy_short_rows<32>(out, out_pitch, in, in_pitch, rows, bytes);
  for (int64_t r = 0; r < rows; ++r) std::memcpy(out + r * out_pitch, in + r * in_pitch, bytes);
}

void stream(char* out, const char* in, int64_t bytes) {
  // Streaming part of a cache line is slow, so the ends take ordinary stores.
  const int64_t head = std::min<int64_t>(bytes, -reinterpret_cast<uintptr_t>(out) % cache_line);
  const int64_t end = bytes - (bytes - head) % cache_line;
  const hn::ScalableTag<uint8_t> d;
  if (head != 0) copy_short_rows<32>(out, 0, in, 0, 1, head);
  for (int64_t i = head; i < end; i += vector_bytes) {
    hn::Stream(load_vector(d, in + i), d, reinterpret_cast<uint8_t*>(out + i));
  }
  if (end != bytes) copy_short_rows<32>(out + end, 0, in + end, 0, 1, bytes - end);
}

void end_streaming() { hwy::FlushStream(); }

template <int64_t Size>
HWY_NOINLINE void move_elements(Tile out, Tile in, int64_t rows, int64_t cols) {
  // The inner loop should be the long one.
  if (cols < 8 && rows > cols) {
    std::swap(rows, cols);
    std::swap(out.row_stride, out.col_stride);
    std::swap(in.row_stride, in.col_stride);
  }
  for (int64_t r = 0; r < rows; ++r) {
    char* to = out.data + r * out.row_stride * Size;
    const char* from = in.data + r * in.row_stride * Size;
    HWY_UNROLL(4)
    for (int64_t c = 0; c < cols; ++c) {
      std::memcpy(to + c * out.col_stride * Size, from + c * in.col_stride * Size, Size);
    }
  }
}

// The moves into dense rows for elements that fit a lane of D.
template <class D>
struct VectorMoves {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr int64_t size = sizeof(T);
  static constexpr int64_t lanes = hn::MaxLanes(D());
  // Shuffles are cheap only within 16 bytes, so a transpose works on squares of that width.
  static constexpr int64_t square = 16 / size;
  // Elsewhere Highway's masked load reads the whole vector, and the gaps are not ours to read.
#if HWY_TARGET == HWY_AVX3
  static constexpr bool has_masked_load = true;
#elif HWY_TARGET == HWY_AVX2
  static constexpr bool has_masked_load = size >= 4;
#else
  static constexpr bool has_masked_load = false;
#endif

  static HWY_INLINE const T* lanes_at(const char* data) { return reinterpret_cast<const T*>(data); }

  static HWY_INLINE void fill(char* out, const char* in, int64_t count) {
    T value;
    std::memcpy(&value, in, size);
    const V v = hn::Set(D(), value);
    for (int64_t i = 0; i < count - lanes; i += lanes) store_vector(v, out + i * size);
    store_vector(v, out + (count - lanes) * size);
  }

  static HWY_INLINE void reverse(char* out, const char* in, int64_t count) {
    for (int64_t i = 0; i < count; i = next_block(i, lanes, count)) {
      store_vector(hn::Reverse(D(), load_vector(D(), in - (i + lanes - 1) * size)), out + i * size);
    }
  }

  // The second load starts one lane early, so that it ends on an element and not on a gap.
  static HWY_INLINE void every_other(char* out, const char* in, int64_t count) {
    const auto even = hn::TestBit(hn::Iota(D(), 1), hn::Set(D(), 1));
    for (int64_t i = 0; i < count; i = next_block(i, lanes, count)) {
      const V low = hn::MaskedLoad(even, D(), lanes_at(in + 2 * i * size));
      const V high = hn::MaskedLoad(hn::Not(even), D(), lanes_at(in + (2 * i + lanes - 1) * size));
      const V mixed = hn::Or(low, high);
      const hn::Half<D> half;
      store_vector(hn::LowerHalf(half, hn::ConcatEven(D(), mixed, mixed)), out + i * size);
      store_vector(hn::LowerHalf(half, hn::ConcatOdd(D(), mixed, mixed)),
                   out + (i + lanes / 2) * size);
    }
  }

  // Packed pixels of `Channels` elements become that many planes.
  template <int Channels>
  static HWY_NOINLINE void split(char* out, int64_t pitch, const char* in, int64_t count) {
    for (int64_t i = 0; i < count; i = next_block(i, lanes, count)) {
      const T* from = lanes_at(in + i * Channels * size);
      V v[Channels];
      if constexpr (Channels == 2) hn::LoadInterleaved2(D(), from, v[0], v[1]);
      if constexpr (Channels == 3) hn::LoadInterleaved3(D(), from, v[0], v[1], v[2]);
      if constexpr (Channels == 4) hn::LoadInterleaved4(D(), from, v[0], v[1], v[2], v[3]);
      for (int c = 0; c < Channels; ++c) store_vector(v[c], out + c * pitch + i * size);
    }
  }

  template <int Channels>
  static HWY_NOINLINE void merge(char* out, const char* in, int64_t pitch, int64_t count) {
    for (int64_t i = 0; i < count; i = next_block(i, lanes, count)) {
      T* to = reinterpret_cast<T*>(out + i * Channels * size);
      V v[Channels];
      for (int c = 0; c < Channels; ++c) v[c] = load_vector(D(), in + c * pitch + i * size);
      if constexpr (Channels == 2) hn::StoreInterleaved2(v[0], v[1], D(), to);
      if constexpr (Channels == 3) hn::StoreInterleaved3(v[0], v[1], v[2], D(), to);
      if constexpr (Channels == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], D(), to);
    }
  }

  // Each 16 bytes of the result come from a different square, `step` bytes apart.
  template <class Part>
  static HWY_INLINE hn::Vec<Part> load_across_squares(Part d, const char* in, int64_t step) {
    if constexpr (hn::MaxLanes(Part()) == square) {
      return load_vector(d, in);
    } else {
      const hn::Half<Part> half;
      const int64_t upper = hn::MaxLanes(half) / square * step;
      return hn::Combine(d, load_across_squares(half, in + upper, step),
                         load_across_squares(half, in, step));
    }
  }

  // Interleaving the first half of the rows with the second, log2(square) times, transposes them.
  template <int64_t Remaining, class Part>
  static HWY_INLINE void shuffle_and_store(Part d, const hn::Vec<Part>* v, char* out,
                                           int64_t pitch) {
    if constexpr (Remaining == 1) {
      HWY_UNROLL(16)
      for (int64_t i = 0; i < square; ++i) store_vector(v[i], out + i * pitch);
    } else {
      hn::Vec<Part> mixed[square];
      HWY_UNROLL(8)
      for (int64_t i = 0; i < square / 2; ++i) {
        mixed[2 * i] = hn::InterleaveLower(d, v[i], v[i + square / 2]);
        mixed[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + square / 2]);
      }
      shuffle_and_store<Remaining / 2>(d, mixed, out, pitch);
    }
  }

  // The inner loop runs along the input, so each of its cache lines is used up before a pitch that
  // is a power of two can evict it.
  template <class Part>
  static HWY_NOINLINE void transpose(char* out, int64_t out_pitch, const char* in, int64_t in_pitch,
                                     int64_t rows, int64_t cols) {
    constexpr int64_t width = hn::MaxLanes(Part());
    for (int64_t c = 0; c < cols; c = next_block(c, width, cols)) {
      for (int64_t r = 0; r < rows; r = next_block(r, square, rows)) {
        const char* from = in + c * in_pitch + r * size;
        hn::Vec<Part> v[square];
        HWY_UNROLL(16)
        for (int64_t i = 0; i < square; ++i) {
          v[i] = load_across_squares(Part(), from + i * in_pitch, square * in_pitch);
        }
        shuffle_and_store<square>(Part(), v, out + r * out_pitch + c * size, out_pitch);
      }
    }
  }

  // For an input that is dense down its columns. False if no vector move fits.
  static HWY_INLINE bool try_columns(const Tile& out, const Tile& in, int64_t rows, int64_t cols) {
    const int64_t out_pitch = out.row_stride * size;
    const int64_t in_pitch = in.col_stride * size;
    if (rows >= square && cols >= lanes) {
      transpose<D>(out.data, out_pitch, in.data, in_pitch, rows, cols);
    } else if (rows >= 2 && rows <= 4 && in.col_stride == rows && cols >= lanes) {
      constexpr decltype(&split<2>) splits[] = {split<2>, split<3>, split<4>};
      splits[rows - 2](out.data, out_pitch, in.data, cols);
    } else if (cols >= 2 && cols <= 4 && out.row_stride == cols && rows >= lanes) {
      constexpr decltype(&merge<2>) merges[] = {merge<2>, merge<3>, merge<4>};
      merges[cols - 2](out.data, in.data, in_pitch, rows);
    } else if (rows >= square && cols >= square) {
      transpose<hn::Full128<T>>(out.data, out_pitch, in.data, in_pitch, rows, cols);
    } else {
      return false;
    }
    return true;
  }

  static HWY_INLINE bool try_rows(const Tile& out, const Tile& in, int64_t rows, int64_t cols) {
    const int64_t step = in.col_stride;
    if (cols < lanes || !(step == 0 || step == -1 || (step == 2 && has_masked_load))) return false;
    for (int64_t r = 0; r < rows; ++r) {
      char* to = out.data + r * out.row_stride * size;
      const char* from = in.data + r * in.row_stride * size;
      if (step == 0) {
        fill(to, from, cols);
      } else if (step == -1) {
        reverse(to, from, cols);
      } else if constexpr (has_masked_load) {
        every_other(to, from, cols);
      }
    }
    return true;
  }
};

template <int64_t Size>
void move_tile(const Tile& out, const Tile& in, int64_t rows, int64_t cols) {
  if (out.col_stride == 1 && in.col_stride == 1) {
    return copy_rows(out.data, out.row_stride * Size, in.data, in.row_stride * Size, rows,
                     cols * Size);
  }
  if constexpr (Size <= 8) {
    using Moves = VectorMoves<hn::ScalableTag<hwy::UnsignedFromSize<Size>>>;
    if (out.col_stride == 1) {
      const bool by_columns = in.row_stride == 1 && (in.col_stride != 0 || cols < Moves::lanes);
      if (by_columns && Moves::try_columns(out, in, rows, cols)) return;
      if (Moves::try_rows(out, in, rows, cols)) return;
    }
  }
  move_elements<Size>(out, in, rows, cols);
}

constexpr MoveKernels table = {
    {move_tile<1>, move_tile<2>, move_tile<4>, move_tile<8>, move_tile<16>}, stream, end_streaming};

}  // namespace
}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pd::plugins::host {

const MoveKernels& move_kernels(Target target) { return PD_COPY_FOR_TARGET(target, table); }

}  // namespace pd::plugins::host
#endif
