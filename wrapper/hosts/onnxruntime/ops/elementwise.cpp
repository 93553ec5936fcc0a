// Arithmetic, comparisons, logic, casts and the functions of one number.
#include <cmath>

#include "ops/limits.hpp"
#include "ops/table.hpp"

namespace pd::onnx {
namespace {

// A result is cast to its output's dtype, so this serves the casts too.
Results first_input(const Operands& in) { return {in[0]}; }

Results bit_cast(const Operands& in) {
  const DataType dtype = in.node.output(0).dtype;
  require(size_of(dtype) == size_of(in[0].dtype()), "the sizes of ", in[0].dtype(), " and ", dtype,
          " differ");
  return {in[0].bits_as(dtype)};
}

// Before opset 12, the mask has no meaning outside training.
const char* check_dropout(const Node& node) {
  if (node.version < 12 && node.has_output(1)) return "its mask is not supported before opset 12";
  if (!node.has_input(2)) return nullptr;
  const Value& training_mode = node.input(2).constant;
  const bool is_off = training_mode && training_mode.size() == 1 &&
                      training_mode.to(PD_DTYPE_INT64).tensor().to_vector<int64_t>()[0] == 0;
  return is_off ? nullptr : "training is not supported";
}

Results dropout(const Operands& in) {
  if (!in.node.has_output(1)) return {in[0]};
  return {in[0], full(in.place, PD_DTYPE_BOOL, {}, true).expand(in[0].shape())};
}

Results negation(const Operands& in) { return {call("scale", {in[0]}, {{"scale", -1}})}; }

// Unlike our op, it keeps a NaN.
Results sign_or_nan(const Operands& in) {
  const Value signs = call("sign", {in[0]});
  return {is_float(signs.dtype()) ? where(in[0] == in[0], signs, in[0]) : signs};
}

Results is_infinite(const Operands& in) {
  const bool positive = in.node.integer("detect_positive", 1) != 0;
  const bool negative = in.node.integer("detect_negative", 1) != 0;
  if (positive && negative) return {call("isinf", {in[0]})};
  return {in[0] == (positive ? INFINITY : negative ? -INFINITY : NAN)};  // nothing equals NaN
}

Results modulo(const Operands& in) {
  return {call(in.node.integer("fmod", 0) != 0 ? "fmod" : "remainder", in.values)};
}

Results bit_shift(const Operands& in) {
  const std::string direction = in.node.text("direction");
  require(direction == "LEFT" || direction == "RIGHT", "the direction '", direction,
          "' is unknown");
  return {call(direction == "LEFT" ? "left_shift" : "right_shift", in.values)};
}

Value combine_all(const char* op, const std::vector<Value>& values) {
  Value result = values[0];
  for (size_t i = 1; i < values.size(); ++i) result = call(op, {result, values[i]});
  return result;
}

Value wide_sum_of_inputs(const Operands& in) {
  std::vector<Value> terms(in.values.size());
  std::transform(in.values.begin(), in.values.end(), terms.begin(), widened);
  return combine_all("add", terms);
}

Results sum_of_inputs(const Operands& in) { return {wide_sum_of_inputs(in)}; }
Results mean_of_inputs(const Operands& in) { return {wide_sum_of_inputs(in) / in.values.size()}; }
Results least_of_inputs(const Operands& in) { return {combine_all("minimum", in.values)}; }
Results greatest_of_inputs(const Operands& in) { return {combine_all("maximum", in.values)}; }

// Our `pow` and `clip` take numbers as attributes. Constants that can be passed that way are moved
// to these positions, which are read on the host. Any other input stays on the device.
constexpr size_t kConstantExponent = 2;
constexpr size_t kConstantMin = 3;
constexpr size_t kConstantMax = 4;

// An integer's exponent must be a whole number from 0 up. Any exponent must be exact in float32.
void move_constant_exponent(const Node& node, std::vector<Value>& constants) {
  if (!constants[1] || constants[1].size() != 1) return;
  const double exponent = constants[1].to(PD_DTYPE_FLOAT64).tensor().to_vector<double>()[0];
  const bool is_natural = exponent >= 0 && exponent == std::floor(exponent);
  if (!(std::abs(exponent) <= 0x1p24 && (is_natural || is_float(node.input(0).dtype)))) return;
  constants.resize(kConstantExponent + 1);
  std::swap(constants[1], constants[kConstantExponent]);
}

// The dtype that holds both a base and an exponent.
DataType dtype_for_power(DataType base, DataType exponent) {
  if (base == exponent) return base;
  if (!is_float(base) && !is_float(exponent)) return PD_DTYPE_INT64;
  const auto fits = [](DataType it) { return size_of(it) <= 2 || it == PD_DTYPE_FLOAT32; };
  return fits(base) && fits(exponent) ? PD_DTYPE_FLOAT32 : PD_DTYPE_FLOAT64;
}

Results power(const Operands& in) {
  Value x = in[0];
  if (const Value exponent = in[kConstantExponent]) {
    while (x.rank() < exponent.rank()) x = x.unsqueeze(0);
    if (is_float(x.dtype())) return {pow(x, in.real(kConstantExponent))};
    return {pow(x, in.integer(kConstantExponent))};
  }
  const DataType dtype = dtype_for_power(x.dtype(), in[1].dtype());
  return {call("elementwise_pow", {x.to(dtype), in[1].to(dtype)})};
}

void move_constant_bounds(const Node& node, std::vector<Value>& constants) {
  for (const size_t bound : {1, 2}) {
    if (node.has_input(bound) && !constants[bound]) return;
  }
  constants.resize(kConstantMax + 1);
  std::swap(constants[1], constants[kConstantMin]);
  std::swap(constants[2], constants[kConstantMax]);
}

// A bound that is left out is the dtype's own, so an infinity becomes finite.
Results clip_to_bounds(const Operands& in) {
  Limits bounds = limits_of(in[0].dtype());
  if (in[1] || in[2]) {
    const auto bound = [&](size_t index, Number otherwise) {
      if (!in[index]) return constant(in[0], otherwise);
      require(in[index].size() == 1, "input ", index, " must have one element");
      return in[index].reshape({});
    };
    return {minimum(maximum(in[0], bound(1, bounds.least)), bound(2, bounds.greatest))};
  }
  if (in.node.has("min")) bounds.least = in.node.real("min");
  if (in.node.has("max")) bounds.greatest = in.node.real("max");
  if (in[kConstantMin]) bounds.least = in.number(kConstantMin);
  if (in[kConstantMax]) bounds.greatest = in.number(kConstantMax);
  return {call("clip", {in[0]}, {bounds.least.named("min"), bounds.greatest.named("max")})};
}

struct Synonym {
  const char* type;
  int since;
  const char* op;
  DataTypes dtypes;
};

// Before opset 7, the ops with two inputs had another rule for broadcasting.
constexpr Synonym kSynonyms[] = {
    {"Abs", 1, "abs", kNumbers},
    {"Acos", 7, "acos", kFloats},
    {"Acosh", 9, "acosh", kFloats},
    {"Add", 7, "add", kNumbers},
    {"And", 7, "bitwise_and", kBool},
    {"Asin", 7, "asin", kFloats},
    {"Asinh", 9, "asinh", kFloats},
    {"Atan", 7, "atan", kFloats},
    {"Atanh", 9, "atanh", kFloats},
    {"BitwiseAnd", 18, "bitwise_and", kIntegers},
    {"BitwiseNot", 18, "bitwise_not", kIntegers},
    {"BitwiseOr", 18, "bitwise_or", kIntegers},
    {"BitwiseXor", 18, "bitwise_xor", kIntegers},
    {"Ceil", 1, "ceil", kFloats},
    {"Cos", 7, "cos", kFloats},
    {"Cosh", 9, "cosh", kFloats},
    {"Div", 7, "divide", kNumbers},
    {"Equal", 7, "equal", kAnyType},
    {"Erf", 9, "erf", kFloats},
    {"Floor", 1, "floor", kFloats},
    {"Greater", 7, "greater_than", kNumbers},
    {"GreaterOrEqual", 12, "greater_equal", kNumbers},
    {"IsNaN", 9, "isnan", kFloats},
    {"Less", 7, "less_than", kNumbers},
    {"LessOrEqual", 12, "less_equal", kNumbers},
    {"Mul", 7, "multiply", kNumbers},
    {"Not", 1, "bitwise_not", kBool},
    {"Or", 7, "bitwise_or", kBool},
    {"Reciprocal", 1, "reciprocal", kFloats},
    {"Round", 11, "round", kFloats},
    {"Sin", 7, "sin", kFloats},
    {"Sinh", 9, "sinh", kFloats},
    {"Sub", 7, "subtract", kNumbers},
    {"Tan", 7, "tan", kFloats},
    {"Tanh", 1, "tanh", kFloats},
    {"Where", 9, "where", kBool},
    {"Xor", 7, "bitwise_xor", kBool},
};

}  // namespace

void add_elementwise_rows(Table& table) {
  for (const Synonym& it : kSynonyms)
    table.add(it.type, it.since, same_as(it.op)).dtypes(it.dtypes);
  table.add("BitCast", 26, bit_cast);
  table.add("BitShift", 11, bit_shift).dtypes(kIntegers);
  table.add("Cast", 6, first_input);
  table.add("CastLike", 15, first_input).shape_of({1});
  table.add("Clip", 6, clip_to_bounds)
      .dtypes(kNumbers)
      .prepare(move_constant_bounds)
      .reads_on_host({kConstantMin, kConstantMax});
  table.add("Dropout", 7, dropout).only_if(check_dropout);
  table.add("Exp", 1, same_as("exp")).dtypes(kFloats).mark(Row::kNeedsRange);
  table.add("Identity", 1, first_input);
  table.add("IsInf", 10, is_infinite).dtypes(kFloats);
  table.add("Log", 1, same_as("log")).dtypes(kFloats).mark(Row::kNeedsRange);
  table.add("Max", 1, greatest_of_inputs).dtypes(kNumbers);
  table.add("Mean", 1, mean_of_inputs).dtypes(kFloats);
  table.add("Min", 1, least_of_inputs).dtypes(kNumbers);
  table.add("Mod", 10, modulo).dtypes(kNumbers);
  table.add("Neg", 1, negation).dtypes(kNumbers);
  table.add("Pow", 7, power)
      .dtypes(kNumbers)
      .prepare(move_constant_exponent)
      .reads_on_host({kConstantExponent})
      .mark(Row::kNeedsRange);
  table.add("Sign", 9, sign_or_nan).dtypes(kNumbers);
  table.add("Sqrt", 1, same_as("sqrt")).dtypes(kFloats).mark(Row::kNeedsRange);
  table.add("Sum", 1, sum_of_inputs).dtypes(kFloats);
}

}  // namespace pd::onnx
