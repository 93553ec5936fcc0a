#include "faults/injection.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/auxv.h>

#include <cstring>
#include <set>
#include <thread>

#include "support/heap.hpp"

namespace faults {
namespace {

struct Trial {
  Plan plan{};
  std::vector<int64_t>* new_sites = nullptr;
  std::atomic<bool> attempting{false};
  std::atomic<int64_t> points{0};
  std::atomic<bool> failed{false};
  std::atomic<bool> reported{false};
  const char* must_be_reported = nullptr;
  std::string_view may_recover_from = "";
};
Trial trial;
thread_local bool is_scenario_thread = false;
thread_local int unwatched_depth = 0;

void note_site(int64_t point) {
  const Unwatched unwatched;
  std::vector<void*> callers(10);  // five of which are the test's and the allocator's
  backtrace(callers.data(), static_cast<int>(callers.size()));
  // Each composite is registered from a line of its own, and all in the same way.
  for (void*& caller : callers) {
    Dl_info object{};
    if (dladdr(caller, &object) && std::strstr(object.dli_fname, "libpdplug_composite"))
      caller = nullptr;
  }
  static auto* const sites = new std::set<std::vector<void*>>();
  if (sites->insert(callers).second) trial.new_sites->push_back(point);
}

// glibc ends the process if its dynamic linker finds no memory for a thread's variables.
bool is_in_dynamic_linker(const void* code) {
  Dl_info object{};
  return dladdr(code, &object) &&
         reinterpret_cast<uintptr_t>(object.dli_fbase) == getauxval(AT_BASE);
}

bool refuse_allocation(const void* caller) {
  const Plan& plan = trial.plan;
  if (unwatched_depth > 0 || !trial.attempting || trial.reported) return false;
  const int64_t point = trial.points++;
  if (trial.new_sites) note_site(point);
  const bool onward = plan.fault == Fault::kAllocationOnward && trial.failed;
  if ((point != plan.point && !onward) || is_in_dynamic_linker(caller)) return false;
  return trial.failed = true;
}

// The runtime keeps a few freed blocks for each thread. Holding them all makes it allocate.
class HeldBlocks {
 public:
  HeldBlocks() {
    const int64_t before = support::heap::requests;
    while (support::heap::requests == before) tensors_.at(count_++) = PD_NewTensor();
  }
  ~HeldBlocks() {
    while (count_ > 0) PD_DeleteTensor(tensors_[--count_]);
  }

 private:
  std::array<PD_Tensor*, 64> tensors_{};
  size_t count_ = 0;
};

bool error_says(const char* text) { return std::strstr(PD_GetLastErrorMessage(), text) != nullptr; }

bool error_names_the_fault() {
  const PD_ErrorCode code = PD_GetLastErrorCode();
  if (trial.plan.fault != Fault::kCallback)
    return code == PD_ERROR_OUT_OF_MEMORY && error_says("memory");
  return error_says(kCallbackFailure) &&
         code == (error_says("cannot load") ? PD_ERROR_PLUGIN : PD_ERROR_DEVICE);
}

}  // namespace

MayRecoverFrom::MayRecoverFrom(const char* callback) { trial.may_recover_from = callback; }
MayRecoverFrom::~MayRecoverFrom() { trial.may_recover_from = {}; }

Unwatched::Unwatched() { ++unwatched_depth; }
Unwatched::~Unwatched() { --unwatched_depth; }

Tally run_with(const Plan& plan, const std::function<void()>& scenario,
               std::vector<int64_t>* new_sites) {
  new (&trial) Trial{plan, new_sites};
  if (plan.fault != Fault::kCallback) {
    support::heap::refuses = [](const void* caller) {
      return is_scenario_thread && refuse_allocation(caller);
    };
    if (plan.on_every_thread) support::heap::refuses = refuse_allocation;
  }
  std::exception_ptr problem;
  std::thread([&] {
    is_scenario_thread = true;
    try {
      scenario();
    } catch (...) {
      problem = std::current_exception();
    }
  }).join();
  support::heap::refuses = nullptr;
  if (problem) std::rethrow_exception(problem);
  return {trial.points, trial.failed, trial.reported};
}

bool callback_is_due(const char* name, bool may_recover) {
  if (trial.plan.fault != Fault::kCallback || !is_scenario_thread || !trial.attempting ||
      trial.points++ != trial.plan.point)
    return false;
  if (!may_recover && name != trial.may_recover_from) trial.must_be_reported = name;
  return trial.failed = true;
}

bool attempt(const std::function<void(PD_Status*)>& body, const char* expected) {
  const bool failed_earlier = trial.failed && trial.plan.fault != Fault::kAllocationOnward;
  PD_Status status = C_SUCCESS;
  {
    const HeldBlocks held;
    trial.attempting = true;
    body(&status);
    trial.attempting = false;
  }
  if (expected ? status == C_FAILED && error_says(expected) : status == C_SUCCESS) {
    if (trial.must_be_reported)
      pd::fail(PD_ERROR_INTERNAL, "the failure of ", trial.must_be_reported, " was not reported");
    return true;
  }
  pd::require(status == C_FAILED, "a call that should have been refused succeeded");
  pd::require(trial.failed && !failed_earlier && !trial.reported && error_names_the_fault(),
              "an unfitting error, of code ", PD_GetLastErrorCode(), ": ",
              PD_GetLastErrorMessage());
  trial.reported = true;
  trial.must_be_reported = nullptr;
  return false;
}

}  // namespace faults
