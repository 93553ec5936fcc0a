// The checks of a device's collectives, which run in two processes.
#pragma once

#include "check/supervisor.hpp"

namespace check {

Task collective_task();

}  // namespace check
