// How ranks find each other, and come to share memory that has no name.
//
// A communicator's id names an abstract Unix socket, at which rank 0 hands each rank of the same
// user an anonymous file. The kernel removes both with their last holder, so nothing is ever left
// behind.
#pragma once

#include <cstddef>
#include <cstdint>

#include "owned_descriptor.hpp"

namespace sim {

using pdplug::support::Descriptor;

// Returns the result of the system call `what`, or throws the reason for it if it is negative.
int checked_call(int result, const char* what);

void make_communicator_id(void* id);

// Blocks until every rank has called it, and returns their file of `bytes` zeros. The result holds
// a lock for this rank, which lasts until the descriptor and all that was mapped through it are
// gone.
Descriptor meet_ranks(const void* id, int rank, int rank_count, double timeout_seconds,
                      size_t bytes);

// The same file, opened anew, so that it shares no lock with `file`.
Descriptor reopen(const Descriptor& file);

// Whether a rank's lock is still held. `file` must hold no lock itself.
bool is_present(const Descriptor& file, int rank);

}  // namespace sim
