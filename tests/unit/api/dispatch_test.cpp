// What a kernel is given, and where its results go.
#include "../../fixtures/heap_device.hpp"
#include "support/support.hpp"

using namespace support;

namespace {

void same_as_input(pd::MetaRef x, pd::MetaMut out) { out.set(x.dtype(), x.shape()); }

// It relies on all that a dense kernel is promised, and reads in an order that overlap would spoil.
void reverse(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  auto* result = context.allocate<float>(out);
  const auto aligned = [](const void* data) { return reinterpret_cast<uintptr_t>(data) % 4 == 0; };
  pd::require(x.is_contiguous() && out.is_contiguous(), "not dense");
  pd::require(aligned(result) && aligned(x.raw_data()), "not aligned");
  for (int64_t i = 0; i < x.size(); ++i) result[i] = x.data<float>()[x.size() - 1 - i];
}

void alias(pd::Context, pd::TensorRef x, pd::TensorMut out) { out.share_data_with(x); }

void reverse_into_new_storage(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  checked(PD_DeviceContextAllocateTensor, context.handle(), out.handle(), 1 << 20, x.dtype());
  reverse(context, x, out);
}

void unknown_length(pd::MetaRef x, pd::MetaMut out) { out.set(x.dtype(), {-1}); }

void without_zeros(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  const float* first = x.data<float>();
  out.set_shape({x.size() - std::count(first, first + x.size(), 0.0F)});
  std::remove_copy(first, first + x.size(), context.allocate<float>(out), 0.0F);
}

void infer_shift(pd::Span<pd::MetaRef> xs, std::optional<pd::MetaRef>, pd::Span<pd::MetaMut> outs) {
  pd::require(xs.size() == outs.size(), "one output is needed for each input");
  for (size_t i = 0; i < xs.size(); ++i) outs[i].set(xs[i].dtype(), xs[i].shape());
}

void shift(pd::Context context, pd::Span<pd::TensorRef> xs, std::optional<pd::TensorRef> by,
           pd::Span<pd::TensorMut> outs) {
  for (size_t k = 0; k < xs.size(); ++k) {
    auto* out = context.allocate<float>(outs[k]);
    for (int64_t i = 0; i < xs[k].size(); ++i)
      out[i] = xs[k].data<float>()[i] + (by ? *by->data<float>() : 1);
  }
}

void last_of(pd::Context context, pd::TensorRef x, std::optional<pd::Span<pd::TensorRef>> more,
             pd::TensorMut out) {
  const pd::TensorRef last = more ? (*more)[more->size() - 1] : x;
  std::copy_n(last.data<float>(), last.size(), context.allocate<float>(out));
}
void infer_last_of(pd::MetaRef x, std::optional<pd::Span<pd::MetaRef>> more, pd::MetaMut out) {
  out.set(x.dtype(), (more ? (*more)[more->size() - 1] : x).shape());
}

void gather(pd::Context context, pd::TensorRef x, pd::TensorRef index, pd::TensorMut out) {
  auto* result = context.allocate<double>(out);
  for (int64_t i = 0; i < index.size(); ++i) result[i] = x.data<float>()[index.data<int64_t>()[i]];
}
void infer_gather(pd::MetaRef x, pd::MetaRef index, pd::MetaMut out) {
  out.set(x.dtype(), index.shape());
}

void copy_dense(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  std::copy_n(x.data<float>(), x.size(), context.allocate<float>(out));
}

int chosen_kernel = 0;
template <int Mark>
void mark(pd::Context, pd::TensorRef) {
  chosen_kernel = Mark;
}

template <class T>
void one_of(pd::Context context, pd::DataType, pd::TensorMut out) {
  *context.allocate<T>(out) = 1;
}
void infer_one_of(pd::DataType dtype, pd::MetaMut out) { out.set(dtype, {}); }

void load_dispatch_ops() {
  [[maybe_unused]] static const PD_PluginInfo& info = load_cpp_plugin([](pd::Plugin& plugin) {
    for (const std::string name : {"reverse", "alias", "reallocate", "channels_last"})
      plugin.op<same_as_input>((name + "(Tensor x) -> (Tensor out)").c_str());
    plugin.kernel<reverse, float>("reverse");
    plugin.kernel<alias, float>("alias");
    plugin.kernel<reverse_into_new_storage, float>("reallocate");
    plugin.kernel<copy_dense, float>("channels_last", pd::KernelOptions().layout(PD_LAYOUT_NHWC));
    plugin.kernel<copy_dense, float>("undefined_op");
    plugin.op<unknown_length>("without_zeros(Tensor x) -> (Tensor out)");
    plugin.kernel<without_zeros, float>("without_zeros");
    plugin.op<infer_shift>("shift(Tensor[] xs, Tensor? by) -> (Tensor[] outs)");
    plugin.kernel<shift, float>("shift");
    plugin.op<infer_gather>("gather(Tensor x, Tensor index) -> (Tensor out)");
    plugin.kernel<gather, float>(
        "gather", pd::KernelOptions().input(1, PD_DTYPE_INT64).output(0, PD_DTYPE_FLOAT64));
    plugin.op<infer_one_of>("one_of(DataType dtype) -> (Tensor out)");
    plugin.kernel("one_of", PD_FOR_TYPES(one_of, float, int8_t));
    plugin.kernel<mark<1>>("marked");
    plugin.kernel<mark<2>, float, double>("marked");
    plugin.kernel<mark<3>, float>("marked", pd::KernelOptions().strided());
    plugin.kernel<mark<4>, float>("marked", pd::KernelOptions().layout(PD_LAYOUT_NHWC));
  });
}

// The ops above, run on the host and then on a device that has to fall back to it.
struct WithDispatchOps {
  WithDispatchOps() { load_dispatch_ops(); }
  ScopedEnv quiet{"PDPLUG_FALLBACK", "allow"};
  pd::Place places[3] = {pd::Place::host(), device("bare"), "sim:1"};
};

}  // namespace

