// This program counts the calls of malloc and of pthread_mutex_lock, which rules out the
// sanitizers.
#include <dlfcn.h>
#include <pthread.h>

#include "support/heap.hpp"
#include "support/support.hpp"

using namespace support;

static thread_local int64_t locks_taken = 0;

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static auto* const lock =
      reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  ++locks_taken;
  return lock(mutex);
}

namespace {

template <class Body>
int64_t locks_in(const Body& body) {
  body();
  const int64_t before = locks_taken;
  for (int i = 0; i < 100; ++i) body();
  return locks_taken - before;
}

// The first call may set up thread-local storage and choose a SIMD target, so it is not counted.
template <class Body>
int64_t allocations_in(const Body& body) {
  body();
  const int64_t before = heap::requests;
  for (int i = 0; i < 100; ++i) body();
  return heap::requests - before;
}

void first_sum(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  *context.allocate<float>(out) = *x.data<float>() + *y.data<float>();
}

void measure(pd::Context context, pd::TensorRef, std::string_view text, pd::Span<int64_t> list,
             pd::Scalar number, pd::TensorMut out) {
  *context.allocate<float>(out) =
      static_cast<float>(text.size() + list.size()) + number.to<float>();
}

}  // namespace

TEST_CASE("the counter sees operator new, and the libraries' own allocations") {
  CHECK(allocations_in([] { operator delete(operator new(8)); }) == 100);
  const Tensor x = counting({1000});
  CHECK(allocations_in([&] { x.copy_to(pd::Place::host()); }) >= 100);
  const pd::BoundOp add("add", pd::Place::host(), PD_DTYPE_FLOAT32);
  CHECK(allocations_in([&] { add({x, x}, {Tensor()}); }) >= 100);
}

TEST_CASE("small tensors, and calls by name, allocate nothing once a thread is warm") {
  CHECK(allocations_in([] { Tensor(pd::Place::host(), PD_DTYPE_FLOAT32, {4, 4}); }) == 0);
  Tensor x = counting({4});
  CHECK(allocations_in([&] { Tensor::from_dlpack(x.to_dlpack()); }) == 0);
  CHECK(allocations_in([&] { pd::call_into("relu", {x}, {}, {x}); }) == 0);
}

TEST_CASE("a bound call of an op without inference allocates nothing") {
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.kernel<first_sum, float>("first_sum");
    plugin.kernel<measure, float>("measure");
  });
  const Tensor x = filled(2, {1});
  Tensor out = filled(0, {1});
  const pd::BoundOp plain("first_sum", pd::Place::host(), PD_DTYPE_FLOAT32);
  CHECK(allocations_in([&] { plain({x, x}, {out}); }) == 0);
  CHECK(values(out) == Floats{4});
  const pd::BoundOp with_attrs(
      "measure", pd::Place::host(), PD_DTYPE_FLOAT32,
      {{nullptr, "longer than any inline string"}, {nullptr, {1, 2}}, {nullptr, 0.5}});
  CHECK(allocations_in([&] { with_attrs({x}, {out}); }) == 0);
  CHECK(values(out) == Floats{31.5});
}

TEST_CASE("a bound call of an op with inference allocates nothing") {
  const pd::Place host = pd::Place::host();
  const Tensor x = counting({2, 3});
  const Tensor row = counting({6}).slice(0, 0, 6, 2);
  Tensor out = filled(0, {2, 3});
  Tensor turned = filled(0, {3, 2});
  Tensor narrow(host, PD_DTYPE_BFLOAT16, {2, 3});
  const pd::BoundOp add("add", host, PD_DTYPE_FLOAT32);
  const pd::BoundOp transpose("transpose", host, PD_DTYPE_FLOAT32, {{"perm", {1, 0}}});
  const pd::BoundOp cast("cast", host, PD_DTYPE_FLOAT32, {{"dtype", "bfloat16"}});
  const pd::BoundOp contiguous("contiguous", host, PD_DTYPE_FLOAT32);
  const pd::BoundOp full("full", host, PD_DTYPE_UNDEFINED, {{"shape", {2, 3}}, {"value", 0}});
  const pd::BoundOp scatter("strided_copy", host, PD_DTYPE_FLOAT32,
                            {{"dims", {2, 3}}, {"out_stride", {1, 2}}});
  CHECK(allocations_in([&] { contiguous({x}, {out}); }) == 0);
  CHECK(allocations_in([&] { scatter({x}, {out}); }) == 0);
  CHECK(allocations_in([&] { full({}, {out}); }) == 0);
  CHECK(allocations_in([&] { add({out, row}, {out}); }) == 0);
  CHECK(allocations_in([&] { transpose({x}, {turned}); }) == 0);
  CHECK(allocations_in([&] { cast({x}, {narrow}); }) == 0);
  CHECK(values(out) == Floats{0, 202, 404, 0, 202, 404});
}

TEST_CASE("a bound call on a vendor's device allocates nothing") {
  const Tensor x = counting({3}, device("demo"));
  Tensor out = filled(0, {3}, x.place());
  const pd::BoundOp axpy("axpy", x.place(), PD_DTYPE_FLOAT32, {{"a", 2}});
  CHECK(allocations_in([&] { axpy({x, x}, {out}); }) == 0);
  CHECK(values(out) == Floats{0, 3, 6});
}

TEST_CASE("a repeated call on a device with streams takes no lock and allocates nothing") {
  const pd::Place place(pd::load_plugin(fixture("null")).device_type);
  CHECK(locks_in([&] { place.memory_stats(); }) >= 100);  // the counter sees the runtime's locks

  const pd::Stream side(place);
  for (const pd::StreamRef stream : {pd::StreamRef{place}, pd::StreamRef(side)}) {
    const pd::StreamScope scope(stream);
    const Tensor x(place, PD_DTYPE_FLOAT32, {3, 5});
    Tensor sum(place, PD_DTYPE_FLOAT32, {3, 5});
    Tensor product(place, PD_DTYPE_FLOAT32, {3, 3});
    const pd::BoundOp add("add", place, PD_DTYPE_FLOAT32);
    const auto calls = [&] {
      add({x, x}, {sum});
      add({x, sum}, {Tensor()});
      pd::call_into("matmul", {x, sum}, {{"transpose_y", true}}, {product});
      pd::call("add", {pd::call("matmul", {x, x}, {{"transpose_y", true}}), product});
    };
    CHECK(locks_in(calls) == 0);
    CHECK(allocations_in(calls) == 0);
  }
}
