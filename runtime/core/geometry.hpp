// Arithmetic on dims and strides.
#pragma once

#include <optional>

#include "core/likely.hpp"
#include "core/span.hpp"

namespace pdplug {

// The slow halves of the two functions below.
[[noreturn, gnu::cold, gnu::noinline]] void refuse_dims(int64_t rank);
[[gnu::cold, gnu::noinline]] int64_t unusual_numel(Dims dims, int64_t element_size,
                                                   bool allow_unknown);

// Checks a rank and an array that came through the C API.
inline Dims checked_dims(int64_t rank, const int64_t* values) {
  if (static_cast<uint64_t>(rank) > PD_MAX_RANK || (PD_UNLIKELY(!values) && rank > 0))
    refuse_dims(rank);
  return {values, static_cast<size_t>(rank)};
}

// The element count. Fails for a negative dim, or if elements or bytes overflow int64. With
// `allow_unknown` a dim may be -1, and then so is the count.
inline int64_t checked_numel(Dims dims, int64_t element_size, bool allow_unknown = false) {
  int64_t product = 1;
  int64_t bytes = 0;
  for (const int64_t dim : dims) {
    if (dim <= 0 || __builtin_mul_overflow(product, dim, &product))
      return unusual_numel(dims, element_size, allow_unknown);
  }
  return __builtin_mul_overflow(product, element_size, &bytes)
             ? unusual_numel(dims, element_size, allow_unknown)
             : product;
}

// The bytes that a non-empty view touches, relative to its element (0, ..., 0): `begin` is at most
// 0.
struct Extent {
  int64_t begin;
  int64_t end;
};

// Nothing if the extent overflows int64.
[[gnu::noinline]] std::optional<Extent> extent_of(Dims dims, Dims strides, int64_t element_size);

// As extent_of, but {0, 0} for an empty view, and a failure for an overflow.
[[gnu::noinline]] Extent checked_extent(Dims dims, Dims strides, int64_t element_size);

// These ignore the strides of dims of 1, and hold for every empty view.
bool is_row_major(Dims dims, Dims strides);
bool is_packed(Dims dims, Dims strides);  // row-major in some order of its dims
bool same_strides(Dims dims, Dims a, Dims b);

// False only where no two indices can name one element.
[[gnu::noinline]] bool may_overlap_itself(Dims dims, Dims strides);

// Packed strides. `order` lists the dims from the fastest to the slowest.
DimArray strides_in_order(Dims dims, Dims order);

// Packed strides that keep the order of `strides`, with ties broken as PyTorch breaks them.
DimArray packed_strides_like(Dims dims, Dims strides);

}  // namespace pdplug
