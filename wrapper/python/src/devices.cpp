#include "devices.hpp"

#include <cstring>

#include "names.hpp"

namespace pdplug::python {
namespace {

nb::dict memory_stats(nb::handle device) {
  const pd::Place place = to_place(device);
  const PD_MemoryStats stats = [&] {
    const WithoutGil unlocked;
    return place.memory_stats();
  }();
  nb::dict result;
  result["allocated"] = stats.allocated;
  result["peak_allocated"] = stats.peak_allocated;
  result["reserved"] = stats.reserved;
  result["peak_reserved"] = stats.peak_reserved;
  result["cache_hits"] = stats.cache_hits;
  result["cache_misses"] = stats.cache_misses;
  result["retries"] = stats.retries;
  result["device_total"] = stats.device_total;
  result["device_free"] = stats.device_free;
  return result;
}

nb::list missed_kernels() {
  nb::list all;
  const auto add = [](const PD_MissedKernel* missed, void* list) {
    nb::dict row;
    row["op"] = owned(PyUnicode_DecodeUTF8(missed->op, std::strlen(missed->op), "replace"));
    row["device_type"] = missed->device_type;
    row["dtype"] = PD_DataTypeGetName(missed->dtype);
    row["calls"] = missed->calls;
    row["seconds"] = missed->seconds;
    static_cast<nb::list*>(list)->append(row);
  };
  pd::checked(PD_VisitMissedKernels, +add, &all);
  return all;
}

}  // namespace

void bind_devices(nb::module_& module) {
  using namespace nb::literals;
  module.def("load_plugin", [](const nb::bytes& plugin) {
    const std::string path(plugin.c_str(), plugin.size());
    pd::require(path.find('\0') == std::string::npos, "the path holds a null character");
    with_installed_plugins(PD_ERROR_NOT_FOUND, [&] {
      const WithoutGil unlocked;
      pd::load_plugin(path);
    });
  });
  module.def("add_plugin_folder", [](const nb::bytes& folder) {
    const char* path = folder.c_str();
    const WithoutGil unlocked;
    pd::checked(PD_AddPluginFolder, path);
  });
  module.def("load_all_plugins", [] {
    python_function("pdplug._installed", "add_to_search")();
    const WithoutGil unlocked;
    pd::checked(PD_LoadAllPlugins);
  });
  module.def("loaded_devices", [] {
    nb::list names;
    for (const pd::Place place : pd::places()) names.append(place.name());
    return names;
  });
  module.def("device_name", [](nb::handle device) { return to_place(device).name(); });
  module.def("synchronize", [](nb::handle device) {
    const pd::Place place = to_place(device);
    const WithoutGil unlocked;
    place.synchronize();
  });
  module.def("empty_cache", [](nb::handle device) {
    const pd::Place place = to_place(device);
    const WithoutGil unlocked;
    place.empty_cache();
  });
  module.def("missed_kernels", missed_kernels);
  module.def("clear_missed_kernels", [] { pd::checked(PD_ClearMissedKernels); });
  module.def("memory_stats", memory_stats, "device"_a,
             "The figures of a device's caching allocator. Sizes are in bytes.");
}

}  // namespace pdplug::python
