// rotary_embedding.
#include <algorithm>
#include <vector>

#include "cpu/kernels.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/rows.hpp"

namespace pd::plugins::host {
namespace {

// Finds where each row of `x` has its angles, which are dense and broadcast to those rows.
class AngleIndex {
 public:
  AngleIndex(Shape x, Shape angles) {
    int64_t stride = angles[angles.size() - 1];
    for (size_t back = 2; back <= angles.size(); ++back) {
      const int64_t size = angles[angles.size() - back];
      dims_.push_back({x[x.size() - back], size == 1 ? 0 : stride});
      stride *= size;
    }
  }

  int64_t operator[](int64_t row) const {
    int64_t first = 0;
    for (const auto& [size, stride] : dims_) {
      first += row % size * stride;
      row /= size;
    }
    return first;
  }

 private:
  struct Dim {
    int64_t size, stride;
  };
  std::vector<Dim> dims_;  // from the innermost
};

// `out` may be exactly `x`.
template <bool Interleaved, class W>
void turn_pairs(W* out, const W* x, const W* cos, const W* sin, int64_t pairs) {
  PD_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < pairs; ++i) {
    const int64_t first = Interleaved ? 2 * i : i;
    const int64_t second = first + (Interleaved ? 1 : pairs);
    const W a = x[first], b = x[second];
    out[first] = a * cos[i] - b * sin[i];
    out[second] = b * cos[i] + a * sin[i];
  }
}

void rotary_embedding(Context context, TensorRef x, TensorRef cos, TensorRef sin, bool interleaved,
                      TensorMut out) {
  const Argument result = output(context, out, x.dtype());
  if (x.size() == 0) return;
  const AxisSplit split = split_at(x.shape(), -1);
  const int64_t pairs = cos.shape()[cos.rank() - 1];
  const auto job = [=, index = AngleIndex(x.shape(), cos.shape())](Buffer to, Buffer from,
                                                                   Buffer cosines, Buffer sines) {
    visit_wide_float(from.dtype, [&](auto type) {
      using W = typename decltype(type)::type;
      const ReadAs<W> wide_cos(cosines), wide_sin(sines);
      const auto turn = interleaved ? turn_pairs<true, W> : turn_pairs<false, W>;
      for_each_row<W>(split, to, from, {}, [&](int64_t row, W* turned, const W* values, const W*) {
        const int64_t first = index[row];
        turn(turned, values, wide_cos.data() + first, wide_sin.data() + first, pairs);
        if (turned != values)
          std::copy(values + 2 * pairs, values + split.length, turned + 2 * pairs);
      });
    });
  };
  launch(context, {result, input(x), input(cos), input(sin)}, job);
}

}  // namespace

void register_rotary(Plugin& plugin) {
  plugin.kernel<rotary_embedding, FloatTypes>("rotary_embedding");
}

}  // namespace pd::plugins::host
