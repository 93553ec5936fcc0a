// Streams: which one the user chose, ordering two, and their numbers in DLPack.
#pragma once

#include <pdplug/stream.hpp>

#include <optional>

#include "interpreter.hpp"

namespace pdplug::python {

// Whether this thread is inside a `with` block for a stream of `place`.
bool user_chose_stream(pd::Place place);

// Makes later work on `later` wait for the work that is now queued on `earlier`.
void order_streams(pd::Place place, PD_Stream earlier, PD_Stream later);

// Does nothing while the stream is being captured, since its work then runs only at a replay.
void wait_for_current_stream(pd::Place place);

// CUDA has two handles for its default stream. This gives the one that the runtime uses.
PD_Stream canonical_stream(pd::Place place, void* handle);

// To and from the `stream` argument of __dlpack__. No stream means that none is to be ordered.
nb::object stream_to_dlpack(pd::StreamRef stream);
std::optional<PD_Stream> stream_from_dlpack(pd::Place place, nb::handle number);

// The plain functions under the Stream and Event classes.
void bind_streams(nb::module_& module);

}  // namespace pdplug::python
