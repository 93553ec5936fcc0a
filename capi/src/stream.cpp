// Streams and events.
#include "guard.hpp"

#include "device/event.hpp"
#include "device/stream_set.hpp"
#include "device/tracked_storage.hpp"

using namespace pdplug;

namespace {

// Runs `use(event, device)` where events exist. Elsewhere all work is finished, so there is nothing
// to do.
template <class Use>
void with_event(const Entry& entry, PD_Place* place, PD_Event event, Use&& use) {
  Device& device = started(entry.need(place, "place"));
  if (!device.type().has_streams()) return;
  if (!event) fail(PD_ERROR_INVALID_ARGUMENT, entry.function, ": event is null");
  use(*device.events().find(event), device);
}

// Memory that waited for streams is released after every wait, even one that reports a failure.
struct ReleaseAfterWait {
  ~ReleaseAfterWait() { ForeignStorage::release_finished(ForeignStorage::Pass::kThorough); }
};

}  // namespace

PD_Stream PD_NewStream(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) { return device_of(PD_NEED(place)).streams().create(); };
}

void PD_DeleteStream(PD_Place* place, PD_Stream stream, PD_Status* status) {
  PD_GUARD(status) {
    const ReleaseAfterWait release;
    device_of(PD_NEED(place)).streams().destroy(stream, status != nullptr);
  };
}

PD_Stream PD_PlaceGetCurrentStream(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) { return device_of(PD_NEED(place)).streams().current().native(); };
}

void PD_PlaceSetCurrentStream(PD_Place* place, PD_Stream stream, PD_Status* status) {
  PD_GUARD(status) { device_of(PD_NEED(place)).streams().set_current(stream); };
}

void PD_PlaceSynchronize(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) {
    const ReleaseAfterWait release;
    StreamSet& streams = device_of(PD_NEED(place)).streams();
    if (device_of(*place).type().started_at_depth != 0)
      streams.synchronize_device();  // else nothing is queued
  };
}

void PD_StreamSynchronize(PD_Place* place, PD_Stream stream, PD_Status* status) {
  PD_GUARD(status) {
    const ReleaseAfterWait release;
    const OpenStream awaited = device_of(PD_NEED(place)).streams().open(stream);
    if (const auto recorder = recorder_of(*awaited.get()))
      recorder->refuse("waiting for the stream");
    awaited->synchronize();
  };
}

bool PD_StreamIsDone(PD_Place* place, PD_Stream stream, PD_Status* status) {
  PD_GUARD(status) { return device_of(PD_NEED(place)).streams().open(stream)->is_done(); };
}

bool PD_StreamIsCapturing(PD_Place* place, PD_Stream stream, PD_Status* status) {
  PD_GUARD(status) {
    const OpenStream asked = device_of(PD_NEED(place)).streams().open(stream);
    return asked->is_capturing() || recorder_of(*asked.get());
  };
}

void PD_SetInterruptCheck(bool (*check)(void)) { interrupt_check = check; }

PD_Event PD_NewEvent(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) {
    Device& device = started(PD_NEED(place));
    return device.type().has_streams() ? device.events().create() : nullptr;
  };
}

void PD_DeleteEvent(PD_Place* place, PD_Event event, PD_Status* status) {
  PD_GUARD(status) {
    Device& device = started(PD_NEED(place));
    if (event && device.type().has_streams()) device.events().destroy(event);
  };
}

void PD_EventRecord(PD_Place* place, PD_Event event, PD_Stream stream, PD_Status* status) {
  PD_GUARD(status) {
    with_event(entry, place, event, [&](Event& found, Device& device) {
      found.record(*device.streams().open(stream).get());
    });
  };
}

bool PD_EventIsDone(PD_Place* place, PD_Event event, PD_Status* status) {
  PD_GUARD(status) {
    bool done = true;
    with_event(entry, place, event, [&](Event& found, Device&) { done = found.is_done(); });
    return done;
  };
}

void PD_EventSynchronize(PD_Place* place, PD_Event event, PD_Status* status) {
  PD_GUARD(status) {
    const ReleaseAfterWait release;
    with_event(entry, place, event, [](Event& found, Device&) { found.synchronize(); });
  };
}

void PD_StreamWaitEvent(PD_Place* place, PD_Stream stream, PD_Event event, PD_Status* status) {
  PD_GUARD(status) {
    with_event(entry, place, event, [&](Event& found, Device& device) {
      found.order_before(*device.streams().open(stream).get());
    });
  };
}

void PD_TensorUseOnStream(const PD_Tensor* tensor, PD_Stream stream, PD_Status* status) {
  PD_GUARD(status) {
    PD_NEED(tensor).check_usable();
    const OpenStream consumer = device_of(*tensor->place()).streams().open(stream);
    if (tensor->place()->is_host()) check_has_values(*tensor);
    if (!tensor->storage()->tracked) return;
    auto& storage = static_cast<TrackedStorage&>(*tensor->storage());
    if (tensor->place()->is_host()) return storage.order_before(Access::kWrite, nullptr);
    storage.order_before(Access::kWrite, consumer.get());
    storage.lend(*consumer.get());
  };
}
