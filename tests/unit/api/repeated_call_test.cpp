// A call that has been made before uses a cached plan. Every check and every choice must still be
// made.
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

int inferences = 0;

void infer_repeat(pd::MetaRef x, int64_t times, pd::MetaMut out) {
  ++inferences;
  out.set(x.dtype(), {x.shape()[0] * times});
}

void repeat(pd::Context context, pd::TensorRef x, int64_t, pd::TensorMut out) {
  float* result = context.allocate<float>(out);
  for (int64_t i = 0; i < out.size(); ++i) result[i] = x.data<float>()[i % x.size()];
}

// Makes more plans than the cache holds, while its own plan is in use.
void crowd_out(pd::Context context, pd::TensorRef x, int64_t times, pd::TensorMut out) {
  for (int64_t size = 1; size < 3000; ++size) pd::call("abs", {counting({size})});
  repeat(context, x, times, out);
}

void load_repeating_ops() {
  static const PD_PluginInfo& loaded = load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.op<infer_repeat>("repeat_impure(Tensor x, int64 times) -> (Tensor out)");
    plugin.kernel<repeat, float>("repeat_impure");
    plugin.op<infer_repeat>("repeat_pure(Tensor x, int64 times) -> (Tensor out)",
                            PD_OP_PURE_INFERENCE);
    plugin.kernel<repeat, float>("repeat_pure");
    plugin.op<infer_repeat>("repeat_crowded(Tensor x, int64 times) -> (Tensor out)",
                            PD_OP_PURE_INFERENCE);
    plugin.kernel<crowd_out, float>("repeat_crowded");
  });
  REQUIRE(loaded.kernel_count == 3);
}

}  // namespace

TEST_CASE("a plugin's inference runs for each call, unless the plugin says that it is pure") {
  load_repeating_ops();
  const Tensor x = counting({2});
  for (const auto& [op, expected] : {std::pair("repeat_impure", 6), std::pair("repeat_pure", 3)}) {
    inferences = 0;
    for (int round = 0; round < 2; ++round) {
      CHECK(values(pd::call(op, {x}, {{"times", 2}})) == Floats{0, 1, 0, 1});
      CHECK(values(pd::call(op, {x}, {{"times", 1}})) == Floats{0, 1});
      CHECK(values(pd::call(op, {counting({3})}, {{"times", 1}})) == Floats{0, 1, 2});
    }
    CHECK(inferences == expected);
  }
}

TEST_CASE("a plan outlasts the calls that its kernel makes") {
  load_repeating_ops();
  for (int round = 0; round < 3; ++round)
    CHECK(values(pd::call("repeat_crowded", {counting({2})}, {{"times", 2}})) ==
          Floats{0, 1, 0, 1});
}

TEST_CASE("plans for tensors of one size and different shapes are told apart") {
  for (int round = 0; round < 2; ++round) {
    for (const int64_t rows : {1, 2, 3, 4, 6, 12}) {
      const Tensor sums = pd::call("sum", {filled(1, {rows, 12 / rows})}, {{"axis", {0}}});
      CHECK(values(sums) == Floats(12 / rows, float(rows)));
    }
  }
}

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
