// A device's kernel that fails as unsupported leaves the call to the CPU.
#include "../../fixtures/heap_device.hpp"
#include "support/support.hpp"

using namespace support;

namespace {

void refusing_cast(pd::Context, pd::TensorRef, pd::DataType, pd::TensorMut) {
  pd::fail(PD_ERROR_UNSUPPORTED, "not that cast");
}

void refusing_unary(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  context.allocate<float>(out);
  pd::fail(x.rank() == 1 ? PD_ERROR_UNSUPPORTED : PD_ERROR_KERNEL, "not that shape");
}

pd::Place picky_device() {
  [[maybe_unused]] static const PD_PluginInfo& loaded = load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.device<HeapDevice>("picky");
    plugin.kernel<refusing_cast>("cast", pd::KernelOptions().strided());
    plugin.kernel<refusing_unary, float>("sqrt");
    plugin.kernel<refusing_unary, float>("picky_alone");
  });
  return pd::Place("picky");
}

}  // namespace

TEST_CASE("a refused call runs on the CPU, with one warning that has the reason") {
  const ScopedEnv policy("PDPLUG_FALLBACK", "warn");
  Tensor x = Tensor::from<float>({16, 81}, {2}, picky_device());
  const CapturedStderr warnings;
  const Tensor root = pd::call("sqrt", {x});
  pd::call_into("sqrt", {root}, {}, {x});
  CHECK(root.place() == x.place());
  CHECK(values(x) == Floats{2, 3});
  CHECK(contains(warnings.text(),
                 "'sqrt' was refused by its float32 kernel on picky (not that shape)"));
  CHECK(warnings.text().find("'sqrt'") == warnings.text().rfind("'sqrt'"));
}

TEST_CASE("a refusal stands if nothing may replace it, and so does any other failure") {
  const Tensor x = counting({2}, picky_device());
  CHECK_FAILS(pd::call_into("picky_alone", {x}, {}, {counting({2}, x.place())}), UNSUPPORTED,
              "not that");
  CHECK_FAILS(pd::call("sqrt", {counting({2, 2}, x.place())}), KERNEL, "not that shape");
  const ScopedEnv policy("PDPLUG_FALLBACK", "error");
  CHECK_FAILS(pd::call("sqrt", {x}), UNSUPPORTED, "not that shape");
  CHECK_FAILS(x.cast(PD_DTYPE_INT8), UNSUPPORTED, "not that cast");
}

TEST_CASE("conversions survive a cast kernel that refuses everything") {
  const ScopedEnv policy("PDPLUG_FALLBACK", "allow");
  const Tensor turned = counting({2, 2}, picky_device()).permute({1, 0});
  CHECK(values(turned.cast(PD_DTYPE_INT8)) == Floats{0, 2, 1, 3});
  CHECK(values(pd::call("cast", {turned}, {{"dtype", PD_DTYPE_INT16}})) == Floats{0, 2, 1, 3});
}
