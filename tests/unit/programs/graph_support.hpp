// What the tests of native graphs share.
#ifndef PDPLUG_TESTS_UNIT_PROGRAMS_GRAPH_SUPPORT_HPP
#define PDPLUG_TESTS_UNIT_PROGRAMS_GRAPH_SUPPORT_HPP

#include <atomic>

#include "support/support.hpp"

namespace graphs {

using namespace support;

// What the latest replay queued: graphs, and then plain launches.
using Queued = std::pair<uint64_t, uint64_t>;
inline Queued queued_by(const pd::Program& program) {
  return {program.stats().graph_launches, program.stats().plain_launches};
}

// More replays than a program needs to get its graph, however its addresses move.
constexpr int kEnoughReplays = 8;

// Adds `x` to `total` in place, in one launch for each time.
inline void accumulate(Tensor& total, const Tensor& x, int times = 1) {
  for (int i = 0; i < times; ++i) pd::call_into("add", {total, x}, {}, {total});
}

// A program with no temporary and no output, whose addresses therefore never move.
inline pd::Program accumulating(Tensor& total, const Tensor& x, int times) {
  pd::Recording recording(total.place());
  accumulate(total, x, times);
  return recording.finish();
}

// Gives 9 times its input, in 8 launches.
inline pd::Program times_nine(const Tensor& x, uint32_t flags = 0) {
  pd::Recording recording(x.place());
  Tensor total = pd::call("add", {x, x});
  accumulate(total, x, 7);
  return recording.finish({x}, {total}, flags);
}

// Counts the graphs that the runtime gets from sim and gives back, for as long as this lasts.
class GraphCounts {
 public:
  GraphCounts() {
    made = destroyed = 0;
    original = table_;
    table_.end_capture = [](C_Device device, C_Stream stream, PD_Graph* graph) {
      const C_Status status = original.end_capture(device, stream, graph);
      made += status == C_SUCCESS;
      return status;
    };
    table_.destroy_graph = [](C_Device device, PD_Graph graph) {
      ++destroyed;
      return original.destroy_graph(device, graph);
    };
  }
  GraphCounts(const GraphCounts&) = delete;
  GraphCounts& operator=(const GraphCounts&) = delete;
  ~GraphCounts() { table_ = original; }

  static inline std::atomic<int> made;
  static inline std::atomic<int> destroyed;

 private:
  static inline PD_DeviceExtension original;
  PD_DeviceExtension& table_ =
      const_cast<PD_DeviceExtension&>(*pd::load_plugin("sim").device_extension);
};

}  // namespace graphs

#endif
