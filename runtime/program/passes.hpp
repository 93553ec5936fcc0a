// The passes that turn a recording into a program. Each keeps what the program leaves in every
// buffer that is not a temporary.
#pragma once

#include "program/node.hpp"
#include "trace/missed_kernels.hpp"

namespace pdplug {

// simplify.cpp: drops dead work, needless copies and small repeated calls. It serves before
// lowering and after it.
void simplify(Nodes& nodes);

// simplify.cpp: takes out the small calls that depend on no input, and makes their results
// constants. They must be run once, before the rest.
Nodes take_constant_work(Nodes& nodes);

// constants.cpp: runs that work, and waits for all the constants that it or `launches` read. Fails
// if any of them may be wrong.
void make_constants(Nodes work, const Nodes& launches, Device& device);

// fusion.cpp: replaces what a pattern matches with one call, where `device` has its kernel.
void fuse(Nodes& nodes, Device& device);

// lowering.cpp: replaces each node with the kernels and copies that it would launch. One that needs
// the host's help at each replay, such as a fallback, is left as it is. `composites` gets what each
// replay is to add to the report of missed kernels.
Nodes lower(const Nodes& nodes, Device& device, std::vector<CompositeUse>& composites);

// memory_plan.cpp: an offset in one block for each temporary. Those that are never in use at the
// same time may share bytes.
struct MemoryPlan {
  std::vector<std::pair<Buffer*, int64_t>> offsets;
  int64_t bytes = 0;
};
MemoryPlan plan_memory(const Nodes& nodes);

}  // namespace pdplug
