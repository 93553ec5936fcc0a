// Arithmetic, division and powers.
#include "elementwise.hpp"

namespace bridge::pointwise {
namespace {

// If a call of floats has a number and a tensor that needs no conversion, these are the two.
struct NumberAndTensor {
  NumberAndTensor(const IValue& number_operand, const IValue& tensor_operand, ScalarType type) {
    if (!at::isFloatingType(type)) return;
    const std::optional<Scalar> given = number_in(number_operand);
    if (!given || number_in(tensor_operand) || tensor_operand.toTensor().scalar_type() != type)
      return;
    number = given->toDouble();
    tensor = &tensor_operand.toTensor();
  }
  explicit operator bool() const { return tensor != nullptr; }

  // One kernel, with no tensor for the number.
  Tensor scale(const Call& call, double factor, double bias) const {
    return launch_into(result_for(call, tensor->scalar_type(), call.arguments), "scale", *tensor,
                       {factor, bias});
  }

  double number = 0;
  const Tensor* tensor = nullptr;
};

// x + alpha * y, or x - alpha * y.
Tensor weighted_sum(const Call& call, bool subtracts, Values operands, const Scalar& alpha) {
  const IValue &x = operands[0], &y = operands[1];
  const Rule rule = subtracts ? kNumbers : kAnyKind;
  const ScalarType type = promoted(operands, rule);
  require(!alpha.isBoolean());
  require(!subtracts || (result_type(x) != at::kBool && result_type(y) != at::kBool));
  if (!at::isFloatingType(type)) require(holds_integer(type, alpha));

  // `scale` would not add a bias of 0, and so would keep a -0.
  const double weight = subtracts ? -alpha.toDouble() : alpha.toDouble();
  if (const NumberAndTensor pair(y, x, type); pair && weight * pair.number != 0)
    return pair.scale(call, 1, weight * pair.number);
  if (const NumberAndTensor pair(x, y, type); pair && pair.number != 0)
    return pair.scale(call, weight, pair.number);

  const char* op = subtracts ? "subtract" : "add";
  if (alpha.toDouble() == 1) return elementwise(call, op, rule | kWideNumbers, operands);
  require(type != at::kBool);
  // In 16 bits, the product must not be rounded.
  if (wide(type) != type)
    return elementwise(call, "addcmul", kFloats | kWideNumbers, {x, y, 1}, {weight});
  const Tensor term = operand_as(call, y, type);
  return launch_into(result_for(call, type, call.arguments), op,
                     {operand_as(call, x, type), builtin("scale", {term}, {alpha})});
}

Tensor multiply(const Call& call, const IValue& x, const IValue& y) {
  const ScalarType type = result_type(call.arguments);
  if (const NumberAndTensor pair(y, x, type); pair) return pair.scale(call, pair.number, 0);
  if (const NumberAndTensor pair(x, y, type); pair) return pair.scale(call, pair.number, 0);
  return elementwise(call, "multiply", kAnyKind | kWideNumbers, call.arguments);
}

// Multiplying by the reciprocal is exact for a power of 2. For 16-bit floats it is near enough
// with any number, because float32 has bits to spare.
Tensor divide(const Call& call, const IValue& x, const IValue& y) {
  const Values operands = call.arguments.slice(0, 2);
  const ScalarType type = result_type(operands);
  if (const NumberAndTensor pair(y, x, type); pair &&
                                              std::isnormal(static_cast<float>(pair.number)) &&
                                              std::isnormal(static_cast<float>(1 / pair.number))) {
    int exponent = 0;
    if (wide(type) != type || std::fabs(std::frexp(pair.number, &exponent)) == 0.5)
      return pair.scale(call, 1 / pair.number, 0);
  }
  return elementwise(call, "divide", kAsFloats | kWideNumbers, operands);
}

// For an op that divides integers too. The CPU reports a divisor of 0 at once.
Tensor whole_division(const Call& call, const char* op, Rule rule) {
  const Values operands = call.arguments.slice(0, 2);
  const ScalarType type = promoted(operands, rule);
  const std::optional<Scalar> divisor = number_in(operands[1]);
  require(at::isFloatingType(type) || !divisor || cast_number(*divisor, type).toLong() != 0);
  return elementwise(call, op, rule, operands);
}

Tensor floor_divide(const Call& call) {
  return whole_division(call, "floor_divide", kNumbers | kWideNumbers);
}

Tensor divide_and_round(const Call& call, const IValue& x, const IValue& y,
                        std::optional<std::string_view> rounding) {
  if (!rounding) return divide(call, x, y);
  if (rounding == "floor") return floor_divide(call);
  require(rounding == "trunc");
  const ScalarType type = result_type({x, y});
  if (!at::isFloatingType(type)) return whole_division(call, "divide", kIntegers);
  const Tensor quotient =
      builtin("divide", {widened_operand(call, x, type), widened_operand(call, y, type)});
  return converted(launch_into(result_for(call, wide(type), call.arguments), "trunc", quotient),
                   type);
}

Tensor power_of_number(const Call& call, const Tensor& base, const Scalar& exponent) {
  const ScalarType type = promoted(call.arguments, kNumbers);
  if (!at::isFloatingType(type)) require(exponent.toLong() >= 0 && holds_integer(type, exponent));
  const Tensor x = operand_as(call, base, type);
  Tensor result = result_for(call, type, call.arguments);
  // PyTorch takes these roots, which differ from C's pow for -0 and -infinity.
  if (exponent.toDouble() == 0.5) return launch_into(std::move(result), "sqrt", x);
  if (exponent.toDouble() == -0.5) return launch_into(std::move(result), "rsqrt", x);
  if (exponent.toDouble() == 2) return launch_into(std::move(result), "multiply", {x, x});
  return launch_into(std::move(result), "pow", x, {exponent});
}

// The op has no kernel for narrower integers than int32, whose low bits are the same.
Tensor power_of_tensor(const Call& call, const IValue& x, const IValue& y) {
  const ScalarType type = promoted(call.arguments, kNumbers);
  if (at::isFloatingType(type) || c10::elementSize(type) >= 4)
    return elementwise(call, "elementwise_pow", kNumbers, call.arguments);
  const Tensor power = launch_into(result_for(call, at::kInt, call.arguments), "elementwise_pow",
                                   {converted(operand_as(call, x, type), at::kInt),
                                    converted(operand_as(call, y, type), at::kInt)});
  return converted(power, type);
}

Tensor addcmul(const Call& call, const IValue& x, const IValue& y, const IValue& z,
               const Scalar& value) {
  const Values operands = call.arguments.slice(0, 3);
  const ScalarType type = promoted(operands, kNumbers);
  if (at::isFloatingType(type))
    return elementwise(call, "addcmul", kFloats | kWideNumbers, operands, {value.toDouble()});
  const Tensor product =
      builtin("multiply", {operand_as(call, y, type), operand_as(call, z, type)});
  return weighted_sum(call, false, {operand_as(call, x, type), product}, value);
}

Tensor addcdiv(const Call& call, const Tensor&, const Tensor& y, const Tensor& z, double value) {
  require(y.is_floating_point() || z.is_floating_point());
  return elementwise(call, "addcdiv", kFloats | kWideNumbers, call.arguments.slice(0, 3), {value});
}

Tensor lerp(const Call& call, const Tensor& x, const Tensor& y, const IValue& weight) {
  require_floats({x, y});
  require(!weight.isTensor() || weight.toTensor().dim() == 0 ||
          weight.toTensor().dtype() == x.dtype());
  return elementwise(call, "lerp", kFloats | kWideNumbers, call.arguments);
}

Tensor negate(const Call& call, const IValue& x) {
  return elementwise(call, "scale", kNumbers, x, {-1});
}

void shift_left(const Tensor& x, const IValue& places) {
  places.isTensor() ? x.bitwise_left_shift_(places.toTensor())
                    : x.bitwise_left_shift_(places.toScalar());
}

void shift_right(const Tensor& x, const IValue& places) {
  places.isTensor() ? x.bitwise_right_shift_(places.toTensor())
                    : x.bitwise_right_shift_(places.toScalar());
}

const Family kArithmetic([] {
  map(
      "add.Tensor",
      +[](const Call& call) {
        return weighted_sum(call, false, call.arguments.slice(0, 2), call[2].toScalar());
      },
      kOwnLayout);
  map(
      "sub.Tensor",
      +[](const Call& call) {
        return weighted_sum(call, true, call.arguments.slice(0, 2), call[2].toScalar());
      },
      kOwnLayout);
  map(
      "rsub.Tensor",
      +[](const Call& call) {
        // The operands are swapped for the strides too.
        const IValue arguments[] = {call[1], call[0]};
        return weighted_sum({arguments, call.outs, call.in_place, call.device, {}}, true, arguments,
                            call[2].toScalar());
      },
      kOwnLayout);
  map("mul.Tensor", multiply, kOwnLayout);
  map("div.Tensor", divide, kOwnLayout);
  map("div.Tensor_mode", divide_and_round, kOwnLayout);
  map("floor_divide", floor_divide, kOwnLayout);
  map(
      "remainder.Tensor remainder.Scalar_Tensor",
      +[](const Call& call) { return whole_division(call, "remainder", kNumbers); }, kOwnLayout);
  map(
      "fmod.Tensor", +[](const Call& call) { return whole_division(call, "fmod", kNumbers); },
      kOwnLayout);
  map("pow.Tensor_Scalar", power_of_number, kOwnLayout);
  map("pow.Tensor_Tensor", power_of_tensor, kOwnLayout);
  map("pow.Scalar", power_of_tensor, {.layout = Layout::kRowMajor});
  map("addcmul", addcmul, kOwnLayout);
  map("addcdiv", addcdiv, kOwnLayout);
  map("lerp.Scalar lerp.Tensor", lerp, kOwnLayout);
  map("neg", negate, kOwnLayout);
  map("__ilshift__.Scalar __ilshift__.Tensor", shift_left);
  map("__irshift__.Scalar __irshift__.Tensor", shift_right);
});

}  // namespace
}  // namespace bridge::pointwise
