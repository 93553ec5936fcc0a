// take_along_axis, put_along_axis and check_range.
//
// To reduce, put_along_axis sorts its indices, and then one thread combines all the values for an
// element, in their order. So it needs no atomics, rounds once, and gives the same result on every
// run.
#include "cuda/along_axis.hpp"
#include "cuda/items.hpp"
#include "cuda/run.hpp"
#include "cuda/sorted_pairs.hpp"
#include "cuda/values.hpp"

namespace pd::cuda {
namespace {

constexpr int kIndexed = AxisLoop::kIndexed;
constexpr int kIndices = AxisLoop::kIndices;
constexpr int kPlain = AxisLoop::kPlain;

struct CheckRangeItem {
  int64_t* out;
  plugins::Operand x;
  Range range;
  volatile ValueFault* fault;

  PD_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t value = index_at(x, i);
    if (!range.holds(value)) fault->raise_outside(range, value);
    out[i] = plugins::Maximum{}(plugins::Minimum{}(value, range.max), range.min);
  }
};

struct IndexReader {
  plugins::Operand indices;
  Range range;
  volatile ValueFault* fault;

  static IndexReader of(const AxisLoop& along) {
    return {along.loop.operands[kIndices],
            Range::named("indices", -along.axis_size, along.axis_size - 1), value_fault()};
  }

  // Returns the index, counted from the start. For a bad one it raises a fault, and returns -1.
  PD_HOST_DEVICE int64_t operator()(int64_t at) const {
    const int64_t index = index_at(indices, at);
    if (range.holds(index)) return index < 0 ? index - range.min : index;
    fault->raise_outside(range, index);
    return -1;
  }
};

// Copies an element out of the indexed tensor, or into it.
template <class Bits>
struct MoveItem {
  Bits* indexed;
  Bits* plain;
  bool takes;
  int64_t axis_stride;
  IndexReader read;
  Walk walk;

  PD_HOST_DEVICE void operator()(int64_t i) const {
    const Walk::Offsets at = walk(i);
    const int64_t index = read(at.of[kIndices]);
    Bits* own = plain + at.of[kPlain];
    if (index >= 0) {
      Bits* named = indexed + (at.of[kIndexed] + index * axis_stride);
      store_one(takes ? own : named, load_one(takes ? named : own));
    } else if (takes) {
      store_one(own, Bits{});
    }
  }
};

void queue_moves(const AxisLoop& along, bool takes, cudaStream_t stream) {
  const plugins::Operand* operands = along.loop.operands;
  visit_size(operands[kPlain].dtype, [&](auto size) {
    using Bits = Word<decltype(size)::value>;
    queue_items(MoveItem<Bits>{static_cast<Bits*>(operands[kIndexed].data),
                               static_cast<Bits*>(operands[kPlain].data), takes, along.axis_stride,
                               IndexReader::of(along), Walk(along.loop)},
                along.loop.numel(), stream);
  });
}

// A put's loop as [lines, length, width]. The length is along the axis. The width is that of the
// dims along which the indices only repeat, as for the rows of a table, so that each is sorted
// once.
struct PutShape {
  Walk walk;
  int64_t lines;
  int64_t length;
  int64_t width;
  int64_t axis_size;
  int64_t axis_stride;

  // A key is `line * axis_size + index`. This one is for a bad index.
  PD_HOST_DEVICE uint64_t no_key() const { return lines * axis_size; }
};

PutShape shape_of(const AxisLoop& put) {
  const Loop<3>& loop = put.loop;
  Loop<3> ordered;
  int64_t sizes[3] = {1, 1, 1};
  for (int group = 0; group < 3; ++group) {
    for (int d = 0; d < loop.rank; ++d) {
      if (group != (d == put.axis ? 1 : (loop.strides[kIndices][d] != 0 ? 0 : 2))) continue;
      for (int k = 0; k < 3; ++k) ordered.strides[k][ordered.rank] = loop.strides[k][d];
      ordered.dims[ordered.rank++] = loop.dims[d];
      sizes[group] *= loop.dims[d];
    }
  }
  return {Walk(ordered), sizes[0], sizes[1], sizes[2], put.axis_size, put.axis_stride};
}

struct PutKeyItem {
  Pairs pairs;
  IndexReader read;
  PutShape shape;

