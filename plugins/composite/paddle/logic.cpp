// The logical ops, which take any number but 0 as true, and the tests that give bools.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

Value truth_of(const Value& x) { return x.to(PD_DTYPE_BOOL); }

// In place, the result has the dtype of `x`. So these leave the last step to a copy, which casts.
void logical_and(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), truth_of(x) & truth_of(y));
}

void logical_or(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), truth_of(x) | truth_of(y));
}

void logical_xor(Context context, TensorRef x, TensorRef y, TensorMut out) {
  store(allocated(context, out), truth_of(x) != truth_of(y));
}

void logical_not(Context context, TensorRef x, TensorMut out) {
  store(allocated(context, out), ~truth_of(x));
}

void any_true(Context context, TensorRef x, Span<int64_t> axes, bool, TensorMut out) {
  if (x.size() == 0) return store(allocated(context, out), false);
  store(allocated(context, out), max(truth_of(x), axes));
}

void store_whether_all(const Value& out, const Value& truths, Shape axes) {
  if (truths.size() == 0) return store(out, true);
  store(out, call("min", {truths}, {{"axis", axes}}));
}

void all_true(Context context, TensorRef x, Span<int64_t> axes, bool, TensorMut out) {
  store_whether_all(allocated(context, out), truth_of(x), axes);
}

void equal_all(Context context, TensorRef x, TensorRef y, TensorMut out) {
  if (x.shape() != y.shape()) return store(allocated(context, out), false);
  store_whether_all(allocated(context, out), Value(x) == y, {});
}

Value closeness(const Value& x, const Value& y, Scalar rtol, Scalar atol, bool equal_nan) {
  Value is_close = (x == y) | (abs(x - y) <= abs(y) * rtol + atol);
  return equal_nan ? is_close | (call("isnan", {x}) & call("isnan", {y})) : is_close;
}

void isclose(Context context, TensorRef x, TensorRef y, Scalar rtol, Scalar atol, bool equal_nan,
             TensorMut out) {
  store(allocated(context, out), closeness(widened(x), widened(y), rtol, atol, equal_nan));
}

void allclose(Context context, TensorRef x, TensorRef y, Scalar rtol, Scalar atol, bool equal_nan,
              TensorMut out) {
  store_whether_all(allocated(context, out),
                    closeness(widened(x), widened(y), rtol, atol, equal_nan), {});
}

// The built-in tests for NaN and infinity take only floats.
template <bool Answer>
void test_of_integers(Context context, TensorRef, TensorMut out) {
  store(allocated(context, out), Answer);
}

}  // namespace

void define_logic(Plugin& plugin) {
  using Integers = plugins::IntegerTypes;
  const std::string of_one = "(Tensor x) -> (Tensor out)";
  const std::string of_two = "(Tensor x, Tensor y) -> (Tensor out)";
  const std::string of_axes = "(Tensor x, int64[] axis, bool keepdim) -> (Tensor out)";
  const std::string of_bounds =
      "(Tensor x, Tensor y, Scalar rtol, Scalar atol, bool equal_nan) -> (Tensor out)";
  const std::string all = " min:bool fill:bool";
  const std::string close =
      "abs add subtract multiply equal less_equal isnan bitwise_and:bool bitwise_or:bool";
  constexpr uint32_t kFlags = PD_OP_ELEMENTWISE;
  define<logical_and, NumbersAndBool>(plugin, "logical_and" + of_two, "bitwise_and:bool", kFlags);
  define<logical_or, NumbersAndBool>(plugin, "logical_or" + of_two, "bitwise_or:bool", kFlags);
  define<logical_xor, NumbersAndBool>(plugin, "logical_xor" + of_two, "not_equal:bool", kFlags);
  define<logical_not, NumbersAndBool>(plugin, "logical_not" + of_one, "bitwise_not:bool", kFlags);
  define<any_true, NumbersAndBool>(plugin, "any" + of_axes, "max:bool fill:bool");
  define<all_true, NumbersAndBool>(plugin, "all" + of_axes, all);
  define<equal_all, NumbersAndBool>(plugin, "equal_all" + of_two, "equal:key" + all);
  define<isclose, Floats>(plugin, "isclose" + of_bounds, close);
  define<allclose, Floats>(plugin, "allclose" + of_bounds, close + all);
  define<test_of_integers<true>, Integers>(plugin, "isfinite" + of_one, "fill:bool");
  define<test_of_integers<false>, Integers>(plugin, "isinf" + of_one, "fill:bool");
  define<test_of_integers<false>, Integers>(plugin, "isnan" + of_one, "fill:bool");
}

}  // namespace pd::composite::paddle
