// What a device's hardware is and has, with the answers for a plugin that does not say.
#include "guard.hpp"

#include <unistd.h>

#include "dispatch/registry.hpp"
#include "loader/loader.hpp"

using namespace pdplug;

namespace {

PD_DeviceProperties properties_of(Device& device) {
  PD_DeviceProperties properties{};
  properties.size = sizeof properties;
  if (device.is_host()) {
    const auto figure = [](int name) { return static_cast<uint64_t>(std::max(sysconf(name), 0L)); };
    properties.total_memory = figure(_SC_PHYS_PAGES) * figure(_SC_PAGESIZE);
    properties.compute_units = static_cast<uint32_t>(figure(_SC_NPROCESSORS_ONLN));
  } else if (const auto ask = device.extension().get_properties) {
    device.call_unstarted("get_properties", ask, &properties);
  } else if (const auto ask_memory = device.table().device_memory_stats) {
    size_t total_bytes = 0, free_bytes = 0;
    started(device).call("device_memory_stats", ask_memory, &total_bytes, &free_bytes);
    properties.total_memory = total_bytes;
  }
  return properties;
}

bool has_arithmetic_kernel(const Device& device, PD_DataType dtype) {
  if (device.is_host()) load_cpu_plugin_once();
  for (const char* op : {"pdplug::add", "pdplug::multiply", "pdplug::matmul"}) {
    if (find_op(op).find_kernel(device.type(), dtype, PD_LAYOUT_NCHW)) return true;
  }
  return false;
}

}  // namespace

void PD_PlaceGetProperties(PD_Place* place, PD_DeviceProperties* properties, PD_Status* status) {
  PD_GUARD(status) {
    Device& device = device_of(PD_NEED(place));
    entry.fill(PD_NEED(properties), properties_of(device), "properties");
  };
}

bool PD_PlaceHasDataType(PD_Place* place, PD_DataType dtype, PD_Status* status) {
  PD_GUARD(status) {
    const Device& device = device_of(PD_NEED(place));
    check_dtype(dtype);
    const auto ask = device.extension().has_dtype;
    if (!ask) return has_arithmetic_kernel(device, dtype);
    bool has = false;
    device.call_unstarted("has_dtype", ask, dtype, &has);
    return has;
  };
}

bool PD_PlaceHasTimers(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) { return device_of(PD_NEED(place)).type().has_timers(); };
}
