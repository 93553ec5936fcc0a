// From a loop to launches. `launch(kernel, blocks)` runs one: on a stream in the plugin, and thread
// by thread on the host in the tests.
#pragma once

#include "cuda/map_kernels.hpp"
#include "cuda/operations.hpp"
#include "cuda/tile_kernel.hpp"

namespace pd::cuda {

template <class Visit, int... Sizes>
void visit_size(PD_DataType dtype, const Visit& visit, std::integer_sequence<int, Sizes...>) {
  ((size_of(dtype) == Sizes ? visit(std::integral_constant<int, Sizes>{}) : void()), ...);
}

template <class Visit>
void visit_size(PD_DataType dtype, const Visit& visit) {
  visit_size(dtype, visit, std::integer_sequence<int, 1, 2, 4, 8, 16>{});
}

template <class Operation, int N, class Launch>
void run_map(const Operation& operation, const Loop<N>& piece, const Launch& launch) {
  const MapKernel<Operation> common{operation, plan_map(piece)};
  const auto run = [&](const auto& kernel) {
    launch(kernel, ceil_div<uint32_t>(common.plan.count, kThreads * kernel.kPerThread));
  };
  if (common.plan.by_rows) return run(RowsKernel<Operation>{common});
  run(ElementsKernel<Operation>{common});
}

template <class Launch>
void run_copy(const Loop<2>& loop, const Launch& launch) {
  const PD_DataType to = loop.operands[0].dtype;
  const PD_DataType from = loop.operands[1].dtype;
  visit_size(to, [&](auto out_size) {
    visit_size(from, [&](auto in_size) {
      using Cast = CastOperation<decltype(out_size)::value, decltype(in_size)::value>;
      const Cast cast{to, from};
      for_each_piece(loop, [&](const Loop<2>& piece) {
        if (const auto tiles = plan_tiles(piece))
          return launch(TileKernel<Cast>{cast, *tiles}, tiles->blocks);
        run_map(cast, piece, launch);
      });
    });
  });
}

template <class Launch>
void run_fill(const Loop<1>& loop, const plugins::Element& value, const Launch& launch) {
  visit_size(loop.operands[0].dtype, [&](auto size) {
    FillOperation<decltype(size)::value> fill{};
    std::memcpy(&fill.value, value.bytes, sizeof fill.value);
    for_each_piece(loop, [&](const Loop<1>& piece) { run_map(fill, piece, launch); });
  });
}

template <class Launch>
void run_binary(plugins::BinaryOp op, const Loop<3>& loop, const Launch& launch) {
  const PD_DataType dtype = loop.operands[0].dtype;
  visit_size(dtype, [&](auto size) {
    constexpr int kSize = decltype(size)::value;
    for_each_piece(loop, [&](const Loop<3>& piece) {
      if (op == plugins::BinaryOp::add)
        return run_map(BinaryOperation<kSize, plugins::Add>{dtype}, piece, launch);
      run_map(BinaryOperation<kSize, plugins::Multiply>{dtype}, piece, launch);
    });
  });
}

}  // namespace pd::cuda
