// Composites: when one is chosen, what it may need, and what a plugin's own ops can declare.
#include "../../fixtures/heap_device.hpp"
#include "support/support.hpp"

using namespace support;
using pd::Context;
using pd::TensorMut;
using pd::TensorRef;

namespace {

template <int Amount>
void add_amount(Context context, TensorRef x, TensorMut out) {
  if (x.rank() == 2) pd::fail(PD_ERROR_UNSUPPORTED, "no matrices");
  auto* result = context.allocate<float>(out);
  for (int64_t i = 0; i < x.size(); ++i) result[i] = x.data<float>()[i] + Amount;
}

void like_input(pd::MetaRef x, pd::MetaMut out) { out.set(x.dtype(), x.shape()); }

void step_twice(Context, TensorRef x, TensorMut out) {
  Tensor flat =
      Tensor(checked(PD_NewTensorTo, x.handle(), nullptr, x.dtype(), PD_FORMAT_CONTIGUOUS, 0U));
  flat.reshape({x.size()});
  const Tensor result = pd::call("step", {pd::call("step", {flat})});
  out.share_data_with(result.as_strided(x.shape(), out.strides()));
}

void call_again(Context, TensorRef x, TensorMut out) { pd::call_into("endless", {x}, {}, {out}); }

// `step` adds 1, so its composite for `leap` adds 2. A kernel for `leap` adds 100 or 200.
void load_stepping_plugins() {
  [[maybe_unused]] static const PD_PluginInfo& ops = load_cpp_plugin([](pd::Plugin& plugin) {
    for (const char* signature :
         {"step(Tensor x) -> (Tensor out)", "leap(Tensor x) -> (Tensor out)",
          "hop(Tensor x) -> (Tensor out)", "endless(Tensor x) -> (Tensor out)"})
      plugin.op<like_input>(signature);
    plugin.kernel<add_amount<1>, float>("step");
    plugin.kernel<add_amount<200>, float>("leap");
    plugin.composite<step_twice>("leap", "step");
    plugin.composite<step_twice>("hop", "step");
    plugin.composite<call_again>("endless", "");
  });
  [[maybe_unused]] static const PD_PluginInfo* devices[] = {
      &load_cpp_plugin([](pd::Plugin& plugin) { plugin.device<HeapDevice>("standing"); }),
      &load_cpp_plugin([](pd::Plugin& plugin) {
        plugin.device<HeapDevice>("stepping");
        plugin.kernel<add_amount<1>, float>("step");
      }),
      &load_cpp_plugin([](pd::Plugin& plugin) {
        plugin.device<HeapDevice>("leaping");
        plugin.kernel<add_amount<1>, float>("step");
        plugin.kernel<add_amount<100>, float>("leap");
      })};
}

Floats result_of(const char* op, const char* device, pd::Shape shape = {2}) {
  load_stepping_plugins();
  return values(pd::call(op, {counting(shape, pd::Place(device))}));
}

void add_to_cache(Context, TensorRef cache, TensorRef x) {
  auto* kept = TensorMut(cache.handle()).mutable_data<float>();
  for (int64_t i = 0; i < cache.size(); ++i) kept[i] += x.data<float>()[cache.size() - 1 - i];
}

}  // namespace

TEST_CASE("a call takes the device's kernel, then a composite, then the CPU's kernel") {
  {
    const ScopedEnv policy("PDPLUG_FALLBACK", "error");
    CHECK(result_of("leap", "leaping") == Floats{100, 101});
    CHECK(result_of("leap", "stepping") == Floats{2, 3});
    CHECK_FAILS(result_of("leap", "standing"), UNSUPPORTED,
                "its composite needs these kernels: step float32");
  }
  const ScopedEnv policy("PDPLUG_FALLBACK", "allow");
  CHECK(result_of("leap", "standing") == Floats{200, 201});
  const auto runner = [](const char* device) {
    return checked(PD_GetKernelOn, "leap", pd::Place(device).handle(), PD_DTYPE_FLOAT32);
  };
  CHECK(runner("leaping")->needs == nullptr);
  CHECK(std::string(runner("stepping")->needs) == "step");
  CHECK(runner("standing") == nullptr);
}

TEST_CASE("the CPU runs composites too, and a device can fall back to one") {
  const ScopedEnv policy("PDPLUG_FALLBACK", "allow");
  CHECK(result_of("hop", "cpu") == Floats{2, 3});
  CHECK(result_of("hop", "standing") == Floats{2, 3});
}

TEST_CASE("a call that the kernel refuses goes to the composite, which is no fallback") {
  const ScopedEnv policy("PDPLUG_FALLBACK", "error");
  CHECK(result_of("leap", "leaping", {1, 2}) == Floats{2, 3});
}

