// What falling back has cost this process, kernel by kernel.
#pragma once

#include "core/text.hpp"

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
void clear_missed_kernels();

// Has the list printed on stderr as the process ends, once however often this is called.
void report_missed_kernels_at_exit();

}  // namespace pdplug