TEST_CASE_METHOD(WithDispatchOps, "a dense kernel copes with strided and misaligned tensors") {
  for (const pd::Place place : places) {
    const Tensor x = counting({2, 3}, place).permute({1, 0});
    CHECK(values(pd::call("reverse", {x})) == Floats{5, 2, 4, 1, 3, 0});
    const Tensor room = filled(9, {12}, place);
    pd::call_into("reverse", {x}, {}, {room.as_strided({3, 2}, {4, 2})});
    CHECK(values(room) == Floats{5, 9, 2, 9, 4, 9, 1, 9, 3, 9, 0, 9});

    Tensor odd = room.as_strided({3}, {1}, 1);
    Tensor other_odd = room.as_strided({3}, {2}, 18);
    odd.copy_from(counting({3}));
    pd::call_into("reverse", {odd}, {}, {other_odd});
    CHECK(values(other_odd) == Floats{2, 1, 0});
  }
}

TEST_CASE_METHOD(WithDispatchOps, "an output that overlaps an input gets a separate one's result") {
  for (const pd::Place place : places) {
    Tensor x = counting({5}, place);
    pd::call_into("reverse", {x}, {}, {x});
    CHECK(values(x) == Floats{4, 3, 2, 1, 0});
    pd::BoundOp("reverse", place, PD_DTYPE_FLOAT32)({x.slice(0, 0, 4)}, {x.slice(0, 1, 5)});
    CHECK(values(x) == Floats{4, 1, 2, 3, 4});
    pd::call_into("add", {x.slice(0, 0, 1), x}, {}, {x});
    CHECK(values(x) == Floats{8, 5, 6, 7, 8});

    const Tensor blank;
    const pd::TensorList inputs({x, x});
    CHECK_FAILS(pd::call_into("shift", {inputs, nullptr}, {}, {inputs}), INVALID_ARGUMENT,
                "outputs overlap");
    CHECK_FAILS(pd::call_into("shift", {inputs, nullptr}, {}, {pd::TensorList({blank, blank})}),
                INVALID_ARGUMENT, "outputs overlap");
  }
}

TEST_CASE_METHOD(WithDispatchOps,
                 "a result lands in the caller's storage, wherever the kernel put it") {
  const Tensor x = counting({3});
  CHECK(share_storage(pd::call("alias", {x}), x));
  Tensor out = filled(9, {3});
  const float* storage = out.data<float>();
  pd::call_into("alias", {x}, {}, {out});
  CHECK(out.data<float>() == storage);
  CHECK(values(out) == Floats{0, 1, 2});
  pd::call_into("reallocate", {x}, {}, {out});
  CHECK(out.data<float>() == storage);
  CHECK(values(out) == Floats{2, 1, 0});
}

