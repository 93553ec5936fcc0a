#include "common/child_process.hpp"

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

namespace common {
namespace {

// The child ends its answer with one of these bytes, so that a partial answer can be recognised.
constexpr char kReturned = '\0';
constexpr char kThrew = '\1';

std::string answer_of(const std::function<std::string()>& job) {
  try {
    return job() + kReturned;
  } catch (const std::exception& error) {
    return std::string(error.what()) + kThrew;
  }
}

std::string signal_name(int number) {
  constexpr std::pair<int, const char*> kNames[] = {
      {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},  {SIGILL, "SIGILL"},
      {SIGKILL, "SIGKILL"}, {SIGSEGV, "SIGSEGV"}, {SIGTRAP, "SIGTRAP"}};
  for (const auto& [known, name] : kNames) {
    if (known == number) return name;
  }
  return strsignal(number);
}

// An exception must not unwind into the child's copy of the parent's stack.
[[noreturn]] void run_and_exit(const std::function<void(int)>& job, int pipe) noexcept {
  job(pipe);
  std::fflush(stdout);
  // A plugin's exit handlers are one more place to crash or hang, so they are skipped.
  _exit(0);
}

}  // namespace

ChildProcess::ChildProcess(const std::function<void(int)>& job) {
  // If our parent left this signal ignored, the child's status would be thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  pipe_ = Descriptor(ends[0]);
  const Descriptor writing(ends[1]);
  fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);

  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (id_ > 0) return;
  // A child that hangs must not outlive a parent that is killed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  run_and_exit(job, writing.get());
}

// A child stuck inside a driver may never die, so it is waited for only briefly.
ChildProcess::~ChildProcess() {
  if (id_ <= 0) return;
  kill(id_, SIGKILL);
  for (int waited = 0; waited < 1000 && waitpid(id_, nullptr, WNOHANG) == 0; ++waited)
    ::poll(nullptr, 0, 1);
}

// This asks waitpid whether the child has ended. The pipe cannot tell, because a process that the
// child started may hold it open.
bool ChildProcess::poll(std::string& received) {
  if (id_ > 0 && waitpid(id_, &status_, WNOHANG) == id_) id_ = -1;
  char buffer[65536];
  while (pipe_.is_open()) {
    const ssize_t count = read(pipe_.get(), buffer, sizeof buffer);
    if (count < 0) break;
    if (count == 0) pipe_.close();
    received.append(buffer, count);
  }
  return id_ > 0;
}

std::string ChildProcess::how_it_ended() const {
  if (!WIFSIGNALED(status_)) return "exited with status " + std::to_string(WEXITSTATUS(status_));
  const int number = WTERMSIG(status_);
  return "crashed with " + signal_name(number) + " (signal " + std::to_string(number) + ")";
}

std::string run_in_child(const std::function<std::string()>& job,
                         std::chrono::duration<double> time_limit) {
  ChildProcess child([&](int pipe) {
    const std::string answer = answer_of(job);
    write_all(pipe, answer);
  });
  const auto start = std::chrono::steady_clock::now();
  std::string answer;
  while (child.poll(answer)) {
    if (std::chrono::steady_clock::now() - start > time_limit) {
      std::ostringstream message;
      message << "it did not finish within " << time_limit.count() << " s";
      throw ChildLost(message.str());
    }
    pollfd request{child.pipe(), POLLIN, 0};
    ::poll(&request, 1, child.pipe() < 0 ? 1 : 10);
  }
  if (answer.empty() || (answer.back() != kReturned && answer.back() != kThrew))
    throw ChildLost("it " + child.how_it_ended());
  const bool threw = answer.back() == kThrew;
  answer.pop_back();
  if (threw) throw std::runtime_error(answer);
  return answer;
}

}  // namespace common
