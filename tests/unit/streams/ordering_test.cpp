// Work on different streams, and on the host, happens in the order in which it was asked for.
#include <thread>

#include "support/support.hpp"

using namespace support;

namespace {

void fill_on(pd::StreamRef stream, Tensor& tensor, float value) {
  const pd::StreamScope scope(stream);
  pd::call_into("fill", {tensor}, {{"value", value}}, {tensor});
}

// Another tensor on the same memory, which knows nothing of the work queued on the first.
Tensor untracked(const Tensor& tensor) {
  return Tensor(checked(PD_NewTensorFromMemory, tensor.place().handle(), tensor.dtype(),
                        static_cast<int64_t>(tensor.rank()), tensor.shape().data(), nullptr,
                        tensor.view().data, 0, nullptr, nullptr));
}

Floats values_on(pd::StreamRef stream, const Tensor& tensor) {
  const pd::StreamScope scope(stream);
  return values(tensor);
}

}  // namespace

TEST_CASE_METHOD(Sim, "an op waits for a write on another stream, without blocking the caller") {
  const pd::Stream writer(first);
  Tensor x = filled(1, {2}, first);
  stall(writer);
  fill_on(writer, x, 4);
  const Tensor sum = pd::call("add", {x, x});
  resume();
  CHECK(values(sum) == Floats{8, 8});
}

TEST_CASE_METHOD(Sim, "a stream says whether its work is done, without blocking") {
  const pd::Stream side(first);
  stall(side);
  CHECK_FALSE(checked(PD_StreamIsDone, first.handle(), side.handle()));
  resume();
  side.synchronize();
  CHECK(checked(PD_StreamIsDone, first.handle(), side.handle()));
  CHECK(checked(PD_StreamIsDone, pd::Place::host().handle(), nullptr));
}

TEST_CASE_METHOD(Sim, "a write waits for a read on another stream") {
  const pd::Stream reader(first);
  Tensor x = filled(1, {2}, first);
  Tensor sum;
  stall_briefly(reader);
  {
    const pd::StreamScope scope(reader);
    sum = pd::call("add", {x, x});
  }
  x.copy_from(filled(5, {2}));
  CHECK(values(sum) == Floats{2, 2});
}

TEST_CASE_METHOD(Sim, "a handle that is set to other memory waits for none of its earlier work") {
  const Tensor x = filled(1, {2}, first);
  const Tensor y = filled(2, {2}, first);
  first.synchronize();
  const pd::Stream stalled(first);
  Tensor handle;
  const auto set_to = [&](const Tensor& owner) {
    checked(PD_TensorSetMemory, handle.handle(), owner.place().handle(), PD_DTYPE_FLOAT32,
            int64_t{1}, owner.shape().data(), nullptr, owner.view().data, 0U);
  };
  stall(stalled);
  for (const float value : {3.0F, 4.0F}) {
    const pd::StreamScope scope(stalled);
    set_to(x);
    fill_on(stalled, handle, value);
  }
  set_to(y);
  CHECK(values(handle) == Floats{2, 2});
  const Tensor on_host = filled(5, {2});
  set_to(on_host);
  CHECK(handle.place().is_host());
  resume();
  stalled.synchronize();
  CHECK(values(x) == Floats{4, 4});
}

TEST_CASE_METHOD(Sim, "a stream that borrows a tensor sees its pending work") {
  const pd::Stream producer(first);
  const pd::Stream consumer(first);
  Tensor x = filled(1, {2}, first);
  stall(producer);
  fill_on(producer, x, 7);
  CHECK(values_on(consumer, untracked(x)) == Floats{1, 1});
  checked(PD_TensorUseOnStream, x.handle(), consumer.handle());
  const pd::Event borrowed(first);
  borrowed.record(consumer);
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  CHECK_FALSE(borrowed.is_done());
  resume();
  CHECK(values_on(consumer, untracked(x)) == Floats{7, 7});
}

