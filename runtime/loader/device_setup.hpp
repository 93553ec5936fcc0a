// Accepting a plugin's device table.
#pragma once

#include "device/device.hpp"

namespace pdplug {

// Fails, naming them all, if callbacks that are needed are missing.
void check_callbacks(const DeviceType& type);

// Starts the driver and asks it for its devices.
void discover_devices(DeviceType& type);

}  // namespace pdplug
