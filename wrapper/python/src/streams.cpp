#include "streams.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>

#include "interrupts.hpp"
#include "names.hpp"
#include "torch_adapter.hpp"

namespace pdplug::python {
namespace {

constexpr uintptr_t kCudaLegacyStream = 1;

thread_local std::vector<PD_Place*> places_with_chosen_stream;

uintptr_t number_of(const void* handle) { return reinterpret_cast<uintptr_t>(handle); }
PD_Stream as_stream(uintptr_t number) { return reinterpret_cast<PD_Stream>(number); }
PD_Event as_event(uintptr_t number) { return reinterpret_cast<PD_Event>(number); }

// Any call into a driver may wait.
template <class Function, class... Args>
auto on_device(nb::handle device, Function function, Args... args) {
  const pd::Place place = to_place(device);
  const WithoutGil unlocked;
  return pd::checked(function, place.handle(), args...);
}

// A new stream, which is deleted with this object. That waits for its work, and leaves any failure
// to whatever reads the results.
class OwnedStream {
 public:
  explicit OwnedStream(nb::handle device)
      : place_(to_place(device)), handle_(on_device(device, PD_NewStream)) {}
  OwnedStream(const OwnedStream&) = delete;
  OwnedStream& operator=(const OwnedStream&) = delete;
  ~OwnedStream() {
    if (!Py_IsInitialized()) return;  // the wait must not hold up the program's exit
    note_stream_deletion(place_, handle_);
    // Whoever has pressed Ctrl-C since it was made may have done so because it is stuck.
    const WaitInDestructor wait(interrupt_count() != interrupts_at_birth_);
    const WithoutGil unlocked;
    PD_DeleteStream(place_.handle(), handle_, nullptr);
  }

  uintptr_t handle() const { return number_of(handle_); }

 private:
  pd::Place place_;
  PD_Stream handle_;
  uint64_t interrupts_at_birth_ = interrupt_count();
};

class Timestamp {
 public:
  Timestamp(nb::handle device, uintptr_t stream)
      : handle_(on_device(device, PD_NewTimestamp, as_stream(stream))) {}
  Timestamp(const Timestamp&) = delete;
  Timestamp& operator=(const Timestamp&) = delete;
  ~Timestamp() { PD_DeleteTimestamp(handle_); }

  double seconds_since(const Timestamp& start) const {
    const WithoutGil unlocked;
    return pd::checked(PD_TimestampGetSecondsSince, handle_, start.handle_);
  }

 private:
  PD_Timestamp* handle_;
};

void set_current_stream(nb::handle device, uintptr_t stream, bool chosen) {
  on_device(device, PD_PlaceSetCurrentStream, as_stream(stream));
  PD_Place* place = to_place(device).handle();
  auto& places = places_with_chosen_stream;
  places.erase(std::remove(places.begin(), places.end(), place), places.end());
  if (chosen) places.push_back(place);
}

}  // namespace

bool user_chose_stream(pd::Place place) {
  const auto& places = places_with_chosen_stream;
  return std::find(places.begin(), places.end(), place.handle()) != places.end();
}

void order_streams(pd::Place place, PD_Stream earlier, PD_Stream later) {
  if (earlier == later) return;
  const WithoutGil unlocked;
  const pd::Event event(place);
  event.record({place, earlier});
  pd::StreamRef{place, later}.wait(event);
}

void wait_for_current_stream(pd::Place place) {
  const WithoutGil unlocked;
  const pd::StreamRef stream = pd::current_stream(place);
  if (!pd::checked(PD_StreamIsCapturing, place.handle(), stream.handle)) stream.synchronize();
}

PD_Stream canonical_stream(pd::Place place, void* handle) {
  const bool is_default =
      number_of(handle) == kCudaLegacyStream && dlpack_device(place).first == kDLCUDA;
  return is_default ? nullptr : static_cast<PD_Stream>(handle);
}

nb::object stream_to_dlpack(pd::StreamRef stream) {
  if (stream.handle) return nb::int_(number_of(stream.handle));
  switch (dlpack_device(stream.place).first) {
    case kDLCUDA:
      return nb::int_(kCudaLegacyStream);
    case kDLROCM:
      return nb::int_(0);
    default:
      return nb::none();
  }
}

std::optional<PD_Stream> stream_from_dlpack(pd::Place place, nb::handle number) {
  if (number.is_none()) return PD_Stream{};
  if (!PyLong_Check(number.ptr()))
    throw_python(PyExc_TypeError, "stream must be an int or None, got ", class_name(number));
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (value == -1 && overflow == 0) return std::nullopt;
  const int32_t type = dlpack_device(place).first;
  if (type == kDLCPU) throw_python(PyExc_ValueError, "stream must be None for a tensor on the cpu");
  if (value < 0 || (type == kDLCUDA && value == 0) ||
      (type == kDLROCM && (value == 1 || value == 2))) {
    throw_python(PyExc_ValueError, "DLPack does not allow the stream ", text_of(nb::str(number)),
                 " on ", place);
  }
  return canonical_stream(place, as_stream(value));
}

void bind_streams(nb::module_& module) {
  using nb::handle;
  nb::class_<OwnedStream>(module, "OwnedStream", nb::is_final())
      .def(nb::init<handle>())
      .def_prop_ro("handle", &OwnedStream::handle);
  nb::class_<Timestamp>(module, "Timestamp", nb::is_final())
      .def(nb::init<handle, uintptr_t>())
      .def("seconds_since", &Timestamp::seconds_since);
  module.def("canonical_stream", [](handle device, uintptr_t stream) {
    return number_of(canonical_stream(to_place(device), as_stream(stream)));
  });
  module.def("current_stream",
             [](handle device) { return number_of(on_device(device, PD_PlaceGetCurrentStream)); });
  module.def("set_current_stream", set_current_stream);
  module.def("stream_is_done", [](handle device, uintptr_t stream) {
    return on_device(device, PD_StreamIsDone, as_stream(stream));
  });
  module.def("synchronize_stream", [](handle device, uintptr_t stream) {
    on_device(device, PD_StreamSynchronize, as_stream(stream));
  });
  module.def("wait_event", [](handle device, uintptr_t stream, uintptr_t event) {
    on_device(device, PD_StreamWaitEvent, as_stream(stream), as_event(event));
  });

  module.def("new_event", [](handle device) { return number_of(on_device(device, PD_NewEvent)); });
  module.def("delete_event", [](handle device, uintptr_t event) {
    on_device(device, PD_DeleteEvent, as_event(event));
  });
  module.def("record_event", [](handle device, uintptr_t event, uintptr_t stream) {
    on_device(device, PD_EventRecord, as_event(event), as_stream(stream));
  });
  module.def("event_is_done", [](handle device, uintptr_t event) {
    return on_device(device, PD_EventIsDone, as_event(event));
  });
  module.def("synchronize_event", [](handle device, uintptr_t event) {
    on_device(device, PD_EventSynchronize, as_event(event));
  });
}

}  // namespace pdplug::python
