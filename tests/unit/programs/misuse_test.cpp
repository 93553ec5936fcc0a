// What cannot be recorded or replayed is right or is refused by name, and the stream works after
// it.
#include <thread>

#include "support/support.hpp"

using namespace support;

namespace {

Tensor sum_of(const Tensor& x, const Tensor& y) { return pd::call("add", {x, y}); }

bool is_recording(pd::Place place) { return checked(PD_PlaceIsRecording, place.handle()); }

void check_runs_at_once(pd::Place place) {
  CHECK_FALSE(is_recording(place));
  CHECK(values(sum_of(counting({2}, place), filled(1, {2}, place))) == Floats{1, 2});
}

pd::Program doubling(const Tensor& x) {
  pd::Recording recording(x.place());
  return recording.finish({x}, {sum_of(x, x)});
}

}  // namespace

TEST_CASE("a call that needs values is refused, and the recording goes on") {
  const Sim sim;
  const Tensor x = counting({2}, sim.first);
  const Tensor elsewhere = counting({2}, sim.second);
  pd::Recording recording(sim.first);
  CHECK(is_recording(sim.first));
  const Tensor y = sum_of(x, x);
  CHECK_FAILS(values(y), UNSUPPORTED, "reading a tensor on the host", "sim:0", "being recorded");
  CHECK_FAILS(pd::call("nonzero", {y}), UNSUPPORTED, "nonzero", "shape depends on");
  CHECK_FAILS(pd::current_stream(sim.first).synchronize(), UNSUPPORTED, "waiting for the stream");
  CHECK_FAILS(y.copy_to(sim.second), UNSUPPORTED, "a copy from sim:0 to sim:1");
  CHECK_FAILS(elsewhere.copy_to(sim.first), UNSUPPORTED, "a copy from sim:1 to sim:0");
  CHECK_FAILS(checked(PD_BeginFallback, "aten::det", sim.first.handle(), PD_DTYPE_FLOAT32),
              UNSUPPORTED, "running 'aten::det' on the CPU");
  CHECK_FAILS(pd::Recording(sim.first), UNSUPPORTED, "another recording");
  CHECK_FAILS(sum_of(x, Tensor(sim.first, PD_DTYPE_FLOAT32, {3})), INVALID_ARGUMENT, "[3]");
  check_runs_at_once(sim.second);
  const pd::Program program = recording.finish({x}, {sum_of(y, x)});
  CHECK(values(program({x})[0]) == Floats{0, 3});
  CHECK_FAILS(recording.finish(), INVALID_ARGUMENT, "has ended");
  check_runs_at_once(sim.first);

  const pd::Recording again(sim.first);
  CHECK_FAILS(program({x}), UNSUPPORTED, "a replay is not possible");
}

TEST_CASE("a result that is only recorded cannot leave the host by DLPack") {
  const Tensor x = counting({2});
  const pd::Recording recording(pd::Place::host());
  CHECK_FAILS(sum_of(x, x).to_dlpack(), UNSUPPORTED, "has no values");
}

TEST_CASE("a fallback is made again at each replay, unless it is forbidden") {
  const pd::Place bare = device("bare");
  const Tensor x = counting({2}, bare);
  {
    const ScopedEnv policy("PDPLUG_FALLBACK", "error");
    CHECK_FAILS(doubling(x), UNSUPPORTED, "add", "PDPLUG_FALLBACK=error");
  }
  const ScopedEnv policy("PDPLUG_FALLBACK", "allow");
  const pd::Program program = doubling(x);
  CHECK(contains(program.text(), "on the CPU"));
  CHECK(values(program({filled(4, {2}, bare)})[0]) == Floats{8, 8});
}

TEST_CASE("a replay refuses inputs that are not as the recorded ones were") {
  const Sim sim;
  const Tensor x = counting({2, 2}, sim.first);
  const pd::Program program = doubling(x);
  CHECK_FAILS(program({counting({3, 2}, sim.first)}), INVALID_ARGUMENT, "input 0", "[3, 2]",
              "recorded with [2, 2]");
  CHECK_FAILS(program({x.permute({1, 0})}), INVALID_ARGUMENT, "strides [1, 2]");
  CHECK_FAILS(program({x.cast(PD_DTYPE_INT32)}), WRONG_TYPE, "int32", "float32");
  CHECK_FAILS(program({counting({2, 2})}), INVALID_ARGUMENT, "is on cpu", "sim:0");
  CHECK_FAILS(program({x, x}), INVALID_ARGUMENT, "takes 1 inputs, but got 2");
  CHECK_FAILS(program({nullptr}), INVALID_ARGUMENT, "input 0", "null");
  CHECK_FAILS(program.replay_into({x}, {}), INVALID_ARGUMENT, "gives 1 outputs");
  CHECK_FAILS(program.replay_into({x}, {filled(0, {4}, sim.first)}), INVALID_ARGUMENT, "output 0",
              "[2, 2]");
  CHECK_FALSE(program.accepts({x.permute({1, 0})}));
  CHECK(program.accepts({x}));
  CHECK(values(program({x})[0]) == Floats{0, 2, 4, 6});
}

