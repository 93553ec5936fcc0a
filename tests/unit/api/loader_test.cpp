#include <elf.h>

#include <filesystem>
#include <fstream>

#include "support/support.hpp"

using namespace support;

namespace {

namespace fs = std::filesystem;

void do_nothing(PD_KernelContext*) {}
void idle(pd::Context) {}
void idle_with_float(pd::Context, float) {}
void infer_with_int(int32_t) {}

// How much is loaded, for showing that a refused plugin left nothing behind.
std::vector<size_t> catalog_sizes() {
  std::vector<size_t> sizes{0, 0, pd::places().size()};
  while (PD_GetPluginAt(sizes[0])) ++sizes[0];
  while (PD_GetOpAt(sizes[1])) ++sizes[1];
  return sizes;
}

// Loads a plugin that registers a sound device, op and kernel, and then does `spoil`.
void load_spoiled(void (*spoil)(CustomRuntimeParams*)) {
  static void (*pending)(CustomRuntimeParams*);
  pending = spoil;
  pd::load_plugin("sim");
  const std::vector<size_t> before = catalog_sizes();
  try {
    load_c_plugin([](CustomRuntimeParams* params) {
      add_device(params, "spoiled");
      PD_RegisterOp("spoiled_op() -> ()", nullptr, 0);
      add_kernel("sim_resume", {}, {}, {}, do_nothing, PD_DTYPE_UNDEFINED);
      pending(params);
    });
  } catch (const pd::Error&) {
    CHECK(catalog_sizes() == before);
    CHECK_FAILS(pd::call_into("sim_resume", {}, {}, {}), UNSUPPORTED, "no kernel on cpu",
                "only on sim");
    throw;
  }
}
#define CHECK_REFUSED(statement, ...)                                                        \
  CHECK_FAILS(load_spoiled([]([[maybe_unused]] CustomRuntimeParams* params) { statement; }), \
              PLUGIN, "libpdplug_blank.so", __VA_ARGS__)

void add_signature(const char* signature) { PD_RegisterOp(signature, nullptr, 0); }

}  // namespace

TEST_CASE("a file that is no sound plugin is refused with the cause") {
  const std::string folder = new_folder();
  const std::string path = folder + "/bad.so";
  CHECK_FAILS(pd::load_plugin(path), NOT_FOUND, path, "No such file");
  CHECK_FAILS(pd::load_plugin(folder), PLUGIN, "not a shared object");
  std::ofstream(path) << "#!/bin/sh\n";
  CHECK_FAILS(pd::load_plugin(path), PLUGIN, path, "not a shared object");
  for (const uintmax_t size : {5000, 200, 10}) {
    fs::copy_file(fixture("blank"), path, fs::copy_options::overwrite_existing);
    fs::resize_file(path, size);
    CHECK_FAILS(pd::load_plugin(path), PLUGIN, "truncated");
  }
  CHECK_FAILS(pd::load_plugin(fixture("undefined_symbol")), PLUGIN, "undefined symbol",
              "function_that_nobody_defines");
  CHECK_FAILS(pd::load_plugin(fixture("no_entry")), PLUGIN, "pdplug_plugin_descriptor",
              "InitPlugin");
}

TEST_CASE("a plugin for another machine is refused with both machines") {
  const std::string path = new_folder() + "/foreign.so";
  fs::copy_file(fixture("blank"), path);
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  constexpr int machine_at = offsetof(Elf64_Ehdr, e_machine);
  const int other = file.seekg(machine_at).get() == EM_X86_64 ? EM_AARCH64 : EM_X86_64;
  file.seekp(machine_at).put(static_cast<char>(other)).flush();
  CHECK_FAILS(pd::load_plugin(path), PLUGIN, "built for", "aarch64", "x86-64");
}

