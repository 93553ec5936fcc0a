// Products, variances, norms and distances, and the running results other than sums.
#include <cmath>

#include "composite/definitions.hpp"
#include "composite/dims.hpp"

namespace pd::composite {
namespace {

// Returns `x` as a matrix with a column for each result of a reduction over `axes`.
Value reduced_columns(const Value& x, Shape axes, int64_t columns) {
  const uint64_t reduced = plugins::axis_mask(axes, x.rank());
  Dims order;
  for (const uint64_t wanted : {1U, 0U}) {
    for (size_t d = 0; d < x.rank(); ++d) {
      if ((reduced >> d & 1U) == wanted) order.push_back(static_cast<int64_t>(d));
    }
  }
  return x.permute(order).reshape({x.size() / columns, columns});
}

// Multiplies one half of the rows by the other, until one row is left.
Value product_of_rows(const Value& all) {
  Value rows = all;
  for (int64_t count = rows.dim(0); count > 1; count /= 2) {
    const int64_t half = count / 2;
    const Value products = rows.slice(0, 0, half) * rows.slice(0, half, 2 * half);
    if (count % 2 != 0) {
      const Value first = products.select(0, 0);
      store(first, "multiply", {first, rows.select(0, -1)});
    }
    rows = products;
  }
  return rows;
}

// A product with a factor of 0 is 0, even if the other factors overflow, which would give NaN. So
// it is also taken with each other finite factor as 1 or -1.
Value keeping_zeros(const Value& rows, Value (*multiply)(const Value&)) {
  if (!is_float(rows.dtype())) return multiply(rows);
  const Value signs = rows / abs(rows);
  const Value of_signs = multiply(where(signs < 2, signs, rows));  // false for NaN
  return where(of_signs == 0, of_signs, multiply(rows));
}

void prod(Context context, TensorRef x, IntArray axes, bool, bool reduce_all, TensorMut out) {
  const Value result = allocated(context, out);
  if (x.size() == 0) return store(result, 1);
  const Value rows = reduced_columns(widened(x), reduced_axes(axes, reduce_all), result.size());
  store(result, keeping_zeros(rows, product_of_rows));
}

// Returns a power of two for each result. Dividing by it is exact, and leaves values whose sums and
// squared deviations neither overflow nor underflow. float64 has eight times float32's exponents.
Value safe_unit(const Value& x, Shape axes) {
  Value one = constant(x, 1);
  if (x.size() == 0) return one;
  const auto two_to = [&](int exponent) {
    return std::ldexp(1.0, x.dtype() == PD_DTYPE_FLOAT64 ? 8 * exponent : exponent);
  };
  const Value greatest = max(abs(x), axes);
  return where(greatest > two_to(47), two_to(85), where(greatest < two_to(-39), two_to(-85), one));
}

void var_mean(Context context, TensorRef x, IntArray axes, bool, Scalar correction, bool root,
              TensorMut out, MaybeOut mean_out) {
  const Value result = allocated(context, out);
  const Value mean = allocated(context, mean_out);
  if (result.size() == 0) return;
  const auto mean_of = [&](const Value& values) {
    return call("mean", {values}, {{"axis", axes}, {"keepdim", true}});
  };
  Value deviations = widened(x);
  const Value unit = safe_unit(deviations, axes);
  deviations = deviations / unit;
  const Value center = mean_of(deviations);
  deviations = deviations - center;
  deviations = deviations - mean_of(deviations);  // what the center lost when it was rounded
  const int64_t count = x.size() / result.size();
  const double freedom = std::max(static_cast<double>(count) - correction.to<double>(), 0.0);
  const Value spread = sum(deviations * deviations, axes) / freedom;
  store(result, (root ? sqrt(spread) : spread * unit) * unit);
  if (mean) store(mean, center * unit);
}

Value sum_of_powers(const Value& x, Shape axes, double order) {
  if (order == 2) return sum(x * x, axes);
  return sum(order == 1 ? abs(x) : pow(abs(x), order), axes);
}

Value norm_along(const Value& x, Shape axes, double order) {
  if (order == 0) return sum(where(x == 0, 0, constant(x, 1)), axes);
  if (std::isinf(order)) return call(order > 0 ? "max" : "min", {abs(x)}, {{"axis", axes}});
  Value total = sum_of_powers(x, axes, order);
  if (order == 1) return total;
  return order == 2 ? sqrt(total) : pow(total, 1 / order);
}

void vector_norm(Context context, TensorRef x, IntArray axes, bool, Scalar order, bool root,
                 TensorMut out) {
  const Value result = allocated(context, out);
  if (result.size() == 0) return;
  const Value values = widened(x);
  const auto power = order.to<double>();
  // The norm of one element is its magnitude, even if its power would overflow.
  if (root && power != 0 && x.size() == result.size()) return store(result, abs(values));
  store(result, root ? norm_along(values, axes, power) : sum_of_powers(values, axes, power));
}

// Calls visit(first, stop, differences) on blocks of the rows of `x`. The differences between those
// rows and each row of `y` are [batch, rows, R, M]. All of them at once could fill the memory.
template <class Visit>
void for_row_differences(const Value& x, const Value& y, Visit visit) {
  constexpr int64_t kBlockElements = int64_t{1} << 21U;
  const int64_t rows = std::max<int64_t>(kBlockElements / y.size(), 1);
  const Value others = widened(y).unsqueeze(1);
  for (int64_t first = 0; first < x.dim(1); first += rows) {
    const int64_t stop = std::min(first + rows, x.dim(1));
    visit(first, stop, widened(x.slice(1, first, stop)).unsqueeze(2) - others);
  }
}

Value lengths_of(const Value& differences, double order) {
  return call("vector_norm", {differences}, {{"axis", {-1}}, {"keepdim", true}, {"order", order}});
}

void cdist(Context context, TensorRef x, TensorRef y, Scalar order, TensorMut out) {
  const Value result = allocated(context, out);
  if (y.size() == 0) return store(result, 0);
  for_row_differences(x, y, [&](int64_t first, int64_t stop, const Value& differences) {
    store(result.slice(1, first, stop), lengths_of(differences, order.to<double>()));
  });
}

// The derivative of a norm by each element of its vector.
Value norm_slopes(const Value& differences, double order) {
  Value signs = call("sign", {differences});
  if (order == 1) return signs;
  const Value lengths = lengths_of(differences, order);
  if (std::isinf(order)) return where(abs(differences) == lengths, signs, 0);
  const Value slopes =
      order == 2 ? differences / lengths : signs * pow(abs(differences) / lengths, order - 1);
  return where((differences == 0) | (lengths == 0), 0, slopes);
}

void cdist_grad(Context context, TensorRef x, TensorRef y, TensorRef out_grad, Scalar order,
                TensorMut x_grad) {
  const Value result = allocated(context, x_grad);
  const auto power = order.to<double>();
  if (y.size() == 0 || power == 0) return store(result, 0);
  for_row_differences(x, y, [&](int64_t first, int64_t stop, const Value& differences) {
    const Value grad = widened(Value(out_grad).slice(1, first, stop)).unsqueeze(3);
    store(result.slice(1, first, stop), sum(norm_slopes(differences, power) * grad, {2}));
  });
}

using Combine = Value (*)(const Value&, const Value&);

Value product_of(const Value& a, const Value& b) { return a * b; }
Value greater_of(const Value& a, const Value& b) { return maximum(a, b); }
Value lesser_of(const Value& a, const Value& b) { return minimum(a, b); }

// Equal infinities have no difference, so that of equal values is taken as 0.
Value log_of_summed_powers(const Value& a, const Value& b) {
  return maximum(a, b) + log(exp(where(a == b, 0, -abs(a - b))) + 1);
}

// Returns the running results down the first axis. It scans the results of neighbouring pairs,
// which gives every second row, and then fills in the others. So it combines each row about twice.
Value running_results(const Value& x, Combine combine) {
  const int64_t count = x.dim(0);
  if (count < 2) return x;
  const Value pairs = combine(x.slice(0, 0, count - 1, 2), x.slice(0, 1, count, 2));
  const Value odd = running_results(pairs, combine);
  Value result = empty(x.place(), x.dtype(), x.shape());
  store(result.slice(0, 0, 1), x.slice(0, 0, 1));
  store(result.slice(0, 1, count, 2), odd);
  if (count > 2) {
    store(result.slice(0, 2, count, 2),
          combine(odd.slice(0, 0, (count - 1) / 2), x.slice(0, 2, count, 2)));
  }
  return result;
}

void scan(Context context, TensorRef x, int32_t axis, std::string_view combine, TensorMut out,
          MaybeOut indices_out) {
  const Value result = allocated(context, out);
  const Value indices = allocated(context, indices_out);
  if (result.size() == 0) return;
  const auto as_rows = [&](const Value& value) {
    return value.rank() == 0 ? value.reshape({1}) : value.move_axis(axis, 0);
  };
  const Value rows = as_rows(widened(x));
  const auto running_products = [](const Value& all) { return running_results(all, product_of); };
  const Value running = combine == "prod"  ? keeping_zeros(rows, running_products)
                        : combine == "max" ? running_results(rows, greater_of)
                        : combine == "min" ? running_results(rows, lesser_of)
                                           : running_results(rows, log_of_summed_powers);
  store(as_rows(result), running);
  if (!indices) return;
  Value is_extreme = rows == running;
  if (is_float(x.dtype())) is_extreme = is_extreme | call("not_equal", {rows, rows});  // NaN
  Dims column(rows.rank(), 1);
  column[0] = rows.dim(0);
  const Value positions = arange(x.place(), rows.dim(0)).reshape(column);
  store(as_rows(indices), running_results(where(is_extreme, positions, 0), greater_of));
}

}  // namespace

void define_statistics(Plugin& plugin) {
  define<prod>(plugin, "prod", "multiply divide abs less_than equal where fill:key");
  define<var_mean>(plugin, "var_mean",
                   "abs max less_than where divide mean subtract multiply sum sqrt");
  define<vector_norm>(plugin, "vector_norm", "abs multiply pow sum sqrt equal where max min");
  define<cdist>(plugin, "cdist", "subtract vector_norm fill:key");
  define<cdist_grad>(plugin, "cdist_grad",
                     "subtract vector_norm sign abs equal where divide multiply pow sum fill:key "
                     "bitwise_or:bool");
  define<scan>(
      plugin, "scan",
      "multiply divide less_than maximum minimum add subtract abs exp log equal not_equal where "
      "bitwise_or:bool arange:int64 fill:int64 where:int64 maximum:int64 cast:int64");
}

}  // namespace pd::composite