TEST_CASE_METHOD(WithDispatchOps, "a kernel sets a dim that inference cannot know") {
  for (const pd::Place place : places) {
    const Tensor x = counting({3}, place);
    CHECK(values(pd::call("without_zeros", {x})) == Floats{1, 2});
    Tensor out = filled(9, {2}, place);
    pd::call_into("without_zeros", {x}, {}, {out});
    CHECK(values(out) == Floats{1, 2});
    CHECK_FAILS(pd::call_into("without_zeros", {counting({4}, place)}, {}, {out}), INVALID_ARGUMENT,
                "[3]", "[2]");
  }
}

TEST_CASE_METHOD(WithDispatchOps, "lists and optional inputs reach a kernel") {
  for (const pd::Place place : places) {
    const Tensor a = counting({2}, place);
    const Tensor b = counting({6}, place).slice(0, 5, 0, -2);
    const Tensor fresh;
    const Tensor given = filled(0, {3}, place);
    const pd::TensorList outs({fresh, given});
    pd::call_into("shift", {pd::TensorList({a, b}), nullptr}, {}, {outs});
    CHECK(values(fresh) == Floats{1, 2});
    pd::call_into("shift", {pd::TensorList({a, b}), filled(10, {}, place)}, {}, {outs});
    CHECK(values(given) == Floats{15, 13, 11});
    CHECK_FAILS(pd::call_into("shift", {a, nullptr}, {}, {outs}), WRONG_TYPE, "'xs'",
                "expected a list");
    CHECK_FAILS(
        pd::call_into("shift", {pd::TensorList({a, b.cast(PD_DTYPE_INT8)}), nullptr}, {}, {outs}),
        WRONG_TYPE, "input 'xs'", "expected float32, got int8");
  }
}

TEST_CASE_METHOD(WithDispatchOps, "one wrong output leaves the others as they were") {
  for (const pd::Place place : places) {
    const Tensor x = counting({2}, place);
    const Tensor fresh;
    const Tensor given = filled(9, {2}, place);
    const auto call_with = [&](const Tensor& last) {
      pd::call_into("shift", {pd::TensorList({x, x, x}), nullptr}, {},
                    {pd::TensorList({fresh, given, last})});
    };
    CHECK_FAILS(call_with(counting({3}, place)), INVALID_ARGUMENT, "output 'outs'", "[2]", "[3]");
    CHECK_FAILS(call_with(x.cast(PD_DTYPE_INT8)), WRONG_TYPE, "output 'outs'", "float32", "int8");
    CHECK_FALSE(fresh.has_storage());
    CHECK(values(given) == Floats{9, 9});
  }
}

TEST_CASE("an optional list may be left out") {
  static size_t count = 0;
  load_c_plugin([](CustomRuntimeParams*) {
    add_kernel("count_list", {PD_ARG_TYPE_TENSOR, PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR}, {}, {},
               [](PD_KernelContext* context) {
                 const PD_List list = PD_KernelContextMultiInputAt(context, 1);
                 count = list.size;
                 PD_DeletePointerList(list);
               });
  });
  const Tensor x = counting({1});
  pd::call_into("count_list", {x, pd::TensorList({x, x, x})}, {}, {});
  CHECK(count == 3);
  pd::call_into("count_list", {x, nullptr}, {}, {});
  CHECK(count == 0);
}

TEST_CASE_METHOD(WithDispatchOps, "the dtypes of argument definitions are honoured") {
  const Tensor out = pd::call("gather", {counting({4}), Tensor::from<int8_t>({3, 1}, {2})});
  CHECK(out.to_vector<double>() == std::vector<double>{3, 1});
  CHECK_FAILS(pd::call_into("gather", {counting({4}), counting({2})}, {}, {counting({2})}),
              WRONG_TYPE, "output 'out'", "expected float64, got float32");
}