TEST_CASE("a plugin that needs another ABI is refused with both versions") {
  const InlinePlugin plugin([](CustomRuntimeParams*) { add_signature("versioned() -> ()"); });
  const PD_PluginDescriptor sound = *plugin.descriptor;
  const auto load_with = [&](void (*edit)(PD_PluginDescriptor&)) {
    edit(*plugin.descriptor = sound);
    plugin.load();
  };
  const std::string ours =
      "has ABI " + std::to_string(PD_ABI_MAJOR) + "." + std::to_string(PD_ABI_MINOR);
  CHECK_FAILS(load_with([](auto& d) { d.abi_minor = 77; }), PLUGIN, "needs ABI 1.77", ours);
  CHECK_FAILS(load_with([](auto& d) { d.abi_major = 2; }), PLUGIN, "needs ABI 2.", ours);
  CHECK_FAILS(load_with([](auto& d) { d.size = 16; }), PLUGIN, "only 16 bytes");
  CHECK_FAILS(load_with([](auto& d) { d.name = ""; }), PLUGIN, "its name");
  CHECK_FAILS(load_with([](auto& d) { d.init = nullptr; }), PLUGIN, "no init function");
  CHECK_FAILS(load_with([](auto& d) {
                d.bind = [](PD_FunctionLookup lookup) { return lookup("PD_Future") != nullptr; };
              }),
              PLUGIN, "needs the function PD_Future");
  load_with([](auto&) {});
  CHECK(&plugin.load() == &plugin.load());
}

TEST_CASE("structs that have grown, or that are older and shorter, are accepted") {
  const InlinePlugin newer([](CustomRuntimeParams* params) {
    std::memset(params->interface, 0, sizeof(C_DeviceInterface) + 256);
    add_device(params, "newer");
    struct {
      PD_DeviceExtension known;
      char later[40];
    } extension{};
    std::memset(extension.later, 0x7f, sizeof extension.later);
    extension.known.size = sizeof extension;
    extension.known.describe = [](C_Device, char* text, size_t capacity) {
      std::snprintf(text, capacity, "from the future");
      return C_SUCCESS;
    };
    PD_RegisterDeviceExtension(&extension.known);
  });
  newer.descriptor->size += 64;
  newer.load();
  CHECK(std::string(pd::Place("newer").description()) == "from the future");

  load_c_plugin([](CustomRuntimeParams* params) {
    add_device(params, "older");
    PD_DeviceExtension extension;
    std::memset(&extension, 0x7f, sizeof extension);
    extension.size = sizeof extension.size;
    PD_RegisterDeviceExtension(&extension);
  });
  CHECK(values(counting({2}, "newer").to("older")) == Floats{0, 1});

  PD_MemoryStats stats{};
  stats.size = offsetof(PD_MemoryStats, peak_reserved);
  stats.peak_reserved = 7;
  checked(PD_PlaceGetMemoryStats, pd::Place("older").handle(), &stats);
  CHECK(stats.reserved > 0);
  CHECK(stats.peak_reserved == 7);
}

TEST_CASE("a duplicate is refused, and nothing is half registered") {
  CHECK_REFUSED(params->device_type = "sim", "duplicate device type", "'sim'");
  CHECK_REFUSED(params->device_type = "cpu", "duplicate device type", "'cpu'");
  CHECK_REFUSED(add_signature("spoiled_op(int n) -> ()"), "duplicate op", "'spoiled_op'");
  CHECK_REFUSED(add_kernel("sim_resume", {}, {}, {}, do_nothing, PD_DTYPE_UNDEFINED),
                "duplicate kernel", "'sim_resume'");
  CHECK_REFUSED(pd::Plugin(*params).kernel<idle>("sim_resume", pd::KernelOptions().on("sim")),
                "duplicate kernel", "by plugin 'sim'");
}

