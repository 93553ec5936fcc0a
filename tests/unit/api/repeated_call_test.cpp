// A bound call, and a call by name that has been made before, take short cuts. Every check and
// every choice must still be made.
#include <thread>

#include "support/support.hpp"

using namespace support;

namespace {

template <int Value>
void answer(pd::Context context, pd::TensorRef, pd::TensorMut out) {
  *context.allocate<float>(out) = Value;
}

float answer_for(const Tensor& x) {
  Tensor out = filled(0, {1});
  pd::call_into("repeated_answer", {x}, {}, {out});
  return values(out)[0];
}

}  // namespace

TEST_CASE("a repeated elementwise call still checks shapes, dtypes and overlap") {
  const Tensor x = counting({4});
  Tensor out = filled(0, {4});
  const pd::BoundOp bound("subtract", pd::Place::host(), PD_DTYPE_FLOAT32);
  for (const bool by_name : {true, true, false}) {
    const auto subtract = [&](const Tensor& a, const Tensor& b, pd::Output result) {
      by_name ? pd::call_into("subtract", {a, b}, {}, {result}) : bound({a, b}, {result});
    };
    subtract(x, filled(1, {4}), out);
    CHECK(values(out) == Floats{-1, 0, 1, 2});
    subtract(out, filled(2, {1}), out);
    CHECK(values(out) == Floats{-3, -2, -1, 0});
    subtract(out.slice(0, 0, 3), x.slice(0, 0, 3), out.slice(0, 1, 4));
    CHECK(values(out) == Floats{-3, -3, -3, -3});
    CHECK_FAILS(subtract(x, counting({3}), out), INVALID_ARGUMENT, "do not broadcast");
    CHECK_FAILS(subtract(x, x, counting({5})), INVALID_ARGUMENT, "expected the shape [4]");
    CHECK_FAILS(subtract(x, x, counting({4, 1})), INVALID_ARGUMENT, "expected the shape [4]");
    CHECK_FAILS(subtract(x, x.cast(PD_DTYPE_INT32), out), WRONG_TYPE, "'y' is int32");
    CHECK_FAILS(subtract(x, x, x.cast(PD_DTYPE_INT32)), WRONG_TYPE, "expected float32");
    CHECK_FAILS(subtract(x, x.to(pd::Place("sim:0")), out), INVALID_ARGUMENT, "it is on sim:0");
  }
}

TEST_CASE("a repeated elementwise call makes its output as the first did") {
  const Tensor x = counting({2, 2});
  const Tensor turned = x.as_strided({2, 2}, {1, 2});
  for (int round = 0; round < 2; ++round) {
    const Tensor sum = pd::call("add", {turned, x});
    CHECK((sum.is_contiguous() && values(sum) == Floats{0, 3, 3, 6}));
    CHECK(values(pd::call("add", {counting({2}), x})) == Floats{0, 2, 2, 4});
    CHECK(pd::call("less_than", {x, x}).dtype() == PD_DTYPE_BOOL);
    CHECK_FAILS(pd::call("add", {x, x.cast(PD_DTYPE_INT32)}), WRONG_TYPE, "'y' is int32");
  }
}

TEST_CASE("a repeated comparison gives bool, and a bad attribute stays refused") {
  const Tensor x = counting({2});
  for (int round = 0; round < 2; ++round) {
    CHECK(values(pd::call("less_than", {x, filled(1, {2})})) == Floats{1, 0});
    CHECK_FAILS(pd::call_into("less_than", {x, x}, {}, {counting({2})}), WRONG_TYPE,
                "expected bool");
  }
  const Tensor whole = x.cast(PD_DTYPE_INT32);
  const pd::BoundOp power("pow", pd::Place::host(), PD_DTYPE_INT32, {{"y", -1}});
  CHECK_FAILS(power({whole}, {whole.cast(PD_DTYPE_INT32)}), INVALID_ARGUMENT, "no negative powers");
}

TEST_CASE("a repeated call finds a better kernel, whether for its layout or newly loaded") {
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.kernel<answer<1>, float>("repeated_answer");
    plugin.kernel<answer<2>, float>("repeated_answer", pd::KernelOptions().layout(PD_LAYOUT_NHWC));
  });
  Tensor x = counting({1});
  CHECK(Floats{answer_for(x), answer_for(x)} == Floats{1, 1});
  pd::TensorMut(x).set_layout(PD_LAYOUT_NHWC);
  CHECK(answer_for(x) == 2);
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.kernel<answer<3>, float>("repeated_answer", pd::KernelOptions().strided());
  });
  CHECK(answer_for(counting({1})) == 3);
}

TEST_CASE("small tensors may be freed by another thread, or as a thread ends") {
  std::vector<Tensor> made;
  std::thread([&] {
    thread_local const Tensor kept = counting({3});
    for (int i = 0; i < 100; ++i) made.push_back(pd::call("add", {kept, filled(float(i), {3})}));
  }).join();
  for (int i = 99; i >= 0; --i, made.pop_back()) CHECK(values(made.back())[2] == float(i + 2));
}
