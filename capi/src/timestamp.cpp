// Timestamps.
#include "guard.hpp"

#include "device/stream_set.hpp"
#include "device/timestamp.hpp"

using namespace pdplug;

PD_Timestamp* PD_NewTimestamp(PD_Place* place, PD_Stream stream, PD_Status* status) {
  PD_GUARD(status) {
    const OpenStream timed = device_or_host(place).streams().open(stream);
    if (const auto recorder = recorder_of(*timed.get())) recorder->refuse("timing the stream");
    return new PD_Timestamp(*timed.get());
  };
}

void PD_DeleteTimestamp(PD_Timestamp* timestamp) { delete timestamp; }

double PD_TimestampGetSecondsSince(const PD_Timestamp* end, const PD_Timestamp* start,
                                   PD_Status* status) {
  PD_GUARD(status) { return PD_NEED(end).seconds_since(PD_NEED(start)); };
}
