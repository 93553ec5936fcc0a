// Choosing the native graph for a replay.
//
// A graph has addresses built in. So one is captured for a placement of the slots that comes a
// second time, and a few are kept. If slots go on moving, and are small, they are staged: the
// graph uses memory of the program's own, and each replay copies to or from that.
#pragma once

#include <list>

#include "program/graph.hpp"
#include "program/slots.hpp"

namespace pdplug {

class GraphCache {
 public:
  GraphCache(Device& device, const std::vector<Slot>& slots, const Launches& launches);

  // The program's own memory for a slot, if it is staged.
  const Placement& staged(size_t slot) const { return staged_[slot]; }

  // Places the slots, each at its staged memory or else as in `placements`. Returns the graph for
  // that, or null if this replay is to use plain launches.
  const Graph* place(std::vector<Slot>& slots, const std::vector<Placement>& placements,
                     Launches& launches, Stream& stream);

  // Each replay of a graph writes this. That keeps two streams from running the program's graphs at
  // once, which may share a workspace that the plugin keeps for the capturing stream.
  Storage& turn() const { return *turn_.get(); }

 private:
  struct Entry {
    std::vector<char*> addresses;
    std::unique_ptr<Graph> graph;
  };

  std::vector<char*> addresses_for(const std::vector<Placement>& placements) const;
  bool stage_moving_slots(const std::vector<Slot>& slots, const std::vector<Placement>& placements,
                          size_t launch_count, Stream& stream);
  void capture(Entry& entry, Launches& launches, Stream& stream);

  Device& device_;
  int64_t staging_allowance_;  // in bytes
  std::vector<Placement> staged_;
  StorageRef turn_;
  std::optional<CaptureStream> capture_stream_;
  std::list<Entry> entries_;  // the latest first
  size_t captures_ = 0;
};

}  // namespace pdplug
