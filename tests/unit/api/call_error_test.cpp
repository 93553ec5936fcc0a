#include "support/support.hpp"

using namespace support;

namespace {

// The body of the two kernels below, which the running test supplies.
void (*misdeed)(pd::Context, pd::TensorMut) = nullptr;

void infer_misbehave(pd::MetaRef x, pd::MetaMut out) { out.set(x.dtype(), x.shape()); }
void wrapped_kernel(pd::Context context, pd::TensorRef, pd::TensorMut out) {
  misdeed(context, out);
}

PD_KernelContext* running_context = nullptr;
void raw_kernel(PD_KernelContext* context) {
  running_context = context;
  misdeed(pd::Context(PD_KernelContextGetDeviceContext(context)),
          pd::TensorMut(PD_KernelContextOutputAt(context, 0)));
}

// Runs `body` as a kernel. The output, blank or not, must be as it was if that fails.
void run_misdeed(const char* op, bool in_place, void (*body)(pd::Context, pd::TensorMut)) {
  [[maybe_unused]] static const PD_PluginInfo& info = load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.op<infer_misbehave>("wrapped(Tensor x) -> (Tensor out)");
    plugin.op<infer_misbehave>("raw(Tensor x) -> (Tensor out)");
    plugin.kernel<wrapped_kernel, float>("wrapped");
    add_kernel("raw", {PD_ARG_TYPE_TENSOR}, {}, {PD_ARG_TYPE_TENSOR}, raw_kernel);
  });
  misdeed = body;
  Tensor out = in_place ? filled(9, {2}) : Tensor();
  const void* data = out.view().data;
  try {
    pd::call_into(op, {counting({2})}, {}, {out});
  } catch (const pd::Error&) {
    CHECK(out.view().data == data);
    CHECK(out.layout() == PD_LAYOUT_NCHW);
    CHECK((in_place ? values(out) == Floats{9, 9} : out.dtype() == PD_DTYPE_UNDEFINED));
    throw;
  }
}
#define MISDEED(...) \
  []([[maybe_unused]] pd::Context context, [[maybe_unused]] pd::TensorMut out) { __VA_ARGS__; }

}  // namespace

TEST_CASE("a kernel's exception of any type becomes a status and a message") {
  for (const char* op : {"wrapped", "raw"}) {
    for (const bool in_place : {false, true}) {
      CAPTURE(op, in_place);
      const auto run = [&](auto body) { run_misdeed(op, in_place, body); };
      CHECK_FAILS(run(MISDEED(throw std::domain_error("too hot"))), KERNEL, "too hot", op, "on cpu",
                  "plugin 'blank'");
      CHECK_FAILS(run(MISDEED(throw_an_int())), KERNEL, "unknown type");
      CHECK_FAILS(run(MISDEED(throw std::bad_alloc())), OUT_OF_MEMORY, "out of host memory");
      CHECK_FAILS(run(MISDEED(PD_FailKernel(PD_ERROR_OUT_OF_RANGE, "in C"))), OUT_OF_RANGE, "in C");
      CHECK_FAILS(run(MISDEED(out.set_layout(PD_LAYOUT_NHWC); out.set_shape({500});
                              context.allocate<double>(out); throw std::domain_error("late"))),
                  KERNEL, "late");
    }
  }
  CHECK_FAILS(
      run_misdeed("wrapped", false, MISDEED(pd::fail(PD_ERROR_UNSUPPORTED, "no ", PD_DTYPE_INT8))),
      UNSUPPORTED, "no int8");
}

TEST_CASE("a failure with no status to go to fails the call, and the first is reported") {
  const auto run = [](auto body) { run_misdeed("raw", true, body); };
  CHECK_FAILS(run(MISDEED(PD_KernelContextOutputAt(running_context, 1))), OUT_OF_RANGE, "index 1",
              "1 outputs");
  CHECK_FAILS(run(MISDEED(PD_KernelContextBoolAttrAt(running_context, 0))), OUT_OF_RANGE,
              "0 attributes");
  CHECK_FAILS(run(MISDEED(const PD_Tensor* missing = PD_KernelContextInputAt(running_context, 7);
                          for (size_t i = 0; i < 100; ++i) PD_TensorGetDim(missing, i, nullptr))),
              OUT_OF_RANGE, "PD_KernelContextInputAt: index 7");
  PD_TensorGetNumDims(nullptr, nullptr);
  CHECK_FAILS(run(MISDEED(PD_TensorGetOffset(nullptr, nullptr))), INVALID_ARGUMENT,
              "PD_TensorGetOffset");
  PD_TensorGetNumDims(nullptr, nullptr);
  run(MISDEED(PD_Status handled = C_SUCCESS; PD_TensorGetNumDims(nullptr, &handled)));
}

TEST_CASE("a getter of the wrong kind fails the call") {
  load_c_plugin([](CustomRuntimeParams*) {
    add_kernel(
        "wrong_getter", {}, {PD_ARG_TYPE_INT32}, {},
        [](PD_KernelContext* context) { PD_KernelContextFloatAttrAt(context, 0); },
        PD_DTYPE_UNDEFINED);
  });
  CHECK_FAILS(pd::call_into("wrong_getter", {}, {{nullptr, 1}}, {}), WRONG_TYPE,
              "kind int, not float");
}

TEST_CASE("a kernel that breaks its contract is reported") {
  CHECK_FAILS(run_misdeed("raw", false, MISDEED()), KERNEL, "did not allocate");
  CHECK_FAILS(run_misdeed("raw", true, MISDEED(out.set_shape({5}); context.allocate<float>(out))),
              KERNEL, "[5]", "[2]");
  CHECK_FAILS(run_misdeed("raw", true, MISDEED(context.allocate<double>(out))), KERNEL, "float64",
              "float32");
}

