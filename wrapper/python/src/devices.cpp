#include "devices.hpp"

#include <cstring>

#include "names.hpp"
#include "torch_adapter.hpp"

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

nb::list device_dtypes(nb::handle device) {
  const pd::Place place = to_place(device);
  nb::list names;
#define PD_ADD_IF_IT_HAS(dtype, name, size) \
  if (place.has_dtype(dtype)) names.append(name);
  PD_FOR_EACH_DTYPE(PD_ADD_IF_IT_HAS)
#undef PD_ADD_IF_IT_HAS
  return names;
}

nb::dict device_properties(nb::handle device) {
  const pd::Place place = to_place(device);
  const auto [description, properties] = [&] {
    const WithoutGil unlocked;
    return std::pair(std::string(place.description()), place.properties());
  }();
  nb::dict result;
  result["name"] = place.name();
  result["description"] = owned(PyUnicode_DecodeUTF8(
      description.data(), static_cast<Py_ssize_t>(description.size()), "replace"));
  result["total_memory"] = properties.total_memory;
  result["compute_units"] = properties.compute_units;
  result["major"] = properties.major;
  result["minor"] = properties.minor;
  result["dtypes"] = device_dtypes(device);
  result["has_timers"] = pd::checked(PD_PlaceHasTimers, place.handle());
  result["has_collectives"] = pd::checked(PD_PlaceHasCollectives, place.handle());
  return result;
}

// None stands for every loaded device, without naming any.
void on_one_or_all(nb::handle device, void (pd::Place::*wait)() const) {
  const std::vector<pd::Place> places =
      device.is_none() ? pd::places() : std::vector{to_place(device)};
  const WithoutGil unlocked;
  for (const pd::Place& place : places) (place.*wait)();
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

nb::list composites_run() {
  nb::list all;
  const auto add = [](const PD_CompositeUse* use, void* list) {
    nb::dict row;
    row["op"] = use->op;
    row["device_type"] = use->device_type;
    row["dtype"] = PD_DataTypeGetName(use->dtype);
    row["calls"] = use->calls;
    row["launches"] = use->launches;
    static_cast<nb::list*>(list)->append(row);
  };
  pd::checked(PD_VisitCompositeUses, +add, &all);
  return all;
}

}  // namespace

void bind_devices(nb::module_& module) {
  using namespace nb::literals;
  module.def("load_plugin", [](const nb::bytes& plugin) {
    const std::string path(plugin.c_str(), plugin.size());
    pd::require(path.find('\0') == std::string::npos, "the path holds a null character");
    note_loaded_plugin(*with_installed_plugins(PD_ERROR_NOT_FOUND, [&] {
      const WithoutGil unlocked;
      return pd::checked(PD_LoadPlugin, path.c_str());
    }));
  });
  module.def("add_plugin_folder", [](const nb::bytes& folder) {
    const char* path = folder.c_str();
    const WithoutGil unlocked;
    pd::checked(PD_AddPluginFolder, path);
  });
  module.def("load_all_plugins", [](bool with_simulator) {
    python_function("pdplug._installed", "add_to_search")();
    const WithoutGil unlocked;
    pd::checked(with_simulator ? PD_LoadAllPlugins : PD_LoadHardwarePlugins);
  });
  module.def("loaded_devices", [] {
    nb::list names;
    for (const pd::Place place : pd::places()) names.append(place.name());
    return names;
  });
  module.def("device_name", [](nb::handle device) { return to_place(device).name(); });
  module.def(
      "synchronize", [](nb::handle device) { on_one_or_all(device, &pd::Place::synchronize); },
      nb::arg().none());
  module.def(
      "empty_cache", [](nb::handle device) { on_one_or_all(device, &pd::Place::empty_cache); },
      nb::arg().none());
  module.def("missed_kernels", missed_kernels);
  module.def("composites_run", composites_run);
  module.def("clear_missed_kernels", [] { pd::checked(PD_ClearMissedKernels); });
  module.def("device_dtypes", device_dtypes);
  module.def("device_properties", device_properties, "device"_a,
             "What a device's hardware is and has. A figure that its plugin does not give is 0.");
  module.def("memory_stats", memory_stats, "device"_a,
             "The figures of a device's caching allocator. Sizes are in bytes.");
}

}  // namespace pdplug::python
