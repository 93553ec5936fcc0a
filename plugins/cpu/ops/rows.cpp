// Rows that are not dense, or not of the working type, pass through scratch memory a slab at a
// time.
#include "cpu/ops/rows.hpp"

#include <algorithm>
#include <memory>

#include "common/tensor_loop.hpp"
#include "cpu/engine.hpp"

namespace pd::plugins::host {
namespace {

// Enough to share between threads, and little enough to stay in their caches.
constexpr int64_t slab_elements = 256 * 1024;

void run_lines(const Buffer (&operands)[3], int64_t length, int64_t first_row,
               LineFunction function, const void* body) {
  const int64_t row_bytes = length * static_cast<int64_t>(size_of(operands[0].dtype));
  parallel_items(operands[0].size / length, 4 * row_bytes, [&](int64_t begin, int64_t end) {
    void* data[3] = {};
    for (int k = 0; k < 3 && operands[k]; ++k) data[k] = operands[k].as<char>() + begin * row_bytes;
    function(body, first_row + begin, end - begin, data);
  });
}

}  // namespace

void swap_last_dims(Buffer to, Buffer from, int64_t outer, int64_t rows, int64_t cols) {
  Loop<2> loop;
  set_dense_dims(loop, {outer, cols, rows});
  loop.operands[0] = {to.data, to.dtype};
  loop.operands[1] = {from.data, from.dtype};
  loop.strides[1][0] = rows * cols;
  loop.strides[1][1] = 1;
  loop.strides[1][2] = cols;
  simplify(loop);
  copy(loop);
}

void for_each_line(AxisSplit split, PD_DataType working, const Buffer (&operands)[3],
                   LineFunction function, const void* body) {
  if (operands[0].size == 0) return;
  const auto is_ready = [&](Buffer buffer) { return !buffer || buffer.dtype == working; };
  if (split.inner == 1 && std::all_of(operands, operands + 3, is_ready)) {
    return run_lines(operands, split.length, 0, function, body);
  }
  const int64_t plane = split.length * split.inner;
  const int64_t planes = std::clamp<int64_t>(slab_elements / plane, 1, split.outer);
  const int inputs = operands[2] ? 2 : 1;
  const int64_t room = planes * plane * inputs;
  const std::unique_ptr<char[]> memory(new char[room * size_of(working)]);
  const Buffer scratch{memory.get(), working, room};
  for (int64_t first = 0; first < split.outer; first += planes) {
    const int64_t count = std::min(planes, split.outer - first);
    const auto slab = [&](int k) { return operands[k].part(first * plane, count * plane); };
    Buffer staged[3];
    for (int k = 1; k <= inputs; ++k) {
      staged[k] = scratch.part((k - 1) * count * plane, count * plane);
      swap_last_dims(staged[k], slab(k), count, split.length, split.inner);
    }
    staged[0] = staged[1];
    run_lines(staged, split.length, first * split.inner, function, body);
    swap_last_dims(slab(0), staged[0], count, split.inner, split.length);
  }
}

}  // namespace pd::plugins::host
