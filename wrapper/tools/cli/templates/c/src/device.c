/* The device. Put your driver's calls here; for now its memory is the host's.
 *
 * A callback may be called from several threads at once. It fails by calling PD_SetError and
 * returning C_ERROR. <pdplug/device_interface.h> lists them all, streams and events included.
 */
#include "device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* C_FAILED if there is no room. The host caches blocks, and adds byte offsets to their addresses.
 */
static C_Status allocate(C_Device device, void** data, size_t bytes) {
  (void)device;
  *data = malloc(bytes);
  return *data ? C_SUCCESS : C_FAILED;
}

static C_Status deallocate(C_Device device, void* data, size_t bytes) {
  (void)device, (void)bytes;
  free(data);
  return C_SUCCESS;
}

static C_Status copy(C_Device device, void* dst, const void* src, size_t bytes) {
  (void)device;
  memcpy(dst, src, bytes);
  return C_SUCCESS;
}

static C_Status describe(C_Device device, char* text, size_t capacity) {
  (void)device;
  snprintf(text, capacity, "mydevice, in host memory");
  return C_SUCCESS;
}

void register_device(CustomRuntimeParams* params) {
  params->device_type = "mydevice";
  C_DeviceInterface* table = params->interface;
  table->device_memory_allocate = allocate;
  table->device_memory_deallocate = deallocate;
  table->memory_copy_h2d = copy;
  table->memory_copy_d2h = copy;

  /* The rest is optional. */
  table->memory_copy_d2d = copy;
  const PD_DeviceExtension extension = {.size = sizeof extension, .describe = describe};
  PD_RegisterDeviceExtension(&extension);
}
