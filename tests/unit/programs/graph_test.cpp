// When a replay is a native graph, and how that is ordered with other work.
#include <thread>

#include "programs/graph_support.hpp"

namespace graphs {
TEST_CASE("the second replay at the same addresses is one graph launch", "[graphs]") {
  const Sim sim;
  const GraphCounts counts;
  Tensor total = filled(0, {3}, sim.first);
  Tensor x = filled(0, {3}, sim.first);
  const pd::Program program = accumulating(total, x, 3);
  float expected = 0;
  for (const float value : {1, 2, 3, 4}) {
    x.copy_from(filled(value, {3}));
    program();
    CHECK(queued_by(program) == (value == 1 ? Queued{0, 3} : Queued{1, 0}));
    CHECK(values(total) == Floats(3, expected += 3 * value));
  }
  CHECK(counts.made == 1);
}

TEST_CASE("a program gets no graph if it is told so, or has one launch", "[graphs]") {
  const Sim sim(0);
  Tensor x = filled(1, {3}, sim.first);
  const pd::Program plain = times_nine(x, PD_PROGRAM_NO_GRAPHS);
  const pd::Program single = accumulating(x, x, 1);
  for (int i = 0; i < kEnoughReplays; ++i) plain({x}), single();
  CHECK(queued_by(plain) == Queued{0, 8});
  CHECK(queued_by(single) == Queued{0, 1});
}

TEST_CASE("outputs that alternate between two blocks get a graph each", "[graphs]") {
  const Sim sim;
  const GraphCounts counts;
  const Tensor x = counting({2}, sim.first);
  const pd::Program program = times_nine(x);
  Tensor latest;
  for (int i = 0; i < kEnoughReplays; ++i) latest = std::move(program({x})[0]);
  CHECK(values(latest) == Floats{0, 9});
  CHECK(queued_by(program) == Queued{1, 0});
  CHECK(counts.made == 2);
}

TEST_CASE("inputs and outputs that keep moving are staged", "[graphs]") {
  const Sim sim;
  const GraphCounts counts;
  const Tensor numbers = counting({16, 3}, sim.first);
  // Each row is aligned in another way.
  const auto row = [&](int64_t i) { return numbers.as_strided({3}, {1}, 12 * i); };
  const pd::Program program = times_nine(row(1));
  std::vector<Tensor> kept;
  kept.reserve(16);
  for (int i = 0; i < 16; ++i) kept.push_back(std::move(program({row(i)})[0]));
  CHECK(queued_by(program) == Queued{1, 2});
  CHECK(counts.made == 1);
  float first = 0;
  for (const Tensor& result : kept) {
    CHECK(values(result) == Floats{first, first + 9, first + 18});
    first += 27;
  }
}

TEST_CASE("a staged input that the program writes is copied back, gaps and all", "[graphs]") {
  const Sim sim;
  const Tensor one = filled(1, {2}, sim.first);
  const auto ends_of = [](const Tensor& whole) { return whole.as_strided({2}, {2}); };
  Tensor example = ends_of(counting({3}, sim.first));
  pd::Recording recording(sim.first);
  accumulate(example, one, 8);
  const pd::Program program = recording.finish({example}, {example});
  std::vector<Tensor> kept;
  for (int i = 0; i < kEnoughReplays; ++i) {
    const Tensor& whole = kept.emplace_back(filled(static_cast<float>(i), {3}, sim.first));
    CHECK(share_storage(program({ends_of(whole)})[0], whole));
  }
  CHECK(queued_by(program) == Queued{1, 2});
  float value = 0;
  for (const Tensor& whole : kept) {
    CHECK(values(whole) == Floats{value + 8, value, value + 8});
    ++value;
  }
}

TEST_CASE("staging that finds no memory is tried again at a later replay", "[graphs]") {
  const Sim sim;
  const Tensor numbers = counting({kEnoughReplays}, sim.first);
  const auto element = [&](int64_t i) { return numbers.as_strided({1}, {1}, 4 * i); };
  const Tensor example = element(0);
  Tensor total = filled(0, {1}, sim.first);
  pd::Recording recording(sim.first);
  accumulate(total, example, 4);
  const pd::Program program = recording.finish({example});
  sim.first.empty_cache();
  sim.plan_failure("allocate");
  for (int i = 0; i < kEnoughReplays; ++i) {
    program({element(i)});
    CHECK(queued_by(program) == (i < 5 ? Queued{0, 4} : Queued{1, 1}));
  }
  CHECK(values(total) == Floats{4 * 28});
}

TEST_CASE("large inputs that keep moving stay with plain launches", "[graphs]") {
  const Sim sim(0);
  constexpr int64_t kCount = (1 << 20) + 1;
  const Tensor numbers = counting({kCount + kEnoughReplays}, sim.first);
  const auto from = [&](int64_t i) { return numbers.as_strided({kCount}, {1}, 4 * i); };
  const Tensor example = from(0);
  pd::Recording recording(sim.first);
  Tensor total = pd::call("max", {example});
  accumulate(total, pd::call("min", {example}), 6);
  const pd::Program program = recording.finish({example}, {total});
  for (int i = 0; i < kEnoughReplays; ++i) {
    CHECK(values(program({from(i)})[0]) == Floats{static_cast<float>(kCount - 1 + 7 * i)});
    CHECK(queued_by(program) == Queued{0, 8});
  }
}

TEST_CASE("a graph's launches on two streams take turns with its memory", "[graphs]") {
  const Sim sim;
  const pd::Stream streams[] = {pd::Stream(sim.first), pd::Stream(sim.first)};
  std::vector<Tensor> inputs;
  inputs.reserve(12);
  for (int i = 0; i < 12; ++i) inputs.push_back(filled(static_cast<float>(i), {2}, sim.first));
  const pd::Program program = times_nine(inputs[0]);
  std::vector<Tensor> results;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i == 8) sim.stall(streams[0]);
    const pd::StreamScope scope(streams[i % 2]);
    results.push_back(std::move(program({inputs[i]})[0]));
  }
  CHECK(queued_by(program).first == 1);
  CHECK_FALSE(streams[1].is_done());
  sim.resume();
  for (size_t i = 0; i < results.size(); ++i)
    CHECK(values(results[i]) == Floats(2, static_cast<float>(9 * i)));
}

