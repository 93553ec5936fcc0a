// What a capture cannot hold, and what happens when it, or a graph, fails.
#include <catch2/generators/catch_generators.hpp>

#include <functional>
#include <future>

#include "programs/graph_support.hpp"

namespace graphs {
namespace {

// The body of the op `scripted`, whose kernel on sim works by calling other ops.
using Body = std::function<void(pd::Context, pd::TensorRef x, pd::TensorMut out)>;
Body body;

void infer_like_x(pd::MetaRef x, pd::MetaMut out) { out.set(x.dtype(), x.shape()); }

void scripted(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  context.allocate<float>(out);
  body(context, x, out);
}

void scripted_on_cpu(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  float* result = context.allocate<float>(out);
  for (int64_t i = 0; i < x.size(); ++i) result[i] = 2 * x.data<float>()[i];
}

// Calls `middle` on the total between two pairs of launches, each of which adds 1 to it.
class Sandwich {
 public:
  Sandwich(pd::Place place, const std::function<Tensor(const Tensor&)>& middle)
      : before_(filled(0, {2}, place)), after_(filled(0, {2}, place)) {
    const Tensor one = filled(1, {2}, place);
    pd::Recording recording(place);
    accumulate(before_, one, 2);
    pd::call_into("add", {middle(before_), one}, {}, {after_});
    accumulate(after_, one);
    program_ = recording.finish();
  }

  // Returns the last element of what `middle` gave. It was given twice the number of replays.
  float replay() const {
    program_();
    return values(after_).back() - 2;
  }

  void check_middle_doubles() const {
    for (int i = 1; i <= kEnoughReplays; ++i) CHECK(replay() == static_cast<float>(4 * i));
  }

  Queued queued() const { return queued_by(program_); }

 private:
  Tensor before_, after_;
  pd::Program program_{nullptr};
};

Sandwich around_script(pd::Place place, Body script) {
  [[maybe_unused]] static const PD_PluginInfo& loaded = load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.op<infer_like_x>("scripted(Tensor x) -> (Tensor out)");
    plugin.kernel<scripted, float>("scripted", pd::KernelOptions().on("sim"));
    plugin.kernel<scripted_on_cpu, float>("scripted");
    plugin.op<infer_like_x>("only_on_cpu(Tensor x) -> (Tensor out)");
    plugin.kernel<scripted_on_cpu, float>("only_on_cpu");
  });
  body = std::move(script);
  return {place, [](const Tensor& x) { return pd::call(body ? "scripted" : "only_on_cpu", {x}); }};
}

void double_it(pd::Context, pd::TensorRef x, pd::TensorMut out) {
  pd::call_into("add", {x, x}, {}, {out});
}

void double_through_scratch(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  Tensor scratch = context.empty(PD_DTYPE_FLOAT32, x.shape());
  pd::call_into("add", {x, x}, {}, {scratch});
  pd::call_into("subtract", {pd::call("add", {scratch, x}), x}, {}, {out});
}

constexpr Queued kSplit{2, 1};

}  // namespace

TEST_CASE("a random op is launched by itself, unless its seed is fixed", "[graphs]") {
  const Sim sim;
  const auto draw = [&](int32_t seed) {
    return pd::call("uniform", {}, {{"shape", {2}}, {"seed", seed}}, sim.first);
  };
  const auto is_from = [&](float value, int32_t seed) {
    return std::abs(value - values(draw(seed)).back()) < 1e-6;
  };
  const Sandwich fresh(sim.first, [&](const Tensor&) { return draw(0); });
  const Sandwich fixed(sim.first, [&](const Tensor&) { return draw(7); });
  int32_t drawn = 0;
  const Sandwich seeded(sim.first, [&](const Tensor&) {
    const auto next = +[](void* user) { return ++*static_cast<int32_t*>(user); };
    return draw(checked(PD_PlaceRecordSeed, sim.first.handle(), next, nullptr, &drawn));
  });
  float previous = -1;
  for (int32_t i = 1; i <= kEnoughReplays; ++i) {
    const float value = fresh.replay();
    CHECK(value != std::exchange(previous, value));
    CHECK(is_from(fixed.replay(), 7));
    CHECK(is_from(seeded.replay(), i));
  }
  CHECK(fresh.queued() == kSplit);
  CHECK(fixed.queued() == Queued{1, 0});
  CHECK(seeded.queued() == kSplit);
}

TEST_CASE("a copy from pinned memory is launched by itself", "[graphs]") {
  const Sim sim;
  Tensor pinned = filled(0, {2}).to(pd::TensorOptions().pinned_memory(true));
  const Sandwich sandwich(
      sim.first, [&](const Tensor&) { return pinned.to(sim.first, PD_DTYPE_FLOAT32, true); });
  for (const float value : {1, 2, 3, 4}) {
    pinned.copy_from(filled(value, {2}));
    CHECK(sandwich.replay() == value);
  }
  CHECK(sandwich.queued() == kSplit);
}