TEST_CASE_METHOD(Sim, "a tensor that comes back through DLPack keeps its pending work") {
  const pd::Stream producer(first);
  Tensor x = filled(1, {2}, first);
  stall_briefly(producer);
  fill_on(producer, x, 7);
  CHECK(values(Tensor::from_dlpack(x.to_dlpack())) == Floats{7, 7});
}

TEST_CASE_METHOD(Sim, "an event orders two streams") {
  const pd::Stream a(first);
  const pd::Stream b(first);
  const pd::Event event(first);
  CHECK(event.is_done());
  Tensor x = filled(1, {2}, first);
  stall(a);
  fill_on(a, x, 3);
  event.record(a);
  b.wait(event);
  CHECK_FALSE(event.is_done());
  CHECK_FALSE(b.is_done());
  resume();
  CHECK(values_on(b, untracked(x)) == Floats{3, 3});
  event.synchronize();
  CHECK(event.is_done());
  CHECK_FAILS(event.record(pd::current_stream(second)), INVALID_ARGUMENT, "sim:0", "sim:1");
}

TEST_CASE_METHOD(Sim, "a copy to a peer is ordered on both devices") {
  for (const bool non_blocking : {false, true}) {
    Tensor x = filled(1, {2}, first);
    Tensor y = filled(2, {2}, second);
    stall_briefly({second});
    const Tensor before = pd::call("add", {y, y});
    fill_on({first}, x, 5);
    y.copy_from(x, non_blocking);
    CHECK(values(pd::call("add", {y, before})) == Floats{9, 9});
  }
}

TEST_CASE_METHOD(Sim, "the source of an upload may be reused at once") {
  stall({first});
  Tensor pageable = counting({3});
  const Tensor uploaded = pageable.to(first, true);
  std::fill_n(pageable.mutable_data<float>(), 3, -1.0F);
  const auto pinned = pd::TensorOptions().pinned_memory(true);
  const Tensor from_pinned = counting({3}).to(pinned).to(first, true);
  const Tensor next_pinned = filled(-1, {3}).to(pinned);
  resume();
  CHECK(values(uploaded) == Floats{0, 1, 2});
  CHECK(values(from_pinned) == Floats{0, 1, 2});
}

TEST_CASE_METHOD(Sim, "a host write to pinned memory waits for its upload") {
  Tensor pinned = counting({3}).to(pd::TensorOptions().pinned_memory(true));
  CHECK(pinned.is_pinned());
  CHECK(share_storage(pinned.to(pd::TensorOptions().pinned_memory(true)), pinned));
  stall_briefly({first});
  const Tensor uploaded = pinned.to(first, true);
  pd::call_into("fill", {pinned}, {{"value", -1}}, {pinned});
  CHECK(values(uploaded) == Floats{0, 1, 2});
}

TEST_CASE_METHOD(Sim, "each way of reading a download on the host waits for it") {
  using Read = float (*)(const Tensor&);
  const Read reads[] = {
      [](const Tensor& x) { return x.data<float>()[1]; },
      [](const Tensor& x) { return pd::call("multiply", {x, filled(1, {})}).data<float>()[1]; },
      [](const Tensor& x) { return static_cast<float>(x.cast(PD_DTYPE_INT16).data<int16_t>()[1]); },
      [](const Tensor& x) { return values(x.to("sim:1", true))[1]; },
      [](const Tensor& x) { return values(x.to(device("bare")))[1]; },
      [](const Tensor& x) { return Tensor::from_dlpack(x.to_dlpack()).data<float>()[1]; },
  };
  float value = 0;
  for (const Read read : reads) {
    const Tensor x = filled(++value, {2}, first);
    stall({first});
    stall_briefly({first});
    const Tensor host = x.to("cpu", true);
    CHECK(host.is_pinned());
    resume();
    CHECK(read(host) == value);
  }
}

