// A program's launches as the device's native graphs, for one placement of its slots.
#pragma once

#include <functional>

#include "device/tracked_storage.hpp"
#include "program/launches.hpp"

namespace pdplug {

struct LaunchCounts {
  uint64_t plain = 0;
  uint64_t graphs = 0;
};

// Memory without which a program goes on with plain launches, so that a failure may be ignored.
StorageRef allocate_for_graph(int64_t bytes, Stream& stream);

// Captures a program's graphs, on a stream of its own that outlives them.
class CaptureStream {
 public:
  CaptureStream(Device& device, const Nodes& nodes);
  ~CaptureStream();
  CaptureStream(const CaptureStream&) = delete;
  CaptureStream& operator=(const CaptureStream&) = delete;

 private:
  friend class Graph;

  Device& device_;
  std::vector<bool> needs_host_;  // by launch: it cannot be captured
  OpenStream stream_;
};

// One native graph, or several with the launches that cannot be captured between them.
class Graph {
 public:
  // Runs nothing. Its scratch memory is first used on `stream`. The caller holds the device's
  // capture lock.
  static std::unique_ptr<Graph> capture(Launches& launches, CaptureStream& capture, Stream& stream);
  explicit Graph(Device& device) : device_(device) {}
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // What kernels allocated while they were captured. Each launch of the graph writes it.
  const std::vector<StorageRef>& scratch() const { return scratch_; }

  // As Launches::run.
  LaunchCounts run(Launches& launches, Stream& stream, Span<const int32_t> seeds) const;

 private:
  struct Segment {
    size_t first;
    size_t last;
    std::optional<PD_Graph> native;
    size_t number = 0;  // in the trace
  };

  std::optional<size_t> capture_segment(Segment& segment, Stream& capturing,
                                        const std::function<bool(size_t)>& run);

  Device& device_;
  std::vector<Segment> segments_;
  std::vector<StorageRef> scratch_;
};

}  // namespace pdplug
