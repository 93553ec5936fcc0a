// The programs that have been recorded for one stage.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_PROGRAM_CACHE_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_PARTITION_PROGRAM_CACHE_HPP

#include <pdplug/program.hpp>
#include <pdplug/stream.hpp>

#include <atomic>
#include <list>
#include <mutex>

#include "partition/evaluate.hpp"

namespace pd::onnx {

struct StageProgram {
  std::string key;  // the shapes of its inputs, and the values of those on the host
  bool in_place;    // as for `evaluate`
  Program program;
  std::vector<Dims> output_shapes;  // on the device
  std::vector<Value> host_outputs;

  // Writes the device outputs that are present in `outputs`, and makes the absent ones.
  void replay(const StageValues& inputs, std::vector<Value>& outputs) const;
};

// Whether one program can serve both stages, as it can the attention of each layer of a model.
bool does_the_same_work(const Stage& first, const Stage& second);

// Any thread may use it. Each stream has programs of its own. Those that shared one would take
// turns on its memory, and one of them could then be told of the other's queued failure.
class ProgramCache {
 public:
  ProgramCache(const Stage& stage, Place device) : stage_(stage), device_(device) {}

  const Stage& stage() const { return stage_; }

  // The current stream's program for these inputs, which is recorded if there is none.
  std::shared_ptr<const StageProgram> get(const StageValues& inputs, bool in_place);

  // What the latest `get` asked for. A caller usually binds its memory in the same way each time.
  bool was_in_place() const { return was_in_place_; }

 private:
  // The latest to be used comes first.
  using Programs = std::list<std::shared_ptr<const StageProgram>>;

  StageProgram record(const StageValues& inputs, bool in_place, std::string key) const;

  const Stage& stage_;
  Place device_;
  std::mutex mutex_;
  std::map<PD_Stream, Programs> programs_;
  std::atomic<bool> was_in_place_{false};
};

}  // namespace pd::onnx

#endif
