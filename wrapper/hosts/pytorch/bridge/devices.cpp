// Devices, streams and events. The current stream is pdplug's own, so both APIs see the same one.
#include <pthread.h>

#include "bridge.hpp"

namespace bridge {
namespace {

// PyTorch never deletes a stream, so new ones come from a pool, as they do for CUDA.
constexpr size_t kPoolSize = 32;

struct Streams {
  std::vector<PD_Stream> by_id;  // the default stream first
  std::vector<c10::StreamId> pool;
  std::vector<c10::StreamId> forgotten;  // each stands for the default stream until it is reused
  size_t given = 0;

  c10::StreamId id_of(PD_Stream native) {
    const auto id = std::find(by_id.begin(), by_id.end(), native) - by_id.begin();
    if (id < std::ssize(by_id)) return id;
    if (forgotten.empty()) return by_id.push_back(native), id;
    const c10::StreamId reused = forgotten.back();
    forgotten.pop_back();
    by_id[reused] = native;
    return reused;
  }
};

struct Event {
  PD_Place* place;
  PD_Event handle;
  // With enable_timing, this is made just before each record, so it is reached if the event is.
  std::unique_ptr<PD_Timestamp, decltype(&PD_DeleteTimestamp)> timestamp{nullptr,
                                                                         PD_DeleteTimestamp};
};

// The flag for timing has this value in every release, but not one name.
constexpr int kTimingFlag = 1;

std::atomic<PD_Place*> places[kMaxDevices];
std::atomic<c10::DeviceIndex> shown_count{0};
std::atomic<c10::DeviceIndex> default_index{0};
thread_local c10::DeviceIndex chosen_index = -1;

c10::DeviceIndex current_index() { return chosen_index < 0 ? default_index.load() : chosen_index; }
bool exists(c10::DeviceIndex index) { return index >= 0 && index < shown_count; }

// The caller holds table_mutex().
Streams& known_streams(c10::DeviceIndex index) {
  static Streams* const all = new Streams[kMaxDevices];
  return all[checked_index(index)];
}

// The same, with the default stream known.
Streams& streams_of(c10::Device device) {
  Streams& streams = known_streams(device.index());
  if (streams.by_id.empty()) {
    PD_Place* place = place_of(device);
    const PD_Stream current = checked(PD_PlaceGetCurrentStream, place);
    checked(PD_PlaceSetCurrentStream, place, nullptr);
    streams.by_id.push_back(checked(PD_PlaceGetCurrentStream, place));
    checked(PD_PlaceSetCurrentStream, place, current);
  }
  return streams;
}

PD_Stream native_of(c10::Stream stream) {
  const std::lock_guard lock(table_mutex());
  const std::vector<PD_Stream>& by_id = streams_of(stream.device()).by_id;
  TORCH_CHECK(stream.id() >= 0 && stream.id() < std::ssize(by_id), stream.device(),
              " has no stream ", stream.id());
  return by_id[stream.id()];
}

c10::Stream stream_on(c10::Device device, c10::StreamId id) {
  return c10::Stream(c10::Stream::UNSAFE, {kDeviceType, checked_index(device.index())}, id);
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kDeviceType; }
  c10::DeviceIndex deviceCount() const noexcept override { return device_count(); }
  c10::Device getDevice() const override { return {kDeviceType, current_index()}; }
  void setDevice(c10::Device device) const override {
    chosen_index = checked_index(device.index());
  }
  // A guard calls these two. Going back to the default device is no choice of it.
  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device previous = getDevice();
    uncheckedSetDevice({kDeviceType, checked_index(device.index())});
    return previous;
  }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    const c10::DeviceIndex index = device.index();
    if (exists(index) && index != current_index())
      chosen_index = index == default_index ? c10::DeviceIndex{-1} : index;
  }
  void synchronizeDevice(c10::DeviceIndex index) const override {
    checked(PD_PlaceSynchronize, place_of({kDeviceType, index}));
  }
  c10::DeviceCapability getDeviceCapability(c10::Device device) const override {
    c10::DeviceCapability capability;
    capability.capability_data.capability_bits = 0;
    for (int type = 0; type < c10::NumScalarTypes; ++type) {
      const PD_DataType dtype = dtype_of(static_cast<ScalarType>(type));
      if (dtype && checked(PD_PlaceHasDataType, place_of(device), dtype))
        capability.capability_data.capability_bits |= uint64_t{1} << type;
    }
    return capability;
  }

  c10::Stream getDefaultStream(c10::Device device) const override { return stream_on(device, 0); }
  // Autograd and destructors call this where an exception would end the process. A device that
  // cannot start, as in a forked child, says so again at its next real use.
  c10::Stream getStream(c10::Device device) const override {
    PD_Status status = C_SUCCESS;
    const PD_Stream native = PD_PlaceGetCurrentStream(place_of(device), &status);
    if (status != C_SUCCESS) return getDefaultStream(device);
    const std::lock_guard lock(table_mutex());
    return stream_on(device, streams_of(device).id_of(native));
  }
  c10::Stream getNewStream(c10::Device device, int) const override {
    const std::lock_guard lock(table_mutex());
    Streams& streams = streams_of(device);
    if (streams.pool.size() < kPoolSize)
      streams.pool.push_back(streams.id_of(checked(PD_NewStream, place_of(device))));
    return stream_on(device, streams.pool[streams.given++ % kPoolSize]);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override {
    return getNewStream(device, 0);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    const c10::Stream previous = getStream(stream.device());
    if (stream == previous) return previous;
    // Once it is current it cannot be destroyed, but until then another thread may forget it.
    for (bool is_set = false; !is_set;) {
      const PD_Stream native = native_of(stream);
      checked(PD_PlaceSetCurrentStream, place_of(stream.device()), native);
      is_set = native == native_of(stream);
    }
    return previous;
  }
  void* getStreamNativeHandle(c10::Stream stream) const override { return native_of(stream); }
  bool queryStream(const c10::Stream& stream) const override {
    return checked(PD_StreamIsDone, place_of(stream.device()), native_of(stream));
  }
  bool isStreamCapturing(const c10::Stream& stream) const override {
    return checked(PD_StreamIsCapturing, place_of(stream.device()), native_of(stream));
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    checked(PD_StreamSynchronize, place_of(stream.device()), native_of(stream));
  }

  // An event that was never recorded is null.
  void record(void** slot, const c10::Stream& stream, c10::DeviceIndex,
              c10::EventFlag flags) const override {
    PD_Place* place = place_of(stream.device());
    if (!*slot) *slot = new Event{place, checked(PD_NewEvent, place)};
    Event& event = *static_cast<Event*>(*slot);
    TORCH_CHECK(event.place == place, "an event of ", PD_PlaceGetName(event.place),
                " cannot be recorded on ", PD_PlaceGetName(place));
    const PD_Stream native = native_of(stream);
    if (static_cast<int>(flags) & kTimingFlag) {
      const bool is_captured = checked(PD_StreamIsCapturing, place, native);
      event.timestamp.reset(is_captured ? nullptr : checked(PD_NewTimestamp, place, native));
    }
    checked(PD_EventRecord, place, event.handle, native);
  }
  // In milliseconds. PyTorch has checked that both are for timing, and have been reached.
  double elapsedTime(void* start_slot, void* end_slot, c10::DeviceIndex) const override {
    const PD_Timestamp* start = static_cast<Event*>(start_slot)->timestamp.get();
    const PD_Timestamp* end = static_cast<Event*>(end_slot)->timestamp.get();
    TORCH_CHECK(start && end, "an event that was recorded during a capture has no time");
    return 1e3 * checked(PD_TimestampGetSecondsSince, end, start);
  }
  void block(void* slot, const c10::Stream& stream) const override {
    const auto* event = static_cast<Event*>(slot);
    // One device's driver knows nothing of another's events.
    if (!event || event->place != place_of(stream.device())) return synchronizeEvent(slot);
    checked(PD_StreamWaitEvent, event->place, native_of(stream), event->handle);
  }
  bool queryEvent(void* slot) const override {
    const auto* event = static_cast<Event*>(slot);
    return !event || checked(PD_EventIsDone, event->place, event->handle);
  }
  void synchronizeEvent(void* slot) const override {
    if (const auto* event = static_cast<Event*>(slot))
      checked(PD_EventSynchronize, event->place, event->handle);
  }
  void destroyEvent(void* slot, c10::DeviceIndex) const noexcept override {
    const std::unique_ptr<Event> event(static_cast<Event*>(slot));
    if (event) PD_DeleteEvent(event->place, event->handle, nullptr);
  }
};

}  // namespace

