// A part of a model that runs on the device.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_PARTITION_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_PARTITION_HPP

#include "partition/program_cache.hpp"
#include "partition/weights.hpp"

namespace pd::onnx {

class Partition {
 public:
  // Gives the caller's memory for the output at that position.
  using OutputMemory = std::function<Value(size_t index, Shape shape)>;

  // Copies the graph's constants, which need not last after this.
  Partition(Graph graph, Place device, UploadedWeights& uploaded);

  // Queues the work on the device's current stream. Several threads may call it at once.
  void run(Span<Value> inputs, const OutputMemory& output_memory);

 private:
  // An entry for each device output of the stage, which is absent if only later stages read it.
  std::vector<Value> destinations(const Stage& stage, const std::vector<Dims>& shapes,
                                  const OutputMemory& output_memory) const;
  StageValues run_eagerly(const Stage& stage, const StageValues& inputs,
                          const OutputMemory& output_memory) const;
  StageValues replay(size_t index, const StageValues& inputs, const OutputMemory& output_memory);

  Graph graph_;
  Place device_;
  std::vector<Stage> stages_;
  std::vector<std::shared_ptr<ProgramCache>> programs_;  // for each stage
};

}  // namespace pd::onnx

#endif
