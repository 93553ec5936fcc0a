#include "cpu/ops/mapping.hpp"

#include <algorithm>

#include "common/tensor_loop.hpp"

namespace pd::plugins::host {
namespace {

// Runs a float row on 16-bit operands, a block at a time. An output of bool is left as it is.
struct WidenedRow {
  RowKernel inner;
  Span<Operand> operands;

  static void run(const void* context, void* const* data, int64_t count) {
    constexpr int64_t block = 512;
    const RowKernel inner = static_cast<const WidenedRow*>(context)->inner;
    const Span<Operand> operands = static_cast<const WidenedRow*>(context)->operands;
    alignas(64) float scratch[4][block];
    void* widened[4];
    for (int64_t first = 0; first < count; first += block) {
      const int64_t size = std::min(block, count - first);
      const auto part = [&](size_t k) {
        return Buffer{data[k], operands[k].dtype, count}.part(first, size);
      };
      for (size_t k = 1; k < operands.size(); ++k) {
        convert_elements(buffer_of(scratch[k], size), part(k));
        widened[k] = scratch[k];
      }
      const bool rounds = is_float(operands[0].dtype);
      widened[0] = rounds ? scratch[0] : part(0).data;
      inner.run(inner.context, widened, size);
      if (rounds) write_block(part(0), scratch[0]);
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
    const WidenedRow widened{kernel, resolved.operands};
    map(resolved, mapping.widens ? RowKernel{WidenedRow::run, &widened} : kernel);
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