TEST_CASE_METHOD(WithDispatchOps, "the layouts of argument definitions are honoured") {
  for (const pd::Place place : places) {
    const Tensor x = counting({1, 2, 1, 3}, place);
    Tensor fresh;
    Tensor given = filled(9, {1, 1, 3, 2}, place);
    Tensor strided = filled(9, {1, 1, 3, 4}, place).slice(3, 0, 4, 2);
    for (Tensor* out : {&fresh, &given, &strided}) {
      pd::call_into("channels_last", {x}, {}, {*out});
      CHECK(out->layout() == PD_LAYOUT_NHWC);
      CHECK(dims(*out) == Longs{1, 1, 3, 2});
      CHECK(values(*out) == Floats{0, 3, 1, 4, 2, 5});
    }
    CHECK(values(pd::call("channels_last", {fresh})) == Floats{0, 3, 1, 4, 2, 5});
    CHECK(pd::call("contiguous", {strided}).layout() == PD_LAYOUT_NHWC);
    CHECK(pd::call("cast", {strided}, {{"dtype", "int8"}}).layout() == PD_LAYOUT_NHWC);
  }
}

TEST_CASE_METHOD(WithDispatchOps, "a kernel is chosen by dtype and then by layout") {
  const auto chosen = [](PD_DataType dtype, PD_DataLayout layout) {
    Tensor x(pd::Place::host(), dtype, {1, 1, 1, 1});
    pd::TensorMut(x).set_layout(layout);
    pd::call_into("marked", {x}, {}, {});
    return chosen_kernel;
  };
  CHECK(chosen(PD_DTYPE_INT8, PD_LAYOUT_NHWC) == 1);
  CHECK(chosen(PD_DTYPE_FLOAT64, PD_LAYOUT_NHWC) == 2);
  CHECK(chosen(PD_DTYPE_FLOAT32, PD_LAYOUT_NCHW) == 3);
  CHECK(chosen(PD_DTYPE_FLOAT32, PD_LAYOUT_NHWC) == 4);
}

TEST_CASE_METHOD(WithDispatchOps, "without inputs, the dtype attribute chooses the kernel") {
  CHECK(pd::call("one_of", {}, {{"dtype", "int8"}}).dtype() == PD_DTYPE_INT8);
  Tensor out;
  pd::BoundOp("one_of", pd::Place::host(), PD_DTYPE_FLOAT32, {{"dtype", "int8"}})({}, {out});
  CHECK(out.dtype() == PD_DTYPE_INT8);
}

TEST_CASE_METHOD(WithDispatchOps, "the caller describes the outputs of an op without inference") {
  Tensor out;
  CHECK_FAILS(pd::call_into("undefined_op", {counting({2})}, {}, {out}), INVALID_ARGUMENT,
              "no shape inference");
  pd::TensorMut(out).set_dtype(PD_DTYPE_FLOAT32);
  pd::TensorMut(out).set_shape({2});
  pd::call_into("undefined_op", {counting({2})}, {}, {out});
  CHECK(values(out) == Floats{0, 1});
}

TEST_CASE("PDPLUG_FALLBACK warns once for each op, allows or forbids") {
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.op<same_as_input>("host_only(Tensor x) -> (Tensor out)");
    plugin.kernel<reverse, float>("host_only");
  });
  const Tensor x = counting({3}, device("bare"));
  const CapturedStderr captured;
  const auto call_under = [&](const char* policy) {
    const ScopedEnv setting("PDPLUG_FALLBACK", policy);
    const Tensor out = pd::call("host_only", {x});
    CHECK(out.place() == x.place());
    CHECK(values(out) == Floats{2, 1, 0});
  };
  CHECK_FAILS(call_under("error"), UNSUPPORTED, "'host_only'", "on bare", "PDPLUG_FALLBACK=error");
  CHECK_FAILS(call_under("never"), INVALID_ARGUMENT, "'never'", "warn, allow, report or error");
  call_under("allow");
  CHECK(captured.text().empty());
  call_under(nullptr);
  const std::string warning = captured.text();
  CHECK(contains(warning, "op 'host_only' has no float32 kernel on bare, so it runs on the CPU"));
  call_under("warn");
  CHECK(captured.text() == warning);

  // Moving a tensor on or off a device needs no kernel of the device's.
  const ScopedEnv strict("PDPLUG_FALLBACK", "error");
  CHECK(values(x.slice(0, 2, -9, -2).to("sim:0", PD_DTYPE_INT8).to(x.place(), PD_DTYPE_FLOAT16)) ==
        Floats{2, 0});
  CHECK_FAILS(x.cast(PD_DTYPE_INT8), UNSUPPORTED, "op 'cast'", "PDPLUG_FALLBACK=error");
}

