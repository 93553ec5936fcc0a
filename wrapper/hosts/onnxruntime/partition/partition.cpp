#include "partition/partition.hpp"

#include "partition/precision.hpp"

namespace pd::onnx {
namespace {

bool updates_in_place(const Stage& stage, const std::vector<Value>& inputs,
                      const std::vector<Value>& outputs) {
  const auto is_one_tensor = [&](const auto& update) {
    const Value& input = inputs[position_in(stage.device_inputs, update.first)];
    const Value& output = outputs[position_in(stage.device_outputs, update.second)];
    return input.size() > 0 && input.shape() == output.shape() &&
           input.tensor().view().data == output.tensor().view().data;
  };
  return !stage.updates.empty() &&
         std::all_of(stage.updates.begin(), stage.updates.end(), is_one_tensor);
}

}  // namespace

Partition::Partition(Graph graph, Place device, UploadedWeights& uploaded)
    : graph_(std::move(graph)), device_(device) {
  prepare_constants(graph_);
  widen_fragile_tensors(graph_);
  stages_ = schedule(graph_);
  place_constants(graph_, stages_, device, uploaded);
  for (const Stage& stage : stages_) {
    const auto serves_it = [&](const std::shared_ptr<ProgramCache>& earlier) {
      return does_the_same_work(earlier->stage(), stage);
    };
    const auto found = std::find_if(programs_.begin(), programs_.end(), serves_it);
    auto cache = found != programs_.end() ? *found : std::make_shared<ProgramCache>(stage, device);
    programs_.push_back(std::move(cache));
  }
}

void Partition::run(Span<Value> inputs, const OutputMemory& output_memory) {
  Values values(device_);
  for (size_t i = 0; i < inputs.size(); ++i) values.set(graph_.inputs[i], inputs[i]);
  for (size_t index = 0; index < stages_.size(); ++index) {
    const Stage& stage = stages_[index];
    const StageValues given{values.on_device(stage.device_inputs),
                            values.on_host(stage.host_inputs)};
    const StageValues made = stage.is_eager ? run_eagerly(stage, given, output_memory)
                                            : replay(index, given, output_memory);
    for (size_t i = 0; i < made.device.size(); ++i)
      values.set(stage.device_outputs[i], made.device[i]);
    // A cached program's tensors are shared between threads, so each run has its own handles.
    for (size_t i = 0; i < made.host.size(); ++i)
      values.set(stage.host_outputs[i], TensorRef(made.host[i].tensor()));
    values.erase(stage.last_uses);
  }
}

std::vector<Value> Partition::destinations(const Stage& stage, const std::vector<Dims>& shapes,
                                           const OutputMemory& output_memory) const {
  std::vector<Value> outputs(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    const size_t index = position_in(graph_.outputs, stage.device_outputs[i]);
    if (index < graph_.outputs.size()) outputs[i] = output_memory(index, shapes[i]);
  }
  return outputs;
}

StageValues Partition::run_eagerly(const Stage& stage, const StageValues& inputs,
                                   const OutputMemory& output_memory) const {
  StageValues made = evaluate(stage, device_, inputs, false);
  std::vector<Dims> shapes(made.device.size());
  for (size_t i = 0; i < shapes.size(); ++i) shapes[i] = made.device[i].shape().to_vector();
  const std::vector<Value> outputs = destinations(stage, shapes, output_memory);
  for (size_t i = 0; i < outputs.size(); ++i) store(outputs[i], made.device[i]);
  return made;
}

// ONNX Runtime gives an output's memory only when told its shape, which a recording finds out. So
// whether that memory is an input's is first guessed.
StageValues Partition::replay(size_t index, const StageValues& inputs,
                              const OutputMemory& output_memory) {
  const Stage& stage = stages_[index];
  ProgramCache& cache = *programs_[index];
  std::shared_ptr<const StageProgram> program = cache.get(inputs, cache.was_in_place());
  std::vector<Value> outputs = destinations(stage, program->output_shapes, output_memory);
  const bool in_place = updates_in_place(stage, inputs.device, outputs);
  if (in_place != program->in_place) program = cache.get(inputs, in_place);
  program->replay(inputs, outputs);
  return {std::move(outputs), program->host_outputs};
}

}  // namespace pd::onnx
