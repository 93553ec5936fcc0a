// Programs for torch.compile and torch.accelerator.Graph. A segment is a run of a compiled graph's
// nodes that can be recorded; _segments.py finds them, and runs their nodes while pdplug records.
#pragma once

#include "bridge.hpp"

namespace bridge::programs {

struct Delete {
  void operator()(PD_Recording* recording) const { PD_DeleteRecording(recording); }
  void operator()(PD_Program* program) const { PD_DeleteProgram(program); }
};
using RecordingHandle = std::unique_ptr<PD_Recording, Delete>;
using ProgramHandle = std::unique_ptr<PD_Program, Delete>;

// A segment's program for one description of its inputs, with what it takes to give PyTorch the
// results that the nodes would give. One thread at a time may use it.
//
// An input is a tensor on the device, a CPU tensor with no dims, or None.
class SegmentProgram {
 public:
  // Finishes `recording`, in which the nodes were given `inputs` and gave `results`. The inputs'
  // versions were 0 at its start. `seed_inputs` are the positions of those that hold a seed.
  SegmentProgram(PD_Recording* recording, c10::Device device, Values inputs, Values results,
                 IntArrayRef seed_inputs);

  // The inputs must be described as the recorded ones were. Gives nothing, and runs nothing, if
  // they share memory in a way that the program does not hold for.
  std::optional<c10::impl::GenericList> replay(Values inputs);

  PD_Program* handle() const { return program_.get(); }
  int64_t replay_count() const { return replay_count_; }

 private:
  // How a replay makes one value. Values are numbered: first the inputs, then one for each recipe.
  struct Recipe {
    enum class Kind {
      kConstant,  // a number, None or a CPU tensor
      kOutput,    // on the memory of the program's output `source`
      kView,      // of the value `source`
      kAlias,     // on the memory of the value `source`, but no view to autograd
    };
    Kind kind;
    IValue constant;
    size_t source = 0;
    caffe2::TypeMeta dtype;
    at::DimVector sizes;
    at::DimVector strides;
    int64_t byte_offset = 0;  // from the first element of the source
    bool is_conj = false;
    bool is_neg = false;
  };
  // Two inputs that must be on one storage, this far apart.
  struct Tie {
    size_t first;
    size_t second;
    int64_t byte_distance;
  };
  class Planner;

  bool ties_hold(Values inputs) const;
  static Tensor follow(const Recipe& recipe, const Tensor& source);

  c10::Device device_;
  ProgramHandle program_;
  size_t output_count_ = 0;
  std::vector<Recipe> recipes_;
  std::vector<size_t> results_;  // the number of each one's value
  std::vector<Tie> ties_;
  std::vector<size_t> written_inputs_;
  std::vector<std::pair<size_t, Tensor>> seeds_;  // an input, and where the program reads it
  int64_t replay_count_ = 0;
};

// segment_cache.cpp
void define_segment_ops(torch::Library& library);

// graph.cpp
void install_graphs();

}  // namespace bridge::programs
