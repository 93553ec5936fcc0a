#include "check/host_memory.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <optional>
#include <sstream>

namespace check {
namespace {

// Returns the number after the word `name` in a file, or with "" the file's first word.
std::optional<int64_t> figure_in(const std::string& path, const std::string& name = "") {
  std::ifstream file(path);
  for (std::string word; word != name && file >> word;) continue;
  int64_t figure = 0;
  return file >> figure ? std::optional(figure) : std::nullopt;
}

int64_t kibibytes_in(const char* path, const char* name) {
  return figure_in(path, name).value_or(0) * 1024;
}

// Returns the least room in a control group and those above it. Cached files count as room, because
// the system drops them before it kills a process.
int64_t room_in_group(std::string group, bool is_version_2) {
  int64_t room = INT64_MAX;
  for (;; group.resize(group.rfind('/'))) {
    const std::string files =
        (is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory") + group + "/memory.";
    if (const auto limit = figure_in(files + (is_version_2 ? "max" : "limit_in_bytes"))) {
      const auto used = figure_in(files + (is_version_2 ? "current" : "usage_in_bytes"));
      const auto cached =
          figure_in(files + "stat", is_version_2 ? "inactive_file" : "total_inactive_file");
      room = std::min(room, *limit - std::max<int64_t>(used.value_or(0) - cached.value_or(0), 0));
    }
    if (group.find('/') == std::string::npos) return room;
  }
}

}  // namespace

int64_t available_host_memory() {
  int64_t available = kibibytes_in("/proc/meminfo", "MemAvailable:");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (controllers.empty() || controllers == "memory")
      available = std::min(available, room_in_group(group, controllers.empty()));
  }
  return available;
}

// Writing 5 to that file lowers the peak to the present size.
ResidentGrowth::ResidentGrowth() : before_(kibibytes_in("/proc/self/status", "VmRSS:")) {
  std::ofstream("/proc/self/clear_refs") << 5;
}

int64_t ResidentGrowth::bytes() const {
  return kibibytes_in("/proc/self/status", "VmHWM:") - before_;
}

// The lock is on a file that every process can open and that needs no cleaning up. If memory runs
// out all the same, the system is asked to kill this worker before any other program.
MemoryTurn::MemoryTurn(const std::function<void()>& while_waiting)
    : lock_(open("/proc/meminfo", O_RDONLY | O_CLOEXEC)) {
  constexpr int kPauseMilliseconds = 20;
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  for (int waited = 0; waited < 120000; waited += kPauseMilliseconds) {
    has_come_ = flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
    if (has_come_ || errno != EWOULDBLOCK) return;
    while_waiting();
    poll(nullptr, 0, kPauseMilliseconds);
  }
}

}  // namespace check
