// A finished recording. docs/architecture.md follows one from its recording to its replay.
#pragma once

#include <pdplug/program.h>

#include "core/fork.hpp"
#include "program/graph_cache.hpp"
#include "program/recording.hpp"

// Any thread may call it.
struct PD_Program {
 public:
  PD_Program(pdplug::Device& device, pdplug::Recorded recorded, uint32_t flags);

  bool accepts(pdplug::Tensors inputs);
  void replay(pdplug::Tensors inputs, pdplug::Tensors outputs);

  const std::string& text(PD_ProgramStage stage) const { return texts_.at(stage); }
  PD_ProgramStats stats();

 private:
  pdplug::Nodes compile(pdplug::Recorded& recorded, uint32_t flags);
  std::unique_lock<std::mutex> take_turn();
  void check_outputs(pdplug::Tensors outputs, const std::vector<pdplug::Tensor>& results) const;
  const pdplug::Placement* staged(size_t slot) const;
  void copy_staged(const std::vector<pdplug::Placement>& placements, pdplug::Access direction);
  void launch(pdplug::Tensors inputs, const std::vector<pdplug::Placement>& placements,
              pdplug::Stream& stream);

  pdplug::Device& device_;
  std::array<std::string, 3> texts_;  // these two are by stage
  std::array<size_t, 3> call_counts_{};
  std::vector<pdplug::SeedSource> seeds_;
  std::vector<pdplug::CompositeUse> composites_;  // in one replay

  std::atomic<uint32_t> usable_at_depth_{pdplug::process_depth.load()};  // see take_turn
  std::mutex mutex_;  // a replay moves the tensors of the launches
  pdplug::Launches launches_;
  pdplug::Slots slots_;
  std::optional<pdplug::GraphCache> graphs_;
  pdplug::LaunchCounts latest_;
};
