#include <functional>
#include <thread>

#include "support/foreign.hpp"

using namespace support;

namespace {

constexpr int kThreads = 4;

// Catch2's checks are for one thread, so each body throws instead.
void on_threads(const std::function<void(int)>& body) {
  std::vector<std::string> failures(kThreads);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int id = 0; id < kThreads; ++id) {
    threads.emplace_back([&, id] {
      try {
        body(id);
      } catch (const std::exception& error) {
        failures[id] = error.what();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(failures == std::vector<std::string>(kThreads));
}

}  // namespace

TEST_CASE("threads share bound ops and inputs, on the host and on streams of their own") {
  const Sim sim(20);
  for (const pd::Place place : {pd::Place::host(), sim.first}) {
    const pd::BoundOp add("add", place, PD_DTYPE_FLOAT32);
    const Tensor step = counting({3}, place);
    on_threads([&](int id) {
      const pd::Stream stream(place);
      const pd::StreamScope scope(id == 0 ? pd::StreamRef{place} : stream);
      Tensor total = filled(static_cast<float>(id), {3}, place);
      for (int i = 0; i < 50; ++i) add({total, step.copy_to(place)}, {total});
      const auto start = static_cast<float>(id);
      pd::require(values(total) == Floats{start, start + 50, start + 100}, "a wrong total");
    });
  }
}

TEST_CASE("threads allocate, transfer, drop streams and empty the cache at once") {
  const Sim sim(20);
  const uint64_t held = sim.first.memory_stats().allocated;
  on_threads([&](int id) {
    for (int i = 0; i < 40; ++i) {
      const auto value = static_cast<float>(100 * id + i);
      Tensor x;
      {
        const pd::Stream stream(sim.first);
        const pd::StreamScope scope(stream);
        x = filled(value, {64}).to(sim.first, PD_DTYPE_INT32, true);
        x = Tensor::from_dlpack(x.to(sim.second, true).to_dlpack());
      }
      if (i % 8 == id) sim.first.empty_cache();
      if (i % 8 == id + 4) sim.second.synchronize();
      pd::require(values(x.to(sim.first, true).to("cpu", true)) == Floats(64, value),
                  "a wrong value");
    }
  });
  CHECK(sim.first.memory_stats().allocated == held);
}

TEST_CASE("imports dropped on several threads are each released once") {
  const Sim sim(20);
  const Tensor owner = counting({3}, sim.first);
  Foreign source({});
  source.point_at(owner);
  on_threads([&](int) {
    const pd::Stream stream(sim.first);
    const pd::StreamScope scope(stream);
    for (int i = 0; i < 50; ++i) pd::call("add", {source.import(), owner});
  });
  sim.first.synchronize();
  CHECK(source.deletions == 50 * kThreads);
}

TEST_CASE("plugins load while other threads call, and each thread keeps its own error") {
  const InlinePlugin plugin([](CustomRuntimeParams* params) { add_device(params, "latecomer"); });
  const Tensor x = counting({2});
  on_threads([&](int id) {
    const std::string name = "no_op_" + std::to_string(id);
    for (int i = 0; i < 100; ++i) {
      if (i == 20 * id)
        pd::require(values(x.to(plugin.load().device_type)) == values(x), "a wrong copy");
      PD_GetOp(name.c_str(), nullptr);
      pd::require(contains(PD_GetLastErrorMessage(), name), "another thread's error");
      pd::require(values(pd::call("add", {x, x})) == Floats{0, 2}, "a wrong sum");
    }
  });
}