TEST_CASE("a replay refuses inputs that overlap in another way") {
  const Sim sim;
  Tensor written = filled(1, {2}, sim.first);
  const Tensor read = filled(2, {2}, sim.first);
  const Tensor kept = filled(3, {2}, sim.first);
  pd::Recording recording(sim.first);
  pd::call_into("add", {read, kept}, {}, {written});
  const pd::Program program = recording.finish({written, read, read});
  CHECK_FAILS(program({read, read, read}), INVALID_ARGUMENT, "overlaps", "input 0", "input 1");
  CHECK_FAILS(program({kept, read, read}), INVALID_ARGUMENT, "a tensor that the program keeps");
  CHECK_FAILS(program({written, read, kept}), INVALID_ARGUMENT, "input 2", "in the same way");
  program({written, kept, kept});
  CHECK(values(written) == Floats{6, 6});
}

TEST_CASE("a recording is not finished with inputs that a replay could not replace") {
  const Sim sim;
  const Tensor whole = counting({4}, sim.first);
  {
    pd::Recording recording(sim.first);
    CHECK_FAILS(recording.finish({whole.slice(0, 0, 2)}, {sum_of(whole, whole)}), INVALID_ARGUMENT,
                "input 0 is only a part");
  }
  {
    pd::Recording recording(sim.first);
    CHECK_FAILS(recording.finish({sum_of(whole, whole)}), INVALID_ARGUMENT,
                "input 0 was made during the recording");
    check_runs_at_once(sim.first);
  }
  Floats memory{1, 2};
  const int64_t length = 2;
  const auto borrow = [&] {
    return Tensor(checked(PD_NewTensorFromMemory, nullptr, PD_DTYPE_FLOAT32, 1, &length, nullptr,
                          memory.data(), 0U, nullptr, nullptr));
  };
  {
    pd::Recording recording(pd::Place::host());
    CHECK_FAILS(recording.finish({}, {sum_of(borrow(), borrow())}), INVALID_ARGUMENT, "borrowed");
  }
  pd::Recording recording(pd::Place::host());
  const pd::Program program = recording.finish({borrow()}, {sum_of(borrow(), borrow())});
  CHECK(values(program({filled(4, {2})})[0]) == Floats{8, 8});
}

TEST_CASE("a program outlives its tensors and its stream, and its work outlives it") {
  const Sim sim;
  std::optional<pd::Program> program;
  {
    const pd::Stream stream(sim.first);
    const pd::StreamScope scope(stream);
    const Tensor weight = filled(5, {2}, sim.first);
    const Tensor x = counting({2}, sim.first);
    pd::Recording recording(sim.first);
    const Tensor y = sum_of(sum_of(x, weight), x);
    program = recording.finish({x}, {y});
  }
  const Tensor x = counting({2}, sim.first);
  std::vector<std::vector<Tensor>> results(3);
  sim.stall_briefly(pd::current_stream(sim.first));
  for (std::vector<Tensor>& each : results) each = (*program)({x});
  program.reset();
  checked(PD_PlaceEmptyCache, sim.first.handle());
  for (const std::vector<Tensor>& each : results) CHECK(values(each[0]) == Floats{5, 7});
}

TEST_CASE("a recording whose stream is deleted can still be finished") {
  const Sim sim;
  const Tensor x = counting({2}, sim.first);
  std::optional<pd::Stream> stream(sim.first);
  checked(PD_PlaceSetCurrentStream, sim.first.handle(), stream->handle());
  pd::Recording recording(sim.first);
  const Tensor y = sum_of(x, x);
  stream.reset();
  check_runs_at_once(sim.first);
  CHECK(values(recording.finish({x}, {y})({x})[0]) == Floats{0, 2});
}

TEST_CASE("threads record, replay and call at once, on a default stream that they share") {
  const Sim sim(20);
  for (const pd::Place place : {pd::Place::host(), sim.first}) {
    const Tensor weight = filled(100, {8}, place);
    const pd::Program shared = doubling(weight);
    std::atomic<int> wrong{0};
    const auto work = [&](float value) {
      for (int round = 0; round < 10; ++round) {
        const Tensor x = filled(value, {8}, place);
        pd::Recording recording(place);
        const Tensor y = sum_of(sum_of(x, weight), x);
        const pd::Program own = recording.finish({x}, {y});
        for (int replay = 0; replay < 3; ++replay) {
          wrong += values(own({x})[0]) != Floats(8, 100 + 2 * value);
          wrong += values(shared({x})[0]) != Floats(8, 2 * value);
          wrong += values(sum_of(x, weight)) != Floats(8, 100 + value);
        }
      }
    };
    std::thread first(work, 1.0F);
    std::thread second(work, 2.0F);
    work(3);
    first.join();
    second.join();
    CHECK(wrong == 0);
  }
}

TEST_CASE("another thread's calls on a stream that is not the default join its recording") {
  const Sim sim;
  const pd::Stream stream(sim.first);
  const pd::StreamScope scope(stream);
  const Tensor x = counting({2}, sim.first);
  pd::Recording recording(sim.first);
  Tensor y = sum_of(x, x);
  PD_Status second = C_SUCCESS;
  std::thread([&] {
    const pd::StreamScope same(stream);
    PD_NewRecording(sim.first.handle(), &second);
    y = sum_of(y, x);
  }).join();
  CHECK(second == C_FAILED);
  CHECK(values(recording.finish({x}, {y})({filled(2, {2}, sim.first)})[0]) == Floats{6, 6});
}
