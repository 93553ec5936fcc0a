// A failure of queued work reaches its reader even if the driver reports one only at a wait.
#include <set>

#include "support/support.hpp"

using namespace support;

namespace {

// Work is done at once. A copy within the device fails if the test has said so, and the next wait
// for its stream reports that.
struct TerseDriver {
  bool fails_next_copy = false;
  bool reports_on_any_stream = false;
  std::set<C_Stream> failed;
  uintptr_t handles = 100;
} terse;

C_Status take_failure(C_Stream stream) {
  const bool any = !stream || terse.reports_on_any_stream;
  if (any ? std::exchange(terse.failed, {}).empty() : terse.failed.erase(stream) == 0)
    return C_SUCCESS;
  PD_SetError(PD_ERROR_DEVICE, "the copy went wrong");
  return C_ERROR;
}

template <class Handle>
C_Status new_handle(C_Device, Handle* out) {
  *out = reinterpret_cast<Handle>(++terse.handles);
  return C_SUCCESS;
}

template <class... Handles>
C_Status succeed(C_Device, Handles...) {
  return C_SUCCESS;
}

void describe_terse_driver(CustomRuntimeParams* params) {
  add_device(params, "terse");
  C_DeviceInterface& table = *params->interface;
  table.create_stream = new_handle;
  table.create_event = new_handle;
  table.destroy_stream = succeed;
  table.destroy_event = table.synchronize_event = table.query_event = succeed;
  table.record_event = table.stream_wait_event = succeed;
  table.synchronize_stream = [](C_Device, C_Stream stream) { return take_failure(stream); };
  table.synchronize_device = [](C_Device) { return take_failure(nullptr); };
  table.host_memory_allocate = table.device_memory_allocate;
  table.host_memory_deallocate = table.device_memory_deallocate;
  table.async_memory_copy_d2h = [](C_Device, C_Stream, void* dst, const void* src, size_t size) {
    std::memcpy(dst, src, size);
    return C_SUCCESS;
  };
  table.async_memory_copy_d2d = [](C_Device, C_Stream stream, void* dst, const void* src,
                                   size_t size) {
    if (std::exchange(terse.fails_next_copy, false)) terse.failed.insert(stream);
    std::memcpy(dst, src, size);
    return C_SUCCESS;
  };
}

struct Terse {
  static pd::Place load() {
    [[maybe_unused]] static const PD_PluginInfo& info = load_c_plugin(describe_terse_driver);
    terse.reports_on_any_stream = false;
    return "terse";
  }

  Tensor failed_copy_on(pd::StreamRef stream) const {
    const pd::StreamScope scope(stream);
    terse.fails_next_copy = true;
    return sound.copy_to(place);
  }

  pd::Place place = load();
  Tensor sound = counting({2}, place);
};

}  // namespace

TEST_CASE_METHOD(Terse, "a read raises the failure of the stream that made the value, once") {
  const pd::Stream side(place);
  const Tensor bad = failed_copy_on(side);
  CHECK(values(sound) == Floats{0, 1});
  CHECK_FAILS(values(bad.copy_to(place)), DEVICE, "the copy went wrong");
  place.synchronize();
}

TEST_CASE_METHOD(Terse, "a failure outlives its stream") {
  const Tensor bad = failed_copy_on(pd::Stream(place));
  CHECK_FAILS(values(bad), DEVICE, "the copy went wrong");
  static auto* const theirs = reinterpret_cast<C_Stream>(7);
  CHECK_FAILS(values(failed_copy_on({place, theirs})), DEVICE, "the copy went wrong");
  place.synchronize();
}

TEST_CASE_METHOD(Terse, "a failure that the driver gives to an unrelated stream is not lost") {
  terse.reports_on_any_stream = true;
  const Tensor bad = failed_copy_on({place});
  {
    const pd::Stream unrelated(place);
  }
  CHECK_FAILS(values(bad), DEVICE, "the copy went wrong");
}

TEST_CASE_METHOD(Terse, "an event reports a failure only if it ends a download") {
  const pd::Event event(place);
  const Tensor bad = failed_copy_on({place});
  event.record({place});
  event.synchronize();
  const Tensor host(checked(PD_NewTensorTo, bad.handle(), pd::Place::host().handle(),
                            PD_DTYPE_UNDEFINED, PD_FORMAT_PRESERVE, PD_TO_NON_BLOCKING));
  event.record({place});
  CHECK_FAILS(event.is_done(), DEVICE, "the copy went wrong");
  CHECK(event.is_done());
}

TEST_CASE_METHOD(Sim, "an interrupted wait leaves the work, and its stream, to go on") {
  Tensor x = counting({2}, first);
  PD_SetInterruptCheck([] { return true; });
  {
    const pd::Stream side(first);
    stall(side);
    const pd::StreamScope scope(side);
    pd::call_into("add", {x, x}, {}, {x});
    CHECK_FAILS(side.synchronize(), INTERRUPTED, "sim:0");
    CHECK_FAILS(values(x), INTERRUPTED, "sim:0");
  }
  PD_SetInterruptCheck(nullptr);
  resume();
  CHECK(values(x) == Floats{0, 2});
}