TEST_CASE("a kernel may call an op on its own output") {
  CHECK_FAILS(run_misdeed("raw", true,
                          MISDEED(pd::call_into("fill", {out}, {{"value", 9}}, {out});
                                  out.set_shape({5}); throw std::domain_error("after"))),
              KERNEL, "after");
}

TEST_CASE("wrong counts, dtypes, shapes and places are refused by name") {
  const Tensor x = counting({2, 3});
  Tensor out = filled(9, {2, 3});
  const pd::BoundOp bound("add", pd::Place::host(), PD_DTYPE_FLOAT32);
  for (const bool by_name : {true, false}) {
    const auto add = [&](pd::Span<pd::Input> inputs, pd::Span<pd::Output> outputs) {
      by_name ? pd::call_into("add", inputs, {}, outputs) : bound(inputs, outputs);
    };
    CHECK_FAILS(add({x}, {out}), WRONG_TYPE, "op 'add'", "expected 2 inputs, got 1");
    CHECK_FAILS(add({}, {out}), WRONG_TYPE, "expected 2 inputs, got 0");
    CHECK_FAILS(add({x, x}, {}), WRONG_TYPE, "expected 1 output, got 0");
    CHECK_FAILS(add({x, pd::TensorList({x})}, {out}), WRONG_TYPE, "input 'y'", "got a list");
    CHECK_FAILS(add({x, Tensor()}, {out}), INVALID_ARGUMENT, "input 'y'", "no storage");
    CHECK_FAILS(add({x, x.cast(PD_DTYPE_INT8)}, {out}), WRONG_TYPE, "'y' is int8", "float32");
    CHECK_FAILS(add({x, counting({2})}, {out}), INVALID_ARGUMENT, "[2, 3]", "[2]",
                "do not broadcast");
    CHECK_FAILS(add({x, x.to("sim:0")}, {out}), INVALID_ARGUMENT, "input 'y'", "on sim:0",
                "runs on cpu");
    CHECK_FAILS(add({x, x}, {x.to("sim:0")}), INVALID_ARGUMENT, "output 'out'", "on sim:0");
    CHECK_FAILS(add({x, x}, {counting({6})}), INVALID_ARGUMENT, "output 'out'", "[2, 3]", "[6]");
    CHECK_FAILS(add({x, x}, {x.cast(PD_DTYPE_INT32)}), WRONG_TYPE, "expected float32, got int32");
    CHECK_FAILS(add({x, x}, {out.as_strided({2, 3}, {0, 1})}), INVALID_ARGUMENT, "overlap itself");
  }
  const Tensor ints = x.cast(PD_DTYPE_INT32);
  CHECK_FAILS(bound({ints, ints}, {out}), WRONG_TYPE, "input 'x'", "expected float32, got int32");
  CHECK(values(out) == Floats(6, 9));
}

TEST_CASE("the builtin ops check their attributes") {
  const Tensor x = counting({2, 3});
  CHECK_FAILS(pd::call("transpose", {x}, {{"perm", {0}}}), INVALID_ARGUMENT, "'perm' has 1 axes");
  CHECK_FAILS(pd::call("transpose", {x}, {{"perm", {0, 2}}}), OUT_OF_RANGE, "axis 2");
  CHECK_FAILS(pd::call("transpose", {x}, {{"perm", {1, -1}}}), INVALID_ARGUMENT, "twice");
  CHECK_FAILS(pd::call("cast", {x}, {{"dtype", PD_DTYPE_UNDEFINED}}), WRONG_TYPE, "undefined");
  CHECK_FAILS(pd::call("full", {}, {{"shape", {-1}}, {"value", 1}}), INVALID_ARGUMENT, "'shape'",
              "negative");
  const ScopedEnv quiet("PDPLUG_FALLBACK", "allow");
  for (const pd::Place place : {pd::Place::host(), device("bare")}) {
    Tensor out = filled(9, {6}, place);
    const auto scatter = [&](pd::Shape steps, int64_t offset) {
      pd::call_into("strided_copy", {x.to(place)},
                    {{"dims", {2, 3}}, {"out_stride", steps}, {"offset", offset}}, {out});
    };
    CHECK_FAILS(scatter({3, 1}, 4), INVALID_ARGUMENT, "outside");
    CHECK_FAILS(scatter({-3, 1}, 0), INVALID_ARGUMENT, "outside");
    CHECK_FAILS(scatter({3, 1}, -4), INVALID_ARGUMENT, "negative");
    CHECK_FAILS(scatter({1, 1}, 0), INVALID_ARGUMENT, "overlap itself");
    CHECK_FAILS(scatter({1}, 0), INVALID_ARGUMENT, "'out_stride'");
    CHECK(values(out) == Floats(6, 9));
  }
}

TEST_CASE("a missing kernel lists the dtypes or devices that have one") {
  const Tensor x = counting({2}, device("demo"));
  const Tensor ints = counting({2}).to(x.place(), PD_DTYPE_INT8);
  CHECK_FAILS(pd::call("axpy", {ints, ints}), UNSUPPORTED, "no int8 kernel on demo",
              "float32, float64, bfloat16");
  CHECK_FAILS(pd::call("axpy", {counting({2}), counting({2})}), UNSUPPORTED, "on cpu",
              "only on demo");
}

TEST_CASE("the example plugins' errors reach the caller") {
  const ScopedEnv forbid("PDPLUG_FALLBACK", "error");
  for (const char* name : {"cdev", "demo"}) {
    const Tensor x = counting({2}, device(name));
    CHECK(values(pd::call("add", {x, x})) == Floats{0, 2});
    CHECK_FAILS(pd::call("add", {x, x.slice(0, 0, 1)}), UNSUPPORTED, "broadcast");
  }
}