TEST_CASE("a device that is incomplete or fails to start is refused") {
  CHECK_REFUSED(params->interface->memory_copy_d2h = nullptr, "callback memory_copy_d2h");
  CHECK_REFUSED(
      params->interface->create_stream = [](C_Device, C_Stream*) { return C_SUCCESS; },
      "destroy_stream", "synchronize_device", "record_event");
  CHECK_REFUSED(params->device_type = nullptr, "does not set device_type");
  CHECK_REFUSED(params->device_type = "a:b", "letters, digits and underscores");
  CHECK_REFUSED(params->interface->initialize = [] { return C_ERROR; }, "initialize failed");
  CHECK_REFUSED(
      params->interface->get_device_count =
          [](size_t* count) {
            *count = 500;
            return C_SUCCESS;
          },
      "500 devices");
  CHECK_REFUSED(
      params->interface->get_device_list =
          [](size_t* ids) {
            *ids = 128;
            return C_SUCCESS;
          },
      "device id 128");
}

TEST_CASE("an init function that throws or gives up is refused with its words") {
  CHECK_REFUSED(throw std::logic_error("no licence"), "no licence");
  CHECK_REFUSED(throw_an_int(), "unknown type");
  CHECK_REFUSED(PD_SetError(PD_ERROR_DEVICE, "no driver"), "no driver");
  CHECK_FAILS(load_cpp_plugin([](pd::Plugin&) { throw std::logic_error("wrapped"); }), PLUGIN,
              "wrapped");
  CHECK_FAILS(load_cpp_plugin([](pd::Plugin&) {}), PLUGIN, "no device, op or kernel");
}

TEST_CASE("a bad signature or kernel is refused") {
  CHECK_REFUSED(add_signature("f(Tensor x)"), "expected name(arguments) -> (outputs)");
  CHECK_REFUSED(add_signature("f(Tensr x) -> ()"), "unknown kind 'Tensr'");
  CHECK_REFUSED(add_signature("f(Tensor) -> ()"), "a kind and a name");
  CHECK_REFUSED(add_signature("f(int n, Tensor x) -> ()"), "before the attributes");
  CHECK_REFUSED(add_signature("f(Tensor x) -> (Tensor x)"), "two arguments are named 'x'");
  CHECK_REFUSED(add_signature("f() -> (int n)"), "must be a Tensor, Tensor? or Tensor[]");
  CHECK_REFUSED(add_signature("f(int n = 1.5) -> ()"), "the default of 'n'");
  CHECK_REFUSED(add_signature(nullptr), "signature is null");
  CHECK_REFUSED(add_kernel("k", {}, {}, {}, nullptr), "kernel function is null");
  CHECK_REFUSED(add_kernel("k", {}, {PD_ARG_TYPE_FLOAT16}, {}, do_nothing),
                "no attribute can have");
  CHECK_REFUSED(add_kernel("spoiled_op", {}, {PD_ARG_TYPE_BOOL}, {}, do_nothing),
                "spoiled_op(bool attr0)", "spoiled_op()");
  CHECK_REFUSED(PD_RegisterPhiKernel("k", "spoild", PD_DTYPE_BOOL, PD_LAYOUT_ANY, 0, nullptr, 0,
                                     nullptr, 0, nullptr, nullptr, do_nothing, nullptr),
                "'spoild'", "did you mean 'spoiled'");
}

TEST_CASE("a kernel's argument definitions are made once, knowing its key") {
  static std::vector<std::pair<PD_DataType, PD_DataLayout>> keys;
  load_c_plugin([](CustomRuntimeParams*) {
    const auto define = [](const PD_KernelKey* key, PD_Kernel*) {
      keys.emplace_back(checked(PD_KernelKeyGetDataType, const_cast<PD_KernelKey*>(key)),
                        checked(PD_KernelKeyGetLayout, const_cast<PD_KernelKey*>(key)));
    };
    PD_RegisterPhiKernel("keyed", "cpu", PD_DTYPE_INT16, PD_LAYOUT_NHWC, 0, nullptr, 0, nullptr, 0,
                         nullptr, define, do_nothing, nullptr);
  });
  CHECK(keys == decltype(keys){{PD_DTYPE_INT16, PD_LAYOUT_NHWC}});
  CHECK_REFUSED(pd::Plugin(*params).kernel<idle>("k", pd::KernelOptions().input(0, PD_DTYPE_INT8)),
                "the kernel has no input 0");
}

