// When a stream's queued work really ran. A thread for each busy stream waits on an event behind
// each piece of work, and then asks the device's timers, or without those reads the host's clock.
// Nothing waits for it but the end of the process, and that for two seconds at most.
#pragma once

#include "device/stream.hpp"
#include "trace/trace_file.hpp"

namespace pdplug::trace {

// Such as "sim:0 stream 1". The default stream is 0, and others count up as they are first traced.
std::string track_of(Stream& stream);

// On a device with timers, records an event before the work that is queued at the time `queued`.
void mark_start(Stream& stream, Time queued);

// For work that has just been queued on `stream`, which the caller holds open. The slice starts at
// the mark with the same `queued`. With no such mark it starts at `queued`, or when the stream's
// previous slice ends.
void add_when_done(Stream& stream, Slice slice, Time queued);

}  // namespace pdplug::trace
