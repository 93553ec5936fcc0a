// Recording calls once, and replaying them. The rules are in program.h.
#ifndef PDPLUG_PROGRAM_HPP
#define PDPLUG_PROGRAM_HPP

#include <pdplug/call.hpp>

namespace pd {

// An owned program. Move-only, and any thread may use it.
class Program {
 public:
  explicit Program(PD_Program* adopted) : handle_(adopted) {}
  PD_Program* handle() const { return handle_.get(); }

  bool accepts(Span<Input> inputs) const {
    return checked(PD_ProgramAccepts, handle(), detail::handles(inputs), inputs.size());
  }

  // Blank tensors in `outputs` receive new storage, and others are written in place.
  void replay_into(Span<Input> inputs, Span<Output> outputs) const {
    checked(PD_ProgramReplay, handle(), detail::handles(inputs), inputs.size(),
            detail::handles(outputs), outputs.size());
  }

  // Replays it, and returns its outputs.
  std::vector<Tensor> operator()(Span<Input> inputs = {}) const {
    std::vector<Tensor> results(stats().output_count);
    replay_into(inputs, std::vector<Output>(results.begin(), results.end()));
    return results;
  }

  // The text lasts as long as the program does.
  std::string_view text(PD_ProgramStage stage = PD_PROGRAM_FUSED) const {
    return checked(PD_ProgramGetText, handle(), stage);
  }

  PD_ProgramStats stats() const {
    PD_ProgramStats stats{};
    stats.size = sizeof stats;
    checked(PD_ProgramGetStats, handle(), &stats);
    return stats;
  }

 private:
  struct Delete {
    void operator()(PD_Program* program) const { PD_DeleteProgram(program); }
  };
  std::unique_ptr<PD_Program, Delete> handle_;
};

// Records the calls on the current stream of a place, until it is finished or destroyed. Move-only,
// and for the thread that made it.
class Recording {
 public:
  explicit Recording(Place place) : handle_(checked(PD_NewRecording, place.handle())) {}

  // `flags` holds PD_PROGRAM_* bits.
  Program finish(Span<Input> inputs = {}, Span<Input> outputs = {}, uint32_t flags = 0) {
    return Program(checked(PD_RecordingFinish, handle_.get(), detail::handles(inputs),
                           inputs.size(), detail::handles(outputs), outputs.size(), flags));
  }

 private:
  struct Delete {
    void operator()(PD_Recording* recording) const { PD_DeleteRecording(recording); }
  };
  std::unique_ptr<PD_Recording, Delete> handle_;
};

}  // namespace pd

#endif
