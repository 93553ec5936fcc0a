// Counting the points at which a scenario could fail, and failing the one that is planned.
#ifndef PDPLUG_TESTS_UNIT_FAULTS_INJECTION_HPP
#define PDPLUG_TESTS_UNIT_FAULTS_INJECTION_HPP

#include <pdplug/pdplug.hpp>

#include <functional>
#include <vector>

namespace faults {

enum class Fault : uint8_t {
  kAllocation,
  kAllocationOnward,  // that one and every later one, until an error has been reported
  kCallback
};

struct Plan {
  Fault fault;
  int64_t point;  // counted from 0; with -1 nothing fails
  bool on_every_thread = false;
};

struct Tally {
  int64_t points = 0;  // that were passed or failed
  bool failed = false;
  bool reported = false;
};

// Runs `scenario` on a new thread, whose caches start empty. Throws what that throws. `new_sites`,
// if it is given, gets each point whose callers no earlier point had.
Tally run_with(const Plan& plan, const std::function<void()>& scenario,
               std::vector<int64_t>* new_sites = nullptr);

// For a device: whether this callback must fail now. The runtime may hide the failure only if
// `may_recover`. None fails on a thread of the runtime's own, whose calls come at no fixed time.
bool callback_is_due(const char* name, bool may_recover);
constexpr const char* kCallbackFailure = "it was made to fail";

// While this lasts, the runtime may also hide a failure of the callback with this name.
class MayRecoverFrom {
 public:
  explicit MayRecoverFrom(const char* callback);
  MayRecoverFrom(const MayRecoverFrom&) = delete;
  MayRecoverFrom& operator=(const MayRecoverFrom&) = delete;
  ~MayRecoverFrom();
};

// Allocations are neither counted nor failed on this thread while this lasts.
class Unwatched {
 public:
  Unwatched();
  Unwatched(const Unwatched&) = delete;
  Unwatched& operator=(const Unwatched&) = delete;
  ~Unwatched();
};

// Faults happen only inside this. True if `body` succeeded. If it failed, this has checked that the
// error names the planned fault, and nothing fails any more. An error that the scenario asks for,
// with `expected` in its message, is a success.
bool attempt(const std::function<void(PD_Status*)>& body, const char* expected = nullptr);

}  // namespace faults

#endif
