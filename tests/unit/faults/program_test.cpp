// Each allocation and each device callback fails in turn, through recording, finishing, fusion,
// replay and native graphs.
#include "faults/scenario.hpp"

using namespace faults;

namespace {

// Records `body`, which releases its temporaries and gives its result. A call that fails is left
// out, and repeated in the same recording. A failure to finish ends the recording, so all is
// redone.
PD_Program* record(Session& s, PD_Place* place, PD_Tensor* input,
                   const std::function<PD_Tensor*()>& body) {
  PD_Program* program = nullptr;
  while (!program) {
    PD_Recording* recording = must(PD_NewRecording, place);
    PD_Tensor* result = body();
    const bool finished = attempt([&](PD_Status* status) {
      program = PD_RecordingFinish(recording, &input, 1, &result, 1, 0, status);
    });
    pd::require(finished == (program != nullptr), "the status and the program disagree");
    pd::require(!must(PD_PlaceIsRecording, place), "the recording has not ended");
    step([&](PD_Status*) { PD_DeleteRecording(recording); });
    s.release(result);
  }
  return program;
}

// A recorded result has no values for Session::call to read.
void add_in_place(PD_Tensor* total, PD_Tensor* x, const std::function<void()>& check_unchanged) {
  PD_Tensor* const inputs[] = {total, x};
  step([&](PD_Status* status) { PD_CallOp("add", nullptr, inputs, 2, {}, 0, &total, 1, status); },
       check_unchanged);
}

PD_Tensor* replay(PD_Program* program, PD_Tensor* input, PD_Tensor* output) {
  const MayRecoverFrom optional("create_stream");  // the one on which graphs are captured
  return Session::write({output}, [&](PD_Status* status) {
    PD_ProgramReplay(program, &input, 1, &output, 1, status);
  });
}

// A failure to destroy the stream of its graphs is kept for the next wait.
void delete_program(PD_Program* program, PD_Place* place) {
  step([&](PD_Status* status) {
    PD_DeleteProgram(std::exchange(program, nullptr));
    PD_PlaceSynchronize(place, status);
  });
}

PD_ProgramStats stats_of(PD_Program* program) {
  PD_ProgramStats stats{};
  stats.size = sizeof stats;
  must(PD_ProgramGetStats, program, &stats);
  return stats;
}

}  // namespace

TEST_CASE("faults in a program with a constant, a composite and a call that falls back") {
  const Scenario scenario = [](Session& s, const Places& at) {
    PD_Tensor* x = s.counting({3}, at.device);
    PD_Tensor* on_host = s.counting({3});
    PD_Program* program = record(s, at.device, x, [&] {
      PD_Tensor* uploaded = s.to(on_host, at.device, PD_DTYPE_UNDEFINED, PD_TO_COPY);
      PD_Tensor* doubled = s.call("add", {uploaded, uploaded}, {}, {s.blank()});
      PD_Tensor* total = s.call("addcmul", {x, x, doubled}, {}, {s.blank()});
      add_in_place(total, x, [] {});
      PD_Tensor* result = s.call("cumsum", {total}, {}, {s.blank()});
      for (PD_Tensor* temporary : {uploaded, doubled, total}) s.release(temporary);
      return result;
    });
    pd::require(must(PD_ProgramAccepts, program, &x, 1U), "the recorded input was refused");
    expect_values(replay(program, x, s.blank()), {0, 4, 16});
    expect_values(replay(program, x, s.view(s.output({6}, at.device), {3}, {2})), {0, 4, 16});
    expect_composite_ran("addcmul", at.device);
    delete_program(program, at.device);
  };
  const support::ScopedEnv kernels("PDPLUG_SIM_KERNELS", "core");
  fail_each_site_in(scenario, {"strict:1", "sim:1", "cpu"});
  sweep_of(scenario, "strict:1", "strict:1", strict::Kind::kBlockingCopies).fail_each_callback();
}

TEST_CASE("faults in recording a seed, a copy of borrowed memory and a write to a kept tensor") {
  const Scenario scenario = [](Session& s, const Places& at) {
    float borrowed[] = {5, 6, 7};
    const int64_t count = 3;
    int owed_releases = 0;
    PD_Tensor* source = s.keep(must(PD_NewTensorFromMemory, nullptr, PD_DTYPE_FLOAT32, 1, &count,
                                    nullptr, borrowed, 0U, nullptr, nullptr));
    PD_Tensor* x = s.counting({3});
    PD_Tensor* total = s.counting({3});
    PD_Program* program = record(s, at.host, x, [&] {
      const auto draw = [](void*) { return 1; };
      const auto release = [](void* owed) { --*static_cast<int*>(owed); };
      must(PD_PlaceRecordSeed, at.host, draw, release, &owed_releases);
      ++owed_releases;
      add_in_place(total, x, [&] { expect_values(total, {0, 1, 2}); });
      PD_Tensor* copy = s.to(source, nullptr, PD_DTYPE_UNDEFINED, PD_TO_COPY);
      PD_Tensor* result = s.call("add", {copy, total}, {}, {s.blank()});
      s.release(copy);
      return result;
    });
    pd::require(owed_releases == 1, owed_releases, " releases of a seed are owed");
    PD_Tensor* result = s.blank();
    pd::checked(PD_ProgramReplay, program, &x, 1U, &result, 1U);  // a second try would add twice
    expect_values(result, {5, 8, 11});
    delete_program(program, at.host);
    pd::require(owed_releases == 0, "a seed was not released once");
  };
  fail_each_site_in(scenario, {"cpu"});
}

TEST_CASE("faults in fusion") {
  const Scenario scenario = [](Session& s, const Places& at) {
    PD_Tensor* x = s.counting({2, 2}, at.device);
    PD_Tensor* bias = s.counting({2}, at.device);
    PD_Program* program = record(s, at.device, x, [&] {
      PD_Tensor* product = s.call("matmul", {x, x}, {}, {s.blank()});
      PD_Tensor* result = s.call("add", {product, bias}, {}, {s.blank()});
      s.release(product);
      return result;
    });
    const char* text = must(PD_ProgramGetText, program, PD_PROGRAM_FUSED);
    pd::require(support::contains(text, "linear("), "it was not fused: ", text);
    expect_values(replay(program, x, s.blank()), {2, 4, 6, 12});
    delete_program(program, at.device);
  };
  fail_each_site_in(scenario, {"sim:1"});
}

// The output stays where it is at first, which gives a graph. Then it moves until it is staged.
TEST_CASE("faults in capturing and launching native graphs") {
  const Scenario scenario = [](Session& s, const Places& at) {
    PD_Tensor* x = s.counting({2}, at.device);
    PD_Program* program = record(s, at.device, x, [&] {
      PD_Tensor* total = s.call("add", {x, x}, {}, {s.blank()});
      add_in_place(total, x, [] {});
      PD_Tensor* result = s.call("multiply", {total, total}, {}, {s.blank()});
      s.release(total);
      return result;
    });
    // A fault may cost a graph, so the graphs are looked for in the first run, which has none.
    static bool has_had_graph[2];
    PD_Tensor* output = s.output({2}, at.device);
    for (int turn = 0; turn < 7; ++turn) {
      expect_values(replay(program, x, turn < 2 ? output : s.blank()), {0, 9});
      const PD_ProgramStats stats = stats_of(program);
      has_had_graph[stats.plain_launches > 0] |= stats.graph_launches > 0;
    }
    pd::require(has_had_graph[0] && has_had_graph[1], "a plain or a staged graph is missing");
    delete_program(program, at.device);
  };
  fail_each_site_in(scenario, {"strict:1", "sim:1"});
}
