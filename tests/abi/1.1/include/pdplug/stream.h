/* Streams and events, for hosts.
 *
 * Streams and events are the driver's own handles, so a cudaStream_t is a PD_Stream. NULL is the
 * place's default stream. Ops and copies run on the calling thread's current stream for their
 * place. They are ordered after earlier ops and copies that touched the same storage, on whichever
 * stream. On a place without streams, such as the host, new streams and events are NULL and always
 * finished.
 *
 * A failure of queued work is reported once, to the first caller that could have read its results:
 * by a wait for its stream or device, by a wait for another stream that used those results, or by
 * reading them on the host. A wait for an event, or a query, reports it if a copy to the host is
 * among the finished work. A failure that no caller has been told of is printed at exit.
 */
#ifndef PDPLUG_STREAM_H
#define PDPLUG_STREAM_H

#include <pdplug/device_interface.h>
#include <pdplug/tensor.h>

PD_DETAIL_BEGIN_C

/* Deleting a stream waits for its work, and deletes it even if that or the driver fails. A thread
 * whose current stream it was goes back to the default. With a NULL `status`, a failure is kept for
 * the next caller that could read the results. Since 1.0. */
PD_Stream PD_NewStream(PD_Place* place, PD_Status* status);
void PD_DeleteStream(PD_Place* place, PD_Stream stream, PD_Status* status);

/* `stream` may come from another library. It must then stay alive while it is current; pdplug does
 * not touch it afterwards. The per-thread default stream of CUDA and ROCm is refused. The getter
 * gives the driver's handle, also for the default stream. Since 1.0. */
PD_Stream PD_PlaceGetCurrentStream(PD_Place* place, PD_Status* status);
void PD_PlaceSetCurrentStream(PD_Place* place, PD_Stream stream, PD_Status* status);

/* These block until queued work is done, and report it if some of that work failed. Since 1.0. */
void PD_PlaceSynchronize(PD_Place* place, PD_Status* status);
void PD_StreamSynchronize(PD_Place* place, PD_Stream stream, PD_Status* status);

/* Whether the stream's work is done, without blocking. A device that cannot query a stream is asked
 * through an event, and may then say no for a moment longer. Since 1.0. */
bool PD_StreamIsDone(PD_Place* place, PD_Stream stream, PD_Status* status);

/* Whether the stream is recording work into a graph, so that it must not be waited for.
 * Since 1.1. */
bool PD_StreamIsCapturing(PD_Place* place, PD_Stream stream, PD_Status* status);

/* Lets the calling thread's waits for devices be cut short, as by Ctrl-C; NULL ends that. While
 * this thread waits it calls `check` about every 20 ms, with no lock held. If that returns true,
 * the function that was waiting fails with PD_ERROR_INTERRUPTED, and the queued work goes on.
 * Since 1.1. */
void PD_SetInterruptCheck(bool (*check)(void));

/* An event marks a point in a stream. Later work on a stream that waits for the event runs after
 * that point. It is used only with the place that made it, and is recorded before it is waited for.
 * Recording it again, or deleting it, does not disturb a wait that is already queued. Since 1.0. */
PD_Event PD_NewEvent(PD_Place* place, PD_Status* status);
void PD_DeleteEvent(PD_Place* place, PD_Event event, PD_Status* status);
void PD_EventRecord(PD_Place* place, PD_Event event, PD_Stream stream, PD_Status* status);
bool PD_EventIsDone(PD_Place* place, PD_Event event, PD_Status* status);
void PD_EventSynchronize(PD_Place* place, PD_Event event, PD_Status* status);
void PD_StreamWaitEvent(PD_Place* place, PD_Stream stream, PD_Event event, PD_Status* status);

/* Lends a tensor to code that queues work of its own on `stream`, a stream of the tensor's place.
 * The stream first waits for the tensor's pending work, and the storage is not reused until the
 * stream has caught up with the moment of its release. Since 1.0. */
void PD_TensorUseOnStream(const PD_Tensor* tensor, PD_Stream stream, PD_Status* status);

PD_DETAIL_END_C
#endif
