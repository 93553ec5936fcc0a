// Running code that may crash, exit or hang.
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
class Child {
 public:
  explicit Child(const std::function<void(int pipe)>& job);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Appends to `received` what the child has written. Never blocks; false once it has ended.
  bool poll(std::string& received);

  // For poll(2), which ignores it once it is -1.
  int pipe() const { return pipe_.get(); }

  // After it has ended: "crashed with SIGSEGV (signal 11)" or "exited with status 3".
  std::string ending() const;

 private:
  pid_t id_ = -1;
  int status_ = 0;
  Descriptor pipe_;
};

// The child gave no answer. The message reads like "it exited with status 3".
struct ChildLost : std::runtime_error {
  using runtime_error::runtime_error;
};

// Returns what `job` returns in a Child. If it throws, so does this, with the same message.
std::string run_in_child(const std::function<std::string()>& job,
                         std::chrono::duration<double> time_limit);

}  // namespace common