TEST_CASE("a kernel whose arguments differ from the op's is set aside with a warning") {
  const CapturedStderr captured;
  const PD_PluginInfo& info = load_c_plugin([](CustomRuntimeParams*) {
    add_kernel("fill", {}, {PD_ARG_TYPE_SCALAR}, {PD_ARG_TYPE_TENSOR}, do_nothing);
  });
  CHECK(info.kernel_count == 0);
  CHECK(contains(captured.text(), "set aside"));
}

TEST_CASE("a plugin that finds no hardware loads, and says why") {
  const PD_PluginInfo& info = load_c_plugin([](CustomRuntimeParams* params) {
    add_device(params, "absent");
    params->interface->get_device_count = [](size_t* count) {
      *count = 0;
      PD_SetError(PD_ERROR_DEVICE, "no card in the slot");
      return C_SUCCESS;
    };
  });
  CHECK(info.device_count == 0);
  CHECK_FAILS(pd::Place("absent"), NOT_FOUND, "no card in the slot");
}

TEST_CASE("the catalog describes a plugin and its kernels") {
  const PD_PluginInfo& sim = pd::load_plugin("sim");
  CHECK(std::string(sim.device_type) == "sim");
  CHECK(sim.device_count == 2);
  CHECK(&pd::load_plugin(sim.path) == &sim);
  CHECK(std::count_if(sim.kernels, sim.kernels + sim.kernel_count, [](const PD_KernelInfo* kernel) {
          return std::string(kernel->op) == "cast" && std::string(kernel->device_type) == "sim";
        }) == 17);
  CHECK(pd::Place("sim") == pd::Place("sim:0"));
  CHECK(pd::Place("sim:1").id() == 1);
  CHECK(pd::Place("cpu").is_host());
}

TEST_CASE("an unknown name gets the nearest as a suggestion") {
  CHECK_FAILS(pd::call("trnspose", {}), NOT_FOUND, "'trnspose'", "did you mean 'transpose'");
  CHECK_FAILS(pd::Place("sin:0"), NOT_FOUND, "did you mean 'sim'", "as libpdplug_NAME.so in /");
  CHECK_FAILS(pd::Place("sim:2"), NOT_FOUND, "sim:0, sim:1");
  for (const char* name : {"", "sim:", "sim:-1", "sim:0x", "sim:4294967296"})
    CHECK_FAILS(pd::Place(name), NOT_FOUND, "there is no device");
  CHECK_FAILS(pd::load_plugin("simm"), NOT_FOUND, "did you mean 'sim'");
  CHECK_FAILS(checked(PD_DataTypeFromName, "bfloat_16"), WRONG_TYPE, "did you mean 'bfloat16'");

  std::string accents;
  while (accents.size() < 1000) accents += "\xc3\xa9";
  CHECK_FAILS(pd::call(accents.c_str(), {}), NOT_FOUND, "\xc3\xa9...'");
}

TEST_CASE("plugins are found through the search path, never in the current folder") {
  const InlinePlugin plugin([](CustomRuntimeParams* params) { add_device(params, "blank"); });
  const fs::path folder = fs::path(plugin.path).parent_path();
  const fs::path previous = fs::current_path();
  fs::current_path(folder);
  for (const char* setting : {static_cast<const char*>(nullptr), "", ":", "/no/such/folder::"}) {
    const ScopedEnv path("PDPLUG_PLUGIN_PATH", setting);
    CHECK_FAILS(pd::load_plugin("blank"), NOT_FOUND, "no plugin 'blank'");
    CHECK_FAILS(pd::Place("blank"), NOT_FOUND, "no device 'blank'");
    CHECK_FAILS(pd::Place("libpdplug_blank.so"), NOT_FOUND, "no device");
  }
  fs::current_path(previous);
  const ScopedEnv path("PDPLUG_PLUGIN_PATH", ("/no/such/folder:" + folder.string()).c_str());
  CHECK(std::string(pd::Place("blank").name()) == "blank:0");
}

