// Copies between strided tiles, by element size: rows, fills, reversals, gathers and transposes.
// Where a length is not a whole number of vectors, the last vector overlaps the one before it.
#include "cpu/highway_config.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/move_kernels.cpp"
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

// The starts of a tile's rows or columns: evenly spaced, or listed. from(i, bytes) leaves out the
// first i, and moves the rest along.
struct Spaced {
  uintptr_t data;
  int64_t pitch;
  HWY_INLINE char* operator[](int64_t i) const { return reinterpret_cast<char*>(data + i * pitch); }
  HWY_INLINE Spaced from(int64_t i, int64_t bytes) const {
    return {data + i * pitch + bytes, pitch};
  }
};

struct Listed {
  uintptr_t data;
  const int64_t* offsets;
  HWY_INLINE char* operator[](int64_t i) const {
    return reinterpret_cast<char*>(data + offsets[i]);
  }
  HWY_INLINE Listed from(int64_t i, int64_t bytes) const { return {data + bytes, offsets + i}; }
};

HWY_INLINE uintptr_t address(const char* data) { return reinterpret_cast<uintptr_t>(data); }

template <int64_t Size, class Starts>
HWY_INLINE void gather_row(char* out, Starts in, int64_t count) {
  for (; count >= 8; count -= 8, out += 8 * Size, in = in.from(8, 0)) {
    HWY_UNROLL(8)
    for (int64_t i = 0; i < 8; ++i) std::memcpy(out + i * Size, in[i], Size);
  }
  for (int64_t i = 0; i < count; ++i) std::memcpy(out + i * Size, in[i], Size);
}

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
    if (out.col_stride == 1) {
      gather_row<Size>(to, Spaced{address(from), in.col_stride * Size}, cols);
      continue;
    }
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
  // Beyond this, a load holds too few elements to repay the shuffles. SSE2 has too few of those.
  static constexpr int64_t max_step = HWY_TARGET == HWY_SSE2 || size == 8 ? 2 : 4;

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

  template <int Channels>
  static HWY_INLINE void load_channels(const char* in, V* v) {
    if constexpr (Channels == 2) hn::LoadInterleaved2(D(), lanes_at(in), v[0], v[1]);
    if constexpr (Channels == 3) hn::LoadInterleaved3(D(), lanes_at(in), v[0], v[1], v[2]);
    if constexpr (Channels == 4) hn::LoadInterleaved4(D(), lanes_at(in), v[0], v[1], v[2], v[3]);
  }

  // For more than one vector. The last load starts in a gap, so that it ends on an element.
  template <int Step>
  static HWY_INLINE void every_nth(char* out, const char* in, int64_t count) {
    V v[Step];
    const int64_t last = count - lanes;
    HWY_UNROLL(2)
    for (int64_t i = 0; i < last; i += lanes) {
      load_channels<Step>(in + i * Step * size, v);
      store_vector(v[0], out + i * size);
    }
    load_channels<Step>(in + (last * Step - (Step - 1)) * size, v);
    store_vector(v[Step - 1], out + last * size);
  }

  // Packed pixels of `Channels` elements become that many planes.
  template <int Channels>
  static HWY_NOINLINE void split(char* out, int64_t pitch, const char* in, int64_t count) {
    for (int64_t i = 0; i < count; i = next_block(i, lanes, count)) {
      V v[Channels];
      load_channels<Channels>(in + i * Channels * size, v);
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

  // Each 16 bytes of the result come from a different square.
  template <class Part, class Starts>
  static HWY_INLINE hn::Vec<Part> load_across_squares(Part d, Starts cols, int64_t i) {
    if constexpr (hn::MaxLanes(Part()) == square) {
      return load_vector(d, cols[i]);
    } else {
      const hn::Half<Part> half;
      return hn::Combine(d, load_across_squares(half, cols.from(hn::MaxLanes(half), 0), i),
                         load_across_squares(half, cols, i));
    }
  }

  // Interleaving the first half of the rows with the second, log2(square) times, transposes them.
  template <int64_t Remaining, class Part, class Starts>
  static HWY_INLINE void shuffle_and_store(Part d, const hn::Vec<Part>* v, Starts rows) {
    if constexpr (Remaining == 1) {
      HWY_UNROLL(16)
      for (int64_t i = 0; i < square; ++i) store_vector(v[i], rows[i]);
    } else {
      hn::Vec<Part> mixed[square];
      HWY_UNROLL(8)
      for (int64_t i = 0; i < square / 2; ++i) {
        mixed[2 * i] = hn::InterleaveLower(d, v[i], v[i + square / 2]);
        mixed[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + square / 2]);
      }
      shuffle_and_store<Remaining / 2>(d, mixed, rows);
    }
  }

  template <class Part, class Starts>
  static HWY_INLINE void transpose_squares(Starts out_rows, Starts in_cols) {
    hn::Vec<Part> v[square];
    HWY_UNROLL(16)
    for (int64_t i = 0; i < square; ++i) v[i] = load_across_squares(Part(), in_cols, i);
    shuffle_and_store<square>(Part(), v, out_rows);
  }

  // The inner loop runs along the input, so each of its cache lines is used up before a pitch that
  // is a power of two can evict it.
  template <class Part, class Starts>
  static HWY_NOINLINE void transpose_by(Starts out_rows, Starts in_cols, int64_t rows,
                                        int64_t cols) {
    constexpr int64_t width = hn::MaxLanes(Part());
    for (int64_t c = 0; c < cols; c = next_block(c, width, cols)) {
      const Starts from = in_cols.from(c, 0);
      for (int64_t r = 0; r < rows; r += square) {
        const int64_t row = HWY_MIN(r, rows - square);
        transpose_squares<Part>(out_rows.from(row, c * size), from.from(0, row * size));
      }
    }
  }

  // For a tile of at least one square.
  template <class Starts>
  static HWY_INLINE void transpose(Starts out_rows, Starts in_cols, int64_t rows, int64_t cols) {
    if (cols >= lanes) return transpose_by<D>(out_rows, in_cols, rows, cols);
    transpose_by<hn::Full128<T>>(out_rows, in_cols, rows, cols);
  }

  // Moves the first rows if several lie within one square, and returns how many. A square's other
  // lanes are gaps, or are wanted at another time, and go to `waste`.
  static HWY_INLINE int64_t try_listed(Listed out, const ListedTile& in, int64_t rows, int64_t cols,
                                       char* waste) {
    const int64_t first = in.rows[0];
    const Listed in_cols{address(in.data) + first, in.cols};
    int64_t count = 1;
    while (count < rows && in.rows[count] == first + count * size) ++count;
    if (count >= square) return transpose(out, in_cols, count, cols), count;
    while (count < rows && in.rows[count] > in.rows[count - 1] && in.rows[count] < first + 16)
      ++count;
    if (count < 2 || first >= in.vector_limit) return 0;
    int64_t offsets[square];
    std::fill_n(offsets, square, address(waste) - out.data);
    for (int64_t r = 0; r < count; ++r) offsets[(in.rows[r] - first) / size] = out.offsets[r];
    transpose(Listed{out.data, offsets}, in_cols, square, cols);
    return count;
  }

  // For an input that is dense down its columns. False if no vector move fits.
  static HWY_INLINE bool try_columns(const Tile& out, const Tile& in, int64_t rows, int64_t cols) {
    const int64_t out_pitch = out.row_stride * size;
    const int64_t in_pitch = in.col_stride * size;
    if (rows >= 2 && rows <= 4 && rows <= square && in.col_stride == rows && cols >= lanes) {
      constexpr decltype(&split<2>) splits[] = {split<2>, split<3>, split<4>};
      splits[rows - 2](out.data, out_pitch, in.data, cols);
    } else if (cols >= 2 && cols <= 4 && out.row_stride == cols && rows >= lanes) {
      constexpr decltype(&merge<2>) merges[] = {merge<2>, merge<3>, merge<4>};
      merges[cols - 2](out.data, in.data, in_pitch, rows);
    } else if (rows >= square && cols >= square) {
      transpose(Spaced{address(out.data), out_pitch}, Spaced{address(in.data), in_pitch}, rows,
                cols);
    } else {
      return false;
    }
    return true;
  }

  static HWY_INLINE bool try_rows(const Tile& out, const Tile& in, int64_t rows, int64_t cols) {
    const int64_t step = in.col_stride;
    if (cols < lanes + (step > 1) || step < -1 || step > max_step) return false;
    for (int64_t r = 0; r < rows; ++r) {
      char* to = out.data + r * out.row_stride * size;
      const char* from = in.data + r * in.row_stride * size;
      if (step == 0) {
        fill(to, from, cols);
      } else if (step == -1) {
        reverse(to, from, cols);
      } else if (step == 2) {
        every_nth<2>(to, from, cols);
      } else if constexpr (max_step == 4) {
        step == 3 ? every_nth<3>(to, from, cols) : every_nth<4>(to, from, cols);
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

template <int64_t Size>
void gather_tile(char* out, const int64_t* out_rows, const ListedTile& in, int64_t rows,
                 int64_t cols) {
  // Two elements of 8 bytes fill a square.
  [[maybe_unused]] alignas(cache_line) char waste[max_listed_cols * sizeof(float)];
  for (int64_t r = 0, moved = 0; r < rows; r += moved) {
    if constexpr (Size <= 8) {
      using Moves = VectorMoves<hn::ScalableTag<hwy::UnsignedFromSize<Size>>>;
      const ListedTile rest{in.data, in.rows + r, in.cols, in.vector_limit};
      moved = cols < Moves::square
                  ? 0
                  : Moves::try_listed({address(out), out_rows + r}, rest, rows - r, cols, waste);
      if (moved != 0) continue;
    }
    gather_row<Size>(out + out_rows[r], Listed{address(in.data) + in.rows[r], in.cols}, cols);
    moved = 1;
  }
}

constexpr MoveKernels table = {
    {move_tile<1>, move_tile<2>, move_tile<4>, move_tile<8>, move_tile<16>},
    {gather_tile<1>, gather_tile<2>, gather_tile<4>, gather_tile<8>, gather_tile<16>},
    stream,
    end_streaming};

}  // namespace
}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pd::plugins::host {

const MoveKernels& move_kernels(Target target) { return PD_COPY_FOR_TARGET(target, table); }

}  // namespace pd::plugins::host
#endif