TEST_CASE("a device's generator repeats from its seed") {
  static std::vector<uint64_t> draws;
  load_c_plugin([](CustomRuntimeParams*) {
    const auto draw = [](PD_KernelContext* context) {
      const PD_DeviceContext* device = PD_KernelContextGetDeviceContext(context);
      PD_DeviceContextSetSeed(device, PD_KernelContextInt64AttrAt(context, 0), nullptr);
      draws = {PD_DeviceContextGetRandom(device, nullptr),
               PD_DeviceContextGetRandom(device, nullptr),
               PD_DeviceContextGetSeed(device, nullptr)};
    };
    add_kernel("draw", {}, {PD_ARG_TYPE_INT64}, {}, draw, PD_DTYPE_UNDEFINED);
  });
  const auto from_seed = [](int seed) {
    pd::call_into("draw", {}, {{nullptr, seed}}, {});
    return draws;
  };
  const auto first = from_seed(5);
  CHECK(first[0] != first[1]);
  CHECK(first[2] == 5);
  CHECK(from_seed(6)[0] != first[0]);
  CHECK(from_seed(5) == first);

  uint64_t counter = 70;
  const auto count_up = [](void* next) { return ++*static_cast<uint64_t*>(next); };
  const PD_FrameworkHooks hooks{sizeof hooks, &counter, count_up, nullptr};
  PD_SetFrameworkHooks(&hooks);
  const auto from_source = from_seed(5);
  PD_SetFrameworkHooks(nullptr);
  CHECK(from_source == std::vector<uint64_t>{71, 72, 5});
  CHECK(from_seed(5) == first);
}

TEST_CASE("an optional list may be given, empty or left out") {
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.op<infer_last_of>("last_of(Tensor x, Tensor[]? more) -> (Tensor out)");
    plugin.kernel<last_of, float>("last_of");
  });
  const Tensor one = counting({1}, "cpu");
  const Tensor three = counting({3}, "cpu");
  CHECK(values(pd::call("last_of", {one, pd::TensorList({one, three})})) == Floats{0, 1, 2});
  CHECK(values(pd::call("last_of", {one, pd::TensorList(pd::Span<pd::TensorRef>())})) == Floats{0});
  CHECK(values(pd::call("last_of", {one, nullptr})) == Floats{0});
}

TEST_CASE("a device's own op never falls back to another plugin's op of that name") {
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.op<same_as_input>("shuffle(Tensor x) -> (Tensor out)");
    plugin.kernel<reverse, float>("shuffle");
  });
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.device<HeapDevice>("shuffler");
    plugin.op<same_as_input>("shuffle(Tensor x) -> (Tensor out)");
    plugin.kernel<alias, double>("shuffle");
    plugin.op<same_as_input>("tanh(Tensor x) -> (Tensor out)");
    plugin.kernel<alias, int8_t>("tanh");
  });
  const ScopedEnv quiet("PDPLUG_FALLBACK", "allow");
  const Tensor x = counting({3}, "shuffler");
  CHECK_FAILS(pd::call("shuffle", {x}), UNSUPPORTED, "no float32 kernel on shuffler", "another op");
  CHECK_FAILS(pd::BoundOp("shuffle", x.place(), PD_DTYPE_FLOAT32), UNSUPPORTED, "another op");
  CHECK_FAILS(pd::call("tanh", {x}), UNSUPPORTED, "no float32 kernel on shuffler", "another op");
  // On a device with no op of that name, the name means the CPU's.
  CHECK(values(pd::call("shuffle", {counting({3}, device("bare"))})) == Floats{2, 1, 0});
}

TEST_CASE("a device's own op falls back to its own CPU kernel, past another op's closer match") {
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.op<same_as_input>("mingle(Tensor x) -> (Tensor out)");
    plugin.kernel<reverse, float>("mingle");
  });
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.device<HeapDevice>("mingler");
    plugin.op<same_as_input>("mingle(Tensor x) -> (Tensor out)");
    plugin.kernel<alias, double>("mingle");
    plugin.kernel<copy_dense>("mingle", pd::KernelOptions().on("cpu"));
  });
  const ScopedEnv quiet("PDPLUG_FALLBACK", "allow");
  CHECK(values(pd::call("mingle", {counting({3}, "mingler")})) == Floats{0, 1, 2});
}