TEST_CASE("an added folder is searched, after the bundled plugins") {
  const std::string folder = new_folder();
  fs::copy_file(fixture("no_entry"), folder + "/libpdplug_added.so");
  fs::copy_file(fixture("no_entry"), folder + "/libpdplug_sim.so");
  CHECK_FAILS(pd::load_plugin("added"), NOT_FOUND, "no plugin 'added'");
  checked(PD_AddPluginFolder, folder.c_str());
  CHECK_FAILS(pd::load_plugin("added"), PLUGIN, "libpdplug_added.so: it exports neither");
  CHECK(pd::load_plugin("sim").device_count == 2);
  CHECK_FAILS(checked(PD_AddPluginFolder, (folder + "/libpdplug_sim.so").c_str()), NOT_FOUND,
              "not a folder");
  fs::remove_all(folder);
  CHECK_FAILS(checked(PD_AddPluginFolder, folder.c_str()), NOT_FOUND, "No such file");
}

TEST_CASE("inference whose parameters are not the kernel's is refused at load") {
  const auto init = [](pd::Plugin& plugin) {
    plugin.op<infer_with_int>("mismatched (float a) -> ()");
    plugin.kernel<idle_with_float>("mismatched");
  };
  CHECK_FAILS(load_cpp_plugin(init), PLUGIN, "mismatched (float a)", "different attributes");
}

TEST_CASE("a device that is declared after its kernels is refused with that cause") {
  struct Late {
    void copy_to_device(void*, const void*, size_t) {}
    void copy_to_host(void*, const void*, size_t) {}
    void* allocate(size_t) { return nullptr; }
    void deallocate(void*, size_t) {}
  };
  const auto init = [](pd::Plugin& plugin) {
    plugin.kernel<idle>("early");
    plugin.kernel<idle>("early", pd::KernelOptions().on("cpu"));
    plugin.device<Late>("late");
  };
  CHECK_FAILS(load_cpp_plugin(init), PLUGIN, "declare the device before its kernels");
}

TEST_CASE("a plugin's code outlives its file and every handle to it") {
  const std::string path = new_folder() + "/copy.so";
  fs::copy_file(fixture("counter_a"), path);
  const pd::BoundOp first = [&] {
    pd::load_plugin(path);
    return pd::BoundOp("counter_a", pd::Place::host(), PD_DTYPE_INT64);
  }();
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
  REQUIRE(handle != nullptr);
  dlclose(handle);
  dlclose(handle);
  fs::remove(path);
  Tensor count(pd::Place::host(), PD_DTYPE_INT64, {});
  for (int i = 0; i < 3; ++i) first({}, {count});
  CHECK(*count.data<int64_t>() == 3);

  // The other plugin has an inline function of the same name, and a static of its own in it.
  pd::load_plugin(fixture("counter_b"));
  pd::call_into("counter_b", {}, {}, {count});
  CHECK(*count.data<int64_t>() == 1);
}

TEST_CASE("a plugin that imports the C API registers from its constructors, and is loaded once") {
  const PD_PluginInfo& plugin = pd::load_plugin(fixture("unbound"));
  CHECK(&pd::load_plugin(fixture("unbound")) == &plugin);
  CHECK(std::string(plugin.name) == "libpdplug_unbound");
  Tensor out(pd::Place::host(), PD_DTYPE_FLOAT32, {3});
  pd::call_into("unbound_share", {counting({3}, "cpu")}, {}, {out});
  CHECK(values(out) == Floats{0, 1, 2});
}

TEST_CASE("a plugin that another host has bound is loaded again, apart from it") {
  const std::string path = new_folder() + "/taken.so";
  fs::copy_file(fixture("taken"), path);
  void* theirs = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto entry = reinterpret_cast<decltype(&pdplug_plugin_descriptor)>(
      dlsym(theirs, "pdplug_plugin_descriptor"));
  REQUIRE(entry()->bind([](const char*) -> PD_AnyFunction { return std::abort; }));
  pd::load_plugin(path);
  Tensor count(pd::Place::host(), PD_DTYPE_INT64, {});
  pd::call_into("taken", {}, {}, {count});
  CHECK(*count.data<int64_t>() == 1);
}
