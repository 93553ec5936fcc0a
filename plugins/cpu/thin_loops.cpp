#include "cpu/highway_config.hpp"

#include "cpu/thin_loops.hpp"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/thin_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/small_float-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {
namespace {

// How the elements of `b` are read. uint8 stands for two weights of 4 bits, which are 8 too high.
template <class T>
struct Elements {
  static constexpr bool is_quantized = std::is_integral_v<T>;
  static constexpr bool is_packed = std::is_same_v<T, uint8_t>;

  static constexpr int64_t bytes(int64_t count) {
    return is_packed ? count >> 1 : count * static_cast<int64_t>(sizeof(T));
  }

  static HWY_INLINE Floats load(const char* from) {
    const auto* in = reinterpret_cast<const T*>(from);
    if constexpr (is_packed) {
      // Each byte gets 64 bits, and its high half moves to the second 32 of them.
      const hn::Repartition<uint64_t, FloatTag> d;
      const auto pairs = hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, decltype(d)>(), in));
      const Ints both = hn::BitCast(IntTag(), hn::Or(pairs, hn::ShiftLeft<28>(pairs)));
      return hn::ConvertTo(FloatTag(), hn::And(both, splat(15)));
    } else if constexpr (is_quantized) {
      const auto levels = hn::LoadU(hn::Rebind<int8_t, FloatTag>(), in);
      return hn::ConvertTo(FloatTag(), hn::PromoteTo(IntTag(), levels));
    } else if constexpr (is_small_float<T>) {
      return load_as_floats(in);
    } else {
      return hn::LoadU(FloatTag(), in);
    }
  }

  // Reads fewer elements than a vector has, and makes the rest 0.
  static HWY_NOINLINE Floats load_first(const char* from, int64_t count) {
    if constexpr (std::is_same_v<T, float>)
      return hn::LoadN(FloatTag(), reinterpret_cast<const float*>(from), count);
    HWY_ALIGN char padded[float_lanes * sizeof(float)] = {};
    std::memcpy(padded, from, bytes(count));
    return load(padded);
  }
};

// A prefetch cannot fault, so the address may lie outside the matrix.
HWY_INLINE void prefetch_ahead(const char* data, int64_t distance) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(data) + distance));
}

// How far on in memory a stream will be after `wanted` more bytes. Short lines, such as one head's
// keys, may lie far apart.
HWY_INLINE int64_t distance_ahead(int64_t wanted, int64_t line_bytes, int64_t pitch) {
  return line_bytes > wanted ? wanted : wanted / line_bytes * pitch;
}

// The dot products of `Rows` rows of `a` with `Cols` columns of `b`, which are `step` apart. Rows
// and columns past the end repeat the last one, and are not written.
template <class T, int Rows, int Cols>
HWY_INLINE void add_dot_tile(const ThinProduct& p, int64_t row, int64_t col, int64_t step,
                             int64_t ahead) {
  using B = Elements<T>;
  const float* a[Rows];
  int64_t cols[Cols];
  const char* b[Cols];
  Floats sums[Rows * Cols];
  HWY_UNROLL(4)
  for (int i = 0; i < Rows; ++i) a[i] = p.a[HWY_MIN(row + i, p.rows - 1)];
  HWY_UNROLL(8)
  for (int j = 0; j < Cols; ++j) b[j] = p.b[cols[j] = HWY_MIN(col + j * step, p.cols - 1)];
  HWY_UNROLL(16)
  for (Floats& sum : sums) sum = hn::Zero(FloatTag());

  for (int64_t at = 0, group = 0; at < p.depth; ++group) {
    [[maybe_unused]] Floats scales[Cols], offsets[Cols];
    if constexpr (B::is_quantized) {
      HWY_UNROLL(8)
      for (int j = 0; j < Cols; ++j) {
        scales[j] = hn::Set(FloatTag(), p.scales[cols[j]][group]);
        offsets[j] = hn::Set(FloatTag(), p.offsets.data ? p.offsets[cols[j]][group] : 0);
        if (B::is_packed) offsets[j] = hn::MulAdd(scales[j], hn::Set(FloatTag(), -8), offsets[j]);
      }
    }
    const auto add = [&](const Floats* factors, int j, Floats weights) HWY_ATTR {
      if constexpr (B::is_quantized) weights = hn::MulAdd(weights, scales[j], offsets[j]);
      HWY_UNROLL(4)
      for (int i = 0; i < Rows; ++i)
        sums[i * Cols + j] = hn::MulAdd(factors[i], weights, sums[i * Cols + j]);
    };
    const int64_t end = B::is_quantized ? at + p.group_size : p.depth;
    Floats factors[Rows];
    for (; at + float_lanes <= end; at += float_lanes) {
      HWY_UNROLL(4)
      for (int i = 0; i < Rows; ++i) factors[i] = hn::LoadU(FloatTag(), a[i] + at);
      HWY_UNROLL(8)
      for (int j = 0; j < Cols; ++j) {
        prefetch_ahead(b[j] + B::bytes(at), ahead);
        add(factors, j, B::load(b[j] + B::bytes(at)));
      }
    }
    if (HWY_LIKELY(at == end)) continue;
    HWY_UNROLL(4)
    for (int i = 0; i < Rows; ++i) factors[i] = hn::LoadN(FloatTag(), a[i] + at, end - at);
    HWY_UNROLL(8)
    for (int j = 0; j < Cols; ++j) add(factors, j, B::load_first(b[j] + B::bytes(at), end - at));
    at = end;
  }

  HWY_UNROLL(16)
  for (int k = 0; k < Rows * Cols; ++k) {
    if (row + k / Cols < p.rows && col + k % Cols * step < p.cols)
      p.out[row + k / Cols][cols[k % Cols]] += hn::ReduceSum(FloatTag(), sums[k]);
  }
}

