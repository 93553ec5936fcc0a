// The losses for class labels.
#include "ops/table.hpp"

namespace pd::onnx {
namespace {

// `nll_loss` always ignores some label, so by default that is the least likely one. It also takes
// a mean over no weight to be the sum, where ONNX divides by 0.
Value class_loss(const Operands& in, const Value& log_probabilities) {
  const std::string reduction = in.node.text("reduction", "mean");
  const bool is_mean = reduction == "mean";
  const Results loss =
      call_many(2, "nll_loss", {log_probabilities, in[1].to(PD_DTYPE_INT64), widened(in[2])},
                {{"ignore_index", in.node.integer("ignore_index", INT64_MIN)},
                 {"reduction", is_mean ? "sum" : reduction.c_str()}});
  return is_mean ? loss[0] / loss[1] : loss[0];
}

Results negative_log_likelihood(const Operands& in) { return {class_loss(in, widened(in[0]))}; }

Results softmax_cross_entropy(const Operands& in) {
  const Value log_probabilities = call("log_softmax", {widened(in[0])}, {{"axis", 1}});
  return {class_loss(in, log_probabilities), log_probabilities};
}

}  // namespace

void add_loss_rows(Table& table) {
  table.add("NegativeLogLikelihoodLoss", 12, negative_log_likelihood);
  table.add("SoftmaxCrossEntropyLoss", 12, softmax_cross_entropy);
}

}  // namespace pd::onnx
