// Running code that may crash, exit or hang.
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>

namespace cli {

// The child gave no answer. The message reads like "it exited with status 3".
struct ChildLost : std::runtime_error {
  using runtime_error::runtime_error;
};

// Returns what `job` returns in a forked child. If it throws, so does this, with the same message.
// Call this before any plugin is loaded, while the process has only one thread.
std::string run_in_child(const std::function<std::string()>& job,
                         std::chrono::duration<double> time_limit);

}  // namespace cli
