// How the simulator misbehaves. The settings start from the environment, are shared by both
// devices, and may be used from any thread.
#pragma once

#include <cstdint>
#include <string_view>

namespace sim {

// Reads PDPLUG_SIM_DELAY_US, PDPLUG_SIM_MEMORY_BYTES and PDPLUG_SIM_FAIL. Throws if one is not
// valid.
void read_environment();

// Each piece of queued work first sleeps this long.
int64_t delay_microseconds();
void set_delay_microseconds(int64_t delay);

// Each device's memory.
int64_t memory_bytes();
void set_memory_bytes(int64_t bytes);

// Plans one failure: "copy" is the next copy, "copy:2" the one after two more, and "" none.
void plan_failure(std::string_view plan);

// Throws if the planned failure is due at this point.
void maybe_fail(std::string_view point);

// A stalled stream waits for the next resume().
uint64_t resume_count();
void wait_for_resume(uint64_t seen);
void resume();

}  // namespace sim
