// The checks of a device's callbacks.
#pragma once

#include "check/driver.hpp"
#include "check/supervisor.hpp"

namespace check {

// The first task has the checks that every other relies on, the kernels' too.
std::vector<Task> device_tasks();

// The rest is for the two files that hold the checks, which throw this or NoVerdict.
struct DeviceFault : std::exception {
  explicit DeviceFault(std::string fault, std::string detail = "")
      : finding("device", std::move(fault), std::move(detail)) {}
  Finding finding;
};

template <class Callback>
void need(Callback callback, const char* name) {
  if (!callback) throw NoVerdict(Status::kUnsupported, std::string("it has no ") + name);
}

// Bytes that differ with `salt` at every position.
std::string pattern(size_t size, size_t salt);

// Tries a copy with odd sizes and offsets. It has finished when `copy` returns.
using Copy = std::function<void(char* to, const char* from, size_t size)>;
void check_copy(Worker& worker, const char* name, const Driver& target, Block::Space to,
                const Driver& source, Block::Space from, const Copy& copy);

void check_stream_order(Worker& worker, const Driver& driver);
void check_stream_queries(Worker& worker, const Driver& driver);
void check_queued_copies(Worker& worker, const Driver& driver);
void check_stream_allocation(Worker& worker, const Driver& driver);
void check_events(Worker& worker, const Driver& driver);
void check_event_waits(Worker& worker, const Driver& driver);

}  // namespace check
