// The version of the ABI, as every subcommand writes it.
#pragma once

#include "common/json.hpp"

namespace common {

struct AbiVersion {
  uint32_t major = 0;
  uint32_t minor = 0;

  std::string text() const { return std::to_string(major) + "." + std::to_string(minor); }
  Json json() const { return Json::object({{"major", major}, {"minor", minor}}); }
};

}  // namespace common
