/* The device and stream on which a kernel runs. */
#ifndef PDPLUG_DEVICE_CONTEXT_H
#define PDPLUG_DEVICE_CONTEXT_H

#include <pdplug/device_interface.h>
#include <pdplug/tensor.h>

PD_DETAIL_BEGIN_C

/* Owned by the host, and valid until the kernel that received it returns. */
typedef struct PD_DeviceContext PD_DeviceContext;

/* The stream on which to queue the kernel's work; NULL on a device without streams. */
PD_Stream PD_DeviceContextGetStream(const PD_DeviceContext* context, PD_Status* status);

/* Sets the tensor's dtype, makes sure that it has storage on this device for its dims (and for at
 * least `size` bytes, which may be 0), and returns its data pointer. Storage that already serves is
 * kept. A NULL `context` means host memory. The tensor owns the storage. */
void* PD_DeviceContextAllocateTensor(const PD_DeviceContext* context, PD_Tensor* tensor,
                                     size_t size, PD_DataType dtype, PD_Status* status);

/* The device's random generator. Each GetRandom gives the next number that follows from the seed.
 */
void PD_DeviceContextSetSeed(const PD_DeviceContext* context, uint64_t seed, PD_Status* status);
uint64_t PD_DeviceContextGetSeed(const PD_DeviceContext* context, PD_Status* status);
uint64_t PD_DeviceContextGetRandom(const PD_DeviceContext* context, PD_Status* status);

/* What a framework with a generator and a cache of its own lends to the calls that it makes. Each
 * callback may be NULL, and is given `user`. Since 1.1. */
typedef struct PD_FrameworkHooks {
  size_t size;
  void* user;

  /* Gives the numbers of GetRandom, and the device's generator is left as it is. */
  uint64_t (*next_random)(void* user);

  /* Gives cached memory back to the driver. It is called, with no lock held, when a device has no
   * room even after the runtime's own cache has been emptied. The allocation is then tried again.
   */
  void (*release_memory)(void* user);
} PD_FrameworkHooks;

/* Applies `hooks` to the calling thread's later calls; NULL ends that. They stay the caller's, and
 * must be valid until then. Since 1.1. */
void PD_SetFrameworkHooks(const PD_FrameworkHooks* hooks);

PD_DETAIL_END_C
#endif
