// Who is told when a program's queued work fails: whoever could read its results, and nobody else.
#include <functional>
#include <thread>

#include "programs/graph_support.hpp"

namespace graphs {
namespace {

// Gives its input plus {0, 2}. That constant takes two pieces of queued work: an upload and a sum.
pd::Program with_constant(const Tensor& x, const std::function<void()>& before_finish = [] {}) {
  pd::Recording recording(x.place());
  const Tensor y = [&] {
    const Tensor uploaded = counting({2}).to(x.place());
    return pd::call("add", {x, pd::call("add", {uploaded, uploaded})});
  }();
  before_finish();
  return recording.finish({x}, {y});
}

// Takes away sim's way to make one stream wait for another, so that the host must wait instead.
class WithoutStreamWaits {
 public:
  WithoutStreamWaits() = default;
  WithoutStreamWaits(const WithoutStreamWaits&) = delete;
  WithoutStreamWaits& operator=(const WithoutStreamWaits&) = delete;
  ~WithoutStreamWaits() { table_.stream_wait_event = original_; }

 private:
  C_DeviceInterface& table_ = const_cast<C_DeviceInterface&>(*pd::load_plugin("sim").device_table);
  decltype(table_.stream_wait_event) original_ = std::exchange(table_.stream_wait_event, nullptr);
};

}  // namespace

TEST_CASE_METHOD(Sim, "a program whose constants fail is not made", "[failures]") {
  const Tensor x = filled(1, {2}, first);
  for (const char* point : {"queued:0", "queued:1"}) {
    CAPTURE(point);
    first.synchronize();
    plan_failure(point);
    CHECK_FAILS(with_constant(x), DEVICE, "the program's constants", "simulated failure");
    CHECK(values(with_constant(x)({x})[0]) == Floats{1, 3});
  }
}

TEST_CASE_METHOD(Sim, "nor is it made if another thread was told of that failure", "[failures]") {
  const Tensor x = filled(1, {2}, first);
  const std::function<void()> waits[] = {[&] { first.synchronize(); }, [&] { values(x); }};
  for (const auto& wait : waits) {
    CAPTURE(&wait - waits);
    const auto take_the_failure = [&] {
      std::thread([&] { CHECK_FAILS(wait(), DEVICE, "simulated failure"); }).join();
    };
    first.synchronize();
    plan_failure("queued");
    CHECK_FAILS(with_constant(x, take_the_failure), DEVICE, "record the program again");
    CHECK(values(with_constant(x)({x})[0]) == Floats{1, 3});
  }
}

TEST_CASE_METHOD(Sim, "a replay is not blamed for the stream that recorded it", "[failures]") {
  const Tensor x = filled(1, {2}, first);
  const pd::Stream recorded_on(first);
  first.synchronize();
  std::optional<pd::StreamScope> scope(std::in_place, recorded_on);
  plan_failure("queued:2");
  const pd::Program program = with_constant(x);
  const Tensor bad = pd::call("add", {x, x});
  const pd::Event failed(first);
  failed.record(recorded_on);
  failed.synchronize();
  scope.reset();
  CHECK(values(program({x})[0]) == Floats{1, 3});
  CHECK_FAILS(values(bad), DEVICE, "simulated failure");
}

TEST_CASE_METHOD(Sim, "a replay is not blamed for one on another stream", "[failures][graphs]") {
  for (const bool is_staged : {false, true}) {
    for (const bool host_waits : {false, true}) {
      CAPTURE(is_staged, host_waits);
      std::optional<WithoutStreamWaits> lack;
      if (host_waits) lack.emplace();
      const pd::Stream streams[] = {pd::Stream(first), pd::Stream(first)};
      const Tensor x = filled(1, {2}, first);
      const pd::Program program = times_nine(x);
      std::vector<Tensor> outputs(is_staged ? kEnoughReplays + 2 : 2);
      for (Tensor& output : outputs) output = filled(0, {2}, first);
      const auto replay = [&](size_t turn) -> const Tensor& {
        const pd::StreamScope scope(streams[turn % 2]);
        Tensor& output = outputs[turn % outputs.size()];
        program.replay_into({x}, {output});
        return output;
      };
      for (size_t turn = 0; turn < kEnoughReplays; ++turn) replay(turn);
      first.synchronize();
      plan_failure("queued");
      const Tensor& bad = replay(kEnoughReplays);
      const Tensor& sound = replay(kEnoughReplays + 1);
      CHECK(queued_by(program) == Queued{1, is_staged ? 1 : 0});
      CHECK(values(sound) == Floats{9, 9});
      CHECK_FAILS(values(bad), DEVICE, "simulated failure");
    }
  }
}

}  // namespace graphs
