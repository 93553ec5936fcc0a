// A tensor's traits are all that a plan needs to know of it besides its dims, packed into one word.
// They are worked out again whenever the tensor changes. A blank tensor's are 0.
#pragma once

#include <pdplug/tensor.h>

#include "core/dtype.hpp"
#include "core/geometry.hpp"
#include "core/storage.hpp"

namespace pdplug {

namespace traits {
// The dtype's index is in the lowest byte, and the rank in the next.
constexpr int kRankShift = 8;
constexpr int kLayoutShift = 16;
constexpr uint64_t kUsable = 1 << 20;  // has a dtype and storage, and stays inside that storage
constexpr uint64_t kAligned = 1 << 21;
constexpr uint64_t kContiguous = 1 << 22;
constexpr uint64_t kWritable = 1 << 23;  // not read-only, and no element has two indices
constexpr uint64_t kTracked = 1 << 24;   // streams may be using its storage
constexpr uint64_t kWatched = 1 << 25;   // the handle is an output of a kernel that is running
constexpr uint64_t kHasStorage = 1 << 26;
constexpr uint64_t kList = 1 << 27;
constexpr int kPlaceShift = 32;
// Those that giving a tensor other storage leaves as they are.
constexpr uint64_t kOfDescription = (kUsable - 1) | kContiguous | kWatched;
}  // namespace traits

// Where a view lies in its storage, and the traits that depend on that.
struct Location {
  uintptr_t data = 0;
  uintptr_t begin = 0;
  uintptr_t end = 0;
  uint64_t traits = 0;
};

[[gnu::always_inline]] inline Location locate(const PD_TensorView& view, const Storage& memory,
                                              bool contiguous) {
  const int64_t size = dtype_size(view.dtype);
  if (PD_UNLIKELY(size == 0)) return {};
  const Dims dims(view.dims, view.rank);
  const Dims strides(view.strides, view.rank);
  const std::optional<Extent> extent =
      contiguous ? Extent{0, view.numel * size} : extent_of(dims, strides, size);
  const bool is_inside =
      extent && view.offset + extent->begin >= 0 && extent->end <= memory.bytes - view.offset;

  Location found;
  if (PD_LIKELY(is_inside)) found.data = reinterpret_cast<uintptr_t>(memory.data) + view.offset;
  if (PD_LIKELY(view.numel > 0)) {
    if (PD_UNLIKELY(!is_inside)) return {};
    found.begin = found.data + extent->begin;
    found.end = found.data + extent->end;
  }
  found.traits = traits::kUsable | uint64_t{memory.place.serial} << traits::kPlaceShift |
                 uint64_t{memory.tracked} * traits::kTracked;
  if ((found.begin & (dtype_alignment(view.dtype) - 1)) == 0) found.traits |= traits::kAligned;
  if (!memory.read_only && (contiguous || !may_overlap_itself(dims, strides)))
    found.traits |= traits::kWritable;
  return found;
}

}  // namespace pdplug