TEST_CASE("a plugin that is loaded later can meet a composite's needs") {
  const ScopedEnv policy("PDPLUG_FALLBACK", "error");
  load_stepping_plugins();
  load_cpp_plugin([](pd::Plugin& plugin) { plugin.device<HeapDevice>("learning"); });
  CHECK_FAILS(result_of("leap", "learning"), UNSUPPORTED, "step float32");
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.kernel<add_amount<10>, float>("step", pd::KernelOptions().on("learning"));
  });
  CHECK(result_of("leap", "learning") == Floats{20, 21});
}

TEST_CASE("a composite for one device type comes before the bundled one, on that type alone") {
  load_stepping_plugins();
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.device<HeapDevice>("choosing");
    plugin.kernel<add_amount<5>, float>("step");
    plugin.composite<add_amount<7>>("leap", "");
  });
  CHECK(result_of("leap", "choosing") == Floats{7, 8});
  CHECK(result_of("leap", "stepping") == Floats{2, 3});
}

TEST_CASE("the report counts a composite's calls and launches") {
  checked(PD_ClearMissedKernels);
  for (int i = 0; i < 3; ++i) result_of("leap", "stepping");
  result_of("hop", "stepping");
  result_of("hop", "cpu");
  std::string report;
  const auto add = [](const PD_CompositeUse* use, void* text) {
    *static_cast<std::string*>(text) += std::string(use->op) + " on " + use->device_type + ": " +
                                        std::to_string(use->calls) + " " +
                                        std::to_string(use->launches) + "\n";
  };
  checked(PD_VisitCompositeUses, +add, &report);
  CHECK(report == "leap on stepping: 3 6\nhop on stepping: 1 2\n");
}

TEST_CASE("composites in a circle are refused at load, and so are needs that are not there") {
  load_stepping_plugins();
  CHECK_FAILS(
      load_cpp_plugin([](pd::Plugin& plugin) { plugin.composite<step_twice>("step", "hop"); }),
      PLUGIN, "in a circle", "'step' needs 'hop'", "'hop' needs 'step'");
  CHECK_FAILS(
      load_cpp_plugin([](pd::Plugin& plugin) { plugin.composite<step_twice>("hop", "stepp"); }),
      PLUGIN, "composite for 'hop'", "did you mean 'step'");
  CHECK_FAILS(load_cpp_plugin(
                  [](pd::Plugin& plugin) { plugin.composite<step_twice>("hop", "step:flot32"); }),
              PLUGIN, "'flot32'");
  // A need for the device's own kernel ends the chain.
  load_cpp_plugin([](pd::Plugin& plugin) { plugin.composite<step_twice, double>("step", "hop!"); });
  CHECK_FAILS(result_of("endless", "cpu"), UNSUPPORTED, "would call itself");
}

TEST_CASE("an op writes a Tensor! input in place, whatever its strides and its device") {
  load_stepping_plugins();
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.op("add_to_cache(Tensor! cache, Tensor x) -> ()");
    plugin.kernel<add_to_cache, float>("add_to_cache");
  });
  const ScopedEnv policy("PDPLUG_FALLBACK", "allow");
  for (const pd::Place place : {pd::Place::host(), pd::Place("standing"), pd::Place("sim:0")}) {
    const Tensor cache = counting({4}, place);
    pd::call_into("add_to_cache", {cache.slice(0, 0, 4, 2), filled(10, {2}, place)}, {}, {});
    CHECK(values(cache) == Floats{10, 1, 12, 3});
    pd::call_into("add_to_cache", {cache, cache}, {}, {});  // `x` must keep the old values
    CHECK(values(cache) == Floats{13, 13, 13, 13});
  }
  CHECK_FAILS(pd::call_into("add_to_cache", {counting({1}).expand({2}), counting({2})}, {}, {}),
              INVALID_ARGUMENT, "input 'cache'");
}

TEST_CASE("a gradient op's arguments must match its op's by name") {
  load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.op("cube(Tensor x, float gain = 1) -> (Tensor y)");
    plugin.op("cube_grad(Tensor x, Tensor y_grad, float gain = 1) -> (Tensor x_grad)");
    plugin.gradient("cube", "cube_grad");
    plugin.serves("cube", "aten::cube");
  });
  const PD_OpInfo& cube = *checked(PD_GetOp, "cube");
  CHECK(cube.gradient == checked(PD_GetOp, "cube_grad"));
  CHECK(std::string(cube.serves) == "aten::cube");
  CHECK_FAILS(load_cpp_plugin([](pd::Plugin& plugin) {
                plugin.op("quad(Tensor x) -> (Tensor y)");
                plugin.op("quad_grad(Tensor x, Tensor out_grad) -> (Tensor x_grad)");
                plugin.gradient("quad", "quad_grad");
              }),
              PLUGIN, "its input 'out_grad' must be");
  CHECK_FAILS(load_cpp_plugin([](pd::Plugin& plugin) { plugin.gradient("add", "add_grad"); }),
              PLUGIN, "has not registered an op");
}
