// argsort. All the elements are sorted by value at once, and then by their line. The sort is
// stable, so the second leaves each line in the order that the first gave it.
#include <cmath>

#include "cuda/grids.hpp"
#include "cuda/items.hpp"
#include "cuda/run.hpp"
#include "cuda/sorted_pairs.hpp"
#include "cuda/values.hpp"

namespace pd::cuda {
namespace {

// Where element `position` of [outer, inner, length] is in the tensor, [outer, length, inner].
PD_HOST_DEVICE inline int64_t offset_of(int64_t position, AxisSplit shape) {
  const int64_t line = position / shape.length;
  const int64_t along = position - line * shape.length;
  return (line / shape.inner * shape.length + along) * shape.inner + line % shape.inner;
}

// Keys have as many bits as the elements, and are ordered as their values are.
template <class Bits>
struct ValueKeyItem {
  Pairs pairs;
  const Bits* x;
  PD_DataType dtype;
  AxisSplit shape;
  bool descending;

  PD_HOST_DEVICE void operator()(int64_t i) const {
    const Bits word = x[offset_of(i, shape)];
    Bits key = 0;
    visit_computed<sizeof(Bits)>(
        dtype, [&](auto type) { key = key_of<typename decltype(type)::type>(word); });
    pairs.keys[i] = descending ? static_cast<Bits>(~key) : key;
    pairs.positions[i] = i;
  }

  // The two zeros are equal, and so are all NaNs, at the top.
  template <class T>
  PD_HOST_DEVICE Bits key_of(Bits word) const {
    constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(decode<T>(word, dtype))) return static_cast<Bits>(kSign | (kSign - 1));
      const Bits magnitude = word & (kSign - 1);
      return static_cast<Bits>(word & kSign ? kSign - magnitude : kSign + magnitude);
    } else if constexpr (std::is_signed_v<T>) {
      return static_cast<Bits>(word ^ kSign);
    } else {
      return decode<T>(word, dtype);
    }
  }
};

struct LineKeyItem {
  Pairs pairs;
  int64_t length;

  PD_HOST_DEVICE void operator()(int64_t i) const { pairs.keys[i] = pairs.positions[i] / length; }
};

template <class Bits>
struct SortedItem {
  Bits* out;
  int64_t* indices;
  const Bits* x;
  const int64_t* positions;
  AxisSplit shape;

  PD_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t at = offset_of(i, shape);
    out[at] = x[offset_of(positions[i], shape)];
    indices[at] = positions[i] % shape.length;
  }
};

}  // namespace

void queue_argsort(void* out, int64_t* indices, Operand x, AxisSplit shape, bool descending,
                   cudaStream_t stream) {
  const int64_t lines = shape.outer * shape.inner;
  const int64_t count = lines * shape.length;
  const auto queue = [&](auto size) {
    using Bits = Word<decltype(size)::value>;
    const auto* words = static_cast<const Bits*>(x.data);
    SortedPairs order(count, stream);
    queue_items(ValueKeyItem<Bits>{order.pairs(), words, x.dtype, shape, descending}, count,
                stream);
    order.sort(8 * size);
    if (lines > 1) {
      queue_items(LineKeyItem{order.pairs(), shape.length}, count, stream);
      order.sort(bit_width(lines - 1));
    }
    queue_items(
        SortedItem<Bits>{static_cast<Bits*>(out), indices, words, order.pairs().positions, shape},
        count, stream);
  };
  visit_size(x.dtype, queue, OrderedSizes{});
}

}  // namespace pd::cuda