// Memory is fastest when `b` is read as several streams at once, each of which goes straight
// through its own part.
template <class T, int Rows, int Streams>
[[gnu::flatten]] void add_dots_in_streams(const ThinProduct p) {
  const int64_t run = (p.cols + Streams - 1) / Streams;
  const int64_t ahead = distance_ahead(512, Elements<T>::bytes(p.depth), p.b.pitch);
  for (int64_t col = 0; col < run; ++col) {
    for (int64_t row = 0; row < p.rows; row += Rows)
      add_dot_tile<T, Rows, Streams>(p, row, col, run, ahead);
  }
}

// A tile's sums must fit in the registers. AVX-512 has 32 of those, and SSE2 and AVX2 have 16.
constexpr int tile_width = HWY_TARGET == HWY_AVX3 ? 4 : 2;

template <class T>
void add_dots(const ThinProduct& p) {
  if (p.rows > 1) return add_dots_in_streams<T, 4, tile_width>(p);
  add_dots_in_streams<T, 1, Elements<T>::is_quantized ? 4 : 8>(p);
}

// Adds to `Rows` rows and `Vectors` vectors of the output the rows of `b` from `begin` up to `end`.
// A tile of one vector may be cut short by the last column.
template <class T, int Rows, int Vectors>
HWY_INLINE void add_row_tile(const ThinProduct& p, int64_t row, int64_t col, int64_t begin,
                             int64_t end, int64_t ahead) {
  using B = Elements<T>;
  const int64_t count = Vectors == 1 ? HWY_MIN(float_lanes, p.cols - col) : float_lanes;
  const float* a[Rows];
  Floats sums[Rows * Vectors];
  HWY_UNROLL(4)
  for (int i = 0; i < Rows; ++i) a[i] = p.a[HWY_MIN(row + i, p.rows - 1)];
  HWY_UNROLL(16)
  for (Floats& sum : sums) sum = hn::Zero(FloatTag());
  for (int64_t at = begin; at < end; ++at) {
    HWY_UNROLL(4)
    for (int j = 0; j < Vectors; ++j) {
      const char* from = p.b[at] + B::bytes(col + j * float_lanes);
      prefetch_ahead(from, ahead);
      const Floats b = count == float_lanes ? B::load(from) : B::load_first(from, count);
      HWY_UNROLL(4)
      for (int i = 0; i < Rows; ++i)
        sums[i * Vectors + j] = hn::MulAdd(hn::Set(FloatTag(), a[i][at]), b, sums[i * Vectors + j]);
    }
  }
  HWY_UNROLL(16)
  for (int k = 0; k < Rows * Vectors; ++k) {
    if (row + k / Vectors >= p.rows) continue;
    float* to = p.out[row + k / Vectors] + col + k % Vectors * float_lanes;
    hn::StoreN(hn::Add(hn::LoadN(FloatTag(), to, count), sums[k]), FloatTag(), to, count);
  }
}

template <class T, int Rows, int Vectors>
[[gnu::flatten]] void add_rows_in_bands(const ThinProduct p) {
  // Each of a band's rows is a stream, unless they are so short that the band stays in the L1
  // cache.
  const bool are_short = p.cols <= 128;
  const int64_t band = are_short ? 16 : 8;
  const int64_t ahead = are_short ? band * p.b.pitch : 512;
  for (int64_t begin = 0; begin < p.depth; begin += band) {
    const int64_t end = HWY_MIN(begin + band, p.depth);
    for (int64_t row = 0; row < p.rows; row += Rows) {
      int64_t col = 0;
      for (; col + Vectors * float_lanes <= p.cols; col += Vectors * float_lanes)
        add_row_tile<T, Rows, Vectors>(p, row, col, begin, end, ahead);
      for (; col < p.cols; col += float_lanes)
        add_row_tile<T, Rows, 1>(p, row, col, begin, end, ahead);
    }
  }
}

template <class T>
void add_scaled_rows(const ThinProduct& p) {
  if (p.rows > 1) return add_rows_in_bands<T, 4, tile_width>(p);
  add_rows_in_bands<T, 1, 4>(p);
}

ThinLoops loops_for(PD_DataType dtype) {
  switch (dtype) {
    case PD_DTYPE_FLOAT16:
      return {add_dots<float16>, add_scaled_rows<float16>};
    case PD_DTYPE_BFLOAT16:
      return {add_dots<bfloat16>, add_scaled_rows<bfloat16>};
    case PD_DTYPE_INT8:
      return {add_dots<int8_t>, nullptr};
    case PD_DTYPE_UINT8:
      return {add_dots<uint8_t>, nullptr};
    default:
      return {add_dots<float>, add_scaled_rows<float>};
  }
}

}  // namespace
}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pd::plugins::host {

ThinLoops thin_loops([[maybe_unused]] Target target, PD_DataType dtype) {
  return PD_COPY_FOR_TARGET(target, loops_for)(dtype);
}

}  // namespace pd::plugins::host
#endif
