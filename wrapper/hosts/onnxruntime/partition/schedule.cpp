#include "partition/schedule.hpp"

#include <unordered_map>
#include <unordered_set>

namespace pd::onnx {
namespace {

// What the passes below find out about a tensor.
struct Facts {
  bool follows_from_shapes = false;  // and from constants, with no value of the device's
  bool is_wanted_on_host = false;
  bool is_made_on_host = false;
  std::optional<size_t> level;  // of the step that makes it
  size_t last_level = 0;        // of those that use it
  size_t reader_count = 0;      // of its values, not of its shape alone
  bool is_output = false;
};

void add_once(Tensors& tensors, const TensorInfo* tensor) {
  if (std::find(tensors.begin(), tensors.end(), tensor) == tensors.end()) tensors.push_back(tensor);
}

class Scheduler {
 public:
  explicit Scheduler(const Graph& graph) {
    steps_.reserve(graph.nodes.size());
    for (const Node& node : graph.nodes) steps_.push_back({&node, &Table::all().row_for(node)});
    for (const auto& tensor : graph.tensors)
      facts_[tensor.get()].follows_from_shapes = tensor->is_constant;
    for (const TensorInfo* output : graph.outputs) facts_[output].is_output = true;
  }

  std::vector<Stage> run() {
    find_what_follows_from_shapes();
    move_wanted_values_to_host();
    for (Step& step : steps_) place(step);
    for (Step& step : steps_) add_to_stage(std::move(step));
    for (const auto& [tensor, facts] : facts_) {
      if (!tensor->is_constant) stages_[facts.last_level].last_uses.push_back(tensor);
    }
    std::vector<Stage> stages;
    for (auto& [level, stage] : stages_) {
      find_last_uses(stage);
      if (!stage.steps.empty()) stages.push_back(std::move(stage));
    }
    return stages;
  }

