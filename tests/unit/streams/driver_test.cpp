// What the runtime asks of a driver, seen from a device whose streams the test owns.
#include "support/foreign.hpp"

using namespace support;

// Work is done as soon as it is queued, but events say so only once the test lets them.
struct C_Stream_st {
  bool destroyed = false;
  bool capturing = false;
};

namespace {

struct Driver {
  int current = 0;
  int uses_of_dead_streams = 0;
  int calls_on_wrong_device = 0;
  int overlapping_copies = 0;
  int waits = 0;
  bool events_done = true;
  C_Stream last_copy_stream = nullptr;
  C_Stream_st own_stream;
} driver;

C_Status touch(C_Device device, C_Stream stream) {
  driver.uses_of_dead_streams += stream->destroyed;
  driver.calls_on_wrong_device += device->id != driver.current;
  return C_SUCCESS;
}

void describe_driver(CustomRuntimeParams* params) {
  add_device(params, "watched");
  C_DeviceInterface& table = *params->interface;
  table.get_device_count = [](size_t* count) {
    *count = 2;
    return C_SUCCESS;
  };
  table.set_device = [](C_Device device) {
    driver.current = device->id;
    return C_SUCCESS;
  };
  table.get_device = [](C_Device device) {
    device->id = driver.current;
    return C_SUCCESS;
  };
  table.create_stream = [](C_Device, C_Stream* out) {
    *out = &driver.own_stream;
    return C_SUCCESS;
  };
  table.destroy_stream = touch;
  table.synchronize_stream = touch;
  table.synchronize_device = [](C_Device) { return C_SUCCESS; };
  table.create_event = [](C_Device, C_Event*) { return C_SUCCESS; };
  table.destroy_event = [](C_Device, C_Event) { return C_SUCCESS; };
  table.synchronize_event = table.destroy_event;
  table.query_event = [](C_Device, C_Event) { return driver.events_done ? C_SUCCESS : C_FAILED; };
  table.record_event = [](C_Device device, C_Stream stream, C_Event) {
    return touch(device, stream);
  };
  table.stream_wait_event = [](C_Device device, C_Stream stream, C_Event) {
    ++driver.waits;
    return touch(device, stream);
  };
  table.async_memory_copy_d2d = [](C_Device device, C_Stream stream, void* dst, const void* src,
                                   size_t size) {
    const auto distance = static_cast<char*>(dst) - static_cast<const char*>(src);
    driver.overlapping_copies += static_cast<size_t>(std::abs(distance)) < size;
    std::memmove(dst, src, size);
    driver.last_copy_stream = stream;
    return touch(device, stream);
  };
  PD_DeviceExtension extension{};
  extension.size = sizeof extension;
  extension.stream_is_capturing = [](C_Device device, C_Stream stream, bool* capturing) {
    *capturing = stream->capturing;
    return touch(device, stream);
  };
  PD_RegisterDeviceExtension(&extension);
}

pd::Place watched_device() {
  [[maybe_unused]] static const PD_PluginInfo& info = load_c_plugin(describe_driver);
  return "watched:1";
}

}  // namespace

TEST_CASE("another library's stream is used while current, and never touched afterwards") {
  const pd::Place place = watched_device();
  static C_Stream_st theirs;
  const Tensor owner = counting({3}, place);
  Foreign source({});
  source.point_at(owner);
  Tensor imported = source.import();
  Tensor copy;
  driver.events_done = false;
  {
    const pd::StreamScope scope({place, &theirs});
    copy = imported.copy_to(place);
    CHECK(driver.last_copy_stream == &theirs);
  }
  theirs.destroyed = true;

  const int waits = driver.waits;
  const Tensor second = copy.copy_to(place);
  CHECK(driver.waits == waits + 1);
  imported = Tensor();
  copy = Tensor();
  CHECK(source.deletions == 0);
  CHECK(values(second) == Floats{0, 1, 2});
  driver.events_done = true;
  place.empty_cache();
  CHECK(source.deletions == 1);
  CHECK(driver.uses_of_dead_streams == 0);
}

TEST_CASE("a device is current during its callbacks, and the previous one afterwards") {
  const pd::Place place = watched_device();
  driver.current = 0;
  CHECK(values(counting({2}, place).copy_to(place).to("watched:0")) == Floats{0, 1});
  CHECK(driver.calls_on_wrong_device == 0);
  CHECK(driver.current == 0);
}

TEST_CASE("a stream that is being captured takes work, but nothing is allocated for it") {
  const pd::Place place = watched_device();
  const Tensor x = counting({2}, place);
  Tensor y = filled(0, {2}, place);
  static C_Stream_st recording{false, true};
  const pd::StreamScope scope({place, &recording});
  y.copy_from(x);
  CHECK(driver.last_copy_stream == &recording);
  CHECK_FAILS(x.copy_to(place), UNSUPPORTED, "captured into a graph");
}

TEST_CASE("a driver is never asked to copy between ranges that overlap") {
  const Tensor x = counting({4}, watched_device());
  x.slice(0, 1, 4).copy_from(x.slice(0, 0, 3));
  CHECK(values(x) == Floats{0, 0, 1, 2});
  CHECK(driver.overlapping_copies == 0);
}

TEST_CASE("stream-ordered allocation is preferred, and is undone on a live stream") {
  static std::vector<C_Stream> streams;
  load_c_plugin([](CustomRuntimeParams* params) {
    describe_driver(params);
    params->device_type = "ordered";
    PD_DeviceExtension extension{};
    extension.size = sizeof extension;
    extension.stream_allocate = [](C_Device, C_Stream stream, void** data, size_t size) {
      streams.push_back(stream);
      *data = std::malloc(size);
      return C_SUCCESS;
    };
    extension.stream_deallocate = [](C_Device, C_Stream stream, void* data, size_t) {
      streams.push_back(stream);
      std::free(data);
      return C_SUCCESS;
    };
    PD_RegisterDeviceExtension(&extension);
  });
  const pd::Place place("ordered");
  static C_Stream_st theirs;
  {
    const pd::StreamScope scope({place, &theirs});
    CHECK(values(counting({2}, place)) == Floats{0, 1});
  }
  theirs.destroyed = true;
  place.empty_cache();
  CHECK(streams == std::vector<C_Stream>{&theirs, &driver.own_stream});
  CHECK(driver.uses_of_dead_streams == 0);
}
