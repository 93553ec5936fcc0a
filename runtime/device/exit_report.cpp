#include "device/exit_report.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "device/background_wait.hpp"
#include "device/stream_set.hpp"

namespace pdplug {
namespace {

// Work that has only just been queued gets this long to fail. Work that is stuck costs no more.
constexpr std::chrono::milliseconds kLastWait(500);

std::atomic<bool> report_is_due{false};

void print_failure(const Error& failure) {
  std::fprintf(stderr, "pdplug: error: the program never saw this failure: %s\n", failure.what());
}

void ask_driver(Device& device) {
  std::optional<BackgroundWait> wait;
  const auto start = [&] {
    wait.emplace([&device] {
      device.streams().poll_failures();
      device.streams().wait_for_device();
    });
  };
  if (const auto obstacle = quietly(start)) {
    std::fprintf(stderr, "pdplug: warning: could not check for failed work at exit: %s\n",
                 obstacle->what());
  } else if (const auto failure = quietly([&] { wait->finishes_within(kLastWait); })) {
    print_failure(*failure);
  }
}

void report_once() {
  if (!report_is_due.exchange(false)) return;
  for (const DeviceType* type : plugin_device_types().get()) {
    for (const auto& device : type->devices) {
      if (!type->has_streams() || !device->is_usable()) continue;
      ask_driver(*device);
      while (const auto failure = FailureWatch::take_kept(*device)) print_failure(*failure);
    }
  }
}

// The main thread's destructors run before every atexit handler, so a driver is still whole then.
// The handler below serves where that thread did not load this library, or is not the one to exit.
struct AtEndOfMainThread {
  ~AtEndOfMainThread() { report_once(); }
};
[[maybe_unused]] const bool kWatchesMainThread = [] {
  if (gettid() != getpid()) return false;
  [[maybe_unused]] thread_local const AtEndOfMainThread reporter;
  return true;
}();

}  // namespace

void report_failures_at_exit() {
  report_is_due = true;
  std::atexit(report_once);
}

}  // namespace pdplug
