// Choosing a kernel for a loop, and working out its parameters. Plain host code.
#pragma once

#include <algorithm>
#include <optional>

#include "common/loop.hpp"
#include "cuda/words.hpp"

namespace pd::cuda {

using plugins::Loop;

// For the two map kernels. In one by rows, an index counts vectors; otherwise it counts elements.
template <int N>
struct MapPlan {
  void* data[N];
  uint32_t count;
  bool by_rows;
  bool is_vector[N];       // by rows: the operand's neighbours come in one access
  Offsets<N> lane_stride;  // by rows: otherwise, the step between them
  Indexer<N> indexer;
};

// How a block walks its tile in the input or in the output: in rows along that side's fastest dim.
struct TileSide {
  void* data;
  Divider units_per_row;  // vectors or elements
  int32_t row_stride;
  int32_t element_stride;
  int32_t shared_row_stride;
  int32_t shared_element_stride;
  bool is_vector;
  bool is_packed;  // short rows that follow one another in memory, walked as one long row
};

// A transpose between dim A, the output's fastest, and dim B, the input's.
struct TilePlan {
  TileSide out;
  TileSide in;
  int32_t size_a, size_b;
  int32_t tile_a, tile_b;
  uint32_t blocks;
  Indexer<4> origin;  // of a block's tile: in the output, in the input, along A and along B
};

// The elements that each thread moves through a tile, and the tile's room with its padding.
PD_HOST_DEVICE constexpr int tile_share(int widest_size) {
  return widest_size == 1 ? 32 : (widest_size <= 4 ? 16 : 64 / widest_size);
}
PD_HOST_DEVICE constexpr int tile_capacity(int widest_size) {
  return kThreads * tile_share(widest_size) * 9 / 8;
}

// These take a simplified loop that fits one launch.
template <int N>
MapPlan<N> plan_map(const Loop<N>& loop);
std::optional<TilePlan> plan_tiles(const Loop<2>& loop);

struct Cut {
  int dim;
  int64_t at;
};

// Where to cut a loop that is too large for one launch, or whose ragged end keeps it from using
// vectors. Nothing if it should run as it is.
template <int N>
std::optional<Cut> plan_cut(const Loop<N>& loop);

// Calls `run` on simplified pieces that together are the loop, and that each fit one launch.
template <int N, class Run>
void for_each_piece(const Loop<N>& loop, const Run& run) {
  const std::optional<Cut> cut = plan_cut(loop);
  if (!cut) return run(loop);
  Loop<N> head = loop;
  Loop<N> tail = loop;
  head.dims[cut->dim] = cut->at;
  tail.dims[cut->dim] -= cut->at;
  for (int k = 0; k < N; ++k) plugins::advance(tail, k, cut->dim, cut->at);
  for (Loop<N>* piece : {&head, &tail}) {
    simplify(*piece);
    for_each_piece(*piece, run);
  }
}

}  // namespace pd::cuda
