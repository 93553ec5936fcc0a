// A device's streams and events, for ONNX Runtime. It gives each concurrent run a stream, so one
// run's queued failure is never reported to another.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_PROVIDER_STREAM_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_PROVIDER_STREAM_HPP

#include <pdplug/place.hpp>

#include "provider/ort.hpp"

namespace pd::onnx {

// ONNX Runtime frees it through its own callback. Its handle is a PD_Stream.
OrtSyncStreamImpl* new_stream(Place place);

// False if the driver may report one stream's failure to a wait for another.
bool keeps_failures_apart(Place place);

}  // namespace pd::onnx

#endif
