// What the runtime passes to the verifier, the module in wrapper/tools/verify. The two are built
// and installed together, so this is no part of the ABI.
#pragma once

#include <pdplug/catalog.h>

namespace verifier_interface {

// A tensor on the host with the values and the strides of one that the kernel used.
struct Snapshot {
  size_t arg;  // its position among the op's inputs and then outputs; a list's items share one
  PD_Tensor* tensor;
};

// One launch of a device's kernel, which has finished. All of it is borrowed for the call below.
struct Launch {
  const char* folder;  // the absolute path that PDPLUG_VERIFY names
  const char* plugin;  // the name of the one that has the kernel
  const PD_KernelInfo* kernel;
  PD_DataType dtype;         // the one that the kernel was chosen for
  bool infers;               // whether the op has shape inference
  bool was_captured;         // it went into another library's graph, so there are no snapshots
  const char* const* attrs;  // the value of each of the op's attributes, as PD_VALUE_TEXT
  const Snapshot* inputs;    // from before the launch
  size_t input_count;
  const Snapshot* results;  // the inputs that it changed in place, and then its outputs
  size_t result_count;
};

// Returns null if the program may go on. Otherwise it returns why not, in a text that lasts as long
// as the process. It may be called on any thread, and does not throw.
using Verify = const char*(const Launch& launch);
inline constexpr const char* kVerifySymbol = "pdplug_verify_launch";

}  // namespace verifier_interface
