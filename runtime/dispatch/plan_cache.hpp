// Each thread keeps the plans of its recent calls, so that a repeated call only compares.
//
// A plan's key is the kernel, the device, the dtype that chose the kernel, and each tensor's
// traits. If the op has inference, the key also has the attributes and each tensor's dims. Kernels
// and devices are never freed, so a cached plan never goes stale.
#pragma once

#include "core/per_thread.hpp"
#include "dispatch/fixed_tensors.hpp"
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
  template <class Inputs, class Outputs>
  [[gnu::always_inline]] static CachedPlan* find(const Call& call, Inputs inputs, Outputs outputs) {
    PlanCache* cache = PerThread<PlanCache>::find();
    if (!cache) return nullptr;
    const uint64_t hash = hash_of(call, inputs, outputs);
    CachedPlan* entry = cache->try_slot(0, hash, call, inputs, outputs);
    if (PD_LIKELY(entry)) return entry;
    return cache->try_later_slots(hash, call, inputs, outputs);
  }

  // Keeps a copy of the plan, unless it is too large or could not be trusted for another call.
  static void add(const Call& call, Tensors inputs, Tensors outputs, const Plan& plan);

 private:
  // A plan may be in any of kWays slots, which its hash chooses.
  static constexpr unsigned kSlotBits = 9;
  static constexpr size_t kWays = 4;
  static size_t slot_of(uint64_t hash, size_t way) { return (hash >> (64 - kSlotBits)) ^ way; }

  template <class Inputs, class Outputs>
  [[gnu::always_inline]] CachedPlan* try_slot(size_t way, uint64_t hash, const Call& call,
                                              Inputs inputs, Outputs outputs) {
    const size_t slot = slot_of(hash, way);
    CachedPlan& entry = entries_[slot].value;
    return hashes_[slot] == hash && matches(entry, call, inputs, outputs) ? &entry : nullptr;
  }
  CachedPlan* try_later_slots(uint64_t hash, const Call& call, Tensors inputs, Tensors outputs);

  static constexpr uint64_t kNullArgument = ~uint64_t{0};  // in the place of its traits

  // Never 0, which marks an empty slot.
  template <class Inputs, class Outputs>
  [[gnu::always_inline]] static uint64_t hash_of(const Call& call, Inputs inputs, Outputs outputs) {
    uint64_t traits = 0;
    uint64_t sizes = 0;
    const auto add = [&](const Tensor* tensor) {
      if (tensor) traits = traits * 9 + tensor->traits(), sizes = sizes * 9 + tensor->numel();
      return true;
    };
    all_arguments(inputs, add);
    all_arguments(outputs, add);
    return (call.hash + traits + (call.infers ? sizes << 28 : 0)) * 0x9e3779b97f4a7c15 | 1;
  }

  template <class Inputs, class Outputs>
  [[gnu::always_inline]] static bool matches(const CachedPlan& entry, const Call& call,
                                             Inputs inputs, Outputs outputs) {
    if (entry.kernel != &call.kernel || entry.device != &call.device || entry.dtype != call.dtype ||
        entry.input_count != inputs.size() || entry.output_count != outputs.size())
      return false;
    const uint64_t* word = entry.words;
    const auto same_traits = [&](const Tensor* tensor) {
      return *word++ == (tensor ? tensor->traits() : kNullArgument);
    };
    if (!all_arguments(inputs, same_traits) || !all_arguments(outputs, same_traits)) return false;
    if (!call.infers) return true;
    // The traits hold the ranks, so the key has as many dims as the tensors.
    const auto same_dims = [&](const Tensor* tensor) {
      for (const int64_t dim : tensor ? tensor->dims() : Dims()) {
        if (*word++ != static_cast<uint64_t>(dim)) return false;
      }
      return true;
    };
    if (!all_arguments(inputs, same_dims) || !all_arguments(outputs, same_dims)) return false;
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
