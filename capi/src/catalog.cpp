// Loading plugins, and listing plugins, ops and places.
#include "guard.hpp"

#include "dispatch/composite.hpp"
#include "loader/loader.hpp"

using namespace pdplug;

namespace {

struct NamedFunction {
  std::string_view name;
  PD_AnyFunction function;
};

#define PD_ROW(result, function, parameters, arguments) \
  {#function, reinterpret_cast<PD_AnyFunction>(function)},
const NamedFunction kApiFunctions[] = {PD_DETAIL_FOR_EACH_FUNCTION(PD_ROW, PD_ROW)};
#undef PD_ROW

}  // namespace

PD_AnyFunction pdplug::find_api_function(std::string_view name) noexcept {
  for (const NamedFunction& row : kApiFunctions) {
    if (row.name == name) return row.function;
  }
  return nullptr;
}

const PD_PluginInfo* PD_LoadPlugin(const char* plugin, PD_Status* status) {
  PD_GUARD(status) { return &load_plugin(PD_TEXT(plugin)).info(); };
}

void PD_AddPluginFolder(const char* folder, PD_Status* status) {
  PD_GUARD(status) { add_plugin_folder(PD_TEXT(folder)); };
}

void PD_LoadAllPlugins(PD_Status* status) {
  PD_GUARD(status) { load_all_plugins(Simulator::kLast); };
}

void PD_LoadHardwarePlugins(PD_Status* status) {
  PD_GUARD(status) { load_all_plugins(Simulator::kLeftOut); };
}

const PD_PluginInfo* PD_GetPluginAt(size_t index) {
  PD_GUARD(nullptr) {
    const auto& plugins = loaded_plugins();
    return index < plugins.size() ? &plugins[index]->info() : nullptr;
  };
}

const PD_OpInfo* PD_GetOpAt(size_t index) {
  PD_GUARD(nullptr) {
    const auto& ops = op_table().bare_names();
    return index < ops.size() ? &ops[index]->schema.info() : nullptr;
  };
}

const PD_OpInfo* PD_GetOp(const char* name, PD_Status* status) {
  PD_GUARD(status) { return &find_op(&PD_NEED(name)).schema.info(); };
}

const PD_OpInfo* PD_GetOpOn(const char* name, PD_Place* place, PD_Status* status) {
  PD_GUARD(status) {
    return &find_op(&PD_NEED(name)).meaning_on(device_or_host(place).type()).info();
  };
}

const PD_KernelInfo* PD_GetKernelOn(const char* op, PD_Place* place, PD_DataType dtype,
                                    PD_Status* status) {
  PD_GUARD(status) {
    load_cpu_plugin_once();
    check_dtype_or_undefined(dtype);
    const Op& named = find_op(&PD_NEED(op));
    const DeviceType& backend = device_or_host(place).type();
    const Kernel* kernel = named.find_kernel(backend, dtype, PD_LAYOUT_NCHW);
    if (!kernel) kernel = find_composite(named, backend, dtype);
    return kernel ? &kernel->info : nullptr;
  };
}

PD_Place* PD_GetPlace(const char* name, PD_Status* status) {
  PD_GUARD(status) { return &find_or_load_device(PD_TEXT(name)); };
}

PD_Place* PD_GetPlaceAt(size_t index) {
  PD_GUARD(nullptr)->PD_Place* {
    if (index == 0) return &host_device();  // the commonest by far, and it needs no list
    const auto devices = all_devices();
    return index < devices.size() ? devices[index] : nullptr;
  };
}

bool PD_PlaceIsHost(PD_Place* place) {
  PD_GUARD(nullptr) { return PD_NEED(place).is_host(); };
}

int8_t PD_PlaceGetDeviceId(PD_Place* place) {
  PD_GUARD(nullptr) { return static_cast<int8_t>(PD_NEED(place).id); };
}

const char* PD_PlaceGetName(PD_Place* place) {
  PD_GUARD(nullptr) { return PD_NEED(place).name.c_str(); };
}

const char* PD_PlaceGetDescription(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) { return device_of(PD_NEED(place)).description().c_str(); };
}
