// The verifier: the module that the runtime loads for PDPLUG_VERIFY. It is not a plugin, but it
// gets the C API through a table as one does.
#include <pdplug/plugin.h>
#include <unistd.h>

#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "verify/session.hpp"

extern "C" PD_DETAIL_EXPORT verifier_interface::Verify pdplug_verify_launch;

namespace verifier {
namespace {

struct State {
  // The kit serves one thread at a time. A vendor's CPU kernel may launch one on the device.
  std::recursive_mutex mutex;
  Session session;
  bool has_ended = false;
  const pid_t process = getpid();
  // The references read attributes with std::stod, which follows the host program's locale.
  locale_t plain_locale = newlocale(LC_ALL_MASK, "C", nullptr);
};

// It is never destroyed, since other threads may launch kernels as the process exits.
State& state = *new State;

void print_summary() {
  if (getpid() != state.process) return;  // a child of fork
  const std::lock_guard lock(state.mutex);
  state.has_ended = true;
  std::fputs(state.session.summary().c_str(), stderr);
}

[[maybe_unused]] const int kPrintsAtExit = std::atexit(print_summary);

}  // namespace
}  // namespace verifier

const char* pdplug_verify_launch(const verifier_interface::Launch& launch) {
  using verifier::state;
  const std::lock_guard lock(state.mutex);
  if (state.has_ended) return nullptr;
  locale_t hosts_locale = uselocale(state.plain_locale);
  const char* stop_reason = nullptr;
  try {
    stop_reason = state.session.verify(launch);
  } catch (const std::bad_alloc&) {
    stop_reason = "out of host memory";
  }
  uselocale(hosts_locale);
  return stop_reason;
}

PD_PLUGIN("verifier", PDPLUG_VERSION, nullptr);
