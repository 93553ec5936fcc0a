#include "core/geometry.hpp"

#include "core/error.hpp"

namespace pdplug {
namespace {

uint64_t magnitude(int64_t stride) {
  return stride < 0 ? 0 - static_cast<uint64_t>(stride) : static_cast<uint64_t>(stride);
}

[[gnu::noinline]] bool has_zero(Dims dims) {
  return std::find(dims.begin(), dims.end(), 0) != dims.end();
}

// The dims above 1, from the smallest stride to the largest.
DimArray by_rising_stride(Dims dims, Dims strides) {
  DimArray order;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] > 1) order.push_back(static_cast<int64_t>(i));
  }
  std::sort(order.data(), order.data() + order.size(),
            [&](int64_t a, int64_t b) { return magnitude(strides[a]) < magnitude(strides[b]); });
  return order;
}

}  // namespace

void refuse_dims(int64_t rank) {
  if (rank < 0 || rank > PD_MAX_RANK) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the rank is ", rank, "; it must be from 0 to ", PD_MAX_RANK);
  }
  fail(PD_ERROR_INVALID_ARGUMENT, "the rank is ", rank, " but the array is null");
}

int64_t unusual_numel(Dims dims, int64_t element_size, bool allow_unknown) {
  int64_t product = 1;  // of the positive dims, which also bounds every row-major stride
  bool overflow = false;
  bool empty = false;
  bool unknown = false;
  for (const int64_t dim : dims) {
    if (dim > 0) {
      overflow |= __builtin_mul_overflow(product, dim, &product);
    } else if (dim == 0) {
      empty = true;
    } else if (dim == -1 && allow_unknown) {
      unknown = true;
    } else {
      fail(PD_ERROR_INVALID_ARGUMENT, "the shape ", dims, " has a negative dim");
    }
  }
  int64_t bytes = 0;
  if (overflow || __builtin_mul_overflow(product, element_size, &bytes)) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the shape ", dims,
         " overflows: its elements and bytes must fit in int64");
  }
  if (empty) return 0;
  return unknown ? -1 : product;
}

std::optional<Extent> extent_of(Dims dims, Dims strides, int64_t element_size) {
  Extent extent{0, element_size};
  bool overflow = false;
  for (size_t i = 0; i < dims.size(); ++i) {
    int64_t reach = 0;
    overflow |= __builtin_mul_overflow(strides[i], (dims[i] - 1) * element_size, &reach);
    int64_t& side = reach < 0 ? extent.begin : extent.end;
    overflow |= __builtin_add_overflow(side, reach, &side);
  }
  int64_t length = 0;
  if (overflow || __builtin_sub_overflow(extent.end, extent.begin, &length)) return std::nullopt;
  return extent;
}

Extent checked_extent(Dims dims, Dims strides, int64_t element_size) {
  if (has_zero(dims)) return {0, 0};
  const auto extent = extent_of(dims, strides, element_size);
  if (!extent) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the shape ", dims, " with strides ", strides,
         " overflows: its bytes must fit in int64");
  }
  return *extent;
}

bool is_row_major(Dims dims, Dims strides) {
  int64_t expected = 1;
  for (size_t i = dims.size(); i-- > 0;) {
    if (strides[i] != expected && dims[i] != 1) return has_zero(dims);
    expected *= dims[i];
  }
  return true;
}

bool is_packed(Dims dims, Dims strides) {
  const DimArray order = by_rising_stride(dims, strides);
  int64_t expected = 1;
  for (const int64_t i : Dims(order)) {
    if (strides[i] != expected) return has_zero(dims);
    expected *= dims[i];
  }
  return true;
}

bool same_strides(Dims dims, Dims a, Dims b) {
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] != 1 && a[i] != b[i]) return has_zero(dims);
  }
  return true;
}

bool may_overlap_itself(Dims dims, Dims strides) {
  const DimArray order = by_rising_stride(dims, strides);
  uint64_t reach = 0;
  for (const int64_t i : Dims(order)) {
    if (magnitude(strides[i]) <= reach) return !has_zero(dims);
    reach += magnitude(strides[i]) * static_cast<uint64_t>(dims[i] - 1);
  }
  return false;
}

DimArray strides_in_order(Dims dims, Dims order) {
  DimArray strides(dims.size());
  int64_t stride = 1;
  for (const int64_t i : order) {
    strides[i] = stride;
    stride *= std::max<int64_t>(dims[i], 1);
  }
  return strides;
}

DimArray packed_strides_like(Dims dims, Dims strides) {
  DimArray order;
  if (is_packed(dims, strides)) {
    for (const int64_t stride : strides) order.push_back(stride);
    return order;
  }
  // An insertion sort from row-major order, in which a broadcast dim is not compared with any
  // other.
  for (size_t i = dims.size(); i-- > 0;) order.push_back(static_cast<int64_t>(i));
  for (size_t next = 1; next < order.size(); ++next) {
    size_t moving = next;
    for (size_t other = next; other-- > 0;) {
      const uint64_t a = magnitude(strides[order[other]]);
      const uint64_t b = magnitude(strides[order[moving]]);
      if (a == 0 || b == 0) continue;
      if (a < b) break;
      if (a > b || dims[order[other]] > dims[order[moving]]) {
        std::swap(order[other], order[moving]);
        moving = other;
      }
    }
  }
  return strides_in_order(dims, order);
}

}  // namespace pdplug
