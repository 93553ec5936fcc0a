// A driver each of whose callbacks can be made to fail, and which notes every misuse. Its streams
// run only when they are waited for, so a wait that is left out always gives wrong values.
#ifndef PDPLUG_TESTS_UNIT_FAULTS_STRICT_DEVICE_HPP
#define PDPLUG_TESTS_UNIT_FAULTS_STRICT_DEVICE_HPP

#include <string>

namespace faults::strict {

enum class Kind : uint8_t {
  kQueuedCopies,   // also pinned memory, peers, queries, waits, graphs and collectives
  kBlockingCopies  // and stream-ordered allocation
};

// The path of a plugin, for one kind to a process. It has the devices strict:0 and strict:1 with a
// float32 `add` and `multiply`, and for the host the op `twins`, whose two outputs share its input
// as float64. Its composite, for `addcmul`, is optional: it adds thousands of allocations to a
// load.
std::string plugin(Kind kind, bool with_composite = false);

// Whether queued work has yet to touch this address.
bool is_busy(const void* address);

// How many collectives have been queued.
size_t collective_count();

// Each throws if the driver has been misused. The second also does if anything is left to destroy
// but the default streams and their events.
void check_use();
void check_nothing_is_left();

}  // namespace faults::strict

#endif
