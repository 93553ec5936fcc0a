// argsort and topk. Each element becomes an unsigned key whose order is the one wanted, so one sort
// serves every dtype. Equal keys always keep their order.
#include <algorithm>
#include <limits>
#include <vector>

#include "common/axes.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "cpu/ops/rank_loops.hpp"

namespace pd::plugins::host {
namespace {

// Turns the bits of an element into its key. A NaN is greater than infinity, and -0 equals 0.
template <class Bits>
class SortKeys {
 public:
  SortKeys(PD_DataType dtype, bool descending) : dtype_(dtype), flip_(descending ? kAllOnes : 0) {}

  template <class Key>
  void make(const Bits* line, int64_t step, int64_t count, Key* keys) const {
    const auto each = [&, flip = flip_](auto key_of) {
      if (step == 1) {  // apart, so that it is vectorised
        for (int64_t i = 0; i < count; ++i) keys[i] = static_cast<Bits>(key_of(line[i]) ^ flip);
      } else {
        for (int64_t i = 0; i < count; ++i)
          keys[i] = static_cast<Bits>(key_of(line[i * step]) ^ flip);
      }
    };
    if (dtype_ == PD_DTYPE_BOOL) return each([](Bits bits) -> Bits { return bits != 0; });
    if (!is_float(dtype_)) {
      const Bits sign = without_sign(dtype_) == dtype_ ? 0 : kSign;
      return each([sign](Bits bits) -> Bits { return bits ^ sign; });
    }
    each([infinity = infinity_bits()](Bits bits) -> Bits {
      const Bits magnitude = bits & (kSign - 1);
      const Bits key = bits & kSign ? kSign - magnitude : kSign + magnitude;
      return magnitude > infinity ? kAllOnes : key;
    });
  }

 private:
  static constexpr Bits kAllOnes = std::numeric_limits<Bits>::max();
  static constexpr Bits kSign = kAllOnes / 2 + 1;

  Bits infinity_bits() const {
    const unsigned exponent_bits =
        dtype_ == PD_DTYPE_FLOAT16 ? 5 : (dtype_ == PD_DTYPE_FLOAT64 ? 11 : 8);
    return static_cast<Bits>(kSign - (uint64_t{kSign} >> exponent_bits));
  }

  PD_DataType dtype_;
  Bits flip_;
};

// Sorts one line at a time, and keeps its memory between lines. Key must also hold a position.
template <class Key>
class LineSorter {
 public:
  struct Entry {
    Key key;
    Key position;
    bool operator<(const Entry& other) const {
      return key != other.key ? key < other.key : position < other.position;
    }
  };

  explicit LineSorter(int64_t length) : keys_(length) {}

  Key* keys() { return keys_.data(); }

  // Returns entries whose first `k` are the least of keys(), in order. `k` is not 0.
  const Entry* least(size_t k, size_t key_bytes) {
    k <= keys_.size() / 8 ? select(k) : take_all();
    if (entries_.size() <= 16 * key_bytes) {
      std::sort(entries_.begin(), entries_.end());
    } else {
      radix_sort(key_bytes);
    }
    return entries_.data();
  }

 private:
  void take_all() {
    entries_.resize(keys_.size());
    for (size_t i = 0; i < keys_.size(); ++i) entries_[i] = {keys_[i], static_cast<Key>(i)};
  }

  // Gathers the keys that are below a limit, which falls whenever enough have been gathered. They
  // stay in the order of their positions.
  void select(size_t k) {
    entries_.clear();
    size_t i = 0;
    for (; i < 2 * k; ++i) entries_.push_back({keys_[i], static_cast<Key>(i)});
    Key limit = keep_least(k);
    constexpr size_t block = 32;
    for (; i < keys_.size(); i += block) {
      const size_t end = std::min(i + block, keys_.size());
      unsigned below = 0;
      for (size_t j = i; j < end; ++j) below += keys_[j] < limit;
      if (below == 0) continue;
      for (size_t j = i; j < end; ++j) {
        if (keys_[j] < limit) entries_.push_back({keys_[j], static_cast<Key>(j)});
      }
      if (entries_.size() >= 2 * k) limit = keep_least(k);
    }
    keep_least(k);
  }

  // Drops all but the `k` least entries, and returns the greatest key that is left.
  Key keep_least(size_t k) {
    spare_ = entries_;
    std::nth_element(spare_.data(), spare_.data() + k - 1, spare_.data() + spare_.size());
    const Entry last = spare_[k - 1];
    const auto is_later = [&](const Entry& entry) { return last < entry; };
    entries_.erase(std::remove_if(entries_.begin(), entries_.end(), is_later), entries_.end());
    return last.key;
  }

  // A byte at a time, from the lowest.
  void radix_sort(size_t key_bytes) {
    spare_.resize(entries_.size());
    for (size_t shift = 0; shift < 8 * key_bytes; shift += 8) {
      const auto digit = [shift](const Entry& entry) { return entry.key >> shift & 255U; };
      size_t starts[256] = {};
      for (const Entry& entry : entries_) ++starts[digit(entry)];
      if (starts[digit(entries_[0])] == entries_.size()) continue;
      size_t total = 0;
      for (size_t& start : starts) total += std::exchange(start, total);
      for (const Entry& entry : entries_) spare_[starts[digit(entry)]++] = entry;
      entries_.swap(spare_);
    }
  }

  std::vector<Key> keys_;
  std::vector<Entry> entries_;
  std::vector<Entry> spare_;
};

// Gives each line of `to` and `positions` the first `k` of that line of `from`, once sorted.
struct SortJob {
  AxisSplit split;
  int64_t k;
  bool descending;

