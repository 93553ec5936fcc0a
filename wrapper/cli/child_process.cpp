#include "child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <sstream>
#include <system_error>

#include "console.hpp"
#include "files/descriptor.hpp"

namespace cli {
namespace {

// An answer is its text and then one of these, so that half of one is never taken for the whole.
constexpr char kReturned = '\0';
constexpr char kThrew = '\1';

[[noreturn]] void answer_and_exit(const std::function<std::string()>& job, int pipe) {
  std::string answer;
  try {
    answer = job() + kReturned;
  } catch (const std::exception& error) {
    answer = std::string(error.what()) + kThrew;
  }
  std::fflush(stdout);
  // A plugin's exit handlers are one more place to crash or hang, so they are skipped.
  _exit(write_all(pipe, answer) ? 0 : 1);
}

// Waits briefly for more of the answer. Returns false if none came.
bool receive(int pipe, std::string& answer) {
  constexpr int kWaitMilliseconds = 10;
  pollfd request{pipe, POLLIN, 0};
  if (poll(&request, 1, kWaitMilliseconds) <= 0) return false;
  char buffer[65536];
  const ssize_t count = read(pipe, buffer, sizeof buffer);
  if (count > 0) answer.append(buffer, count);
  // A closed pipe is always ready, and the child may yet take long to end.
  if (count == 0) poll(nullptr, 0, 1);
  return count > 0;
}

// Returns the wait status. The end of the pipe would not do as a sign that the child is done: a
// process that it started may hold the pipe open.
int collect(pid_t child, int pipe, std::chrono::duration<double> time_limit, std::string& answer) {
  const auto start = std::chrono::steady_clock::now();
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    if (std::chrono::steady_clock::now() - start > time_limit) {
      // A child stuck inside a driver may never die, so it is not waited for.
      kill(child, SIGKILL);
      std::ostringstream message;
      message << "it did not finish within " << time_limit.count() << " s";
      throw ChildLost(message.str());
    }
    receive(pipe, answer);
  }
  while (receive(pipe, answer)) {
  }
  return status;
}

}  // namespace

std::string run_in_child(const std::function<std::string()>& job,
                         std::chrono::duration<double> time_limit) {
  // If our parent left this signal ignored, the child's status would be thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    // A child that hangs must not outlive a parent that is killed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    answer_and_exit(job, writing.get());
  }
  writing.close();

  std::string answer;
  const int status = collect(child, reading.get(), time_limit, answer);
  if (WIFSIGNALED(status)) {
    throw ChildLost("it crashed with signal " + std::to_string(WTERMSIG(status)) + " (" +
                    strsignal(WTERMSIG(status)) + ")");
  }
  if (status != 0 || answer.empty() || (answer.back() != kReturned && answer.back() != kThrew))
    throw ChildLost("it exited with status " + std::to_string(WEXITSTATUS(status)));
  const bool threw = answer.back() == kThrew;
  answer.pop_back();
  if (threw) throw std::runtime_error(answer);
  return answer;
}

}  // namespace cli
