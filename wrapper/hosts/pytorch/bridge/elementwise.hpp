// What the mappings of elementwise ops share: type promotion, numbers as operands, and a result
// whose dims lie in the order of the operands' dims.
#pragma once

#include "mapping.hpp"

namespace bridge::pointwise {

// How an op treats the dtypes of its operands. A dtype that it does not take is left to the CPU.
enum Rule : uint8_t {
  kBools = 1,
  kIntegers = 2,
  kFloats = 4,
  kNumbers = kIntegers | kFloats,
  kAnyKind = kBools | kNumbers,
  kAsFloats = 8 | kFloats,  // bools and integers become the default float
  kGivesBool = 16,
  // With 16-bit floats, a number or a tensor with no dims keeps the precision of float32.
  kWideNumbers = 32,
};
constexpr Rule operator|(Rule a, Rule b) { return static_cast<Rule>(unsigned{a} | unsigned{b}); }

// An operand is an argument of the call that is a tensor or a number.

// The dtype that the operands are promoted to.
ScalarType promoted(Values operands, Rule rule);
// The value of a Python number, or of a CPU tensor with no dims.
std::optional<Scalar> number_in(const IValue& operand);
// `number` as a cast of its tensor would leave it, which is how PyTorch treats an operand.
Scalar cast_number(const Scalar& number, ScalarType type);
// Whether `type`, a float, holds `number` as precisely as its arithmetic would.
bool holds_exactly(ScalarType type, const Scalar& number);
// Whether `number` is an integer, and in the range of `type`, which is not a float.
bool holds_integer(ScalarType type, const Scalar& number);
Tensor operand_as(const Call& call, const IValue& operand, ScalarType type);
// The same in wide(type). Only a tensor with dims is rounded to `type` on the way.
Tensor widened_operand(const Call& call, const IValue& operand, ScalarType type);

// Where the result goes: the call's own output if that fits, or else a new tensor. It has the shape
// and the strides that PyTorch gives for the tensors among `operands`.
Tensor result_for(const Call& call, ScalarType type, Values operands);
// Calls a built-in op on tensors that are on the device and have its dtype. Returns `result`.
Tensor launch_into(Tensor result, std::string_view op, c10::ArrayRef<Tensor> inputs,
                   c10::ArrayRef<Attr> attrs = {});

// All of those steps: the result of the call is a built-in op on these operands.
Tensor elementwise(const Call& call, std::string_view op, Rule rule, Values operands,
                   c10::ArrayRef<Attr> attrs = {});
// The result of the call is `x` where the bool `condition` holds, and `y` elsewhere.
Tensor choose(const Call& call, ScalarType type, const IValue& condition, const IValue& x,
              const IValue& y);

// Maps ATen ops whose arguments are all the operands of one built-in op, in order.
void map_direct(std::string_view names, std::string_view op, Rule rule);

}  // namespace bridge::pointwise