std::mutex& table_mutex() {
  static std::mutex mutex;
  [[maybe_unused]] static const int fork_safe =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

void show_devices(IntArrayRef positions, c10::DeviceIndex first) {
  const size_t count = std::min(positions.size(), kMaxDevices);
  for (size_t index = 0; index < count; ++index) places[index] = PD_GetPlaceAt(positions[index]);
  shown_count = static_cast<c10::DeviceIndex>(count);
  default_index = first;
}

c10::DeviceIndex device_count() noexcept { return shown_count; }

c10::DeviceIndex checked_index(c10::DeviceIndex index) {
  if (index < 0) index = current_index();
  TORCH_CHECK(exists(index), "there is no device ", kDeviceType, ":", int{index}, "; there are ",
              int{device_count()}, ", which pdplug.torch.devices() lists");
  return index;
}

PD_Place* place_of(c10::Device device) {
  if (device.is_cpu()) return PD_GetPlaceAt(0);
  TORCH_CHECK(device.type() == kDeviceType, "pdplug cannot use a tensor on ", device,
              "; move it through the CPU");
  return places[checked_index(device.index())];
}

void forget_stream(c10::DeviceIndex index, PD_Stream native) {
  const std::lock_guard lock(table_mutex());
  Streams& streams = known_streams(index);
  for (size_t id = 1; id < streams.by_id.size(); ++id) {
    if (streams.by_id[id] != native) continue;
    streams.by_id[id] = streams.by_id[0];
    streams.forgotten.push_back(static_cast<c10::StreamId>(id));
  }
}

void install_guard() { c10::impl::registerDeviceGuard(kDeviceType, new Guard()); }

}  // namespace bridge