TEST_CASE_METHOD(Sim, "each thread has its own current stream") {
  const PD_Stream initial = pd::current_stream(first).handle;
  const pd::Stream stream(first);
  {
    const pd::StreamScope scope(stream);
    PD_Stream elsewhere = nullptr;
    std::thread([&] { elsewhere = pd::current_stream(first).handle; }).join();
    CHECK(elsewhere == initial);
    CHECK(pd::current_stream(first).handle == stream.handle());
    CHECK(pd::current_stream(second).handle != stream.handle());
  }
  CHECK(pd::current_stream(first).handle == initial);
}

TEST_CASE_METHOD(Sim, "deleting a stream waits for it, and its tensors live on") {
  const PD_Stream initial = pd::current_stream(first).handle;
  const PD_Stream stream = checked(PD_NewStream, first.handle());
  checked(PD_PlaceSetCurrentStream, first.handle(), stream);
  Tensor x = filled(1, {2}, first);
  stall_briefly({first, stream});
  pd::call_into("add", {x, x}, {}, {x});
  std::thread([&] { PD_DeleteStream(first.handle(), stream, nullptr); }).join();
  CHECK(pd::current_stream(first).handle == initial);
  CHECK(values(untracked(x)) == Floats{2, 2});
  CHECK_FAILS(checked(PD_DeleteStream, first.handle(), stream), INVALID_ARGUMENT,
              "already deleted");
  CHECK_FAILS(checked(PD_DeleteStream, first.handle(), initial), INVALID_ARGUMENT, "PD_NewStream");
  const void* block = x.raw_data();
  x = Tensor();
  CHECK(filled(3, {2}, first).raw_data() == block);
}

TEST_CASE("a place without streams has null ones that are always finished") {
  for (const pd::Place place : {pd::Place::host(), device("bare")}) {
    const pd::Stream stream(place);
    const pd::Event event(place);
    CHECK(stream.handle() == nullptr);
    event.record(stream);
    stream.wait(event);
    CHECK(event.is_done());
    stream.synchronize();
    place.synchronize();
    const pd::Stream foreign("sim:0");
    CHECK_FAILS(pd::StreamScope({place, foreign.handle()}), UNSUPPORTED, "has no streams");
  }
}

TEST_CASE_METHOD(Sim, "a failure of queued work surfaces once, at the next wait on its stream") {
  const pd::Stream stream(first);
  Tensor x = filled(1, {2}, first);
  plan_failure("queued");
  fill_on(stream, x, 2);
  pd::current_stream(first).synchronize();
  CHECK_FAILS(stream.synchronize(), DEVICE, "sim:0", "simulated failure at 'queued'");
  stream.synchronize();

  plan_failure("queued");
  fill_on({first}, x, 2);
  CHECK_FAILS(values(x), DEVICE, "queued");
  plan_failure("queued");
  fill_on(stream, x, 2);
  CHECK_FAILS(first.synchronize(), DEVICE, "queued");
  CHECK(values(x) == Floats{1, 1});
}

TEST_CASE_METHOD(Sim, "a failing callback is reported, and the device works afterwards") {
  const Tensor x = counting({2}, first);
  const uint64_t held = first.memory_stats().allocated;
  const auto planned = [&](const char* point) -> const Tensor& {
    plan_failure(point);
    return x;
  };
  CHECK_FAILS(pd::call("add", {planned("launch"), x}), DEVICE, "op 'add' on sim:0", "'launch'");
  CHECK_FAILS(planned("copy").to(second), DEVICE, "the copy to a peer", "'copy'");
  CHECK_FAILS(planned("allocate").expand({999, 2}).contiguous(), DEVICE, "'allocate'");
  CHECK_FAILS(pd::Stream(planned("stream").place()), DEVICE, "create_stream");
  CHECK_FAILS(pd::Event(planned("event").place()), DEVICE, "create_event");
  CHECK_FAILS(planned("synchronize").to("cpu"), DEVICE, "synchronize_stream");
  CHECK_FAILS(plan_failure("nowhere"), INVALID_ARGUMENT, "cannot fail at 'nowhere'");
  CHECK(first.memory_stats().allocated == held);
  CHECK(values(x) == Floats{0, 1});
}
