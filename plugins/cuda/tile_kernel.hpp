// The transposing kernel, as what one thread of one block does. For host and device.
//
// A block reads a tile along the input's rows, casts it, and puts it in shared memory. After a
// barrier it writes the tile along the output's rows. So both sides move whole sectors, in a single
// pass.
#pragma once

#include "cuda/plan.hpp"

namespace pd::cuda {

template <int N>
using Count = std::integral_constant<int, N>;

template <class Cast>
struct TileKernel {
  using Out = typename Cast::Out;
  using In = typename Cast::In;
  static constexpr int kWidest = sizeof(Out) > sizeof(In) ? sizeof(Out) : sizeof(In);
  static constexpr int kShare = tile_share(kWidest);
  static constexpr int kLanes = lanes_for(kWidest);

  struct alignas(kVectorBytes) Shared {
    Out tile[tile_capacity(kWidest)];
  };

  // The block's place, and how much of its tile lies inside the tensor.
  struct Block {
    int32_t out_offset, in_offset;
    int32_t along_a, along_b;
  };

  Cast cast;
  TilePlan plan;

  PD_HOST_DEVICE Block locate(uint32_t block) const {
    uint32_t index[1] = {block};
    Offsets<4> origin[1];
    plan.origin.locate(index, origin);
    const int32_t left_a = plan.size_a - origin[0].of[2];
    const int32_t left_b = plan.size_b - origin[0].of[3];
    return {origin[0].of[0], origin[0].of[1], left_a < plan.tile_a ? left_a : plan.tile_a,
            left_b < plan.tile_b ? left_b : plan.tile_b};
  }

  PD_HOST_DEVICE void read(const Block& block, uint32_t thread, Shared& shared) const {
    const TileSide& side = plan.in;
    const auto each_access = [&](const auto& visit) {
      walk(side, block.along_a, block.along_b, thread, visit);
    };
    const In* source = static_cast<const In*>(side.data) + block.in_offset;
    In in[1][kShare] = {};
    each_access([&](auto lanes, int i, int32_t global, int32_t) {
      if constexpr (decltype(lanes)::value == 1) {
        in[0][i] = load_one(source + global);
      } else {
        load_vector<kLanes>(&in[0][i], source + global);
      }
    });
    Out out[kShare];
    cast(out, in);
    each_access([&](auto lanes, int i, int32_t, int32_t at) {
      in_shared(side, lanes, at, [&](auto run, int lane, int32_t slot) {
        store_vector<decltype(run)::value>(&shared.tile[slot], &out[i + lane]);
      });
    });
  }

  PD_HOST_DEVICE void write(const Block& block, uint32_t thread, const Shared& shared) const {
    const TileSide& side = plan.out;
    Out* target = static_cast<Out*>(side.data) + block.out_offset;
    walk(side, block.along_b, block.along_a, thread,
         [&](auto lanes, int, int32_t global, int32_t at) {
           Out values[decltype(lanes)::value];
           in_shared(side, lanes, at, [&](auto run, int lane, int32_t slot) {
             load_vector<decltype(run)::value>(&values[lane], &shared.tile[slot]);
           });
           if constexpr (decltype(lanes)::value == 1) {
             store_one(target + global, values[0]);
           } else {
             store_vector<kLanes>(target + global, values);
           }
         });
  }

  // Calls `visit(Count<elements>, first register, global offset, shared offset)` for each of the
  // thread's accesses to global memory.
  template <class Visit>
  PD_HOST_DEVICE static void walk(const TileSide& side, int32_t rows, int32_t length,
                                  uint32_t thread, const Visit& visit) {
    const auto by = [&](auto lanes) {
      constexpr int kStep = decltype(lanes)::value;
      PD_UNROLL
      for (int step = 0; step < kShare / kStep; ++step) {
        const uint32_t unit = step * kThreads + thread;
        const auto row = static_cast<int32_t>(side.units_per_row.quotient(unit));
        const auto column = static_cast<int32_t>((unit - row * side.units_per_row.divisor) * kStep);
        if (side.is_packed ? column < length * rows : row < rows && column < length) {
          visit(lanes, step * kStep, row * side.row_stride + column * side.element_stride,
                row * side.shared_row_stride + column * side.shared_element_stride);
        }
      }
    };
    side.is_vector ? by(Count<kLanes>{}) : by(Count<1>{});
  }

  // Covers those elements in shared memory with the widest accesses that their alignment allows, as
  // `visit(Count<elements>, first lane, shared offset)`. Narrow ones queue up on the banks.
  template <int Lanes, class Visit>
  PD_HOST_DEVICE static void in_shared(const TileSide& side, Count<Lanes>, int32_t at,
                                       const Visit& visit) {
    const auto by = [&](auto run) {
      PD_UNROLL
      for (int lane = 0; lane < Lanes; lane += decltype(run)::value)
        visit(run, lane, at + lane * side.shared_element_stride);
    };
    constexpr int kPerBank = sizeof(Out) >= 4 ? 1 : 4 / sizeof(Out);
    if (Lanes > 1 && side.is_packed) return by(Count<Lanes>{});
    if (Lanes > 1 && kPerBank > 1 && side.shared_element_stride == 1)
      return by(Count<(kPerBank < Lanes ? kPerBank : Lanes)>{});
    by(Count<1>{});
  }
};

}  // namespace pd::cuda
