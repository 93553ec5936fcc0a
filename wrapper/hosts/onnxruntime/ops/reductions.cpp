// The reductions, the positions of extremes, and running sums and products.
#include <cmath>

#include "ops/limits.hpp"
#include "ops/table.hpp"

namespace pd::onnx {
namespace {

// Reduces `x` over one or more distinct axes, which stay as dims of 1.
using Reducer = Value (*)(const Value& x, Shape axes);

Value reduce_with(const char* op, const Value& x, Shape axes) {
  return call(op, {x}, {{"axis", axes}, {"keepdim", true}});
}

Value reduce_product(const Value& x, Shape axes) { return reduce_with("prod", x, axes); }

// ONNX does not define the mean of nothing, and ONNX Runtime gives 0.
Value reduce_mean(const Value& x, Shape axes) {
  if (x.size() == 0) return sum(x, axes);
  if (is_float(x.dtype())) return mean_over(x, axes);
  const Value totals = sum(x, axes);
  return totals / (x.size() / totals.size());
}

// The result of reducing no elements.
Value reduced_to(Number number, const Value& x, Shape axes) {
  Dims dims = x.shape().to_vector();
  for (const int64_t axis : axes) dims[axis] = 1;
  return constant(x, number).expand(dims);
}

Value reduce_max(const Value& x, Shape axes) {
  if (x.size() > 0) return max(x, axes);
  return reduced_to(is_float(x.dtype()) ? -INFINITY : limits_of(x.dtype()).least, x, axes);
}

Value reduce_min(const Value& x, Shape axes) {
  if (x.size() > 0) return reduce_with("min", x, axes);
  return reduced_to(is_float(x.dtype()) ? INFINITY : limits_of(x.dtype()).greatest, x, axes);
}

Value norm_over(const Value& x, Shape axes, int order, bool root) {
  return call("vector_norm", {x},
              {{"axis", axes}, {"keepdim", true}, {"order", order}, {"root", root}});
}

Value reduce_l1(const Value& x, Shape axes) {
  return is_float(x.dtype()) ? norm_over(x, axes, 1, true) : sum(abs(x), axes);
}

Value reduce_l2(const Value& x, Shape axes) { return norm_over(x, axes, 2, true); }

Value reduce_squares(const Value& x, Shape axes) {
  return is_float(x.dtype()) ? norm_over(x, axes, 2, false) : sum(x * x, axes);
}

Value reduce_log_sum(const Value& x, Shape axes) { return log(sum(widened(x), axes)); }

// Taking away the greatest element keeps `exp` from overflowing.
Value reduce_log_sum_exp(const Value& x, Shape axes) {
  const Value values = widened(x);
  const Value greatest = reduce_max(values, axes);
  const Value shift = where(call("isfinite", {greatest}), greatest, 0);
  return log(sum(exp(values - shift), axes)) + shift;
}

Results apply_reducer(Reducer reducer, const Operands& in) {
  const Value x = in[0];
  const Dims named = in.integers("axes", 1);
  // As in ONNX Runtime, a tensor of rank 0 has the axes 0 and -1.
  std::vector<bool> is_reduced(std::max<size_t>(x.rank(), 1),
                               named.empty() && in.node.integer("noop_with_empty_axes", 0) == 0);
  for (const int64_t axis : named) is_reduced[checked_axis(axis, is_reduced.size())] = true;
  Dims axes, other_dims;
  for (size_t d = 0; d < x.rank(); ++d) {
    if (is_reduced[d]) axes.push_back(static_cast<int64_t>(d));
    if (!is_reduced[d]) other_dims.push_back(x.shape()[d]);
  }
  // With no axes, each element is still reduced by itself, so ReduceL1 gives its magnitude.
  if (axes.empty()) return {reducer(x.unsqueeze(0), {0}).reshape(x.shape())};
  const Value result = reducer(x, axes);
  return {in.node.integer("keepdims", 1) != 0 ? result : result.reshape(other_dims)};
}

Value position_of_extreme(const char* op, const Operands& in) {
  const int64_t axis = checked_axis(in.node.integer("axis", 0), in[0].rank());
  const bool wants_last = in.node.integer("select_last_index", 0) != 0;
  const Value first = call(op, {wants_last ? in[0].flip(axis) : in[0]},
                           {{"axis", axis}, {"keepdims", in.node.integer("keepdims", 1) != 0}});
  return wants_last ? (in[0].dim(axis) - 1) - first : first;
}

Results arg_max(const Operands& in) { return {position_of_extreme("argmax", in)}; }
Results arg_min(const Operands& in) { return {position_of_extreme("argmin", in)}; }

Results running_sum(const Operands& in) {
  return {call("cumsum", {in[0]},
               {{"axis", checked_axis(in.integer(1), in[0].rank())},
                {"exclusive", in.node.integer("exclusive", 0) != 0},
                {"reverse", in.node.integer("reverse", 0) != 0}})};
}

Results running_product(const Operands& in) {
  const int64_t axis = checked_axis(in.integer(1), in[0].rank());
  const bool is_reversed = in.node.integer("reverse", 0) != 0;
  Value x = is_reversed ? in[0].flip(axis) : in[0];
  if (in.node.integer("exclusive", 0) != 0 && x.size() > 0)
    x = concat({reduced_to(1, x, {axis}), x.slice(axis, 0, -1)}, axis);
  const Value products = call("scan", {x}, {{"axis", axis}, {"combine", "prod"}});
  return {is_reversed ? products.flip(axis) : products};
}

}  // namespace

void add_reduction_rows(Table& table) {
  const auto add_reduction = [&](const char* type, Reducer reducer, DataTypes dtypes) -> Row& {
    return table.add(type, 1, [reducer](const Operands& in) { return apply_reducer(reducer, in); })
        .dtypes(dtypes)
        .reads_on_host({1});
  };
  add_reduction("ReduceL1", reduce_l1, kNumbers);
  add_reduction("ReduceL2", reduce_l2, kFloats);
  add_reduction("ReduceLogSum", reduce_log_sum, kFloats);
  add_reduction("ReduceLogSumExp", reduce_log_sum_exp, kFloats);
  add_reduction("ReduceMax", reduce_max, kAnyType);
  add_reduction("ReduceMean", reduce_mean, kNumbers);
  add_reduction("ReduceMin", reduce_min, kAnyType);
  add_reduction("ReduceProd", reduce_product, kNumbers);
  add_reduction("ReduceSum", sum, kNumbers).mark(Row::kNeedsRange);
  add_reduction("ReduceSumSquare", reduce_squares, kNumbers);
  table.add("ArgMax", 1, arg_max).dtypes(kNumbers);
  table.add("ArgMin", 1, arg_min).dtypes(kNumbers);
  table.add("CumProd", 26, running_product).dtypes(kNumbers).reads_on_host({1});
  table.add("CumSum", 11, running_sum).dtypes(kNumbers).reads_on_host({1});
}

}  // namespace pd::onnx
