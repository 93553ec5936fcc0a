#include "program/passes.hpp"

namespace pdplug {

void fuse(Nodes&, Device&) {}

}  // namespace pdplug
