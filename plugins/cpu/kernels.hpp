// The inner loops, compiled once per SIMD target. Arithmetic exists only for dense rows, and data
// movement only per element size, so the code does not grow as dtype pairs times loop shapes.
#ifndef PDPLUG_PLUGINS_CPU_KERNELS_HPP
#define PDPLUG_PLUGINS_CPU_KERNELS_HPP

#include <pdplug/numeric.hpp>

#include <cstdint>

#include "cpu/target.hpp"

// Goes before a loop whose iterations are independent, even when it works in place, so that the
// compiler vectorises it with no overlap check.
#ifdef __clang__
#define PD_INDEPENDENT_ITERATIONS
#else
#define PD_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

namespace pd::plugins::host {

inline constexpr int64_t cache_line = 64;

// Asks for the `bytes` bytes that start `ahead` bytes after `data`. They need not exist.
inline void prefetch_run(const void* data, int64_t ahead, int64_t bytes) {
  const uintptr_t start = reinterpret_cast<uintptr_t>(data) + ahead;
  for (int64_t i = 0; i < bytes; i += cache_line) {
    __builtin_prefetch(reinterpret_cast<const void*>(start + i));
  }
}

// A dtype's place in the tables, which is also its place in pd::AllTypes.
constexpr int dtype_slot(PD_DataType dtype) {
  return dtype <= PD_DTYPE_COMPLEX128 ? dtype - PD_DTYPE_BOOL : 15 + dtype - PD_DTYPE_FLOAT8_E4M3FN;
}
inline constexpr int dtype_slots = 17;

// Compilers make pd::size_of an indirect jump, which would double the cost of a tiny copy.
template <class... Ts>
inline constexpr uint8_t slot_sizes[] = {sizeof(Ts)...};
template <class... Ts>
constexpr int64_t slot_size(int slot, TypeList<Ts...>) {
  return slot_sizes<Ts...>[slot];
}
constexpr int64_t element_bytes(PD_DataType dtype) {
  return slot_size(dtype_slot(dtype), AllTypes{});
}

// Both work on `count` dense elements, and `out` may be exactly an input.
using ConvertRow = void (*)(void* out, const void* in, int64_t count);
using BinaryRow = void (*)(void* out, const void* a, const void* b, int64_t count);

// A row of this many elements is long enough for any kernel to use its vectors.
inline constexpr int64_t max_block = 64;

struct ConvertKernels {
  ConvertRow rows[dtype_slots][dtype_slots];  // [to][from]; null where the bits do not change
};

struct BinaryKernels {
  BinaryRow rows[2][dtype_slots];  // [op][dtype]
};

// A two-dimensional window on an operand. Its strides count elements.
struct Tile {
  char* data;
  int64_t row_stride;
  int64_t col_stride;
};

// Copies the bits of rows x cols elements between tiles that do not overlap.
using MoveTile = void (*)(const Tile& out, const Tile& in, int64_t rows, int64_t cols);

inline constexpr int64_t max_listed_cols = 1024;

// Element (r, c) is `rows[r] + cols[c]` bytes from `data`.
struct ListedTile {
  const char* data;
  const int64_t* rows;
  const int64_t* cols;
  // 16 bytes may be read at each element of a row whose offset is less than this.
  int64_t vector_limit;
};

// The same, into dense rows that start `out_rows[r]` bytes from `out`.
using GatherTile = void (*)(char* out, const int64_t* out_rows, const ListedTile& in, int64_t rows,
                            int64_t cols);

struct MoveKernels {
  MoveTile tiles[5];  // by the log2 of the element size
  GatherTile gathers[5];
  // A copy whose stores bypass the cache. Call `end_streaming` before another thread reads them.
  void (*stream)(char* out, const char* in, int64_t bytes);
  void (*end_streaming)();

  MoveTile for_size(int64_t size) const { return tiles[__builtin_ctzll(size)]; }
  GatherTile gather_for_size(int64_t size) const { return gathers[__builtin_ctzll(size)]; }
};

// Static tables. Run their functions only on a supported target.
const ConvertKernels& convert_kernels(Target target);
const BinaryKernels& binary_kernels(Target target);
const MoveKernels& move_kernels(Target target);

}  // namespace pd::plugins::host

#endif
