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

/* For a framework with generators of its own. On the calling thread, GetRandom then gives
 * `next(user)`, and the device's generator is left as it is. A NULL `next` ends that. `user` stays
 * the caller's, and must be valid until then. Since 1.1. */
void PD_SetRandomSource(uint64_t (*next)(void* user), void* user);

PD_DETAIL_END_C
#endif
