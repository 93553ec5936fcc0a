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

}  // namespace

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
  std::unique_lock lock(mutex_);
  const auto found = std::find_if(programs_.begin(), programs_.end(), fits);
  if (found != programs_.end()) {
    programs_.splice(programs_.begin(), programs_, found);
    return programs_.front();
  }
  lock.unlock();
  auto recorded = std::make_shared<const StageProgram>(record(inputs, in_place, std::move(key)));
  lock.lock();
  if (programs_.size() == kMostPrograms) programs_.pop_back();
  return programs_.emplace_front(std::move(recorded));
}

bool ProgramCache::was_in_place() {
  const std::lock_guard lock(mutex_);
  return !programs_.empty() && programs_.front()->in_place;
}

StageProgram ProgramCache::record(const StageValues& inputs, bool in_place, std::string key) const {
  Recording recording(device_);
  StageValues outputs = evaluate(stage_, device_, inputs, in_place);
  std::vector<Dims> shapes;
  shapes.reserve(outputs.device.size());
  for (const Value& output : outputs.device) shapes.push_back(output.shape().to_vector());
  return {std::move(key), in_place,
          recording.finish(as_inputs(inputs.device), as_inputs(outputs.device)), std::move(shapes),
          std::move(outputs.host)};
}

}  // namespace pd::onnx
