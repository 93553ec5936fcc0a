#include "dispatch/composite.hpp"

#include <map>
#include <set>

#include "core/per_thread.hpp"
#include "device/recorder.hpp"
#include "trace/missed_kernels.hpp"

namespace pdplug {
namespace {

PD_DataType dtype_for(const Need& need, PD_DataType key) {
  if (need.dtype != PD_DTYPE_UNDEFINED) return need.dtype;
  const bool has_16_bits = key == PD_DTYPE_FLOAT16 || key == PD_DTYPE_BFLOAT16;
  return need.widens && has_16_bits ? PD_DTYPE_FLOAT32 : key;
}

bool is_defined_for(const Schema& op, PD_DataType dtype) {
  const PD_OpInfo& info = op.info();
  return !op.is_builtin() || std::count(info.dtypes, info.dtypes + info.dtype_count, dtype) != 0;
}

bool is_met(const Need& need, const DeviceType& backend, PD_DataType key) {
  const PD_DataType dtype = dtype_for(need, key);
  return !is_defined_for(need.op->schema, dtype) ||
         need.op->find_kernel(backend, dtype, PD_LAYOUT_NCHW) ||
         (!need.is_kernel && find_composite(*need.op, backend, dtype));
}

// The composites that could serve the call if their needs were met, in the order to try them.
std::vector<const Kernel*> candidates(const Op& op, const DeviceType& backend, PD_DataType dtype) {
  const Schema& definition = op.meaning_on(backend);
  std::vector<const Kernel*> found;
  if (!is_defined_for(definition, dtype)) return found;
  for (const uint32_t wanted : {backend.index, Kernel::kAnyBackend}) {
    for (const Kernel* composite : op.composites()) {
      if (composite->schema == &definition && composite->backend == wanted &&
          (composite->key.dtype == dtype || composite->key.dtype == PD_DTYPE_UNDEFINED))
        found.push_back(composite);
    }
  }
  return found;
}

void collect_unmet(const Op& op, const DeviceType& backend, PD_DataType key,
                   std::set<std::string>& unmet) {
  const std::vector<const Kernel*> composites = candidates(op, backend, key);
  if (composites.empty()) return;
  for (const Need& need : composites.back()->needs) {
    if (is_met(need, backend, key)) continue;
    const Schema& needed = need.op->schema;
    const PD_DataType dtype = dtype_for(need, key);
    if (need.is_kernel || needed.info().level == PD_OP_LEVEL_CORE ||
        candidates(*need.op, backend, dtype).empty()) {
      unmet.insert(concat(needed.name, " ", dtype));
    } else {
      collect_unmet(*need.op, backend, dtype, unmet);
    }
  }
}

struct CompositeChoices {
  using Key = std::pair<const Op*, uint64_t>;  // and the backend with the dtype
  struct Hash {
    size_t operator()(const Key& key) const {
      return reinterpret_cast<uintptr_t>(key.first) * 31 + key.second;
    }
  };

  const OpTable* made_for = nullptr;  // each load publishes a new table
  std::unordered_map<Key, const Kernel*, Hash> chosen;
};

// A depth-first search through the composites that one backend may use.
class CircleSearch {
 public:
  CircleSearch(const std::vector<const Kernel*>& composites, uint32_t backend) {
    for (const Kernel* composite : composites) {
      if (composite->backend != backend && composite->backend != Kernel::kAnyBackend) continue;
      for (const Need& need : composite->needs) {
        if (!need.is_kernel) needs_.emplace(composite->schema, &need.op->schema);
      }
    }
  }

  void visit(const Schema* op) {
    if (const auto start = std::find(path_.begin(), path_.end(), op); start != path_.end()) {
      std::string circle;
      for (auto at = start; at != path_.end(); ++at)
        circle += concat(quote((*at)->name), " needs ");
      fail(PD_ERROR_PLUGIN, "composites refer to each other in a circle: ", circle, quote(op->name),
           "; end a need with '!' if it means the device's own kernel");
    }
    if (!visited_.insert(op).second) return;
    path_.push_back(op);
    for (auto [at, end] = needs_.equal_range(op); at != end; ++at) visit(at->second);
    path_.pop_back();
  }

 private:
  std::multimap<const Schema*, const Schema*> needs_;
  std::set<const Schema*> visited_;
  std::vector<const Schema*> path_;
};

}  // namespace

std::vector<Need> parse_needs(std::string_view text,
                              const std::function<const Op&(const std::string&)>& find) {
  std::vector<Need> needs;
  for (text = trim(text); !text.empty();) {
    std::string_view word = text.substr(0, text.find_first_of(" \t\n"));
    text = trim(text.substr(word.size()));
    Need& need = needs.emplace_back();
    need.is_kernel = word.back() == '!';
    if (need.is_kernel) word.remove_suffix(1);
    // The last colon may belong to a qualified name instead.
    const size_t colon = word.rfind(':');
    if (colon != word.npos && colon > 0 && word[colon - 1] != ':') {
      need.widens = false;
      if (word.substr(colon + 1) != "key") need.dtype = parse_dtype(word.substr(colon + 1));
      word = word.substr(0, colon);
    }
    need.op = &find(std::string(word));
  }
  return needs;
}

void refuse_circles(const std::vector<const Kernel*>& composites) {
  std::set<uint32_t> backends;
  for (const Kernel* composite : composites) backends.insert(composite->backend);
  for (const uint32_t backend : backends) {
    CircleSearch search(composites, backend);
    for (const Kernel* composite : composites) search.visit(composite->schema);
  }
}

const Kernel* find_composite(const Op& op, const DeviceType& backend, PD_DataType dtype) {
  if (op.composites().empty()) return nullptr;
  CompositeChoices& choices = PerThread<CompositeChoices>::get();
  if (const OpTable* table = &op_table(); std::exchange(choices.made_for, table) != table)
    choices.chosen.clear();
  const CompositeChoices::Key key{&op, uint64_t{backend.index} << 32U | dtype};
  if (const auto known = choices.chosen.find(key); known != choices.chosen.end())
    return known->second;
  for (const Kernel* composite : candidates(op, backend, dtype)) {
    if (std::all_of(composite->needs.begin(), composite->needs.end(),
                    [&](const Need& need) { return is_met(need, backend, dtype); }))
      return choices.chosen[key] = composite;
  }
  return choices.chosen[key] = nullptr;
}

std::string unmet_needs(const Op& op, const DeviceType& backend, PD_DataType dtype) {
  std::set<std::string> unmet;
  if (op.schema.info().level != PD_OP_LEVEL_CORE) collect_unmet(op, backend, dtype, unmet);
  return join(unmet);
}

RunningComposite::RunningComposite(const Call& call) : call_(call) {
  for (const RunningComposite* running = outer_; running; running = running->outer_) {
    if (&running->call_.kernel == &call.kernel &&
        &running->call_.kernel_device() == &call.kernel_device())
      fail(PD_ERROR_UNSUPPORTED, "its composite would call itself");
  }
  innermost_ = this;
}

RunningComposite::~RunningComposite() {
  innermost_ = outer_;
  if (outer_ || call_.kernel_device().is_host()) return;
  quietly([&] {
    const auto recorder = recorders_exist() ? recorder_for(call_.device) : nullptr;
    if (!recorder || !recorder->take_composite(call_))
      count_composite({&call_.schema(), &call_.device.type(), call_.dtype, 1, launches_});
  });
}

}  // namespace pdplug
