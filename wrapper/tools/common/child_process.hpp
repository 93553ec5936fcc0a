// Running code that may crash, exit or hang, such as a plugin's, in a child process.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>

#include "common/descriptor.hpp"

namespace common {

// A forked process that writes to a pipe. Start one only before any plugin is loaded, while this
// process has one thread. The destructor kills it if it is still running.
class ChildProcess {
 public:
  explicit ChildProcess(const std::function<void(int pipe)>& job);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // Appends to `received` what the child has written, without blocking. Returns false once the
  // child has ended.
  bool poll(std::string& received);

  // The pipe's descriptor, to wait on with poll(2). It is -1 once the pipe has closed.
  int pipe() const { return pipe_.get(); }

  // Once the child has ended, returns a text such as "crashed with SIGSEGV (signal 11)" or "exited
  // with status 3".
  std::string how_it_ended() const;

 private:
  pid_t id_ = -1;
  int status_ = 0;
  Descriptor pipe_;
};

// Thrown if the child crashes, exits or runs out of time before it answers. The message reads like
// "it exited with status 3".
struct ChildLost : std::runtime_error {
  using runtime_error::runtime_error;
};

// Runs `job` in a child process, and returns its result. If `job` throws, so does this, with the
// same message.
std::string run_in_child(const std::function<std::string()>& job,
                         std::chrono::duration<double> time_limit);

}  // namespace common
