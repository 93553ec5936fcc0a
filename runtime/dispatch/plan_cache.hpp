// Each thread keeps the plans of its recent calls, so that a repeated call only compares.
//
// A plan's key is the kernel, the device, the dtype that chose the kernel, and each tensor's
// traits. If the op has inference, the key also has the attributes and each tensor's dims. Kernels
// and devices are never freed, so a cached plan never goes stale.
#pragma once

#include "core/per_thread.hpp"
#include "dispatch/plan.hpp"

namespace pdplug {

struct CachedPlan {
  const Kernel* kernel;
  const Device* device;
  PD_DataType dtype;
  uint32_t launches;  // in progress. A kernel may call other ops, and they must not evict this.
  uint32_t input_count;
  uint32_t output_count;
  size_t attr_word_count;
  Plan plan;
  uint64_t words[80];  // the rest of the key, and then the plan's arrays
};

class PlanCache {
 public:
  PlanCache() {}  // NOLINT(modernize-use-equals-default): leaves the entries' pages untouched

  // Null if this thread has no plan for the call.
  [[gnu::always_inline]] static CachedPlan* find(const Call& call, Tensors inputs,
                                                 Tensors outputs) {
    PlanCache* cache = PerThread<PlanCache>::find();
    if (!cache) return nullptr;
    const uint64_t hash = hash_of(call, inputs, outputs);
#pragma GCC unroll 1
    for (size_t way = 0; way < kWays; ++way) {
      const size_t slot = slot_of(hash, way);
      CachedPlan& entry = cache->entries_[slot].value;
      if (__builtin_expect(cache->hashes_[slot] == hash, true) &&
          matches(entry, call, inputs, outputs))
        return &entry;
    }
    return nullptr;
  }

  // Keeps a copy of the plan, unless it is too large or could not be trusted for another call.
  static void add(const Call& call, Tensors inputs, Tensors outputs, const Plan& plan);

 private:
  // A plan may be in any of kWays slots, which its hash chooses.
  static constexpr unsigned kSlotBits = 9;
  static constexpr size_t kWays = 4;
  static size_t slot_of(uint64_t hash, size_t way) { return (hash >> (64 - kSlotBits)) ^ way; }

  static constexpr uint64_t kNullArgument = ~uint64_t{0};  // in the place of its traits

  // Never 0, which marks an empty slot.
  [[gnu::always_inline]] static uint64_t hash_of(const Call& call, Tensors inputs,
                                                 Tensors outputs) {
    uint64_t hash = call.hash;
    const uint64_t numel_mask = call.infers ? ~uint64_t{0} : 0;
    const auto add = [&](Tensors arguments) {
      for (const Tensor* tensor : arguments) {
        if (tensor) hash = hash * 9 + (tensor->traits() ^ (tensor->numel() & numel_mask) << 28);
      }
    };
    add(inputs);
    add(outputs);
    return hash * 0x9e3779b97f4a7c15 | 1;
  }

  [[gnu::always_inline]] static bool matches(const CachedPlan& entry, const Call& call,
                                             Tensors inputs, Tensors outputs) {
    if (entry.kernel != &call.kernel || entry.device != &call.device || entry.dtype != call.dtype ||
        entry.input_count != inputs.size() || entry.output_count != outputs.size())
      return false;
    const uint64_t* word = entry.words;
    const auto same_traits = [&](Tensors arguments) {
      for (const Tensor* tensor : arguments) {
        if (*word++ != (tensor ? tensor->traits() : kNullArgument)) return false;
      }
      return true;
    };
    if (!same_traits(inputs) || !same_traits(outputs)) return false;
    if (!call.infers) return true;
    // The traits hold the ranks, so the key has as many dims as the tensors.
    const auto same_dims = [&](Tensors arguments) {
      for (const Tensor* tensor : arguments) {
        for (const int64_t dim : tensor ? tensor->dims() : Dims()) {
          if (*word++ != static_cast<uint64_t>(dim)) return false;
        }
      }
      return true;
    };
    if (!same_dims(inputs) || !same_dims(outputs)) return false;
    if (entry.attr_word_count != call.attr_words.size()) return false;
    for (const uint64_t value : call.attr_words) {
      if (*word++ != value) return false;
    }
    return true;
  }

  union Entry {
    Entry() {}  // NOLINT(modernize-use-equals-default)
    CachedPlan value;
  };

  uint64_t hashes_[size_t{1} << kSlotBits] = {};
  size_t evictions_ = 0;
  Entry entries_[size_t{1} << kSlotBits];
};

}  // namespace pdplug
