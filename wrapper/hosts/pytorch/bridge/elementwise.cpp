#include "elementwise.hpp"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/_local_scalar_dense_native.h>

#include "activity.hpp"

namespace bridge::pointwise {
namespace {

bool has(Rule rule, Rule part) { return (rule & part) == part; }

bool is_device_tensor(const IValue& value) {
  return value.isTensor() && value.toTensor().defined() && !value.toTensor().is_cpu();
}

// Whether converting the operand to `type`, a 16-bit float, would lose what PyTorch keeps.
bool needs_float32(const IValue& operand, ScalarType type) {
  if (const std::optional<Scalar> number = number_in(operand)) return !holds_exactly(type, *number);
  return operand.toTensor().dim() == 0 && operand.toTensor().scalar_type() != type;
}

}  // namespace

ScalarType promoted(Values operands, Rule rule) {
  const ScalarType type = result_type(operands);
  if (!at::isFloatingType(type) && has(rule, kAsFloats))
    return c10::get_default_dtype_as_scalartype();
  require(has(rule, at::isFloatingType(type) ? kFloats : type == at::kBool ? kBools : kIntegers));
  return type;
}

std::optional<Scalar> number_in(const IValue& operand) {
  if (!operand.isTensor()) return operand.toScalar();
  if (!operand.toTensor().is_cpu()) return std::nullopt;
  return at::native::_local_scalar_dense_cpu(operand.toTensor());
}

Scalar cast_number(const Scalar& number, ScalarType type) {
  switch (type) {
    case at::kBool:
      return number.toDouble() != 0;
    case at::kByte:
      return static_cast<uint8_t>(number.toLong());
    case at::kChar:
      return static_cast<int8_t>(number.toLong());
    case at::kShort:
      return static_cast<int16_t>(number.toLong());
    case at::kInt:
      return static_cast<int32_t>(number.toLong());
    case at::kLong:
      return number.toLong();
    case at::kHalf:
      return static_cast<float>(c10::Half(static_cast<float>(number.toDouble())));
    case at::kBFloat16:
      return static_cast<float>(c10::BFloat16(static_cast<float>(number.toDouble())));
    case at::kFloat:
      return static_cast<float>(number.toDouble());
    default:
      return number.toDouble();
  }
}

bool holds_exactly(ScalarType type, const Scalar& number) {
  return cast_number(number, type).toDouble() == cast_number(number, wide(type)).toDouble();
}

bool holds_integer(ScalarType type, const Scalar& number) {
  return !number.isFloatingPoint() && cast_number(number, type).toLong() == number.toLong();
}

Tensor operand_as(const Call& call, const IValue& operand, ScalarType type) {
  const std::optional<Scalar> number = number_in(operand);
  return number ? scalar_on(call.device, type, cast_number(*number, type))
                : converted(operand.toTensor(), type);
}

Tensor widened_operand(const Call& call, const IValue& operand, ScalarType type) {
  const bool has_dims = is_device_tensor(operand) && operand.toTensor().dim() > 0;
  return widen(operand_as(call, operand, has_dims ? type : wide(type)));
}

Tensor result_for(const Call& call, ScalarType type, Values operands) {
  Dims sizes;
  bool is_row_major = true;
  for (const IValue& operand : operands) {
    if (!is_device_tensor(operand)) continue;
    const Tensor& tensor = operand.toTensor();
    is_row_major = is_row_major && tensor.is_contiguous();
    if (tensor.sizes() == IntArrayRef(sizes)) continue;
    sizes = sizes.empty() ? Dims(tensor.sizes()) : at::infer_size_dimvector(sizes, tensor.sizes());
  }
  if (Tensor out = call.out_for(type, sizes); out.defined()) return out;
  if (is_row_major) return new_tensor(call.device, type, sizes);
  Results tensors;
  for (const IValue& operand : operands) {
    if (is_device_tensor(operand)) tensors.push_back(operand.toTensor());
  }
  return new_tensor(call.device, type, sizes, elementwise_strides(tensors));
}

Tensor launch_into(Tensor result, std::string_view op, c10::ArrayRef<Tensor> inputs,
                   c10::ArrayRef<Attr> attrs) {
  if (result.numel() == 0) return result;
  // Tensors that are packed alike go as rows, which a kernel without strides takes with no copy.
  bool as_rows = !result.is_contiguous() && result.is_non_overlapping_and_dense();
  for (const Tensor& input : inputs) {
    as_rows = as_rows && (input.dim() == 0 ||
                          (input.sizes() == result.sizes() && input.strides() == result.strides()));
  }
  const auto open = [&](const Tensor& tensor) {
    return as_rows && tensor.dim() > 0 ? handle_of(tensor, {tensor.numel()}, {1})
                                       : handle_of(tensor);
  };
  c10::SmallVector<Handle, 4> handles;
  c10::SmallVector<PD_Tensor*, 4> tensors;
  for (const Tensor& input : inputs) {
    PD_Tensor* owner = as_rows ? nullptr : matching_owner(input);
    tensors.push_back(owner ? owner : handles.emplace_back(open(input)).get());
  }
  tensors.push_back(handles.emplace_back(open(result)).get());
  c10::SmallVector<PD_Attr, 4> given;
  for (const Attr& attr : attrs) given.push_back(attr.value);
  const char* name = find_builtin(op).qualified_name;
  profile_kernel(name, result.device(), [&] {
    checked(PD_CallOp, name, nullptr, tensors.data(), inputs.size(), given.data(), given.size(),
            &tensors.back(), 1);
  });
  return result;
}

Tensor elementwise(const Call& call, std::string_view op, Rule rule, Values operands,
                   c10::ArrayRef<Attr> attrs) {
  const ScalarType type = promoted(operands, rule);
  Tensor result = result_for(call, has(rule, kGivesBool) ? at::kBool : type, call.arguments);
  Results inputs;
  const auto is_precise = [type](const IValue& operand) { return needs_float32(operand, type); };
  if (wide(type) == type || !has(rule, kWideNumbers) ||
      std::none_of(operands.begin(), operands.end(), is_precise)) {
    for (const IValue& operand : operands) inputs.push_back(operand_as(call, operand, type));
    return launch_into(std::move(result), op, inputs, attrs);
  }
  for (const IValue& operand : operands) inputs.push_back(widened_operand(call, operand, type));
  copy_tensor(result, launch_into(result_for(call, at::kFloat, call.arguments), op, inputs, attrs));
  return result;
}

Tensor choose(const Call& call, ScalarType type, const IValue& condition, const IValue& x,
              const IValue& y) {
  return launch_into(result_for(call, type, call.arguments), "where",
                     {operand_as(call, condition, at::kBool), operand_as(call, x, type),
                      operand_as(call, y, type)});
}

void map_direct(std::string_view names, std::string_view op, Rule rule) {
  const auto mapping = [op = std::string(op), rule](Call& call) {
    call.give(elementwise(call, op, rule, call.arguments));
  };
  map_boxed(names, mapping, kOwnLayout);
}

}  // namespace bridge::pointwise
