// The checks of a device's callbacks: memory and copies in device_checks.cpp, streams and
// events in stream_checks.cpp, timers and properties in timer_checks.cpp, and native graphs in
// graph_checks.cpp.
#pragma once

#include "check/driver.hpp"
#include "check/supervisor.hpp"

namespace check {

// Returns all the device's checks. The first task holds those that every other check relies on, the
// kernels' checks included.
std::vector<Task> device_tasks();

// The rest of this header is shared by the files of checks.
//
// A check throws this to fail, or SkipCase if it cannot run.
struct DeviceFault : std::exception {
  explicit DeviceFault(std::string fault, std::string detail = "")
      : finding("device", std::move(fault), std::move(detail)) {}
  Finding finding;
};

// Runs a check that has a single case, which passes unless `body` throws.
void run_as_one_case(Worker& worker, const std::function<void()>& body);

// Skips the check as unsupported if the device lacks an optional callback.
template <class Callback>
void require_callback(Callback callback, const char* name) {
  if (!callback) throw SkipCase(Status::kUnsupported, std::string("it has no ") + name);
}

// Returns test data. Two salts that are not equal modulo 256 give data that differs in every byte.
std::string byte_pattern(size_t size, size_t salt);

// Tests one copy callback with odd sizes and offsets. `copy` calls it, and must not return until
// the copy has finished.
using Copy = std::function<void(char* to, const char* from, size_t size)>;
void check_copy(Worker& worker, const char* name, const Driver& target, RawBuffer::Space to,
                const Driver& source, RawBuffer::Space from, const Copy& copy);

void check_stream_order(Worker& worker, const Driver& driver);
void check_stream_queries(Worker& worker, const Driver& driver);
void check_queued_copies(Worker& worker, const Driver& driver);
void check_stream_allocation(Worker& worker, const Driver& driver);
void check_events(Worker& worker, const Driver& driver);
void check_event_waits(Worker& worker, const Driver& driver);
void check_timers(Worker& worker, const Driver& driver);
void check_properties(Worker& worker, const Driver& driver);
void check_graphs(Worker& worker, const Driver& driver);
// All of check_graphs but its search for a leak.
void check_graph_results(Worker& worker, const Driver& driver);

}  // namespace check
