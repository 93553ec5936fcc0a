#include "adapter/device_types.hpp"

#include <pdplug/detail/paddle_kernel_table.hpp>

#include "adapter/device.hpp"

namespace pd::paddle_adapter {

void check_against_other_devices(const char* device_type) {
  const auto has_type = glue::paddles<bool(const glue::String&)>(
      "_ZN3phi13DeviceManager13HasDeviceTypeERKNSt7__cxx1112basic_stringIcSt11char_"
      "traitsIcESaIcEEE");
  const auto types = glue::paddles<void*()>("_ZN3phi25CustomRegisteredDeviceMap8InstanceEv");
  const auto number_of = glue::paddles<size_t(void*, const glue::String&)>(
      "_ZN3phi25CustomRegisteredDeviceMap31GetOrRegisterGlobalDeviceTypeIdERKNSt7__cxx1112basic_"
      "stringIcSt11char_traitsIcESaIcEEE");
  if (!has_type || !types || !number_of) return;

  const size_t length = std::strlen(device_type);
  const glue::String name{device_type, length, {length, 0}};
  require(!has_type(name), "another file in CUSTOM_DEVICE_ROOT has given Paddle the device type '",
          device_type, "'; remove one of the two");

  // Paddle numbers the types from 1, as it loads them, and puts a graph's inputs on the first. It
  // then refuses the graph before any kernel runs, so this is the last chance to give the reason.
  if (number_of(types(), name) == 1) return;
  std::fprintf(
      stderr,
      "pdplug: warning: '%s' works only eagerly, because Paddle's static graphs allow only "
      "one device type, and it has loaded another first. A graph on it, as from to_static, "
      "fails with \"Only support cpu to gpu and gpu to cpu\". For graphs, give its plugin a "
      "folder of its own with `pdplug paddle-folder`, and name that in CUSTOM_DEVICE_ROOT\n",
      device_type);
}

}  // namespace pd::paddle_adapter
