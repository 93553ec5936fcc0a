#include "partition/evaluate.hpp"

namespace pd::onnx {
namespace {

Value dense_copy(const Value& value, Place place) {
  return Value(value.tensor().to(place, value.dtype(), false, false, PD_FORMAT_CONTIGUOUS));
}

bool is_among_updates(const Step& step, const Stage& stage) {
  const auto is_its_own = [&](const auto& update) {
    const std::vector<TensorInfo*>& outputs = step.node->outputs;
    return std::find(outputs.begin(), outputs.end(), update.second) != outputs.end();
  };
  return !step.row->updated.empty() &&
         std::any_of(stage.updates.begin(), stage.updates.end(), is_its_own);
}

void lower(const Step& step, Values& values, bool in_place) {
  const Node& node = *step.node;
  Operands in{node, step.runs_on_host ? Place::host() : values.device(), {}, in_place};
  in.values.resize(node.inputs.size());
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (const TensorInfo* input = node.inputs[i])
      in.values[i] = step.input_is_on_host[i] ? values.on_host(input) : values.on_device(input);
  }
  if (step.row->is(Row::kNeedsRange) && node.output(0).dtype == PD_DTYPE_FLOAT32)
    in.values[0] = widened(in.values[0]);
  const Results results = step.row->lower(in);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (!node.outputs[i]) continue;
    if (i >= results.size() || !results[i])
      fail(PD_ERROR_UNSUPPORTED, "output ", i, " is not supported");
    values.set(node.outputs[i], results[i].to(node.outputs[i]->dtype));
  }
}

}  // namespace

void Values::set(const TensorInfo* tensor, Value value) {
  Copies& copies = copies_[tensor];
  (value.place().is_host() ? copies.host : copies.device) = std::move(value);
}

void Values::erase(const Tensors& tensors) {
  for (const TensorInfo* tensor : tensors) copies_.erase(tensor);
}

// Each thread has its own handles on a constant.
Values::Copies& Values::copies_of(const TensorInfo* tensor) {
  if (!tensor->is_constant) return copies_.at(tensor);
  const auto view = [](const Value& value) { return value ? TensorRef(value.tensor()) : Value(); };
  const auto [entry, is_new] = copies_.try_emplace(tensor);
  if (is_new) entry->second = {view(tensor->constant), view(tensor->weight)};
  return entry->second;
}

const Value& Values::on_host(const TensorInfo* tensor) {
  Copies& copies = copies_of(tensor);
  if (!copies.host) copies.host = dense_copy(copies.device, Place::host());
  return copies.host;
}

const Value& Values::on_device(const TensorInfo* tensor) {
  Copies& copies = copies_of(tensor);
  if (!copies.device) copies.device = dense_copy(copies.host, device_);
  return copies.device;
}

std::vector<Value> Values::on_host(const Tensors& tensors) {
  std::vector<Value> values(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) values[i] = on_host(tensors[i]);
  return values;
}

std::vector<Value> Values::on_device(const Tensors& tensors) {
  std::vector<Value> values(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) values[i] = on_device(tensors[i]);
  return values;
}

StageValues evaluate(const Stage& stage, Place device, const StageValues& inputs, bool in_place) {
  Values values(device);
  for (size_t i = 0; i < inputs.device.size(); ++i)
    values.set(stage.device_inputs[i], inputs.device[i]);
  for (size_t i = 0; i < inputs.host.size(); ++i) values.set(stage.host_inputs[i], inputs.host[i]);
  for (const Step& step : stage.steps) {
    try {
      lower(step, values, in_place && is_among_updates(step, stage));
    } catch (const Error& error) {
      fail(error.code(), step.node->type, " node '", step.node->name, "': ", error.what());
    }
    values.erase(step.last_uses);
  }
  return {values.on_device(stage.device_outputs), values.on_host(stage.host_outputs)};
}

}  // namespace pd::onnx
