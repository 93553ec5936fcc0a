// What the files that define pdplug's own ops share. An op's argument kinds are those of
// Paddle 3.3's kernel of the same name, and its argument names those of Paddle's op.
#pragma once

#include "core/error.hpp"
#include "ops/inference.hpp"

namespace pdplug {

struct Definition {
  const char* signature;
  Schema::Infer infer;
  uint32_t flags;
};

Span<const Definition> basic_ops();
Span<const Definition> layer_ops();

void describe_like(Tensor& out, const Tensor& model, PD_DataType dtype, Dims dims);

// `axis`, which may count from the end, as an index below `rank`.
size_t checked_axis(const char* attribute, int64_t axis, size_t rank);

// A bit for each of the axes. Fails if one is named twice.
template <class Integer>
uint64_t axis_bits(const char* attribute, Span<const Integer> axes, size_t rank) {
  uint64_t bits = 0;
  for (const int64_t given : axes) {
    const size_t axis = checked_axis(attribute, given, rank);
    if (bits >> axis & 1U)
      fail(PD_ERROR_INVALID_ARGUMENT, "attribute ", quote(attribute), " has the axis ", axis,
           " twice");
    bits |= uint64_t{1} << axis;
  }
  return bits;
}

// Whether two dims can be equal, when -1 is unknown.
inline bool may_agree(int64_t a, int64_t b) { return a == b || a == -1 || b == -1; }

void check_same_dtype(const Tensor& x, const Tensor& y);

// NumPy's rule for the dims of 'x' and 'y', without the last `kept` of each.
DimArray broadcast_dims(Dims x, Dims y, size_t kept = 0);

}  // namespace pdplug
