// Recordings and programs.
#include "guard.hpp"

#include "loader/loader.hpp"
#include "program/program.hpp"

using namespace pdplug;

struct PD_Recording {
  ~PD_Recording() {
    if (recording) recording->end();
  }
  std::shared_ptr<Recording> recording;
};

namespace {

std::shared_ptr<Recording> recording_on(PD_Place* place) {
  if (!recorders_exist()) return nullptr;
  return std::dynamic_pointer_cast<Recording>(recorder_for(device_or_host(place)));
}

}  // namespace

PD_Recording* PD_NewRecording(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) {
    load_cpu_plugin_once();
    auto handle = std::make_unique<PD_Recording>();
    handle->recording = Recording::begin(device_or_host(place));
    return handle.release();
  };
}

void PD_DeleteRecording(PD_Recording* recording) { delete recording; }

bool PD_PlaceIsRecording(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) { return recording_on(place) != nullptr; };
}

int32_t PD_PlaceRecordSeed(PD_Place* place, int32_t (*draw)(void*), void (*release)(void*),
                           void* user, PD_Status* status) {
  PD_GUARD(status) {
    PD_NEED(draw);
    const std::shared_ptr<Recording> recording = recording_on(place);
    if (!recording)
      fail(PD_ERROR_INVALID_ARGUMENT, "no calls on ", device_or_host(place).name,
           " are being recorded");
    return recording->add_seed(draw, release, user);
  };
}

PD_Program* PD_RecordingFinish(PD_Recording* recording, PD_Tensor* const* inputs,
                               size_t input_count, PD_Tensor* const* outputs, size_t output_count,
                               uint32_t flags, PD_Status* status) {
  PD_GUARD(status) {
    Recording& active = *PD_NEED(recording).recording;
    Recorded recorded;
    try {
      check_flags(flags, PD_PROGRAM_NO_FUSION | PD_PROGRAM_NO_GRAPHS);
      recorded = active.finish(PD_ARRAY(inputs, input_count), PD_ARRAY(outputs, output_count));
    } catch (...) {
      active.end();
      throw;
    }
    return new PD_Program(active.device(), std::move(recorded), flags);
  };
}

void PD_DeleteProgram(PD_Program* program) { delete program; }

bool PD_ProgramAccepts(PD_Program* program, PD_Tensor* const* inputs, size_t input_count,
                       PD_Status* status) {
  PD_GUARD(status) { return PD_NEED(program).accepts(PD_ARRAY(inputs, input_count)); };
}

void PD_ProgramReplay(PD_Program* program, PD_Tensor* const* inputs, size_t input_count,
                      PD_Tensor* const* outputs, size_t output_count, PD_Status* status) {
  PD_GUARD(status) {
    PD_NEED(program).replay(PD_ARRAY(inputs, input_count), PD_ARRAY(outputs, output_count));
  };
}

const char* PD_ProgramGetText(PD_Program* program, PD_ProgramStage stage, PD_Status* status) {
  PD_GUARD(status) {
    PD_NEED(program);
    entry.check_index(stage, PD_PROGRAM_LAUNCHES + 1, "stages");
    return program->text(stage).c_str();
  };
}

void PD_ProgramGetStats(PD_Program* program, PD_ProgramStats* stats, PD_Status* status) {
  PD_GUARD(status) { entry.fill(PD_NEED(stats), PD_NEED(program).stats(), "stats"); };
}
