// put_along_axis. In place, its time and memory follow the indices and not the tensor.
#include <algorithm>
#include <string_view>
#include <vector>

#include "common/combine.hpp"
#include "common/tensor_loop.hpp"
#include "cpu/engine.hpp"
#include "cpu/ops/axis_walk.hpp"
#include "cpu/ops/index_mover.hpp"
#include "cpu/ops/ops.hpp"

namespace pd::plugins::host {
namespace {

// Links the positions of a line that hold the same index, through a hash table.
class IndexChains {
 public:
  static constexpr int64_t kEnd = -1;

  // Returns false if an index is out of range.
  bool build(const IndexRun& line) {
    size_t slots = 2;
    while (slots < 2 * static_cast<size_t>(std::min(line.count, line.axis_size))) slots *= 2;
    firsts_.assign(slots, kEnd);
    next_.resize(line.count);
    // With a slot for every index there are no collisions.
    const bool is_direct = static_cast<size_t>(line.axis_size) <= slots;
    for (int64_t i = line.count - 1; i >= 0; --i) {
      if (!line.is_in_range(i)) return false;
      const int64_t index = line.index(i);
      size_t slot = is_direct ? index : (index * uint64_t{0x9e3779b97f4a7c15} >> 24U) & (slots - 1);
      while (firsts_[slot] != kEnd && line.index(firsts_[slot]) != index)
        slot = (slot + 1) & (slots - 1);
      next_[i] = std::exchange(firsts_[slot], i);
    }
    return true;
  }

  // The first position of each chain, in no order, with kEnd here and there.
  const std::vector<int64_t>& firsts() const { return firsts_; }
  int64_t after(int64_t position) const { return next_[position]; }

 private:
  std::vector<int64_t> firsts_;
  std::vector<int64_t> next_;
};

// Combines all the values of one element as W, which is double, int64_t or uint64_t, and then
// writes the element once.
template <class W>
class Combiner {
 public:
  template <class T>
  Combiner(Type<T>, Combine combine, bool include_self)
      : combine_(combine), include_self_(include_self) {
    read_ = [](Strand from, int64_t count, W* to) {
      for (int64_t i = 0; i < count; ++i) to[i] = convert<W>(load(from.at<T>(i)));
    };
    write_ = [](Strand to, int64_t count, const W* from) {
      for (int64_t i = 0; i < count; ++i) *to.at<T>(i) = convert<T>(from[i]);
    };
  }

  // Stops and returns false at an index out of range.
  bool operator()(const IndexTile& tile) const {
    // Lines that share their indices are combined side by side.
    constexpr int64_t max_width = 512;
    const int64_t together = tile.first_row.indices.step == 0 ? max_width : 1;
    IndexChains chains;
    W totals[max_width];
    W values[max_width];
    for (int64_t column = 0; column < tile.first_row.count; column += together) {
      const int64_t width = std::min(together, tile.first_row.count - column);
      const IndexRun line = tile.line(column);
      if (!chains.build(line)) return false;
      for (const int64_t first : chains.firsts()) {
        if (first == IndexChains::kEnd) continue;
        const Strand target{line.named(first), tile.first_row.indexed.step};
        int64_t terms = 0;
        if (include_self_) {
          read_(target, width, totals);
          ++terms;
        }
        for (int64_t i = first; i != IndexChains::kEnd; i = chains.after(i), ++terms) {
          read_({line.plain.at(i), tile.first_row.plain.step}, width, terms ? values : totals);
          if (terms > 0) fold(totals, values, width);
        }
        if (combine_ == Combine::mean) {
          for (int64_t k = 0; k < width; ++k) totals[k] /= static_cast<W>(terms);
        }
        write_(target, width, totals);
      }
    }
    return true;
  }

 private:
  void fold(W* totals, const W* values, int64_t width) const {
    using Wrapping = std::conditional_t<std::is_integral_v<W>, uint64_t, W>;
    const auto apply = [&](auto function) {
      for (int64_t k = 0; k < width; ++k)
        totals[k] = static_cast<W>(function(totals[k], values[k]));
    };
    // `a != a` is true only of a NaN, which wins.
    // NOLINTBEGIN(misc-redundant-expression)
    if (combine_ == Combine::least) return apply([](W a, W b) { return a <= b || a != a ? a : b; });
    if (combine_ == Combine::greatest)
      return apply([](W a, W b) { return a >= b || a != a ? a : b; });
    // NOLINTEND(misc-redundant-expression)
    if (combine_ == Combine::multiply) return apply([](Wrapping a, Wrapping b) { return a * b; });
    apply([](Wrapping a, Wrapping b) { return a + b; });
  }

  Combine combine_;
  bool include_self_;
  void (*read_)(Strand from, int64_t count, W* to);
  void (*write_)(Strand to, int64_t count, const W* from);
};

using TileFunction = std::function<bool(const IndexTile&)>;

TileFunction tile_function(PD_DataType dtype, Combine combine, bool include_self, int64_t total) {
  // These values can go straight to their elements, one at a time.
  if (combine == Combine::assign) return IndexMover(IndexMover::Move::put, dtype, total);
  if (combine == Combine::add && include_self && IndexMover::can_add(dtype))
    return IndexMover(IndexMover::Move::add, dtype, total);
  return visit_dtype(dtype, [&](auto type) -> TileFunction {
    using T = typename decltype(type)::type;
    if constexpr (is_among<T, FloatTypes>) {
      return Combiner<double>(type, combine, include_self);
    } else if constexpr (std::is_integral_v<T>) {
      using W = std::conditional_t<std::is_same_v<T, uint64_t>, uint64_t, int64_t>;
      return Combiner<W>(type, combine, include_self);
    } else {
      fail(PD_ERROR_WRONG_TYPE, "input 'arr' is ", dtype, ", so 'reduce' must be 'assign'");
    }
  });
}

void put_along_axis(Context context, TensorRef arr, TensorRef indices, TensorRef values,
                    int32_t axis, std::string_view reduce, bool include_self, TensorMut out) {
  require(values.dtype() == arr.dtype(), "input 'values' is ", values.dtype(), ", but 'arr' is ",
          arr.dtype());
  const TileFunction combine =
      tile_function(arr.dtype(), combine_named(reduce), include_self, indices.size());
  Loop<2> start;
  const bool has_elements = prepare_elementwise(start, context, out, arr.dtype(), {arr});
  const AxisWalk walk(out, indices, values, axis);
  const bool in_place = arr.raw_data() == out.raw_data() && arr.strides() == out.strides();
  if (has_elements && !in_place)
    launch_loop(context, start, [](const Loop<2>& resolved) { copy(resolved); });
  if (indices.size() == 0) return;
  const auto job = [walk, combine, in_place](Buffer to, Buffer ids, Buffer from) {
    if (in_place) walk.check(ids);  // first, so that a bad index leaves the tensor as it was
    walk.for_each_tile(to, ids, from, AxisWalk::Lines::whole, combine);
  };
  launch(context, {input(TensorRef(out)), input(indices), input(values)}, job);
}

}  // namespace

void register_scatter(Plugin& plugin) {
  plugin.kernel<put_along_axis, AllTypes>("put_along_axis", indexed_by(1).strided());
}

}  // namespace pd::plugins::host