 private:
  // Whether `test` holds for each input whose values the step uses.
  template <class Test>
  bool all_values(const Step& step, const Test& test) {
    const std::vector<TensorInfo*>& inputs = step.node->inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] && !step.row->shape_inputs.has(i) && !test(*inputs[i], facts_[inputs[i]]))
        return false;
    }
    return !step.row->is(Row::kRandom);
  }

  void mark_outputs(const Step& step, bool Facts::* fact) {
    for (const TensorInfo* output : step.node->outputs) {
      if (output) facts_[output].*fact = true;
    }
  }

  void find_what_follows_from_shapes() {
    const auto follows = [](const TensorInfo&, const Facts& it) { return it.follows_from_shapes; };
    for (const Step& step : steps_) {
      if (all_values(step, follows)) mark_outputs(step, &Facts::follows_from_shapes);
    }
  }

  // A value that a lowering reads is computed on the host, as far back as that takes little data.
  // Many shapes that come from one value of the device's then cost one download.
  void move_wanted_values_to_host() {
    const auto is_wanted = [&](const TensorInfo* output) {
      return output && facts_[output].is_wanted_on_host;
    };
    const auto is_cheap = [](const TensorInfo& input, const Facts& facts) {
      return facts.follows_from_shapes || is_small(input);
    };
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      const Node& node = *step->node;
      step->runs_on_host = std::any_of(node.outputs.begin(), node.outputs.end(), is_wanted) &&
                           all_values(*step, is_cheap);
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i] && reads_on_host(*step, i))
          facts_[node.inputs[i]].is_wanted_on_host = true;
      }
    }
  }

  static bool reads_on_host(const Step& step, size_t input) {
    return step.row->host_inputs.has(input) ||
           (step.runs_on_host && !step.row->shape_inputs.has(input));
  }

  // Arithmetic on a few numbers that the host has anyway stays there. Its results, such as the
  // scale of an attention, are then constants, which fusion can use.
  void place(Step& step) {
    const auto is_at_hand = [](const TensorInfo& input, const Facts& facts) {
      return facts.is_made_on_host || (input.is_constant && is_small(input));
    };
    if (!step.row->is(Row::kGrows) && all_values(step, is_at_hand)) step.runs_on_host = true;
    if (step.runs_on_host) mark_outputs(step, &Facts::is_made_on_host);
    for (size_t i = 0; i < step.node->inputs.size(); ++i) {
      const TensorInfo* input = step.node->inputs[i];
      step.input_is_on_host.push_back(
          input && (reads_on_host(step, i) ||
                    (step.row->shape_inputs.has(i) && is_at_hand(*input, facts_[input]))));
      if (input && !step.row->shape_inputs.has(i)) ++facts_[input].reader_count;
    }
  }

  // The stages are numbered by level. The odd ones have the steps that stand apart from the rest.
  size_t level_of(const Step& step, bool stands_apart) {
    size_t level = 0;
    for (size_t i = 0; i < step.node->inputs.size(); ++i) {
      if (!step.node->inputs[i]) continue;
      const Facts& facts = facts_[step.node->inputs[i]];
      const bool is_downloaded = step.input_is_on_host[i] && !facts.is_made_on_host;
      if (facts.level) level = std::max(level, *facts.level + (is_downloaded ? 1 : 0));
    }
    return (level % 2 == 1) == stands_apart ? level : level + 1;
  }

  void add_to_stage(Step step) {
    const Node& node = *step.node;
    const bool is_eager = step.row->is(Row::kEager) && !step.runs_on_host;
    const bool has_cache = step.row->cache_input && node.has_input(*step.row->cache_input);
    const size_t level = level_of(step, is_eager || has_cache);
    Stage& stage = stages_[level];
    stage.is_eager |= is_eager;
    stage.has_cache |= has_cache;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const TensorInfo* input = node.inputs[i];
      if (!input || input->is_constant || facts_[input].level == level) continue;
      Facts& facts = facts_[input];
      facts.last_level = std::max(facts.last_level, level);
      const bool by_value = step.input_is_on_host[i] || facts.is_made_on_host;
      add_once(by_value ? stage.host_inputs : stage.device_inputs, input);
      if (!facts.level) continue;
      Stage& source = stages_[*facts.level];
      add_once(facts.is_made_on_host ? source.host_outputs : source.device_outputs, input);
    }
    for (const TensorInfo* output : node.outputs) {
      if (!output) continue;
      facts_[output].level = facts_[output].last_level = level;
      if (facts_[output].is_output) stage.device_outputs.push_back(output);
    }
    if (!step.runs_on_host) add_updates(step, stage);
    stage.steps.push_back(std::move(step));
  }

  // A node updates in place either all that it may, or nothing.
  void add_updates(const Step& step, Stage& stage) {
    const Node& node = *step.node;
    const auto can_be_one = [&](const std::pair<size_t, size_t>& pair) {
      if (!node.has_input(pair.first) || !node.has_output(pair.second)) return false;
      const Facts& input = facts_[node.inputs[pair.first]];
      return !node.input(pair.first).is_constant && !input.level && input.reader_count == 1 &&
             facts_[node.outputs[pair.second]].is_output;
    };
    if (!std::all_of(step.row->updated.begin(), step.row->updated.end(), can_be_one)) return;
    for (const auto& [input, output] : step.row->updated)
      stage.updates.emplace_back(node.inputs[input], node.outputs[output]);
  }

  // A recording gives each result real memory, until its last handle goes.
  static void find_last_uses(Stage& stage) {
    std::unordered_set<const TensorInfo*> needed{nullptr};
    needed.insert(stage.device_outputs.begin(), stage.device_outputs.end());
    needed.insert(stage.host_outputs.begin(), stage.host_outputs.end());
    for (auto step = stage.steps.rbegin(); step != stage.steps.rend(); ++step) {
      for (const std::vector<TensorInfo*>* tensors : {&step->node->outputs, &step->node->inputs}) {
        for (const TensorInfo* tensor : *tensors) {
          if (needed.insert(tensor).second) step->last_uses.push_back(tensor);
        }
      }
    }
  }

  std::vector<Step> steps_;
  std::unordered_map<const TensorInfo*, Facts> facts_;
  std::map<size_t, Stage> stages_;
};

}  // namespace

bool is_small(const TensorInfo& tensor) {
  constexpr int64_t kMostElements = 64;
  if (!tensor.shape) return false;
  int64_t count = 1;
  for (const int64_t dim : *tensor.shape) {
    if (dim < 0 || dim > kMostElements || count * dim > kMostElements) return false;
    count *= dim;
  }
  return true;
}

std::vector<Stage> schedule(const Graph& graph) { return Scheduler(graph).run(); }

}  // namespace pd::onnx
