// Running a scenario once for each point at which it could fail.
#ifndef PDPLUG_TESTS_UNIT_FAULTS_SWEEP_HPP
#define PDPLUG_TESTS_UNIT_FAULTS_SWEEP_HPP

#include "faults/injection.hpp"

namespace faults {

// A sweep runs in a child process, which ends by calling exit with no memory left. So this program
// itself never loads a plugin, and a crash is reported with the point that caused it.
struct Sweep {
  // Gives back all that it takes, and throws if anything is wrong.
  std::function<void()> scenario;
  std::function<void()> prepare = [] {};  // once, with no faults

  bool on_every_thread = false;
  bool looks_for_leaks = true;

  // For what a process does only once: each point gets a process of its own.
  bool in_new_processes = false;
  // Tries only the first allocation of each call site.
  bool by_call_site = false;

  void fail_each_allocation() const {
    run(Fault::kAllocation);
    // Its errors take the same ways out, so the slowest sweeps do without it.
    if (!SANITIZED && !by_call_site) run(Fault::kAllocationOnward);
  }
  void fail_each_callback() const { run(Fault::kCallback); }

 private:
  void run(Fault fault) const;
};

}  // namespace faults

#endif
