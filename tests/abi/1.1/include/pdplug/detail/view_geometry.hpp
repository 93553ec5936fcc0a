// The dims, strides and offset of a view, worked out from those of its base.
#ifndef PDPLUG_DETAIL_VIEW_GEOMETRY_HPP
#define PDPLUG_DETAIL_VIEW_GEOMETRY_HPP

#include <pdplug/tensor_ref.hpp>

#include <algorithm>

namespace pd::detail {

struct Geometry {
  explicit Geometry(TensorRef base)
      : dims(base.shape().to_vector()),
        strides(base.strides().to_vector()),
        offset(base.offset()) {}

  std::vector<int64_t> dims;
  std::vector<int64_t> strides;
  int64_t offset;
};

inline size_t checked_axis(int64_t axis, TensorRef base) {
  const auto rank = static_cast<int64_t>(base.rank());
  if (axis < -rank || axis >= rank)
    fail(PD_ERROR_OUT_OF_RANGE, "the axis ", axis, " is out of range for the shape ", base.shape());
  return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

inline Geometry sliced(TensorRef base, int64_t axis, int64_t start, int64_t stop, int64_t step) {
  const size_t at = checked_axis(axis, base);
  require(step != 0, "the step of a slice cannot be 0");
  const int64_t length = base.shape()[at];
  const auto clamped = [&](int64_t index) {
    if (index < 0) index += length;
    return step > 0 ? std::clamp<int64_t>(index, 0, length)
                    : std::clamp<int64_t>(index, -1, length - 1);
  };
  start = clamped(start);
  const int64_t distance = clamped(stop) - start;
  const bool empty = distance == 0 || (distance > 0) != (step > 0);
  Geometry view(base);
  view.dims[at] = empty ? 0 : (distance - (step > 0 ? 1 : -1)) / step + 1;
  if (empty || base.size() == 0) return view;
  if (start > 0)
    view.offset += start * view.strides[at] * static_cast<int64_t>(size_of(base.dtype()));
  if (view.dims[at] > 1) view.strides[at] *= step;
  return view;
}

inline Geometry permuted(TensorRef base, Shape axes) {
  require(axes.size() == base.rank(), "the axes ", axes, " do not match the shape ", base.shape());
  Geometry view(base);
  std::vector<bool> seen(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t from = checked_axis(axes[i], base);
    require(!seen[from], "the axes ", axes, " name ", from, " twice");
    seen[from] = true;
    view.dims[i] = base.shape()[from];
    view.strides[i] = base.strides()[from];
  }
  return view;
}

inline Geometry expanded(TensorRef base, Shape dims) {
  require(dims.size() >= base.rank(), "cannot expand the shape ", base.shape(), " to ", dims);
  const size_t added = dims.size() - base.rank();
  Geometry view(base);
  view.dims.insert(view.dims.begin(), added, 1);
  view.strides.insert(view.strides.begin(), added, 0);
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == view.dims[i] || (dims[i] == -1 && i >= added)) continue;
    require(view.dims[i] == 1, "cannot expand the shape ", base.shape(), " to ", dims);
    view.dims[i] = dims[i];
    view.strides[i] = 0;
  }
  return view;
}

}  // namespace pd::detail

#endif
