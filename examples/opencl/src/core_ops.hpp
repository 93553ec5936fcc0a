// The host's half of each core kernel. The host has checked the arguments and set the output's
// shape. A kernel allocates the output, queues its work and returns.
#pragma once

#include <algorithm>
#include <cmath>

#include "launch.hpp"

namespace opencl {

inline void require_supported(pd::DataType dtype) {
  if (dtype != PD_DTYPE_FLOAT32 && dtype != PD_DTYPE_INT64 && dtype != PD_DTYPE_INT32 &&
      dtype != PD_DTYPE_BOOL)
    pd::fail(PD_ERROR_UNSUPPORTED, "the device has no ", dtype);
}

inline void cast(pd::Context context, pd::TensorRef x, pd::DataType dtype, pd::TensorMut out) {
  require_supported(dtype);
  // Paddle's in-place cast gives the output the input's memory, whatever the element sizes.
  if (x.size() > 0 && out.view().data == x.view().data && dtype != x.dtype()) {
    pd::Tensor result = context.empty(dtype, x.shape());
    cast(context, x, dtype, result);
    return cast(context, result, dtype, out);
  }
  const Strided from(x);
  launch(context, "cast", x.size(), from, allocated(context, out, dtype));
}

template <class T>
void fill(pd::Context context, pd::TensorRef x, pd::Scalar value, pd::TensorMut out) {
  const Strided result = allocated(context, out, x.dtype());
  if constexpr (std::is_same_v<T, float>) {
    launch(context, "range_of_floats", out.size(), double{value.to<T>()}, 0.0, result);
  } else {
    launch(context, "range_of_integers", out.size(), int64_t{value.to<T>()}, int64_t{0}, result);
  }
}

template <class T>
void arange(pd::Context context, pd::Scalar start, pd::Scalar end, pd::Scalar step,
            pd::TensorMut out) {
  const auto is_float = [](pd::Scalar number) {
    return number.dtype() == PD_DTYPE_FLOAT64 || number.dtype() == PD_DTYPE_FLOAT32;
  };
  const Strided result = allocated(context, out, pd::dtype_of<T>);
  if (is_float(start) || is_float(end) || is_float(step)) {
    launch(context, "range_of_floats", out.size(), start.to<double>(), step.to<double>(), result);
  } else {
    launch(context, "range_of_integers", out.size(), start.to<int64_t>(), step.to<int64_t>(),
           result);
  }
}

inline void uniform(pd::Context context, pd::IntArray shape, pd::DataType dtype, pd::Scalar min,
                    pd::Scalar max, int32_t seed, pd::TensorMut out) {
  if (out.shape() != shape) out.set_shape(shape);
  const uint64_t origin = seed != 0 ? static_cast<uint64_t>(seed) : context.random();
  launch(context, "uniform", out.size(), origin, min.to<double>(), max.to<double>(),
         allocated(context, out, dtype));
}

template <Function function>
void unary(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  launch(context, "unary", out.size(), function, Strided(x), allocated(context, out, x.dtype()));
}

template <Operator op>
void binary(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  static const Fault zero =
      fault(PD_ERROR_INVALID_ARGUMENT, "divide: input 'y' would divide an integer by ");
  const pd::DataType dtype = op == kEqual || op == kLess ? PD_DTYPE_BOOL : x.dtype();
  launch(context, "binary", out.size(), op, Strided(x).fit_to(out.shape()),
         Strided(y).fit_to(out.shape()), allocated(context, out, dtype), zero);
}

inline void pow(pd::Context context, pd::TensorRef x, pd::Scalar y, pd::TensorMut out) {
  launch(context, "power", out.size(), Strided(x), y.to<double>(), y.to<uint64_t>(),
         allocated(context, out, x.dtype()));
}

inline void where(pd::Context context, pd::TensorRef condition, pd::TensorRef x, pd::TensorRef y,
                  pd::TensorMut out) {
  launch(context, "where", out.size(), Strided(condition).fit_to(out.shape()),
         Strided(x).fit_to(out.shape()), Strided(y).fit_to(out.shape()),
         allocated(context, out, x.dtype()));
}

// No axes means all.
inline void reduce(pd::Context context, Operator op, pd::TensorRef x, pd::IntArray axes,
                   pd::TensorMut out) {
  Strided terms(x);
  const auto rank = static_cast<int64_t>(x.rank());
  int64_t length = 1;
  for (int64_t d = 0, moved = 0; d < rank; ++d) {
    const auto names_d = [&](int64_t axis) { return axis == d || axis == d - rank; };
    if (!axes.empty() && std::none_of(axes.begin(), axes.end(), names_d)) continue;
    terms.move_to_end(d - moved++);
    length *= x.shape()[d];
  }
  launch(context, "reduce", out.size(), op, terms, length, allocated(context, out, out.dtype()));
}

inline void sum(pd::Context context, pd::TensorRef x, pd::IntArray axes, pd::DataType dtype,
                bool /*keepdim*/, pd::TensorMut out) {
  if (dtype == PD_DTYPE_UNDEFINED || dtype == x.dtype()) return reduce(context, kAdd, x, axes, out);
  pd::Tensor converted = context.empty(dtype, x.shape());
  cast(context, x, dtype, converted);
  reduce(context, kAdd, converted, axes, out);
}

inline void max(pd::Context context, pd::TensorRef x, pd::IntArray axes, bool /*keepdim*/,
                pd::TensorMut out) {
  reduce(context, kMaximum, x, axes, out);
}

inline void cumsum(pd::Context context, pd::TensorRef x, pd::Scalar axis, bool flatten,
                   bool exclusive, bool reverse, pd::TensorMut out) {
  Strided terms(x);
  Strided sums = allocated(context, out, x.dtype());
  if (out.size() == 0) return;
  if (!flatten) terms.move_to_end(axis.to<int64_t>());
  sums.move_to_end(flatten ? 0 : axis.to<int64_t>());
  const int64_t length = sums.axes.back().length;
  launch(context, "cumsum", out.size() / length, terms, length, int{exclusive}, int{reverse}, sums);
}

inline void matmul(pd::Context context, pd::TensorRef x, pd::TensorRef y, bool transpose_x,
                   bool transpose_y, pd::TensorMut out) {
  // Without the axis that is summed, each input broadcasts to the output, [batch..., rows,
  // columns].
  Strided rows(x);
  Strided columns(y);
  const Axis row = rows.take(x.rank() > 1 && transpose_x ? -2 : -1);
  const Axis column = columns.take(y.rank() > 1 && !transpose_y ? -2 : -1);
  if (x.rank() > 1 && y.rank() > 1) {
    rows.axes.push_back({1, 0});
    columns.axes.insert(columns.axes.end() - 1, {1, 0});
  }
  launch(context, "matmul", out.size(), rows.fit_to(out.shape()), row, columns.fit_to(out.shape()),
         column, allocated(context, out, x.dtype()));
}

inline Fault outside(std::string_view name, int64_t min, int64_t max) {
  return fault(PD_ERROR_OUT_OF_RANGE, "'", name, "' must be from ", min, " to ", max,
               ", but holds ");
}

inline void check_range(pd::Context context, pd::TensorRef x, int64_t min, int64_t max,
                        std::string_view name, pd::TensorMut out) {
  launch(context, "check_range", out.size(), Strided(x), min, max,
         allocated(context, out, PD_DTYPE_INT64), outside(name, min, max));
}

inline void take_along_axis(pd::Context context, pd::TensorRef arr, pd::TensorRef indices,
                            int32_t axis, pd::TensorMut out) {
  Strided starts(arr);
  const Axis line = starts.collapse(axis);
  launch(context, "take", out.size(), starts.fit_to(out.shape()), line, Strided(indices),
         allocated(context, out, arr.dtype()), outside("indices", -line.length, line.length - 1));
}

inline void put_along_axis(pd::Context context, pd::TensorRef arr, pd::TensorRef indices,
                           pd::TensorRef values, int32_t axis, std::string_view reduce,
                           bool include_self, pd::TensorMut out) {
  // A composite, or else the CPU, takes the cases that a kernel refuses.
  if (reduce != "assign" && (reduce != "add" || !include_self))
    pd::fail(PD_ERROR_UNSUPPORTED, "it only assigns, or adds to what is there");
  Strided starts = allocated(context, out, arr.dtype());
  if (starts.data != Strided(arr).data) cast(context, arr, arr.dtype(), out);
  if (indices.size() == 0) return;
  const Axis line = starts.collapse(axis);
  const Strided positions = Strided(indices).move_to_end(axis);
  const int64_t length = positions.axes.back().length;
  launch(context, "put", indices.size() / length, reduce == "add" ? kAdd : kAssign, positions,
         Strided(values).fit_to(indices.shape()).move_to_end(axis), length,
         starts.fit_to(indices.shape()).move_to_end(axis), line,
         outside("indices", -line.length, line.length - 1));
}

inline void argsort(pd::Context context, pd::TensorRef x, int32_t axis, bool descending,
                    bool /*stable*/, pd::TensorMut out, pd::TensorMut indices) {
  const Strided sorted = allocated(context, out, x.dtype()).move_to_end(axis);
  const Strided sorted_order = allocated(context, indices, PD_DTYPE_INT64).move_to_end(axis);
  const int64_t length = sorted.axes.back().length;
  const pd::Tensor spare = context.empty(x.dtype(), x.shape());
  const pd::Tensor spare_order = context.empty(PD_DTYPE_INT64, x.shape());

  // The passes take turns to write the spare tensors and the outputs, and end on the outputs.
  int passes = 1;
  while (int64_t{1} << passes < length) ++passes;
  Strided keys = Strided(x).move_to_end(axis);
  Strided order = keys;  // the first pass does not read it
  for (int pass = 0; pass < passes; ++pass) {
    const bool to_outputs = (passes - pass) % 2 == 1;
    const Strided merged = to_outputs ? sorted : Strided(spare);
    const Strided merged_order = to_outputs ? sorted_order : Strided(spare_order);
    launch(context, "merge", x.size(), keys, order, length, int64_t{1} << pass, int{descending},
           merged, merged_order);
    keys = merged;
    order = merged_order;
  }
}

}  // namespace opencl
