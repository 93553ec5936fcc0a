// Running on the CPU what a device has no kernel for, as PDPLUG_FALLBACK allows.
#pragma once

#include "device/recorder.hpp"
#include "dispatch/registry.hpp"
#include "trace/trace.hpp"

namespace pdplug {

// Returns the host's kernel for an op that `device` lacks, with one warning per op, or fails. It
// never returns a kernel of another plugin's op of the same name.
const Kernel& fallback_kernel(const Op& op, const Device& device, PD_DataType dtype,
                              PD_DataLayout layout);

// What is next when a kernel has refused a call for `reason`: a composite, or else the host's
// kernel as above. Returns null if the host has none, or if falling back is forbidden.
const Kernel* kernel_after_refusal(const Kernel& refuser, const Device& device, PD_DataType dtype,
                                   std::string_view reason);

// The same warning or failure as fallback_kernel's, for an op of a framework's.
void permit_fallback(std::string_view op, const Device& device, PD_DataType dtype);

// Enters a fallback that has just ended in the report and the trace.
void count_fallback(std::string_view op, Device& device, PD_DataType dtype, double seconds);

// Runs `body`, which does the op on the CPU, and adds it to the report of missed kernels.
template <class Body>
void run_fallback(std::string_view op, Device& device, PD_DataType dtype, Body&& body) {
  refuse_if_recorded(device, "a fallback to the CPU");
  // Fetching the inputs would wait for earlier work anyway, and that time is not this op's.
  device.streams().current().synchronize();
  const trace::Time start = trace::now();
  body();
  const double seconds = std::chrono::duration<double>(trace::now() - start).count();
  quietly([&] { count_fallback(op, device, dtype, seconds); });
}

}  // namespace pdplug
