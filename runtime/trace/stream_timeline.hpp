// When a stream's queued work really ran. The device table has no timers, so a thread for each busy
// stream waits on an event behind each piece of work, and reads the clock. Nothing waits for it but
// the end of the process, and that for two seconds at most.
#pragma once

#include "device/stream.hpp"
#include "trace/trace_file.hpp"

namespace pdplug::trace {

// Such as "sim:0 stream 1". The default stream is 0, and others count up as they are first traced.
std::string track_of(Stream& stream);

// For work that has just been queued on `stream`, which the caller holds open. The slice starts at
// `queued`, or when the stream's previous one ends.
void add_when_done(Stream& stream, Slice slice, Time queued);

}  // namespace pdplug::trace
