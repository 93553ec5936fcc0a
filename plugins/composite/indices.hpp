// What the composites that read through indices share with those that write through them.
#ifndef PDPLUG_PLUGINS_COMPOSITE_INDICES_HPP
#define PDPLUG_PLUGINS_COMPOSITE_INDICES_HPP

#include <string>

#include "composite/value.hpp"

namespace pd::composite {

// `x` as int64. A value outside [min, max] is an error that quotes `name`.
Value in_range(const Value& x, int64_t min, int64_t max, const char* name);
// The same for indices into a dim of that size, which may count from its end.
inline Value valid_indices(const Value& x, int64_t size, const char* name) {
  return in_range(x, -size, size - 1, name);
}
inline constexpr const char* kRangeNeeds = " check_range:int32 check_range:int64 ";

// Makes each negative index count from the start.
Value from_start(const Value& indices, int64_t size);

// A view that lays the elements of `x` along one axis of `shape`, and repeats them in the others.
Value spread(const Value& x, Shape shape, int64_t axis);

inline Value take(const Value& x, const Value& indices, int64_t axis) {
  return call("take_along_axis", {x, indices}, {{"axis", axis}});
}

// Changes `x` in place.
inline void put(const Value& x, const Value& indices, const Value& values, int64_t axis,
                const char* reduce = "assign", bool include_self = true) {
  call_into("put_along_axis", {x, indices, values},
            {{"axis", axis}, {"reduce", reduce}, {"include_self", include_self}}, {x});
}

// The output of an op that updates `x`, holding the values of `x`. In place, nothing is copied.
inline Value updated(Context context, TensorRef x, TensorMut out) {
  Value result = allocated(context, out);
  if (out.size() > 0 && out.raw_data() != x.raw_data()) store(result, x);
  return result;
}

// Some elements of a tensor, as take or put reaches them along axis 0.
struct Selection {
  Value view;  // of the tensor's memory
  Value indices;
};

// Selects x[indices[0], indices[1], ...] without copying `x`, which is not empty. The indices are
// valid and int64, and broadcast to `shape`.
Selection select_elements(const Value& x, Span<Value> indices, Shape shape);
inline constexpr const char* kSelectionNeeds =
    " arange:int64 add:int64 multiply:int64 less_than:int64 where:int64 fill:int64 cast:int64 ";

}  // namespace pd::composite

#endif
