#include "dispatch/plan_cache.hpp"

namespace pdplug {
namespace {

template <class T>
size_t words_for(Span<T> items) {
  return (items.size() * sizeof(T) + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

// The words that the call's key and plan take, or SIZE_MAX if they are not to be cached.
size_t words_needed(const Call& call, Tensors inputs, Tensors outputs, const Plan& plan) {
  if (call.infers && !call.schema().has(Schema::kPureInference)) return SIZE_MAX;
  size_t count = call.attr_words.size() + words_for(plan.inputs) + words_for(plan.outputs);
  for (const Tensors arguments : {inputs, outputs}) {
    for (const Tensor* tensor : arguments) {
      if (tensor && tensor->is_list()) return SIZE_MAX;
      count += 1 + (tensor && call.infers ? tensor->rank() : 0);
    }
  }
  for (const OutputPlan& output : plan.outputs) count += output.dims.size() + output.strides.size();
  return count;
}

// Copies the items to `next`, and moves that past them.
template <class T>
Span<T> append(uint64_t*& next, Span<const T> items) {
  T* const copy = reinterpret_cast<T*>(std::exchange(next, next + words_for(items)));
  std::uninitialized_copy(items.begin(), items.end(), copy);
  return {copy, items.size()};
}

}  // namespace

CachedPlan* PlanCache::try_later_slots(uint64_t hash, const Call& call, Tensors inputs,
                                       Tensors outputs) {
  for (size_t way = 1; way < kWays; ++way) {
    if (CachedPlan* entry = try_slot(way, hash, call, inputs, outputs)) return entry;
  }
  return nullptr;
}

void PlanCache::add(const Call& call, Tensors inputs, Tensors outputs, const Plan& plan) {
  if (words_needed(call, inputs, outputs, plan) > sizeof CachedPlan::words / sizeof(uint64_t))
    return;
  PlanCache& cache = PerThread<PlanCache>::get();
  const uint64_t hash = hash_of(call, inputs, outputs);
  size_t way = 0;
  while (way < kWays && cache.hashes_[slot_of(hash, way)] != 0) ++way;
  const size_t slot = slot_of(hash, way < kWays ? way : cache.evictions_++ % kWays);
  if (cache.hashes_[slot] != 0 && cache.entries_[slot].value.launches > 0) return;

  CachedPlan& entry = *new (&cache.entries_[slot].value) CachedPlan;
  cache.hashes_[slot] = hash;
  entry.kernel = &call.kernel;
  entry.device = &call.device;
  entry.dtype = call.dtype;
  entry.launches = 0;
  entry.input_count = static_cast<uint32_t>(inputs.size());
  entry.output_count = static_cast<uint32_t>(outputs.size());
  entry.attr_word_count = call.attr_words.size();

  uint64_t* next = entry.words;
  for (const Tensors arguments : {inputs, outputs}) {
    for (const Tensor* tensor : arguments) *next++ = tensor ? tensor->traits() : kNullArgument;
  }
  for (const Tensors arguments : {inputs, outputs}) {
    for (const Tensor* tensor : arguments) {
      if (tensor && call.infers) next = std::copy_n(tensor->dims().data(), tensor->rank(), next);
    }
  }
  append(next, call.attr_words);

  entry.plan = plan;
  entry.plan.inputs = append(next, plan.inputs);
  const Span<OutputPlan> output_plans = append(next, plan.outputs);
  for (OutputPlan& output : output_plans) {
    output.dims = append(next, output.dims);
    output.strides = append(next, output.strides);
  }
  entry.plan.outputs = output_plans;
}

}  // namespace pdplug
