#include "cpu/ops/mapping.hpp"

#include <algorithm>

#include "common/tensor_loop.hpp"

namespace pd::plugins::host {
namespace {

// Runs a float row on 16-bit operands, a block at a time. An output of bool is left as it is.
struct WidenedRow {
  RowKernel inner;
  size_t operand_count;
  ConvertRow widen;
  ConvertRow narrow;  // null for bool

  static void run(const void* context, void* const* data, int64_t count) {
    constexpr int64_t block = 512;
    const WidenedRow self = *static_cast<const WidenedRow*>(context);
    alignas(64) float scratch[4][block];
    void* widened[4] = {scratch[0], scratch[1], scratch[2], scratch[3]};
    for (int64_t first = 0; first < count; first += block) {
      const int64_t size = std::min(block, count - first);
      for (size_t k = 1; k < self.operand_count; ++k)
        self.widen(scratch[k], static_cast<const uint16_t*>(data[k]) + first, size);
      if (self.narrow == nullptr) widened[0] = static_cast<bool*>(data[0]) + first;
      self.inner.run(self.inner.context, widened, size);
      if (self.narrow != nullptr)
        self.narrow(static_cast<uint16_t*>(data[0]) + first, scratch[0], size);
    }
  }
};

template <int N>
void launch_map_of(Context context, const Mapping& mapping, TensorMut out, DataType dtype,
                   Span<TensorRef> inputs) {
  Loop<N> loop;
  if (!prepare_elementwise(loop, context, out, dtype, inputs)) return;
  launch_loop(context, loop, [mapping](const Loop<N>& resolved) {
    const RowKernel kernel{mapping.row, mapping.functor};
    if (!mapping.widens) return map(resolved, kernel);
    const auto& casts = convert_kernels(default_target()).rows;
    constexpr int wide_slot = dtype_slot(PD_DTYPE_FLOAT32);
    const PD_DataType result = resolved.operands[0].dtype;
    const WidenedRow widened{kernel, N, casts[wide_slot][dtype_slot(resolved.operands[1].dtype)],
                             is_float(result) ? casts[dtype_slot(result)][wide_slot] : nullptr};
    map(resolved, {WidenedRow::run, &widened});
  });
}

}  // namespace

void launch_map(Context context, const Mapping& mapping, TensorMut out, DataType dtype,
                Span<TensorRef> inputs) {
  const auto launch_it = inputs.size() == 1   ? launch_map_of<2>
                         : inputs.size() == 2 ? launch_map_of<3>
                                              : launch_map_of<4>;
  launch_it(context, mapping, out, dtype, inputs);
}

}  // namespace pd::plugins::host
