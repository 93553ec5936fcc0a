// Streams and events, for hosts. The rules are in stream.h.
#ifndef PDPLUG_STREAM_HPP
#define PDPLUG_STREAM_HPP

#include <pdplug/place.hpp>

#include <utility>

namespace pd {
namespace detail {

// A move-only owner of a handle that belongs to a place.
template <class Handle, Handle (*Create)(PD_Place*, PD_Status*),
          void (*Destroy)(PD_Place*, Handle, PD_Status*)>
class PlaceHandle {
 public:
  explicit PlaceHandle(Place place) : place_(place), handle_(checked(Create, place.handle())) {}
  PlaceHandle(PlaceHandle&& other) noexcept
      : place_(other.place_), handle_(std::exchange(other.handle_, nullptr)) {}
  PlaceHandle& operator=(PlaceHandle&& other) noexcept {
    std::swap(place_, other.place_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~PlaceHandle() {
    PD_Status ignored = C_SUCCESS;
    if (handle_) Destroy(place_.handle(), handle_, &ignored);
  }

  Place place() const { return place_; }
  Handle handle() const { return handle_; }

 private:
  Place place_;
  Handle handle_;
};

// With no status to go to, a failure of the stream's work is kept for a later caller.
inline void delete_stream(PD_Place* place, PD_Stream stream, PD_Status*) {
  PD_DeleteStream(place, stream, nullptr);
}

}  // namespace detail

class Event;

// A borrowed stream: one of ours, another library's, or with a null handle the default one.
struct StreamRef {
  Place place;
  PD_Stream handle = nullptr;

  bool is_done() const { return checked(PD_StreamIsDone, place.handle(), handle); }
  void synchronize() const { checked(PD_StreamSynchronize, place.handle(), handle); }

  // Makes later work on this stream wait for the event.
  void wait(const Event& event) const;
};

inline StreamRef current_stream(Place place) {
  return {place, checked(PD_PlaceGetCurrentStream, place.handle())};
}

// An owned stream. Its destructor waits for its work, and leaves a failure of that work
// to whatever next reads the results or waits for the device.
class Stream : public detail::PlaceHandle<PD_Stream, PD_NewStream, detail::delete_stream> {
 public:
  using PlaceHandle::PlaceHandle;
  operator StreamRef() const { return {place(), handle()}; }
  bool is_done() const { return StreamRef(*this).is_done(); }
  void synchronize() const { StreamRef(*this).synchronize(); }
  void wait(const Event& event) const { StreamRef(*this).wait(event); }
};

// An owned mark of a point in a stream. It may be destroyed before that point is reached.
class Event : public detail::PlaceHandle<PD_Event, PD_NewEvent, PD_DeleteEvent> {
 public:
  using PlaceHandle::PlaceHandle;
  void record(StreamRef stream) const {
    checked(PD_EventRecord, place().handle(), handle(), own(stream));
  }
  bool is_done() const { return checked(PD_EventIsDone, place().handle(), handle()); }
  void synchronize() const { checked(PD_EventSynchronize, place().handle(), handle()); }

 private:
  friend struct StreamRef;

  PD_Stream own(StreamRef stream) const {
    require(stream.place == place(), "the event is on ", place(), ", but the stream is on ",
            stream.place);
    return stream.handle;
  }
};

inline void StreamRef::wait(const Event& event) const {
  checked(PD_StreamWaitEvent, place.handle(), event.own(*this), event.handle());
}

// Makes a stream the calling thread's current one on its place, until the end of the scope. That
// stream and the one that it replaces must both outlive the scope.
class StreamScope {
 public:
  explicit StreamScope(StreamRef stream) : previous_(current_stream(stream.place)) {
    checked(PD_PlaceSetCurrentStream, stream.place.handle(), stream.handle);
  }
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope() {
    PD_Status ignored = C_SUCCESS;
    PD_PlaceSetCurrentStream(previous_.place.handle(), previous_.handle, &ignored);
  }

 private:
  StreamRef previous_;
};

}  // namespace pd

#endif
