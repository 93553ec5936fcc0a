// ONNX Runtime's own kinds of GELU. QuickGelu is a swish, and is in activations.cpp.
#include "ops/table.hpp"

namespace pd::onnx {
namespace {

Lowering gelu_after_bias(bool approximate) {
  return [approximate](const Operands& in) -> Results {
    Value x = in[0];
    if (const Value bias = in[1]) {
      require(x.rank() > 0 && bias.shape() == Shape{x.dim(-1)}, "the bias is ", bias.shape(),
              ", but the input is ", x.shape());
      x = widened(x) + widened(bias);
    }
    return {call("gelu", {x}, {{"approximate", approximate}})};
  };
}

}  // namespace

void add_gelu_rows(Table& table) {
  table.add("com.microsoft.Gelu", 1, gelu_after_bias(false)).dtypes(kFloats).knows(1, "");
  table.add("com.microsoft.BiasGelu", 1, gelu_after_bias(false)).dtypes(kFloats).knows(2, "");
  table.add("com.microsoft.FastGelu", 1, gelu_after_bias(true)).dtypes(kFloats).knows(2, "");
}

}  // namespace pd::onnx