  void operator()(Buffer from, Buffer to, Buffer positions) const {
    if (to.size == 0) return;
    switch (size_of(from.dtype)) {
      case 1:
        return run<uint8_t>(from, to, positions);
      case 2:
        return run<uint16_t>(from, to, positions);
      case 4:
        return run<uint32_t>(from, to, positions);
      default:
        return run_with<uint64_t, uint64_t>(from, to, positions);
    }
  }

 private:
  template <class Bits>
  void run(Buffer from, Buffer to, Buffer positions) const {
    split.length <= UINT32_MAX ? run_with<Bits, uint32_t>(from, to, positions)
                               : run_with<Bits, uint64_t>(from, to, positions);
  }

  // Where a line starts, in a tensor whose lines have `length` elements.
  int64_t start_of(int64_t line, int64_t length) const {
    return line / split.inner * length * split.inner + line % split.inner;
  }

  template <class Bits, class Key>
  void sort_lines(Buffer from, Buffer to, Buffer positions, int64_t begin, int64_t end) const {
    const SortKeys<Bits> keys(from.dtype, descending);
    const int64_t step = split.inner;
    LineSorter<Key> sorter(split.length);
    for (int64_t line = begin; line < end; ++line) {
      const Bits* source = from.as<Bits>() + start_of(line, split.length);
      keys.make(source, step, split.length, sorter.keys());
      const auto* sorted = sorter.least(k, sizeof(Bits));
      const int64_t first = start_of(line, k);
      for (int64_t i = 0; i < k; ++i) {
        const auto position = static_cast<int64_t>(sorted[i].position);
        to.as<Bits>()[first + i * step] = source[position * step];
        positions.as<int64_t>()[first + i * step] = position;
      }
    }
  }

  // The same for short lines, a batch at a time. Each element goes straight to its rank.
  template <class Bits, class Key>
  void rank_lines(Buffer from, Buffer to, Buffer positions, int64_t begin, int64_t end) const {
    const SortKeys<Bits> maker(from.dtype, descending);
    const int64_t step = split.inner;
    const int64_t length = split.length;
    const auto kept = static_cast<Key>(k);
    constexpr int64_t room = 1024;
    Key keys[room];
    Key ranks[room];
    for (int64_t batch = begin; batch < end; batch += room / length) {
      const int64_t lines = std::min(room / length, end - batch);
      for (int64_t i = 0; i < lines; ++i)
        maker.make(from.as<Bits>() + start_of(batch + i, length), step, length, keys + i * length);
      rank_keys(ranks, keys, lines, length);
      for (int64_t i = 0; i < lines; ++i) {
        const Bits* source = from.as<Bits>() + start_of(batch + i, length);
        const int64_t first = start_of(batch + i, k);
        for (int64_t position = 0; position < length; ++position) {
          const Key rank = ranks[i * length + position];
          if (rank >= kept) continue;
          to.as<Bits>()[first + rank * step] = source[position * step];
          positions.as<int64_t>()[first + rank * step] = position;
        }
      }
    }
  }

  template <class Bits, class Key>
  void run_with(Buffer from, Buffer to, Buffer positions) const {
    // Up to this length, comparing every pair of keys in vectors is faster than a sort. Choosing a
    // few keys, or sorting by one byte, catches up sooner.
    const int64_t max_ranked = k <= split.length / 8 || sizeof(Bits) == 1 ? 64 : 128;
    const int64_t lines = split.outer * split.inner;
    parallel_items(lines, 8 * split.length + 64 * k, [&](int64_t begin, int64_t end) {
      if (split.length <= max_ranked) return rank_lines<Bits, Key>(from, to, positions, begin, end);
      sort_lines<Bits, Key>(from, to, positions, begin, end);
    });
  }
};

void launch_sort(Context context, TensorRef x, const SortJob& job, TensorMut out,
                 TensorMut indices) {
  launch(context,
         {input(x), output(context, out, x.dtype()), output(context, indices, PD_DTYPE_INT64)},
         job);
}

void argsort(Context context, TensorRef x, int32_t axis, bool descending, bool /*stable*/,
             TensorMut out, TensorMut indices) {
  const AxisSplit split = split_at(x.shape(), axis);
  launch_sort(context, x, {split, split.length, descending}, out, indices);
}

void topk(Context context, TensorRef x, Scalar k, int32_t axis, bool largest, bool /*sorted*/,
          TensorMut out, TensorMut indices) {
  const AxisSplit split = split_at(x.shape(), axis);
  const auto count = k.to<int64_t>();
  // pdplug's inference has checked k. Paddle's has not, and leaves the shape open if k is a tensor.
  require(count >= 0 && count <= split.length, "attribute 'k' is ", count,
          ", but that dim of 'x' has the size ", split.length);
  std::vector<int64_t> shape = x.shape().to_vector();
  if (!shape.empty()) shape[axis_index(axis, x.rank())] = count;
  for (const TensorMut& result : {out, indices}) {
    if (result.shape() != Shape(shape)) result.set_shape(shape);
  }
  launch_sort(context, x, {split, shape.empty() ? 1 : count, largest}, out, indices);
}

}  // namespace

void register_sorting(Plugin& plugin) {
  plugin.kernel<argsort, RealTypes, bool>("argsort", first_output_has_key(2));
  plugin.kernel<topk, RealTypes, bool>("topk", first_output_has_key(2));
}

}  // namespace pd::plugins::host
