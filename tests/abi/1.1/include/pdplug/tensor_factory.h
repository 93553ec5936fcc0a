/* Making tensors. In each, NULL `strides` means row-major, and a NULL place means the host. */
#ifndef PDPLUG_TENSOR_FACTORY_H
#define PDPLUG_TENSOR_FACTORY_H

#include <pdplug/tensor.h>

PD_DETAIL_BEGIN_C

/* New, uninitialised storage, just large enough for the dims and strides. Host storage is aligned
 * to 64 bytes. Since 1.0. */
PD_Tensor* PD_NewTensorOn(PD_Place* place, PD_DataType dtype, int64_t rank, const int64_t* dims,
                          const int64_t* strides, PD_Status* status);

/* The same in host memory that the plugin of `place` has pinned, so that copies to and from its
 * devices can run in the background. `place` cannot be NULL, and one that cannot pin gives
 * PD_ERROR_UNSUPPORTED. Since 1.0. */
PD_Tensor* PD_NewTensorPinned(PD_Place* place, PD_DataType dtype, int64_t rank, const int64_t* dims,
                              const int64_t* strides, PD_Status* status);

/* A tensor on the caller's memory, with no copy; `data` is element (0, ..., 0). `flags` is 0 or
 * PD_TENSOR_READ_ONLY. On success, `release(owner)` runs exactly once, on any thread, when no
 * tensor and no queued work needs the memory. On failure it does not run. With a NULL `release` the
 * caller keeps the memory valid for that long. Since 1.0. */
PD_Tensor* PD_NewTensorFromMemory(PD_Place* place, PD_DataType dtype, int64_t rank,
                                  const int64_t* dims, const int64_t* strides, void* data,
                                  uint32_t flags, void (*release)(void* owner), void* owner,
                                  PD_Status* status);

/* Makes `tensor` what PD_NewTensorFromMemory would give with a NULL `release`. Other tensors on its
 * old storage keep that, and on failure nothing changes. This is for a host that wraps its own
 * buffers for each call: from a handle's second use on, that needs no allocation unless the
 * storage is shared or the stream has changed. Once the memory is gone, the handle may only be set
 * again or deleted. Since 1.0. */
void PD_TensorSetMemory(PD_Tensor* tensor, PD_Place* place, PD_DataType dtype, int64_t rank,
                        const int64_t* dims, const int64_t* strides, void* data, uint32_t flags,
                        PD_Status* status);

/* For memory that comes back from another library as a bare address. If `address` is in device
 * storage that pdplug allocated, the result is a uint8 tensor on all of that storage, so work on it
 * is ordered with all other work on the storage. Otherwise the result is NULL, and the call
 * succeeds. The memory must stay allocated until this returns. Since 1.1. */
PD_Tensor* PD_NewTensorOnStorageAt(PD_Place* place, const void* address, PD_Status* status);

/* Another tensor on the storage of `base`, `offset` bytes from the start of that storage. A view
 * that reaches outside the storage is refused. Since 1.0. */
PD_Tensor* PD_NewTensorAsStrided(const PD_Tensor* base, int64_t rank, const int64_t* dims,
                                 const int64_t* strides, int64_t offset, PD_Status* status);

/* One handle for several tensors, to pass where an op takes or gives a `Tensor[]`. It borrows the
 * tensors, which must outlive it. Free it with PD_DeleteTensor. Since 1.0. */
PD_Tensor* PD_NewTensorList(PD_Tensor* const* tensors, size_t count, PD_Status* status);

PD_DETAIL_END_C
#endif