TEST_CASE("threads capture and replay beside one that waits for the device", "[graphs]") {
  const Sim sim(20);
  const Tensor example = filled(0, {2}, sim.first);
  const pd::Program shared = times_nine(example);
  std::atomic<int> wrong = 0;
  std::atomic<int> working = 2;
  const auto count_failures = [&](const auto& work) {
    try {
      work();
    } catch (const pd::Error&) {
      ++wrong;
    }
  };
  const auto replay = [&](float value) {
    count_failures([&] {
      const pd::Stream stream(sim.first);
      const pd::StreamScope scope(stream);
      for (int round = 0; round < 4; ++round) {
        const Tensor x = filled(++value, {2}, sim.first);
        const pd::Program own = times_nine(x);
        for (int i = 0; i < 4; ++i)
          wrong += values(own({shared({x})[0]})[0]) != Floats(2, 81 * value);
      }
    });
    --working;
  };
  std::thread first(replay, 0), second(replay, 100);
  while (working > 0) count_failures([&] { sim.first.synchronize(); });
  first.join();
  second.join();
  CHECK(wrong == 0);
}

TEST_CASE("a program may be deleted while its graph's launches are queued", "[graphs]") {
  const Sim sim;
  const GraphCounts counts;
  Tensor total = filled(0, {2}, sim.first);
  {
    const pd::Program program = accumulating(total, filled(1, {2}, sim.first), 2);
    sim.stall(pd::current_stream(sim.first));
    for (int i = 0; i < 5; ++i) program();
    CHECK(queued_by(program) == Queued{1, 0});
  }
  CHECK(counts.destroyed == 1);
  sim.resume();
  CHECK(values(total) == Floats{10, 10});
}

TEST_CASE("a graph keeps its program's device, whichever was used last", "[graphs]") {
  const Sim sim;
  const Tensor x = counting({2}, sim.second);
  const pd::Program program = times_nine(x);
  for (int i = 0; i < kEnoughReplays; ++i)
    CHECK(values(program({x})[0].to(sim.first)) == Floats{0, 9});
  CHECK(queued_by(program) == Queued{1, 0});
}

}  // namespace graphs