  PD_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t index = read(shape.walk(i * shape.width).of[kIndices]);
    pairs.keys[i] = index < 0 ? shape.no_key() : i / shape.length * shape.axis_size + index;
    pairs.positions[i] = i;
  }
};

template <class Total>
PD_HOST_DEVICE Total combine(Combine reduction, Total a, Total b) {
  if (reduction == Combine::multiply) return plugins::Multiply{}(a, b);
  if (reduction == Combine::least) return plugins::Minimum{}(a, b);
  return reduction == Combine::greatest ? plugins::Maximum{}(a, b) : plugins::Add{}(a, b);
}

// An item for each sorted pair and each column of the width. Of the pairs that have one key, only
// the last does an assignment, and only the first a reduction.
template <class Bits>
struct PutItem {
  Bits* out;
  const Bits* values;
  PD_DataType dtype;
  Combine reduction;
  bool include_self;
  Pairs pairs;
  PutShape shape;

  PD_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t pair = i / shape.width;
    const int64_t column = i - pair * shape.width;
    const uint64_t key = pairs.keys[pair];
    const bool assigns = reduction == Combine::assign;
    if (key == shape.no_key() || has_key(assigns ? pair + 1 : pair - 1, key)) return;
    const Walk::Offsets at = locate(pair, column);
    const int64_t index = static_cast<int64_t>(key) % shape.axis_size;
    Bits* target = out + (at.of[kIndexed] + index * shape.axis_stride);
    if (assigns) return store_one(target, load_one(values + at.of[kPlain]));
    if constexpr (sizeof(Bits) <= 8) {
      visit_computed<sizeof(Bits)>(
          dtype, [&](auto type) { reduce<typename decltype(type)::type>(target, pair, column); });
    }
  }

  template <class T>
  PD_HOST_DEVICE void reduce(Bits* target, int64_t first, int64_t column) const {
    using Total = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 8, int64_t, T>;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number here
    Total total = decode<T>(*target, dtype);
    int64_t terms = include_self ? 1 : 0;
    for (int64_t pair = first; has_key(pair, pairs.keys[first]); ++pair, ++terms) {
      const Total value = decode<T>(values[locate(pair, column).of[kPlain]], dtype);
      total = terms > 0 ? combine(reduction, total, value) : value;
    }
    if (reduction == Combine::mean) total /= static_cast<Total>(terms);
    *target = encode<Bits>(convert<T>(total), dtype);
  }

  PD_HOST_DEVICE bool has_key(int64_t pair, uint64_t key) const {
    return pair >= 0 && pair < shape.lines * shape.length && pairs.keys[pair] == key;
  }

  PD_HOST_DEVICE Walk::Offsets locate(int64_t pair, int64_t column) const {
    return shape.walk(pairs.positions[pair] * shape.width + column);
  }
};

}  // namespace

void queue_check_range(int64_t* out, plugins::Operand x, int64_t count, const Range& range,
                       cudaStream_t stream) {
  queue_items(CheckRangeItem{out, x, range, value_fault()}, count, stream);
}

void queue_take(const AxisLoop& take, cudaStream_t stream) { queue_moves(take, true, stream); }

void queue_put(const AxisLoop& put, Combine reduction, bool include_self, cudaStream_t stream) {
  const plugins::Operand* operands = put.loop.operands;
  const PD_DataType dtype = operands[kPlain].dtype;
  // Assignments may race, unless an element is written in two halves, which could then be mixed.
  if (reduction == Combine::assign && dtype != PD_DTYPE_COMPLEX64 && dtype != PD_DTYPE_COMPLEX128)
    return queue_moves(put, false, stream);

  const PutShape shape = shape_of(put);
  const int64_t count = shape.lines * shape.length;
  SortedPairs order(count, stream);
  queue_items(PutKeyItem{order.pairs(), IndexReader::of(put), shape}, count, stream);
  // With one index to a line, no two name the same element.
  if (shape.length > 1) order.sort(bit_width(shape.no_key()));
  visit_size(dtype, [&](auto size) {
    using Bits = Word<decltype(size)::value>;
    queue_items(PutItem<Bits>{static_cast<Bits*>(operands[kIndexed].data),
                              static_cast<const Bits*>(operands[kPlain].data), dtype, reduction,
                              include_self, order.pairs(), shape},
                count * shape.width, stream);
  });
}

}  // namespace pd::cuda
