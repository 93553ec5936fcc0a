#include "sim/controls.hpp"

#include <pdplug/error.hpp>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <condition_variable>
#include <cstdlib>
#include <mutex>

namespace sim {
namespace {

constexpr std::string_view kPoints[] = {"allocate", "copy",  "launch", "queued",
                                        "stream",   "event", "graph",  "synchronize"};

struct State {
  std::atomic<int64_t> delay{0};
  std::atomic<int64_t> memory{int64_t{16} << 30};
  // Whether `failing_point` is set, so that the usual answer needs no lock.
  std::atomic<bool> armed{false};

  std::mutex mutex;
  std::string_view failing_point;
  int64_t passes_left = 0;
  uint64_t resumes = 0;
  std::condition_variable resumed;
};

// Never destroyed, because streams may still be running as the process exits.
State& state() {
  static State* const shared = new State();
  return *shared;
}

int64_t parse_count(std::string_view what, std::string_view text) {
  int64_t value = -1;
  const bool whole = std::from_chars(text.data(), text.data() + text.size(), value).ptr ==
                     text.data() + text.size();
  pd::require(whole && value >= 0, what, " is '", text, "'; it must be a whole number");
  return value;
}

}  // namespace

void read_environment() {
  const auto read = [](const char* name, auto&& use) {
    if (const char* text = std::getenv(name); text && *text) use(name, text);
  };
  read("PDPLUG_SIM_DELAY_US",
       [](auto name, auto text) { set_delay_microseconds(parse_count(name, text)); });
  read("PDPLUG_SIM_MEMORY_BYTES",
       [](auto name, auto text) { set_memory_bytes(parse_count(name, text)); });
  read("PDPLUG_SIM_FAIL", [](auto, auto text) { plan_failure(text); });
}

int64_t delay_microseconds() { return state().delay; }
void set_delay_microseconds(int64_t delay) { state().delay = delay; }
int64_t memory_bytes() { return state().memory; }
void set_memory_bytes(int64_t bytes) { state().memory = bytes; }

void plan_failure(std::string_view plan) {
  const size_t colon = plan.find(':');
  const auto* point = std::find(std::begin(kPoints), std::end(kPoints), plan.substr(0, colon));
  pd::require(plan.empty() || point != std::end(kPoints), "cannot fail at '", plan,
              "'; the points are allocate, copy, launch, queued, stream, event, graph and "
              "synchronize");
  const int64_t passes =
      colon == std::string_view::npos ? 0 : parse_count("the count", plan.substr(colon + 1));
  const std::lock_guard lock(state().mutex);
  state().failing_point = plan.empty() ? std::string_view() : *point;
  state().passes_left = passes;
  state().armed = !plan.empty();
}

void maybe_fail(std::string_view point) {
  if (!state().armed) return;
  const std::lock_guard lock(state().mutex);
  if (point != state().failing_point || state().passes_left-- > 0) return;
  state().failing_point = {};
  state().armed = false;
  pd::fail(PD_ERROR_DEVICE, "simulated failure at '", point, "'");
}

uint64_t resume_count() {
  const std::lock_guard lock(state().mutex);
  return state().resumes;
}

void wait_for_resume(uint64_t seen) {
  std::unique_lock lock(state().mutex);
  state().resumed.wait(lock, [&] { return state().resumes != seen; });
}

void resume() {
  const std::lock_guard lock(state().mutex);
  ++state().resumes;
  state().resumed.notify_all();
}

}  // namespace sim
