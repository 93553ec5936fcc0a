#include "device/device.hpp"

#include <charconv>

#include "device/event.hpp"
#include "device/exit_report.hpp"
#include "device/memory_pool.hpp"
#include "device/stream_set.hpp"

namespace pdplug {

Device::Device(DeviceType& type, int id, uint32_t serial)
    : Place{serial == 0 ? type.name : concat(type.name, ":", id), id, serial},
      type_(type),
      streams_(std::make_unique<StreamSet>(*this)),
      events_(std::make_unique<EventSet>(*this)),
      memory_(std::make_unique<MemoryPool>(*this, MemoryPool::Kind::kDevice)),
      pinned_memory_(std::make_unique<MemoryPool>(*this, MemoryPool::Kind::kPinned)) {}

Device::~Device() = default;

void Device::start_or_fail() {
  if (lost_to_fork()) {
    fail(PD_ERROR_DEVICE, name,
         " cannot be used after fork, because the parent process had already used it; "
         "start the child with exec or spawn, or fork before the first use");
  }
  if (!is_host()) type_.started_at_depth = process_depth.load();
  const std::lock_guard lock(starting_);
  if (started_) return;
  if (table().init_device && !initialised_) call_unstarted("init_device", table().init_device);
  initialised_ = true;
  streams_->create_default();
  if (type_.has_streams()) report_failures_at_exit();
  started_.store(true, std::memory_order_release);
}

const std::string& Device::description() {
  return description_.get([&] {
    char text[256] = "";
    if (extension().describe)
      call_unstarted("describe", extension().describe, text, sizeof text - 1);
    return std::make_unique<const std::string>(text);
  });
}

void Device::set_seed(uint64_t seed) {
  seed_ = seed;
  generator_ = seed;
}

// SplitMix64.
uint64_t Device::next_random() {
  uint64_t bits = generator_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

void Device::fail_callback(const std::string& who, const char* callback_name,
                           const Outcome& outcome) {
  if (outcome.reason)
    fail(outcome.reason->code(), who, ": ", callback_name, " failed: ", outcome.reason->what());
  fail(PD_ERROR_DEVICE, who, ": ", callback_name, " failed with status ",
       static_cast<int>(outcome.status));
}

Device& host_device() {
  static Lazy<DeviceType> host;
  const DeviceType& type = host.get([] {
    auto made = std::make_unique<DeviceType>();
    made->name = "cpu";
    made->devices.emplace_back(std::make_unique<Device>(*made, 0, 0))->start();
    return made;
  });
  return *type.devices[0];
}

Published<std::vector<DeviceType*>>& plugin_device_types() {
  static Published<std::vector<DeviceType*>> types;
  return types;
}

DeviceType* find_device_type(std::string_view name) {
  if (name == "cpu" || name == "CPU") return &host_device().type();  // Paddle's spelling too
  for (DeviceType* type : plugin_device_types().get()) {
    if (type->name == name) return type;
  }
  return nullptr;
}

std::vector<Device*> all_devices() {
  std::vector<Device*> devices{&host_device()};
  for (DeviceType* type : plugin_device_types().get()) {
    for (const auto& device : type->devices) devices.push_back(device.get());
  }
  return devices;
}

Device& find_device(std::string_view name) {
  const size_t colon = name.find(':');
  const DeviceType* type = find_device_type(name.substr(0, colon));
  if (type && type->devices.empty()) {
    fail(PD_ERROR_NOT_FOUND, "there is no device ", quote(name), ": ",
         type->no_device_reason.empty() ? "its plugin found no hardware" : type->no_device_reason);
  }
  if (type) {
    if (colon == std::string_view::npos) return *type->devices[0];
    int id = -1;
    const char* end = name.data() + name.size();
    const bool is_number = std::from_chars(name.data() + colon + 1, end, id).ptr == end;
    for (const auto& device : type->devices) {
      if (is_number && device->id == id) return *device;
    }
  }
  std::vector<std::string> names;
  for (const Device* device : all_devices()) names.push_back(device->name);
  fail(PD_ERROR_NOT_FOUND, "there is no device ", quote(name), " (there are ", join(names), ")",
       suggestion(name, names));
}

}  // namespace pdplug
