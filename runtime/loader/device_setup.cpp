#include "loader/device_setup.hpp"

#include <numeric>

#include "verify/verify.hpp"

namespace pdplug {

void check_callbacks(const DeviceType& type) {
  std::vector<const char*> missing;
#define PD_REQUIRE(holder, callback) \
  if (!(holder).callback) missing.push_back(#callback)
  const C_DeviceInterface& table = type.table;
  PD_REQUIRE(table, device_memory_allocate);
  PD_REQUIRE(table, device_memory_deallocate);
  PD_REQUIRE(table, memory_copy_h2d);
  PD_REQUIRE(table, memory_copy_d2h);
  if (table.create_stream) {
    PD_REQUIRE(table, destroy_stream);
    PD_REQUIRE(table, synchronize_stream);
    PD_REQUIRE(table, synchronize_device);
    PD_REQUIRE(table, create_event);
    PD_REQUIRE(table, record_event);
    PD_REQUIRE(table, synchronize_event);
    PD_REQUIRE(table, destroy_event);
  }
  if (table.host_memory_allocate) PD_REQUIRE(table, host_memory_deallocate);
  if (type.extension.stream_allocate) PD_REQUIRE(type.extension, stream_deallocate);
  if (type.extension.stream_deallocate) PD_REQUIRE(type.extension, stream_allocate);
  const PD_DeviceExtension& extension = type.extension;
  if (extension.begin_capture || extension.end_capture || extension.launch_graph ||
      extension.destroy_graph) {
    PD_REQUIRE(table, create_stream);
    PD_REQUIRE(extension, begin_capture);
    PD_REQUIRE(extension, end_capture);
    PD_REQUIRE(extension, launch_graph);
    PD_REQUIRE(extension, destroy_graph);
  }
  if (extension.create_timing_event || extension.get_elapsed_seconds) {
    PD_REQUIRE(table, create_stream);
    PD_REQUIRE(extension, create_timing_event);
    PD_REQUIRE(extension, get_elapsed_seconds);
  }
  if (extension.make_communicator_id || extension.create_communicator ||
      extension.abort_communicator || extension.destroy_communicator || extension.all_reduce ||
      extension.all_gather || extension.reduce_scatter || extension.broadcast ||
      extension.all_to_all || extension.send_and_receive) {
    PD_REQUIRE(table, create_stream);
    PD_REQUIRE(table, query_event);  // for the watchdog
    PD_REQUIRE(extension, make_communicator_id);
    PD_REQUIRE(extension, create_communicator);
    PD_REQUIRE(extension, abort_communicator);
    PD_REQUIRE(extension, destroy_communicator);
    PD_REQUIRE(extension, all_reduce);
    PD_REQUIRE(extension, all_gather);
    PD_REQUIRE(extension, reduce_scatter);
    PD_REQUIRE(extension, broadcast);
    PD_REQUIRE(extension, send_and_receive);
  }
#undef PD_REQUIRE
  if (!missing.empty())
    fail(PD_ERROR_PLUGIN, "its device lacks the required callback",
         missing.size() == 1 ? " " : "s ", join(missing));
}

void discover_devices(DeviceType& type) {
  constexpr size_t kMaxDevices = 128;  // PD_PlaceGetDeviceId gives an int8_t
  verify::read_setting();
  const C_DeviceInterface& table = type.table;
  if (table.initialize)
    Device::check(type.name, "initialize", Device::run_callback(table.initialize));

  size_t count = 1;
  if (table.get_device_count) {
    const Device::Outcome outcome =
        Device::run_callback([&] { return table.get_device_count(&count); });
    Device::check(type.name, "get_device_count", outcome);
    if (count == 0 && outcome.reason) type.no_device_reason = outcome.reason->what();
  }
  if (count > kMaxDevices)
    fail(PD_ERROR_PLUGIN, "it reports ", count, " devices; the limit is ", kMaxDevices);

  std::array<size_t, kMaxDevices> ids{};
  std::iota(ids.begin(), ids.end(), 0);
  if (table.get_device_list && count > 0) {
    Device::check(type.name, "get_device_list",
                  Device::run_callback([&] { return table.get_device_list(ids.data()); }));
  }
  const size_t first_serial = all_devices().size();
  for (size_t i = 0; i < count; ++i) {
    if (ids[i] >= kMaxDevices || std::count(ids.begin(), ids.begin() + i, ids[i]) > 0) {
      fail(PD_ERROR_PLUGIN, "it reports the device id ", ids[i],
           "; ids must be distinct and below ", kMaxDevices);
    }
    type.devices.push_back(std::make_unique<Device>(type, static_cast<int>(ids[i]),
                                                    static_cast<uint32_t>(first_serial + i)));
  }
}

}  // namespace pdplug
