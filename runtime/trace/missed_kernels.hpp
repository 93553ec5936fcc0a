// What its devices' missing kernels have cost this process, in fallbacks and in composites.
#pragma once

#include "device/device.hpp"
#include "ops/schema.hpp"

namespace pdplug {

struct MissedKernel {
  std::string op;
  std::string device_type;
  PD_DataType dtype;
  uint64_t calls;
  double seconds;
};

void count_missed_kernel(std::string_view op, std::string_view device_type, PD_DataType dtype,
                         double seconds);

// Costliest first.
std::vector<MissedKernel> missed_kernels();

struct CompositeUse {
  const Schema* op;
  const DeviceType* device_type;
  PD_DataType dtype;
  uint64_t calls;
  uint64_t launches;
};

void count_composite(const CompositeUse& more);

// The first is the one whose kernel would save the most launches.
std::vector<CompositeUse> composite_uses();

void clear_missed_kernels();  // and the composites

// Has both lists printed on stderr as the process ends, once however often this is called.
void report_missed_kernels_at_exit();

}  // namespace pdplug
