// A second process for the checks of collectives. The worker is rank 0, and its partner is rank 1.
// Both run the same code, and tell each other the outcome of each step through a socket.
#pragma once

#include <memory>

#include "check/record.hpp"
#include "check/supervisor.hpp"
#include "common/child_process.hpp"

namespace check {

// One process's end of the socket.
class Link {
 public:
  explicit Link(common::Descriptor socket) : socket_(std::move(socket)) {}

  void send(const Record& record) const;
  // Waits for the next record. Returns nothing if the other process has ended.
  std::optional<Record> receive();

 private:
  common::Descriptor socket_;
  std::string received_;
};

class Partner {
 public:
  // Call this before the plugin is loaded. The new process runs `job`, and ends with this one.
  explicit Partner(const std::function<void(Link&)>& job);

  Link& link() { return *link_; }
  // Once the link has closed, returns a text such as "crashed with SIGSEGV (signal 11)".
  std::string how_it_ended();

 private:
  std::unique_ptr<Link> link_;
  std::unique_ptr<common::ChildProcess> process_;
};

}  // namespace check
