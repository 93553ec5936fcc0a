// Tensors with random geometry and contents, each beside a plain model of its whole storage.
#ifndef PDPLUG_TESTS_UNIT_SUPPORT_RANDOM_VIEW_HPP
#define PDPLUG_TESTS_UNIT_SUPPORT_RANDOM_VIEW_HPP

#include <numeric>
#include <random>

#include "ops/exact_cast.hpp"
#include "support/support.hpp"

namespace support {

using Bytes = std::vector<unsigned char>;

struct Dice {
  explicit Dice(uint32_t seed) : engine(seed) {}
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine() % (high - low + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }

  const exact::DType& dtype() { return exact::dtypes[engine() % std::size(exact::dtypes)]; }

  // Ranks 0 to 8, with at most a few hundred elements and now and then none.
  Longs shape() {
    Longs dims(between(0, 8));
    int64_t room = 200;
    for (int64_t& dim : dims) {
      dim = one_in(40) ? 0 : between(1, std::min<int64_t>(room, dims.size() < 3 ? 20 : 4));
      room /= std::max<int64_t>(dim, 1);
    }
    return dims;
  }

  Longs order(size_t rank) {
    Longs axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    for (size_t i = 1; i < rank; ++i) std::swap(axes[i], axes[engine() % (i + 1)]);
    return axes;
  }

  std::mt19937 engine;
};

// Calls `visit(index)` for each index of a shape, in row-major order.
template <class Visit>
void for_each_index(const Longs& dims, const Visit& visit) {
  if (std::count(dims.begin(), dims.end(), 0) > 0) return;
  for (Longs index(dims.size());;) {
    visit(index);
    size_t axis = dims.size();
    while (axis > 0 && ++index[axis - 1] == dims[axis - 1]) index[--axis] = 0;
    if (axis == 0) return;
  }
}

struct View {
  enum class Use { read, write, write_aligned };

  // The strides may be permuted, gapped, negative or (for reading) zero, and the offset misaligned.
  View(Dice& dice, const exact::DType& dtype, Longs shape, Use use)
      : type(&dtype), dims(std::move(shape)), strides(dims.size()) {
    const bool plain = dice.one_in(4);
    Longs order = dice.order(dims.size());
    if (plain) std::sort(order.rbegin(), order.rend());
    int64_t span = 1;
    for (const int64_t axis : order) {
      const int64_t step = span * (!plain && dice.one_in(5) ? 2 : 1);
      if (!plain && use == Use::read && dice.one_in(6)) continue;
      const int64_t reach = step * std::max<int64_t>(dims[axis] - 1, 0);
      const bool backwards = !plain && dice.one_in(5);
      strides[axis] = backwards ? -step : step;
      if (backwards) offset += reach * type->size;
      span += reach;
    }
    const int64_t lead =
        dice.between(0, 2) * type->size + (use != Use::write_aligned && dice.one_in(8));
    offset += lead;
    bytes.resize(lead + (span + 2) * type->size);
    for (unsigned char& byte : bytes) byte = static_cast<unsigned char>(dice.engine());
  }

  // A model of whatever a tensor is like now.
  explicit View(const Tensor& source)
      : type(&exact::dtype(source.dtype())),
        dims(source.shape().to_vector()),
        strides(source.strides().to_vector()),
        offset(source.offset()),
        bytes(read_storage(source)) {}

  // An index with more axes than this view, or beyond a dim of 1, is broadcast.
  unsigned char* at(const Longs& index) {
    int64_t position = offset;
    for (size_t axis = 0; axis < dims.size(); ++axis)
      position +=
          index[index.size() - dims.size() + axis] % dims[axis] * strides[axis] * type->size;
    return &bytes.at(position);
  }

  // A tensor like this, on new storage.
  Tensor on(pd::Place place) const {
    return over(Tensor::from<uint8_t>(bytes, {static_cast<int64_t>(bytes.size())}, place));
  }
  Tensor over(const Tensor& storage) const {
    Tensor base = storage.as_strided({0}, {1}, 0);
    pd::TensorMut(base).set_dtype(type->id);
    return base.as_strided(dims, strides, offset);
  }

  // Whether `tensor` holds these elements, and these bytes in all the gaps between them.
  bool is_stored_in(const Tensor& tensor) {
    View actual(tensor);
    bool same = actual.bytes.size() == bytes.size();
    for_each_index(dims, [&](const Longs& index) {
      same = same && exact::same(*type, actual.at(index), at(index));
      std::memcpy(actual.at(index), at(index), type->size);
    });
    return same && actual.bytes == bytes;
  }

  // Whether `tensor` has this dtype, shape and elements, whatever its strides.
  bool has_values_of(const Tensor& tensor) {
    View actual(tensor);
    bool same = actual.type == type && actual.dims == dims;
    for_each_index(dims, [&](const Longs& index) {
      same = same && exact::same(*type, actual.at(index), at(index));
    });
    return same;
  }

  static Bytes read_storage(const Tensor& tensor) {
    Tensor base = tensor.as_strided({0}, {1}, 0);
    pd::TensorMut(base).set_dtype(PD_DTYPE_UINT8);
    return base.as_strided({checked(PD_TensorGetByteSize, base.handle())}, {1})
        .to_vector<uint8_t>();
  }

  const exact::DType* type;
  Longs dims;
  Longs strides;
  int64_t offset = 0;
  Bytes bytes;
};

}  // namespace support

#endif
