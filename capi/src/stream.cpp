// Streams and events.
#include "guard.hpp"

#include "device/tracked_storage.hpp"

using namespace pdplug;

namespace {

// Runs `use(device)` where events exist. Elsewhere all work is finished, so there is nothing to do.
template <class Use>
void with_event(const Entry& entry, PD_Place* place, PD_Event event, Use&& use) {
  Device& device = started(entry.need(place, "place"));
  if (!device.type().has_streams()) return;
  if (!event) fail(PD_ERROR_INVALID_ARGUMENT, entry.function, ": event is null");
  use(device);
}

void wait_for(Device& device, PD_Event event) {
  device.call("synchronize_event", device.table().synchronize_event, event);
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
    device_of(PD_NEED(place)).streams().destroy(stream);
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
    device_of(PD_NEED(place)).streams().open(stream)->synchronize();
  };
}

bool PD_StreamIsDone(PD_Place* place, PD_Stream stream, PD_Status* status) {
  PD_GUARD(status) { return device_of(PD_NEED(place)).streams().open(stream)->is_done(); };
}

PD_Event PD_NewEvent(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) {
    Device& device = started(PD_NEED(place));
    PD_Event event = nullptr;
    if (device.type().has_streams())
      device.call("create_event", device.table().create_event, &event);
    return event;
  };
}

void PD_DeleteEvent(PD_Place* place, PD_Event event, PD_Status* status) {
  PD_GUARD(status) {
    Device& device = started(PD_NEED(place));
    if (event && device.type().has_streams())
      device.call("destroy_event", device.table().destroy_event, event);
  };
}

void PD_EventRecord(PD_Place* place, PD_Event event, PD_Stream stream, PD_Status* status) {
  PD_GUARD(status) {
    with_event(entry, place, event, [&](Device& device) {
      device.call("record_event", device.table().record_event,
                  device.streams().open(stream)->native(), event);
    });
  };
}

bool PD_EventIsDone(PD_Place* place, PD_Event event, PD_Status* status) {
  PD_GUARD(status) {
    bool done = true;
    with_event(entry, place, event, [&](Device& device) {
      if (!device.table().query_event)
        fail(PD_ERROR_UNSUPPORTED, device.name, " cannot query an event");
      done = device.query("query_event", device.table().query_event, event);
    });
    return done;
  };
}

void PD_EventSynchronize(PD_Place* place, PD_Event event, PD_Status* status) {
  PD_GUARD(status) {
    const ReleaseAfterWait release;
    with_event(entry, place, event, [&](Device& device) { wait_for(device, event); });
  };
}

void PD_StreamWaitEvent(PD_Place* place, PD_Stream stream, PD_Event event, PD_Status* status) {
  PD_GUARD(status) {
    with_event(entry, place, event, [&](Device& device) {
      if (!device.table().stream_wait_event) return wait_for(device, event);
      const OpenStream waiter = device.streams().open(stream);
      device.call("stream_wait_event", device.table().stream_wait_event, waiter->native(), event);
      waiter->stamp();  // the stream is not done until this is
    });
  };
}

void PD_TensorUseOnStream(const PD_Tensor* tensor, PD_Stream stream, PD_Status* status) {
  PD_GUARD(status) {
    PD_NEED(tensor).check_usable();
    const OpenStream consumer = device_of(*tensor->place()).streams().open(stream);
    if (!tensor->storage()->tracked) return;
    auto& storage = static_cast<TrackedStorage&>(*tensor->storage());
    if (tensor->place()->is_host()) return storage.order_before(Access::kWrite, nullptr);
    storage.order_before(Access::kWrite, consumer.get());
    storage.lend(*consumer.get());
  };
}
