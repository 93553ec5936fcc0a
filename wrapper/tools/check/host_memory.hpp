// How much of the host's memory a worker may use. Linux grants an allocation that it cannot back,
// and kills a process when that memory is touched. So a large case asks first.
#pragma once

#include <cstdint>
#include <functional>

#include "common/descriptor.hpp"

namespace check {

// Returns the bytes that can still be used, within the limits of the process's control groups.
int64_t available_host_memory();

// Measures by how much the process's resident memory has grown at its peak, since construction.
class ResidentGrowth {
 public:
  ResidentGrowth();
  int64_t bytes() const;

 private:
  int64_t before_;
};

// Lets one process on the machine at a time run a case that needs much memory, so that two cannot
// both count on the same free memory. The turn ends with this object, or with the process.
class MemoryTurn {
 public:
  // Waits for up to two minutes, and calls `while_waiting` several times a second.
  explicit MemoryTurn(const std::function<void()>& while_waiting);
  bool has_come() const { return has_come_; }

 private:
  common::Descriptor lock_;
  bool has_come_ = false;
};

}  // namespace check
