#include "partition/program_cache.hpp"

namespace pd::onnx {
namespace {

constexpr size_t kMostPrograms = 32;

std::vector<Input> as_inputs(const std::vector<Value>& values) {
  std::vector<Input> inputs;
  inputs.reserve(values.size());
  for (const Value& value : values) inputs.emplace_back(value.tensor());
  return inputs;
}

std::string key_of(const StageValues& inputs) {
  std::string key;
  const auto add_shape = [&](const Value& value) {
    key.push_back(static_cast<char>(value.rank()));
    key.append(reinterpret_cast<const char*>(value.shape().data()), value.rank() * sizeof(int64_t));
  };
  for (const Value& value : inputs.device) add_shape(value);
  for (const Value& value : inputs.host) {
    add_shape(value);
    if (value.size() == 0) continue;
    key.append(static_cast<const char*>(value.contiguous().tensor().raw_data()),
               static_cast<size_t>(value.size()) * size_of(value.dtype()));
  }
  return key;
}

struct IsSameAttribute {
  template <class First, class Second>
  bool operator()(const First& first, const Second& second) const {
    if constexpr (std::is_same_v<First, Second> && !std::is_same_v<First, Value>)
      return first == second;
    return false;
  }
};

// What a tensor is to a stage's program: a weight, or else a dtype and a place in the stage's
// lists.
auto role_of(const TensorInfo* tensor, const Stage& stage) {
  std::vector<size_t> positions;
  for (const Tensors* list : {&stage.device_inputs, &stage.host_inputs, &stage.device_outputs})
    positions.push_back(position_in(*list, tensor));
  return std::tuple(tensor && tensor->is_constant ? tensor : nullptr,
                    tensor ? tensor->dtype : PD_DTYPE_UNDEFINED, positions);
}

}  // namespace

bool does_the_same_work(const Stage& first, const Stage& second) {
  if (first.steps.size() != 1 || second.steps.size() != 1 || !first.has_cache ||
      first.steps[0].row != second.steps[0].row || first.updates.size() != second.updates.size())
    return false;
  const auto all_equal = [](const auto& one, const auto& other, const auto& is_same) {
    return std::equal(one.begin(), one.end(), other.begin(), other.end(), is_same);
  };
  const auto is_same_attribute = [](const auto& one, const auto& other) {
    return one.first == other.first && std::visit(IsSameAttribute(), one.second, other.second);
  };
  const auto has_same_role = [&](const TensorInfo* one, const TensorInfo* other) {
    return role_of(one, first) == role_of(other, second);
  };
  const Node &one = *first.steps[0].node, &other = *second.steps[0].node;
  return all_equal(one.attributes, other.attributes, is_same_attribute) &&
         all_equal(one.inputs, other.inputs, has_same_role) &&
         all_equal(one.outputs, other.outputs, has_same_role);
}

void StageProgram::replay(const StageValues& inputs, std::vector<Value>& outputs) const {
  std::vector<Output> handles;
  handles.reserve(outputs.size());
  for (Value& output : outputs) {
    if (!output) output = Value(Tensor());
    handles.emplace_back(output.tensor());
  }
  program.replay_into(as_inputs(inputs.device), handles);
}

std::shared_ptr<const StageProgram> ProgramCache::get(const StageValues& inputs, bool in_place) {
  std::string key = key_of(inputs);
  // With the same shapes, inputs can still differ in how they overlap.
  const auto fits = [&](const std::shared_ptr<const StageProgram>& known) {
    return known->in_place == in_place && known->key == key &&
           known->program.accepts(as_inputs(inputs.device));
  };
  was_in_place_ = in_place;
  std::unique_lock lock(mutex_);
  Programs& programs = programs_[current_stream(device_).handle];
  const auto found = std::find_if(programs.begin(), programs.end(), fits);
  if (found != programs.end()) {
    programs.splice(programs.begin(), programs, found);
    return programs.front();
  }
  lock.unlock();
  auto recorded = std::make_shared<const StageProgram>(record(inputs, in_place, std::move(key)));
  lock.lock();
  if (programs.size() == kMostPrograms) programs.pop_back();
  return programs.emplace_front(std::move(recorded));
}

StageProgram ProgramCache::record(const StageValues& inputs, bool in_place, std::string key) const {
  Recording recording(device_);
  StageValues outputs = evaluate(stage_, device_, inputs, in_place);
  std::vector<Dims> shapes;
  shapes.reserve(outputs.device.size());
  for (const Value& output : outputs.device) shapes.push_back(output.shape().to_vector());
  // A graph has its addresses built in, and each layer has another cache.
  const uint32_t flags = stage_.has_cache ? PD_PROGRAM_NO_GRAPHS : 0;
  return {std::move(key), in_place,
          recording.finish(as_inputs(inputs.device), as_inputs(outputs.device), flags),
          std::move(shapes), std::move(outputs.host)};
}

}  // namespace pd::onnx
