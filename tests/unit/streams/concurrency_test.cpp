#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include "support/foreign.hpp"

using namespace support;

namespace {

constexpr int kThreads = 8;

// Catch2's checks are for one thread, so each body throws instead.
void on_threads(const std::function<void(int)>& body) {
  std::vector<std::string> failures(kThreads);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  std::promise<void> start;
  const std::shared_future<void> started = start.get_future().share();
  for (int id = 0; id < kThreads; ++id) {
    threads.emplace_back([&, id, started] {
      started.wait();
      try {
        body(id);
      } catch (const std::exception& error) {
        failures[id] = error.what();
      }
    });
  }
  start.set_value();
  for (std::thread& thread : threads) thread.join();
  CHECK(failures == std::vector<std::string>(kThreads));
}

template <int Factor>
void times(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  *context.allocate<float>(out) = Factor * *x.data<float>();
}

void like_input(pd::MetaRef x, pd::MetaMut out) { out.set(x.dtype(), x.shape()); }

// The device "vendorN", and for the host the op "timesN".
template <int N>
void describe_vendor(CustomRuntimeParams* params) {
  static const char name[] = {'v', 'e', 'n', 'd', 'o', 'r', '0' + N, 0};
  const auto describe = [](pd::Plugin& plugin) {
    const std::string op = "times" + std::to_string(N);
    plugin.op<like_input>((op + "(Tensor x) -> (Tensor out)").c_str());
    plugin.kernel<times<N>, float>(op.c_str());
  };
  pd::detail::run_init(describe, params);
  add_device(params, name);
}

// Leaves a tensor for whichever thread comes next, and takes the one that was there.
Tensor swap_with_others(Tensor mine) {
  static std::mutex mutex;
  static Tensor left = counting({3});
  const std::lock_guard lock(mutex);
  return std::exchange(left, std::move(mine));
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
    for (int i = 0; i < 24; ++i) {
      const auto value = static_cast<float>(100 * id + i);
      Tensor x;
      {
        const pd::Stream stream(sim.first);
        const pd::StreamScope scope(stream);
        x = filled(value, {64}).to(sim.first, PD_DTYPE_INT32, true);
        x = Tensor::from_dlpack(x.to(sim.second, true).to_dlpack());
      }
      if (i % 8 == id) sim.first.empty_cache();
      if (i % 8 == (id + 4) % 8) sim.second.synchronize();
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
      if (i == 10 * id)
        pd::require(values(x.to(plugin.load().device_type)) == values(x), "a wrong copy");
      PD_GetOp(name.c_str(), nullptr);
      pd::require(contains(PD_GetLastErrorMessage(), name), "another thread's error");
      pd::require(values(pd::call("add", {x, x})) == Floats{0, 2}, "a wrong sum");
    }
  });
}

// This runs in a process of its own, so that the threads race for all that is made at first use.
TEST_CASE("threads load, call, copy and release at once from the start", "[.first_use]") {
  const ScopedEnv fallback("PDPLUG_FALLBACK", "allow");
  const InlinePlugin vendors[] = {
      InlinePlugin(describe_vendor<0>), InlinePlugin(describe_vendor<1>),
      InlinePlugin(describe_vendor<2>), InlinePlugin(describe_vendor<3>)};
  const InlinePlugin refused([](CustomRuntimeParams* params) {
    add_device(params, "refused");
    PD_SetError(PD_ERROR_PLUGIN, "it gives up");
  });
  on_threads([&](int id) {
    id % 2 ? void(checked(PD_GetOp, "add")) : void(pd::Place::host().description());
    for (int round = 0; round < 12; ++round) {
      const int n = (id + round / 3) % 4;
      const pd::Place vendor(vendors[n].load().device_type);
      pd::require(!PD_LoadPlugin(refused.path.c_str(), nullptr) &&
                      contains(PD_GetLastErrorMessage(), "it gives up"),
                  "a bad plugin was not refused");
      const Tensor seven = filled(7, {1}, vendor);
      pd::require(values(pd::call(("times" + std::to_string(n)).c_str(), {seven})) ==
                      Floats{7.0F * static_cast<float>(n)},
                  "a wrong product");

      const pd::Place sim(id % 2 ? "sim:0" : "sim:1");
      const pd::Stream stream(sim);
      const pd::StreamScope scope(stream);
      const Tensor theirs = swap_with_others(counting({3}, vendor).to(sim, true));
      const Tensor sum = pd::call("add", {theirs.to(sim, true), counting({3}, sim)});
      pd::require(values(sum.to(vendor).to("cpu", true)) == Floats{0, 2, 4}, "a wrong sum");
    }
  });
  swap_with_others(Tensor());
  CHECK(pd::places().size() == 1 + 4 + 2);
  for (const pd::Place place : pd::places()) CHECK(place.memory_stats().allocated == 0);
}
