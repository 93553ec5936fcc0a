// The verifier's state for one process: what it has seen of each kernel, and its messages.
#pragma once

#include <map>

#include "verify/launch.hpp"

namespace verifier {

// One thread at a time may use it.
class Session {
 public:
  // Returns null, or why the program must stop, in a text that lasts as long as this does. From
  // then on it verifies nothing.
  const char* verify(const verifier_interface::Launch& given);

  // What was verified and what was not, in lines for stderr. It is empty if there is nothing to
  // say.
  std::string summary() const;

 private:
  struct Tally {
    size_t verified = 0;
    size_t not_verified = 0;
    std::string reason;  // for the first that was not
    bool was_judged = false;
  };

  size_t launch_count_ = 0;
  std::map<std::string, Tally> by_kernel_;  // by a name such as "add float32 on sim"
  std::string wrong_kernel_;
  std::string stop_reason_;
};

}  // namespace verifier
