#include "cuda/layers.hpp"
#include "cuda/resources.hpp"
#include "cuda/words.hpp"

namespace pd::cuda {
namespace {

struct Lookup {
  int64_t count;
  int64_t rows;
  int64_t padding;
  int64_t units_per_row;
  volatile ValueFault* fault;
};

// A warp copies a row, as units of whatever size its alignment allows. A bad index gives zeros.
template <class Unit, class Index>
__global__ void __launch_bounds__(kThreads)
    gather_rows(const Index* indices, const Unit* table, Unit* out, Lookup lookup) {
  constexpr int kWarps = kThreads / 32;
  for (int64_t i = int64_t{blockIdx.x} * kWarps + threadIdx.x / 32; i < lookup.count;
       i += int64_t{gridDim.x} * kWarps) {
    const int64_t row = indices[i];
    const bool valid = row >= 0 && row < lookup.rows;
    if (!valid && threadIdx.x % 32 == 0) {
      lookup.fault->index = row;
      lookup.fault->rows = lookup.rows;
      lookup.fault->raise(ValueFault::kEmbeddingIndex);
    }
#pragma unroll 4
    for (int64_t unit = threadIdx.x % 32; unit < lookup.units_per_row; unit += 32) {
      out[i * lookup.units_per_row + unit] =
          valid && row != lookup.padding ? table[row * lookup.units_per_row + unit] : Unit{};
    }
  }
}

}  // namespace

void embedding(Context context, TensorRef x, TensorRef weight, int64_t padding_idx, TensorMut out) {
  void* result = context.allocate(out, weight.dtype());
  if (x.size() == 0) return;
  const size_t row_bytes = static_cast<size_t>(weight.shape()[1]) * size_of(weight.dtype());
  visit_among(TypeList<int32_t, int64_t>{}, x.dtype(), [&](auto index_type) {
    visit_unit(row_bytes, weight.raw_data(), result, [&](auto unit) {
      using Unit = decltype(unit);
      const Lookup lookup{x.size(), weight.shape()[0], padding_idx,
                          static_cast<int64_t>(row_bytes / sizeof(Unit)), value_fault()};
      gather_rows<<<blocks_for(x.size() * 32), kThreads, 0, context.stream<cudaStream_t>()>>>(
          x.data<typename decltype(index_type)::type>(),
          static_cast<const Unit*>(weight.raw_data()), static_cast<Unit*>(result), lookup);
      check_launch();
    });
  });
}

}  // namespace pd::cuda
