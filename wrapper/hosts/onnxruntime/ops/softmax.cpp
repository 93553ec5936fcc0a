// Softmax, LogSoftmax and Hardmax.
#include "ops/table.hpp"

namespace pd::onnx {
namespace {

// Before opset 13, these ops treat all the dims from the axis on as one.
Lowering along_softmax_axis(Value (*function)(const Value& x, int64_t axis)) {
  return [function](const Operands& in) -> Results {
    const Value x = in[0];
    const bool flattens = in.node.version < 13;
    const int64_t axis = checked_axis(in.node.integer("axis", flattens ? 1 : -1), x.rank());
    if (x.size() == 0) return {x};
    if (!flattens) return {function(x, axis)};
    Dims rows(x.shape().begin(), x.shape().begin() + axis);
    rows.push_back(-1);
    return {function(x.reshape(rows), axis).reshape(x.shape())};
  };
}

Value softmax_along(const Value& x, int64_t axis) { return call("softmax", {x}, {{"axis", axis}}); }

Value log_softmax_along(const Value& x, int64_t axis) {
  return call("log_softmax", {x}, {{"axis", axis}});
}

Value hardmax_along(const Value& x, int64_t axis) {
  Dims line(x.rank(), 1);
  line[axis] = x.dim(axis);
  return call("argmax", {x}, {{"axis", axis}, {"keepdims", true}}) ==
         arange(x.place(), x.dim(axis)).reshape(line);
}

}  // namespace

void add_softmax_rows(Table& table) {
  table.add("Softmax", 1, along_softmax_axis(softmax_along)).dtypes(kFloats);
  table.add("LogSoftmax", 1, along_softmax_axis(log_softmax_along)).dtypes(kFloats);
  table.add("Hardmax", 1, along_softmax_axis(hardmax_along)).dtypes(kFloats);
}

}  // namespace pd::onnx
