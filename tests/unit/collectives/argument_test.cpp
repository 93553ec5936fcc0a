// What the runtime refuses, and what it supplies for a plugin that has the least.
#include <cmath>
#include <cstring>

#include "collectives/ranks.hpp"

using namespace support;

namespace {

template <class... Args>
C_Status succeed(C_Device, Args...) {
  return C_SUCCESS;
}

template <class... Args>
C_Status refuse(C_Device, Args...) {
  PD_SetError(PD_ERROR_UNSUPPORTED, "no reductions");
  return C_ERROR;
}

// Each peer sends back what it was sent, with its rank added to each float.
C_Status echo(C_Device, C_Stream, PD_NativeCommunicator, const PD_Message* sends, size_t count,
              const PD_Message* receives, size_t) {
  for (size_t i = 0; i < count; ++i) {
    for (size_t k = 0; k < sends[i].bytes / sizeof(float); ++k) {
      static_cast<float*>(receives[i].data)[k] =
          static_cast<float*>(sends[i].data)[k] + 100.0F * static_cast<float>(receives[i].peer);
    }
  }
  return C_SUCCESS;
}

PD_DeviceExtension describe_least_device(CustomRuntimeParams* params, const char* name) {
  add_device(params, name);
  C_DeviceInterface& table = *params->interface;
  table.create_stream = succeed;
  table.create_event = succeed;
  table.destroy_stream = table.synchronize_stream = succeed;
  table.destroy_event = table.synchronize_event = table.query_event = succeed;
  table.record_event = succeed;
  table.synchronize_device = succeed;
  PD_DeviceExtension extension{};
  extension.size = sizeof extension;
  extension.make_communicator_id = succeed;
  extension.create_communicator = succeed;
  extension.abort_communicator = extension.destroy_communicator = succeed;
  extension.all_reduce = extension.reduce_scatter = refuse;
  extension.all_gather = succeed;
  extension.broadcast = succeed;
  extension.send_and_receive = echo;
  return extension;
}

}  // namespace

TEST_CASE("all_to_all is made from messages, and a refused reduction from that") {
  load_c_plugin([](CustomRuntimeParams* params) {
    const PD_DeviceExtension extension = describe_least_device(params, "echoing");
    PD_RegisterDeviceExtension(&extension);
  });
  const ScopedEnv quiet("PDPLUG_FALLBACK", "allow");
  const pd::Place place("echoing");
  const pd::Communicator group(place, pd::Communicator::make_id(place), 1, 3, kAmpleTimeout);
  const Tensor in = counting({3, 2}, place);
  const Tensor out(place, PD_DTYPE_FLOAT32, {6});
  group.all_to_all(out, in);
  CHECK(values(out) == Floats{0, 1, 102, 103, 204, 205});
  const Tensor part(place, PD_DTYPE_FLOAT32, {2});
  group.reduce_scatter(part, in, PD_REDUCE_MEAN);
  CHECK(values(part) == Floats{102, 103});
}

TEST_CASE("a plugin with only some of the collectives is not loaded") {
  CHECK_FAILS(load_c_plugin([](CustomRuntimeParams* params) {
                PD_DeviceExtension extension = describe_least_device(params, "partial");
                extension.abort_communicator = nullptr;
                extension.broadcast = nullptr;
                params->interface->query_event = nullptr;
                PD_RegisterDeviceExtension(&extension);
              }),
              PLUGIN, "query_event, abort_communicator, broadcast");
}

TEST_CASE_METHOD(Sim, "a communicator needs a device with collectives, and sound numbers") {
  CHECK(checked(PD_PlaceHasCollectives, first.handle()));
  CHECK_FALSE(checked(PD_PlaceHasCollectives, pd::Place::host().handle()));
  CHECK_FAILS(pd::Communicator::make_id(device("bare")), UNSUPPORTED, "bare:0 has no collectives");
  const pd::Communicator::Id id = pd::Communicator::make_id(first);
  CHECK_FAILS(pd::Communicator(pd::Place::host(), id, 0, 1, 1), UNSUPPORTED, "no collectives");
  CHECK_FAILS(pd::Communicator(first, id, 0, 0, 1), INVALID_ARGUMENT, "at least one rank");
  CHECK_FAILS(pd::Communicator(first, id, 2, 2, 1), INVALID_ARGUMENT, "must be 0 to 1");
  CHECK_FAILS(pd::Communicator(first, id, 0, 1, NAN), INVALID_ARGUMENT, "timeout");
  CHECK_FAILS(pd::Communicator(first, id, 0, 65, 1), UNSUPPORTED, "at most 64 ranks");
  pd::Communicator(first, id, 0, 1, INFINITY).check();
}

TEST_CASE_METHOD(Sim, "bad arguments are named, and leave the communicator usable") {
  const Ranks ranks(2);
  const pd::Communicator& group = ranks[0];
  const Tensor x = counting({4}, first);
  const Tensor odd = counting({3}, first);
  const Tensor other = counting({4}, second);
  const Tensor flags = x.cast(PD_DTYPE_BOOL);
  const Tensor complex = x.cast(PD_DTYPE_COMPLEX64);
  CHECK_FAILS(group.all_reduce(x, other), INVALID_ARGUMENT,
              "all_reduce: in is on sim:1, but the communicator is on sim:0");
  CHECK_FAILS(group.all_reduce(Tensor(), x), INVALID_ARGUMENT, "all_reduce: out: ");
  CHECK_FAILS(group.all_reduce(flags, x), INVALID_ARGUMENT, "out is bool, but in is float32");
  CHECK_FAILS(group.all_reduce(odd, x), INVALID_ARGUMENT, "out has 3 elements, but must have 4");
  CHECK_FAILS(group.all_reduce(x, x, PD_ReduceOp{}), INVALID_ARGUMENT,
              "no reduction has the value");
  CHECK_FAILS(group.all_reduce(flags, flags, PD_REDUCE_MEAN), INVALID_ARGUMENT, "bool has no mean");
  CHECK_FAILS(group.all_reduce(complex, complex, PD_REDUCE_MAX), INVALID_ARGUMENT, "no minimum");
  CHECK_FAILS(group.all_gather(x, x), INVALID_ARGUMENT, "must have 4 for each of 2 ranks");
  CHECK_FAILS(group.reduce_scatter(x, x), INVALID_ARGUMENT, "must have 2, as in has 4");
  CHECK_FAILS(group.all_to_all(odd, odd), INVALID_ARGUMENT, "2 ranks cannot share equally");
  CHECK_FAILS(group.broadcast(x, 2), INVALID_ARGUMENT, "the root is 2, but the ranks are 0 to 1");
  CHECK_FAILS(group.broadcast(x.expand({2, 4}), 1), INVALID_ARGUMENT, "broadcast: the tensor: ");
  CHECK_FAILS(group.send_and_receive({{x, -1}}, {}), INVALID_ARGUMENT, "peer of sends[0] is -1");
  CHECK_FAILS(group.send_and_receive({{x, 0}}, {{odd, 0}}), INVALID_ARGUMENT,
              "sends itself messages of [16] bytes, but receives [12]");
  CHECK_FAILS(group.send_and_receive({}, {{x, 1}, {x.slice(0, 1, 2), 1}}), INVALID_ARGUMENT,
              "receives[0] and receives[1] overlap");
  {
    const pd::Recording recording(first);
    CHECK_FAILS(group.all_reduce(x, x), UNSUPPORTED, "all_reduce", "a collective");
  }
  group.all_reduce(x, x);
  ranks[1].all_reduce(other, other);
  CHECK(values(x) == Floats{0, 2, 4, 6});
}