TEST_CASE("a call that needs the host is launched by itself", "[graphs]") {
  const Sim sim;
  const ScopedEnv policy("PDPLUG_FALLBACK", "allow");
  const GraphCounts counts;
  const Tensor held = filled(2, {2}, sim.first);
  Body script;
  SECTION("it has no kernel") {}
  SECTION("its kernel refuses it") {
    script = [](auto&&...) { pd::fail(PD_ERROR_UNSUPPORTED, "not that"); };
  }
  SECTION("its kernel reads its input") {
    script = [](auto, pd::TensorRef x, pd::TensorMut out) {
      const float first = values(pd::call("abs", {x}))[0];
      pd::call_into("full", {}, {{"shape", {2}}, {"value", 2 * first}}, {out}, x.place());
    };
  }
  SECTION("its kernel waits for its stream") {
    script = [](pd::Context context, pd::TensorRef x, pd::TensorMut out) {
      double_it(context, x, out);
      pd::current_stream(x.place()).synchronize();
    };
  }
  SECTION("its kernel uses a tensor of its own") {
    script = [&](auto, pd::TensorRef x, pd::TensorMut out) {
      pd::call_into("multiply", {x, held}, {}, {out});
    };
  }
  SECTION("its kernel ignores the refusal") {
    script = [](pd::Context context, pd::TensorRef x, pd::TensorMut out) {
      try {
        context.random();
      } catch (const pd::Error&) {
        return;
      }
      double_it(context, x, out);
    };
  }
  {
    const Sandwich sandwich = around_script(sim.first, script);
    sandwich.check_middle_doubles();
    CHECK(sandwich.queued() == kSplit);
  }
  CHECK(counts.made == counts.destroyed);
}

TEST_CASE("a graph keeps the scratch memory of its kernels to itself", "[graphs]") {
  const Sim sim;
  const uint64_t before = sim.first.memory_stats().allocated;
  {
    const Sandwich sandwich = around_script(sim.first, double_through_scratch);
    std::vector<Tensor> others;
    for (int i = 1; i <= kEnoughReplays; ++i) {
      CHECK(sandwich.replay() == static_cast<float>(4 * i));
      if (i > 2) others.push_back(filled(-1, {2}, sim.first));
      sim.first.empty_cache();
    }
    CHECK(sandwich.queued().first == 1);
    for (const Tensor& other : others) CHECK(values(other) == Floats{-1, -1});
  }
  CHECK(sim.first.memory_stats().allocated == before);
}

TEST_CASE("other threads may work, allocate and wait in the middle of a capture", "[graphs]") {
  const Sim sim;
  const pd::Stream stream(sim.first);
  const pd::StreamScope scope(stream);
  Floats computed;
  std::future<void> waiting;
  const Sandwich sandwich =
      around_script(sim.first, [&](pd::Context context, pd::TensorRef x, pd::TensorMut out) {
        const bool is_captured = context.stream<PD_Stream>() != stream.handle();
        if (is_captured && !waiting.valid()) {
          waiting = std::async(std::launch::async, [&] { sim.first.synchronize(); });
          const auto work = [&] { return values(pd::call("abs", {filled(-3, {2}, sim.first)})); };
          computed = std::async(std::launch::async, work).get();
        }
        double_it(context, x, out);
      });
  sandwich.check_middle_doubles();
  waiting.get();
  CHECK(computed == Floats{3, 3});
  CHECK(sandwich.queued() == Queued{1, 0});
}

TEST_CASE("a replay is right, or says why not, whichever callback fails", "[graphs]") {
  const char* point =
      GENERATE("stream", "allocate", "graph", "graph:1", "graph:2", "launch", "launch:3");
  CAPTURE(point);
  const Sim sim;
  const GraphCounts counts;
  const uint64_t before = sim.first.memory_stats().allocated;
  {
    Tensor total = filled(0, {2}, sim.first);
    const pd::Program program = accumulating(total, filled(1, {2}, sim.first), 3);
    program();
    sim.first.empty_cache();
    sim.plan_failure(point);
    // Three launches are captured, and the fourth is the graph's.
    if (point == std::string_view("launch:3"))
      CHECK_FAILS(program(), DEVICE, "launch_graph", "simulated failure");
    for (const float expected : {6, 9, 12}) {
      program();
      CHECK(values(total) == Floats(2, expected));
    }
    CHECK(queued_by(program).first == 1);
  }
  CHECK(counts.made == counts.destroyed);
  CHECK(sim.first.memory_stats().allocated == before);
}

TEST_CASE("a failure of a graph's work is raised by the read of its result", "[graphs]") {
  const Sim sim;
  Tensor divisor = Tensor::from<int32_t>({1}, {1}, sim.first);
  const Tensor x = Tensor::from<int32_t>({6}, {1}, sim.first);
  Tensor result = Tensor::from<int32_t>({0}, {1}, sim.first);
  pd::Recording recording(sim.first);
  pd::call_into("divide", {x, divisor}, {}, {result});
  accumulate(result, x);
  const pd::Program program = recording.finish();
  for (const int32_t value : {1, 2, 0, 3}) {
    divisor.copy_from(Tensor::from<int32_t>({value}, {1}));
    program();
    if (value == 0) {
      CHECK_FAILS(values(result), DEVICE, "queued work failed", "divide");
    } else {
      CHECK(values(result) == Floats{6 + 6 / static_cast<float>(value)});
    }
  }
  CHECK(queued_by(program) == Queued{1, 0});
}

TEST_CASE("a capture that finds no memory does not hide a failure of earlier work", "[graphs]") {
  const Sim sim;
  Tensor total = filled(0, {2}, sim.first);
  const pd::Program program = accumulating(total, filled(1, {2}, sim.first), 2);
  sim.first.empty_cache();
  sim.limit_memory(0);
  sim.plan_failure("queued");
  program();
  program();
  CHECK(queued_by(program) == Queued{0, 2});
  CHECK_FAILS(values(total), DEVICE, "simulated failure at 'queued'");
}

}  // namespace graphs
