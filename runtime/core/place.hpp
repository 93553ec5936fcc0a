// The identity of a device. Every place is a pdplug::Device, and none is ever freed.
#pragma once

#include <cstdint>
#include <string>

#include <pdplug/place.h>

struct PD_Place {
  std::string name;     // "cpu" or "sim:1"
  int id = 0;           // among the devices of its type
  uint32_t serial = 0;  // among all places; the host's is 0

  bool is_host() const { return serial == 0; }
};

namespace pdplug {
using Place = ::PD_Place;
}
