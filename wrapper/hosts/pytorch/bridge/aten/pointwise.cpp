// The elementwise ops that are one built-in op, and those that only choose among their operands.
#include "elementwise.hpp"

namespace bridge::pointwise {
namespace {

struct DirectOp {
  const char* names;  // ATen's
  const char* op;
  Rule rule;
};

constexpr Rule kCompares = kAnyKind | kGivesBool;

constexpr DirectOp kDirectOps[] = {
    {"abs", "abs", kNumbers},
    {"bitwise_and.Tensor", "bitwise_and", kBools | kIntegers},
    {"bitwise_left_shift.Tensor __lshift__.Scalar __lshift__.Tensor", "left_shift", kIntegers},
    {"bitwise_not", "bitwise_not", kBools | kIntegers},
    {"bitwise_or.Tensor", "bitwise_or", kBools | kIntegers},
    {"bitwise_right_shift.Tensor __rshift__.Scalar __rshift__.Tensor", "right_shift", kIntegers},
    {"bitwise_xor.Tensor", "bitwise_xor", kBools | kIntegers},
    {"copysign.Tensor", "copysign", kAsFloats},
    {"eq.Scalar eq.Tensor", "equal", kCompares},
    {"ge.Scalar ge.Tensor", "greater_equal", kCompares},
    {"gt.Scalar gt.Tensor", "greater_than", kCompares},
    {"hypot", "hypot", kFloats},
    {"le.Scalar le.Tensor", "less_equal", kCompares},
    {"logaddexp", "logaddexp", kFloats},
    {"lt.Scalar lt.Tensor", "less_than", kCompares},
    {"maximum", "maximum", kAnyKind},
    {"minimum", "minimum", kAnyKind},
    {"ne.Scalar ne.Tensor", "not_equal", kCompares},
    {"xlogy.Tensor", "xlogy", kAsFloats},
};

// ATen's names for these are ours too.
constexpr char kFloatFunctions[] =
    "acos acosh asin asinh atan atan2 atanh cos cosh erf erfc erfinv exp exp2 expm1 log log10 "
    "log1p log2 reciprocal rsqrt sigmoid sin sinc sinh sqrt tan tanh";

// The result of an op that changes nothing in this dtype.
Tensor unchanged(const Call& call, const Tensor& x) {
  Tensor result = result_for(call, x.scalar_type(), call.arguments);
  if (!result.is_same(x)) copy_tensor(result, x);
  return result;
}

void map_rounding(std::string_view name) {
  const auto mapping = [name](Call& call) {
    const bool is_whole = !at::isFloatingType(promoted(call.arguments, kNumbers));
    call.give(is_whole ? unchanged(call, call[0].toTensor())
                       : elementwise(call, name, kFloats, call.arguments));
  };
  map_boxed(name, mapping, kOwnLayout);
}

Tensor round_to_decimals(const Call& call, const IValue& x, int64_t decimals) {
  require(std::abs(decimals) <= std::numeric_limits<int>::max());
  return elementwise(call, "round", kFloats, x, {decimals});
}

Tensor fraction(const Call& call, const Tensor& x) {
  require_floats({x});
  return elementwise(call, "subtract", kFloats, {x, x.trunc()});
}

Tensor sign(const Call& call, const Tensor& x) {
  return x.scalar_type() == at::kBool ? unchanged(call, x)
                                      : elementwise(call, "sign", kNumbers, call.arguments);
}

// An `eps` of 0 would mean none to the op, and PyTorch's kernels disagree on one above a half.
Tensor logit(const Call& call, const IValue& x, std::optional<double> eps) {
  require(!eps || (*eps != 0 && *eps <= 0.5));
  return elementwise(call, "logit", kAsFloats, x, {eps.value_or(0)});
}

Tensor entropy(const Call& call, const IValue& operand) {
  const ScalarType type = promoted(operand, kAsFloats);
  const Tensor x = operand_as(call, operand, type);
  return choose(call, type, x.lt(0), -INFINITY, builtin("xlogy", {x.neg(), x}));
}

// Tests of each element.

Tensor is_nan(const Call& call, const Tensor& x) {
  if (x.is_floating_point()) return elementwise(call, "isnan", kCompares, call.arguments);
  return elementwise(call, "not_equal", kCompares, {x, x});
}

Tensor compare_into_bool(const Call& call, const char* op, const Tensor& x, const Scalar& number) {
  require(call.outs.empty() || call.outs[0].toTensor().scalar_type() == at::kBool);
  return elementwise(call, op, kCompares, {x, number});
}

Tensor sign_bit(const Call& call, const Tensor& x) {
  const ScalarType integer = x.itemsize() == 2   ? at::kShort
                             : x.itemsize() == 4 ? at::kInt
                                                 : at::kLong;
  return compare_into_bool(call, "less_than", x.is_floating_point() ? x.view(integer) : x, 0);
}

void map_logical(std::string_view name, const char* op) {
  const auto mapping = [op](Call& call) {
    Results truths;
    for (const IValue& operand : call.arguments)
      truths.push_back(operand_as(call, operand, at::kBool));
    call.give(launch_into(result_for(call, at::kBool, call.arguments), op, truths));
  };
  map_boxed(name, mapping, kOwnLayout);
}

// Choices.

Tensor where(const Call& call, const Tensor& condition, const IValue& x, const IValue& y) {
  require(condition.scalar_type() == at::kBool);
  return choose(call, result_type(call.arguments.slice(1)), condition, x, y);
}

Tensor masked_fill(const Call& call, const Tensor& x, const Tensor& mask, const IValue& value) {
  require(mask.scalar_type() == at::kBool && !x.is_cpu());
  require(!value.isTensor() || value.toTensor().dim() == 0);
  // Unlike an operand, a number that the dtype cannot hold is an error here.
  const std::optional<Scalar> number = number_in(value);
  if (number) check_fits(*number, x.scalar_type());
  const Tensor filler =
      number ? scalar_on(call.device, x.scalar_type(), *number) : value.toTensor();
  return choose(call, x.scalar_type(), mask, filler, x);
}

// PyTorch has its own rules and errors for a limit outside the dtype's range.
void require_in_range(const IValue& limit, ScalarType type) {
  if (!limit.isScalar()) return;
  const Scalar number = limit.toScalar();
  if (at::isFloatingType(type)) {
    require(!std::isfinite(number.toDouble()) ||
            std::fabs(number.toDouble()) <= greatest_finite(type));
  } else {
    require(holds_integer(type, number));
  }
}

Tensor clamp(const Call& call, const IValue& x, const IValue& low, const IValue& high) {
  const auto is_given = [](const IValue& limit) {
    return limit.isScalar() || unbox(limit, As<Tensor>()).defined();
  };
  require(is_given(low) || is_given(high));
  // PyTorch clamps bools only with one tensor.
  const bool has_one_tensor = call.arguments.size() == 2 && call[1].isTensor();
  const ScalarType type = promoted({x, low, high}, has_one_tensor ? kAnyKind : kNumbers);
  require_in_range(low, type);
  require_in_range(high, type);
  if (!is_given(high)) return elementwise(call, "maximum", kAnyKind, {x, low});
  if (!is_given(low)) return elementwise(call, "minimum", kAnyKind, {x, high});
  Tensor result = result_for(call, type, call.arguments);
  const Tensor values = operand_as(call, x, type);
  if (low.isScalar()) {
    return launch_into(std::move(result), "clip", values,
                       {cast_number(low.toScalar(), type), cast_number(high.toScalar(), type)});
  }
  const Tensor raised = builtin("maximum", {values, operand_as(call, low, type)});
  return launch_into(std::move(result), "minimum", {raised, operand_as(call, high, type)});
}

// Unlike clamp, it keeps an integer's dtype, and cuts the limits to whole numbers.
Tensor hardtanh(const Call& call, const Tensor& x, const Scalar& low, const Scalar& high) {
  require(x.scalar_type() != at::kBool);
  return x.is_floating_point() ? clamp(call, x, low, high)
                               : clamp(call, x, low.toLong(), high.toLong());
}

// A maximum or minimum in which a NaN loses.
Tensor extreme_of_numbers(const Call& call, const char* op) {
  const ScalarType type = result_type(call.arguments);
  if (!at::isFloatingType(type)) return elementwise(call, op, kAnyKind, call.arguments);
  const Tensor x = operand_as(call, call[0], type), y = operand_as(call, call[1], type);
  return launch_into(result_for(call, type, call.arguments), op,
                     {y.where(x.isnan(), x), x.where(y.isnan(), y)});
}

Tensor heaviside(const Call& call, const Tensor& x, const Tensor& at_zero) {
  require(x.dtype() == at_zero.dtype() &&
          (call.outs.empty() || call.outs[0].toTensor().dtype() == x.dtype()));
  return choose(call, x.scalar_type(), x.eq(0), at_zero, x.gt(0));
}

Tensor nan_to_num(const Call& call, const Tensor& x, double nan, std::optional<double> highest,
                  std::optional<double> lowest) {
  require(call.outs.empty() || call.outs[0].toTensor().dtype() == x.dtype());
  if (!x.is_floating_point()) return unchanged(call, x);
  const ScalarType type = x.scalar_type();
  const double greatest = greatest_finite(type);
  const Tensor replaced =
      x.masked_fill(x.eq(INFINITY), cast_number(highest.value_or(greatest), type))
          .masked_fill_(x.eq(-INFINITY), cast_number(lowest.value_or(-greatest), type));
  return choose(call, type, x.isnan(), nan, replaced);
}

Tensor angle(const Call& call, const IValue& operand) {
  const ScalarType type = promoted(operand, kAsFloats);
  const Tensor x = operand_as(call, operand, type);
  // Since 2.16, -0.0 counts as negative.
  const Tensor is_negative = kAsInTorch2_16 ? x.signbit().logical_and(x.le(0)) : x.lt(0);
  return choose(call, type, is_negative, M_PI, x.masked_fill(x.ge(0), 0));
}

const Family kPointwise([] {
  for (const DirectOp& row : kDirectOps) map_direct(row.names, row.op, row.rule);
  for_each_word(kFloatFunctions, [](std::string_view name) { map_direct(name, name, kAsFloats); });
  for_each_word("ceil floor round trunc", map_rounding);
  map("round.decimals", round_to_decimals, kOwnLayout);
  map("frac", fraction, kOwnLayout);
  map("sgn sign", sign, kOwnLayout);
  map("logit", logit, kOwnLayout);
  map("special_entr", entropy, kOwnLayout);
  map(
      "logaddexp2",
      +[](const Call& call) {
        return elementwise(call, "logaddexp", kFloats, call.arguments, {true});
      },
      kOwnLayout);
  map(
      "special_xlog1py",
      +[](const Call& call) {
        return elementwise(call, "xlogy", kAsFloats, call.arguments, {true});
      },
      kOwnLayout);

  map("isnan", is_nan, kOwnLayout);
  map("isinf",
      +[](const Call& call) {
        return elementwise(call, "isinf", kFloats | kGivesBool, call.arguments);
      },
      {.layout = Layout::kAsReturned, .or_composite = true});
  map(
      "isposinf",
      +[](const Call& call, const Tensor& x) {
        return compare_into_bool(call, "equal", x, INFINITY);
      },
      kOwnLayout);
  map(
      "isneginf",
      +[](const Call& call, const Tensor& x) {
        return compare_into_bool(call, "equal", x, -INFINITY);
      },
      kOwnLayout);
  map("signbit", sign_bit, kOwnLayout);
  map_logical("logical_and", "bitwise_and");
  map_logical("logical_not", "bitwise_not");
  map_logical("logical_or", "bitwise_or");
  map_logical("logical_xor", "not_equal");

  map("where.self", where, kOwnLayout);
  map("masked_fill.Scalar masked_fill.Tensor", masked_fill, {.layout = Layout::kRowMajor});
  map("clamp clamp.Tensor clamp_min clamp_min.Tensor", clamp, kOwnLayout);
  map(
      "clamp_max clamp_max.Tensor",
      +[](const Call& call, const IValue& x, const IValue& high) {
        return clamp(call, x, {}, high);
      },
      kOwnLayout);
  map("hardtanh", hardtanh, kOwnLayout);
  map("fmax", +[](const Call& call) { return extreme_of_numbers(call, "maximum"); }, kOwnLayout);
  map("fmin", +[](const Call& call) { return extreme_of_numbers(call, "minimum"); }, kOwnLayout);
  map("heaviside", heaviside, kOwnLayout);
  map("nan_to_num", nan_to_num, kOwnLayout);
  map("angle", angle, kOwnLayout);
});

}  // namespace
}  // namespace bridge::pointwise
