/* What a kernel says of its tensor arguments as it is registered. Every handle here belongs to the
 * host, and is valid until the `define_args` function that received it returns. */
#ifndef PDPLUG_KERNEL_DEF_H
#define PDPLUG_KERNEL_DEF_H

#include <pdplug/data_type.h>
#include <pdplug/list.h>

PD_DETAIL_BEGIN_C

typedef struct PD_Kernel PD_Kernel;
typedef struct PD_KernelKey PD_KernelKey;
typedef struct PD_KernelArgsDef PD_KernelArgsDef;
typedef struct PD_TensorArgDef PD_TensorArgDef;

PD_DataType PD_KernelKeyGetDataType(PD_KernelKey* key, PD_Status* status);
PD_DataLayout PD_KernelKeyGetLayout(PD_KernelKey* key, PD_Status* status);

PD_KernelArgsDef* PD_KernelGetArgsDef(PD_Kernel* kernel, PD_Status* status);

/* Lists of PD_TensorArgDef*, to be freed with PD_DeletePointerList. */
PD_List PD_KernelArgsDefGetInputArgDefs(PD_KernelArgsDef* args, PD_Status* status);
PD_List PD_KernelArgsDefGetOutputArgDefs(PD_KernelArgsDef* args, PD_Status* status);

/* An input of another dtype is cast to `dtype` before the kernel runs; an output is given `dtype`.
 * PD_DTYPE_UNDEFINED means that the kernel copes with any. */
void PD_TensorArgDefSetDataType(PD_TensorArgDef* arg, PD_DataType dtype, PD_Status* status);

/* An input of rank 4 or 5 in the other channel order is transposed to `layout` before the kernel
 * runs; an output is marked as being in `layout`. The default is the kernel's own layout. */
void PD_TensorArgDefSetDataLayout(PD_TensorArgDef* arg, PD_DataLayout layout, PD_Status* status);

PD_DETAIL_END_C
#endif
