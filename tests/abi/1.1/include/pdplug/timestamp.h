/* Timing a device's work by the device's own clock. */
#ifndef PDPLUG_TIMESTAMP_H
#define PDPLUG_TIMESTAMP_H

#include <pdplug/stream.h>

PD_DETAIL_BEGIN_C

/* The moment at which a stream reaches a point. Any thread may use it. */
typedef struct PD_Timestamp PD_Timestamp;

/* Marks the end of what has been queued on `stream`; NULL is the default stream, and a NULL `place`
 * the host. On a device without timers, this waits for the stream and reads the host's clock. It
 * is refused on a stream that is being recorded. The caller owns the result. Since 1.1. */
PD_Timestamp* PD_NewTimestamp(PD_Place* place, PD_Stream stream, PD_Status* status);

/* It need not have been reached. NULL is allowed. Since 1.1. */
void PD_DeleteTimestamp(PD_Timestamp* timestamp);

/* Waits until both have been reached, and gives the seconds from `start` to `end`, which may be
 * negative. The two must be of one place. A failure of queued work is reported as by a wait for an
 * event. Since 1.1. */
double PD_TimestampGetSecondsSince(const PD_Timestamp* end, const PD_Timestamp* start,
                                   PD_Status* status);

PD_DETAIL_END_C
#endif
