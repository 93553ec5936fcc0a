// The calls target's step that uses streams, events and a device's cache.
#include <utility>

#include "sequence.hpp"

namespace fuzz {
namespace {

// Holds back the current stream, so that later steps overtake it unless the runtime orders them.
bool stall(PD_Place* place) {
  PD_Attr microseconds{nullptr, PD_VALUE_INT, 0, {}};
  microseconds.value.i = 300;
  return succeeds(PD_CallOp, "sim_stall", place, nullptr, 0U, &microseconds, 1U, nullptr, 0U);
}

// Deleting waits, and so may report failed work.
void delete_stream(PD_Place* place, PD_Stream& stream) {
  if (!stream) return;
  succeeds(PD_DeleteStream, place, stream);
  FUZZ_CHECK(must(PD_PlaceGetCurrentStream, place) != std::exchange(stream, nullptr));
}

void delete_event(PD_Place* place, PD_Event& event) {
  if (event) must(PD_DeleteEvent, place, std::exchange(event, nullptr));
}

}  // namespace

bool Sequence::use_streams() {
  const size_t index = choices_.below(places().size());
  PD_Place* place = places()[index];
  auto& [streams, events] = queues_[index];
  PD_Stream& stream = streams[choices_.below(streams.size())];
  PD_Event& event = events[choices_.below(events.size())];
  switch (choices_.below(12)) {
    case 0:
      if (!stream && &stream != streams.data()) stream = must(PD_NewStream, place);
      must(PD_PlaceSetCurrentStream, place, stream);
      FUZZ_CHECK(!stream || must(PD_PlaceGetCurrentStream, place) == stream);
      return true;
    case 1:
      if (!event) event = must(PD_NewEvent, place);
      return succeeds(PD_EventRecord, place, event, stream);
    case 2:
      return succeeds(PD_StreamWaitEvent, place, stream, event);
    case 3:
      return stall(place);
    case 4:
      if (!succeeds(PD_EventSynchronize, place, event)) return false;
      FUZZ_CHECK(must(PD_EventIsDone, place, event));
      return true;
    case 5:
      return succeeds(PD_StreamSynchronize, place, stream);
    case 6:
      return succeeds(PD_StreamIsDone, place, stream);
    case 7:
      return succeeds(PD_EventIsDone, place, event);
    case 8: {
      const PD_Tensor* tensor = slot().get();
      return succeeds(PD_TensorUseOnStream, tensor,
                      must(PD_TensorGetPlace, tensor) == place ? stream : nullptr);
    }
    case 9:
      return succeeds(PD_PlaceEmptyCache, place);
    case 10:
      delete_stream(place, stream);
      return true;
    default:
      delete_event(place, event);
      return true;
  }
}

void Sequence::delete_streams() {
  for (size_t i = 0; i < queues_.size(); ++i) {
    for (PD_Stream& stream : queues_[i].streams) delete_stream(places()[i], stream);
    for (PD_Event& event : queues_[i].events) delete_event(places()[i], event);
  }
}

}  // namespace fuzz
