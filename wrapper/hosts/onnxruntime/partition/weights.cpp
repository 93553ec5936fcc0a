#include "partition/weights.hpp"

#include <unordered_set>

namespace pd::onnx {
namespace {

TensorInfo* add_prepared(Graph& graph, const Node& node, const Value& constant) {
  TensorInfo& tensor = *graph.tensors.emplace_back(std::make_unique<TensorInfo>());
  tensor.name = "a weight of " + node.name;
  tensor.dtype = constant.dtype();
  tensor.shape = constant.shape().to_vector();
  tensor.is_constant = tensor.is_prepared = true;
  tensor.constant = constant;
  return &tensor;
}

Value own_copy(const Value& value, Place place) {
  return Value(value.tensor().to(place, value.dtype(), false, true, PD_FORMAT_CONTIGUOUS));
}

}  // namespace

void prepare_constants(Graph& graph) {
  for (Node& node : graph.nodes) {
    const Prepare prepare = Table::all().row_for(node).preparation;
    if (!prepare) continue;
    std::vector<Value> before(node.inputs.size());
    for (size_t i = 0; i < before.size(); ++i) {
      if (node.inputs[i]) before[i] = node.inputs[i]->constant;
    }
    std::vector<Value> after = before;
    try {
      prepare(node, after);
    } catch (const Error& error) {
      fail(error.code(), node.type, " node '", node.name, "': ", error.what());
    }
    before.resize(after.size());
    node.inputs.resize(after.size());
    const auto identity = [](const Value& value) { return value ? &value.tensor() : nullptr; };
    for (size_t i = 0; i < after.size(); ++i) {
      if (identity(after[i]) != identity(before[i]))
        node.inputs[i] = after[i] ? add_prepared(graph, node, after[i]) : nullptr;
    }
  }
}

void place_constants(Graph& graph, const std::vector<Stage>& stages, Place device,
                     UploadedWeights& uploaded) {
  std::unordered_set<const TensorInfo*> on_host, on_device;
  for (const Stage& stage : stages) {
    for (const Step& step : stage.steps) {
      for (size_t i = 0; i < step.node->inputs.size(); ++i) {
        const TensorInfo* input = step.node->inputs[i];
        if (!input || !input->is_constant) continue;
        // Fusion needs to see a number, such as an epsilon, so each recording uploads those.
        const bool is_number = input->constant.size() <= 1;
        (step.input_is_on_host[i] || is_number ? on_host : on_device).insert(input);
      }
    }
  }
  for (const std::unique_ptr<TensorInfo>& tensor : graph.tensors) {
    const Value borrowed = std::exchange(tensor->constant, Value());
    if (on_host.count(tensor.get())) tensor->constant = own_copy(borrowed, Place::host());
    if (!on_device.count(tensor.get())) continue;
    Value& weight = tensor->is_prepared ? tensor->weight : uploaded[tensor->name];
    try {
      if (!weight) weight = own_copy(borrowed, device);
    } catch (const Error& error) {
      fail(error.code(), "uploading '", tensor->name, "': ", error.what());
    }
    tensor->weight = weight;
  }
}

}  // namespace pd::onnx
