// The ATen ops that are one elementwise kernel, after type promotion. No Python runs for them.
#include <ATen/ExpandUtils.h>
#include <ATen/native/TypeProperties.h>
#include <ATen/ops/_local_scalar_dense_native.h>

#include "mapping.hpp"

namespace bridge {
namespace {

// A tensor on the device, or else a number: a Python one, or a CPU tensor with no dims.
struct Operand {
  Tensor tensor;
  at::Scalar number;

  bool is_number() const { return !tensor.defined(); }
  bool is(ScalarType type) const { return !is_number() && tensor.scalar_type() == type; }
};
using Operands = c10::SmallVector<Operand, 2>;

// `number` as a cast of its tensor would leave it, which is how PyTorch treats an operand.
at::Scalar cast(const at::Scalar& number, ScalarType type) {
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

// A new tensor whose dims lie in the order of the operands' dims.
Tensor new_result(c10::Device device, ScalarType type, IntArrayRef sizes,
                  const Operands& operands) {
  const auto is_row_major = [](const Operand& operand) {
    return operand.is_number() || operand.tensor.is_contiguous();
  };
  if (std::all_of(operands.begin(), operands.end(), is_row_major))
    return new_tensor(device, type, sizes);
  c10::SmallVector<Tensor, 2> tensors;
  for (const Operand& operand : operands) {
    if (!operand.is_number()) tensors.push_back(operand.tensor);
  }
  return new_tensor(device, type, sizes, elementwise_strides(tensors));
}

void launch(const char* op, c10::ArrayRef<const Tensor*> inputs, c10::ArrayRef<PD_Attr> attrs,
            const Tensor& out) {
  // Tensors that are packed alike go as rows, which a kernel without strides takes with no copy.
  bool as_rows = !out.is_contiguous() && out.is_non_overlapping_and_dense();
  for (const Tensor* input : inputs) {
    as_rows = as_rows && (input->dim() == 0 ||
                          (input->sizes() == out.sizes() && input->strides() == out.strides()));
  }
  const auto open = [&](const Tensor& tensor) {
    return as_rows && tensor.dim() > 0 ? handle_of(tensor, {tensor.numel()}, {1})
                                       : handle_of(tensor);
  };
  const Handle handles[] = {open(out), open(*inputs[0]),
                            inputs.size() > 1 ? open(*inputs[1]) : nullptr};
  PD_Tensor* const raw[] = {handles[0].get(), handles[1].get(), handles[2].get()};
  checked(PD_CallOp, op, nullptr, raw + 1, inputs.size(), attrs.data(), attrs.size(), raw, 1);
}

void scale(const Tensor& x, const at::Scalar& factor, const at::Scalar& bias, const Tensor& out) {
  launch("pdplug::scale", {&x}, {attr_of("scale", factor), attr_of("bias", bias)}, out);
}

class Elementwise {
 public:
  // `kinds` has a letter for each kind of dtype that the op takes: b, i and f. With F in place of
  // f, the others are converted to the default float. With ?, the result is bool.
  Elementwise(std::string_view aten_op, const std::string& op, const std::string& kinds)
      : op_("pdplug::" + op),
        takes_bool_(kinds.find('b') != kinds.npos),
        takes_integers_(kinds.find('i') != kinds.npos),
        takes_floats_(kinds.find_first_of("fF") != kinds.npos),
        makes_floats_(kinds.find('F') != kinds.npos),
        compares_(kinds.find('?') != kinds.npos),
        reversed_(aten_op.starts_with("rsub")),
        sign_(op == "add" ? 1 : -int{op == "subtract"}),
        multiplies_(op == "multiply"),
        arithmetic_(sign_ != 0 || multiplies_ || op == "divide") {}

  void operator()(Call& call) const {
    const Values arguments = call.arguments;
    Operands operands;
    at::native::ResultTypeState promotion;
    for (const IValue& value : arguments.slice(0, std::min<size_t>(arguments.size(), 2))) {
      Operand& operand = operands.emplace_back();
      if (value.isTensor()) {
        const Tensor& tensor = value.toTensor();
        promotion = at::native::update_result_type_state(tensor, promotion);
        if (tensor.is_cpu()) {
          operand.number = at::native::_local_scalar_dense_cpu(tensor);
        } else {
          operand.tensor = tensor;
        }
      } else {
        operand.number = value.toScalar();
        promotion = at::native::update_result_type_state(operand.number, promotion);
      }
      require(sign_ >= 0 || !(operand.is(at::kBool) || operand.number.isBoolean()));
    }
    if (reversed_) std::swap(operands[0], operands[1]);
    ScalarType type = at::native::result_type(promotion);
    if (makes_floats_ && !at::isFloatingType(type)) type = c10::get_default_dtype_as_scalartype();
    const at::Scalar alpha = arguments.size() > 2 ? arguments[2].toScalar() : 1;
    require(takes(type, alpha));

    at::DimVector sizes;
    for (const Operand& operand : operands) {
      if (operand.is_number() || operand.tensor.sizes() == IntArrayRef(sizes)) continue;
      sizes = sizes.empty() ? at::DimVector(operand.tensor.sizes())
                            : at::infer_size_dimvector(sizes, operand.tensor.sizes());
    }
    const ScalarType result_type = compares_ ? at::kBool : type;
    Tensor result = call.out_for(result_type, sizes);
    if (!result.defined()) result = new_result(call.device, result_type, sizes, operands);
    if (result.numel() > 0 && !try_scale(operands, type, alpha, result))
      compute(operands, type, alpha, result);
    call.give(std::move(result));
  }

 private:
  bool takes(ScalarType type, const at::Scalar& alpha) const {
    if (alpha.isBoolean()) return false;
    if (at::isFloatingType(type)) return takes_floats_;
    if (alpha.isFloatingPoint()) return false;
    if (type == at::kBool) return takes_bool_ && alpha.toLong() == 1;
    return takes_integers_ && cast(alpha, type).toLong() == alpha.toLong();
  }

  // Float arithmetic with a number is one kernel, with no tensor for the number.
  bool try_scale(const Operands& operands, ScalarType type, const at::Scalar& alpha,
                 const Tensor& out) const {
    if (!at::isFloatingType(type) || (sign_ == 0 && !multiplies_)) return false;
    const bool number_first = operands[0].is_number();
    const Operand& x = operands[number_first ? 1 : 0];
    const Operand& other = operands[number_first ? 0 : 1];
    if (!other.is_number() || !x.is(type)) return false;
    const double number = other.number.toDouble();
    const double weight = sign_ * alpha.toDouble();
    const double bias = number_first ? number : weight * number;
    if (multiplies_) {
      scale(x.tensor, number, 0, out);
    } else if (bias != 0) {  // which `scale` would not add, and so keep a -0
      scale(x.tensor, number_first ? weight : 1.0, bias, out);
    }
    return multiplies_ || bias != 0;
  }

  void compute(Operands& operands, ScalarType type, const at::Scalar& alpha,
               const Tensor& out) const {
    const bool weighted = alpha.toDouble() != 1;
    // PyTorch keeps a 16-bit op's numbers and intermediate values in float32.
    const bool widened = arithmetic_ && at::isReducedFloatingType(type) &&
                         (weighted || !operands[0].is(type) || !operands[1].is(type));
    const ScalarType working = widened ? at::kFloat : type;
    c10::SmallVector<const Tensor*, 2> inputs;
    for (Operand& operand : operands) {
      if (operand.is_number()) {
        operand.tensor = new_tensor(out.device(), working, {});
        fill_tensor(operand.tensor, cast(operand.number, working));
      } else if (!operand.is(working)) {
        if (operand.tensor.dim() > 0) operand.tensor = operand.tensor.to(type);
        operand.tensor = operand.tensor.to(working);
      }
      inputs.push_back(&operand.tensor);
    }
    if (weighted) {
      const Tensor y = operands[1].tensor;
      operands[1].tensor = new_result(out.device(), working, y.sizes(), {{y, {}}});
      scale(y, alpha, 0, operands[1].tensor);
    }
    const Tensor result = widened ? new_result(out.device(), working, out.sizes(), operands) : out;
    launch(op_.c_str(), inputs, {}, result);
    if (widened) copy_tensor(out, result);
  }

  std::string op_;
  bool takes_bool_;
  bool takes_integers_;
  bool takes_floats_;
  bool makes_floats_;
  bool compares_;
  bool reversed_;
  int sign_;  // of the second operand, in an addition or a subtraction; otherwise 0
  bool multiplies_;
  bool arithmetic_;
};

}  // namespace

void map_elementwise(std::string_view names, const std::string& op, const std::string& kinds) {
  for_each_word(names, [&](std::string_view name) {
    map_boxed(name, Elementwise(name, op, kinds), {.layout = Layout::kAsReturned});
  });
}

}  // namespace bridge
