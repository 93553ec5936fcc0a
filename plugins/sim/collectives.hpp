// The collectives themselves, on host memory. Each returns once this rank's part is done.
#pragma once

#include <vector>

#include "sim/channels.hpp"

namespace sim {

// Any but a message. For a broadcast, `dst` and `src` are equal.
void run_collective(Channels& channels, const Operation& operation, char* dst, const char* src);

void exchange_messages(Channels& channels, const std::vector<PD_Message>& sends,
                       const std::vector<PD_Message>& receives);

}  // namespace sim
