// Printing, as the process exits, the failures of queued work that no caller has been told of.
#pragma once

namespace pdplug {

// For when a device with streams has started.
void report_failures_at_exit();

}  // namespace pdplug
