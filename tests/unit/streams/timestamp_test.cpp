// Timestamps and properties through the C API. tests/interop/test_timers.py has the rest.
#include "support/support.hpp"

using namespace support;

namespace {

std::shared_ptr<PD_Timestamp> timestamp(pd::StreamRef stream) {
  return {checked(PD_NewTimestamp, stream.place.handle(), stream.handle), PD_DeleteTimestamp};
}

double seconds(const std::shared_ptr<PD_Timestamp>& start,
               const std::shared_ptr<PD_Timestamp>& end) {
  return checked(PD_TimestampGetSecondsSince, end.get(), start.get());
}

}  // namespace

TEST_CASE("a timestamp outlives its stream, and may be deleted before it is reached") {
  const Sim sim(0);
  std::shared_ptr<PD_Timestamp> start, end;
  {
    const pd::Stream stream(sim.first);
    start = timestamp(stream);
    sim.stall_briefly(stream);
    end = timestamp(stream);
    sim.stall(stream);
    timestamp(stream);
    sim.resume();
  }
  CHECK(seconds(start, end) >= 0.02);
  CHECK(seconds(end, start) == -seconds(start, end));
}

TEST_CASE("timestamps of different places cannot be compared") {
  const Sim sim(0);
  const auto first = timestamp(pd::current_stream(sim.first));
  CHECK_FAILS(seconds(first, timestamp(pd::current_stream(sim.second))), INVALID_ARGUMENT, "sim:0",
              "sim:1");
  CHECK_FAILS(seconds(nullptr, first), INVALID_ARGUMENT, "start is null");
}

TEST_CASE("the wait for a timestamp can be interrupted, and made again") {
  const Sim sim(0);
  const pd::StreamRef stream = pd::current_stream(sim.first);
  const auto start = timestamp(stream);
  sim.stall(stream);
  const auto end = timestamp(stream);
  PD_SetInterruptCheck([] { return true; });
  CHECK_FAILS(seconds(start, end), INTERRUPTED, "sim:0");
  PD_SetInterruptCheck(nullptr);
  sim.resume();
  CHECK(seconds(start, end) > 0);
}

TEST_CASE("properties fill only as much as the caller has room for") {
  const Sim sim(0);
  sim.limit_memory(12345);
  PD_DeviceProperties properties{offsetof(PD_DeviceProperties, compute_units), 0, 77, 77, 77};
  checked(PD_PlaceGetProperties, sim.first.handle(), &properties);
  CHECK(properties.total_memory == 12345);
  CHECK(properties.compute_units == 77);
  properties.size = 0;
  CHECK_FAILS(checked(PD_PlaceGetProperties, sim.first.handle(), &properties), INVALID_ARGUMENT,
              "size is not set");
  CHECK_FAILS(sim.first.has_dtype(PD_DTYPE_UNDEFINED), WRONG_TYPE, "undefined");
}
