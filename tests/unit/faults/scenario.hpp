// Scenarios that use devices, and the devices that each is swept on.
#ifndef PDPLUG_TESTS_UNIT_FAULTS_SCENARIO_HPP
#define PDPLUG_TESTS_UNIT_FAULTS_SCENARIO_HPP

#include "faults/session.hpp"
#include "faults/strict_device.hpp"
#include "faults/sweep.hpp"

namespace faults {

struct Places {
  PD_Place* host;
  PD_Place* device;
  PD_Place* peer;
  bool can_pin;
};
using Scenario = void (*)(Session&, const Places&);

Sweep sweep_of(Scenario scenario, const char* device, const char* peer,
               strict::Kind kind = strict::Kind::kQueuedCopies);

// Fails each callback of both strict devices, and each allocation on one of those, sim and the CPU.
void fail_everything_in(Scenario scenario, bool on_host_too = true);

// For a long scenario: fails each callback of a strict device among `devices`, and on all of them
// the first allocation of each call site.
void fail_each_site_in(Scenario scenario, std::initializer_list<const char*> devices);

// Throws unless a composite has run for `op` in this process. If `place` is the host, where
// composites are not counted, it does nothing.
void expect_composite_ran(const char* op, PD_Place* place);

}  // namespace faults

#endif
