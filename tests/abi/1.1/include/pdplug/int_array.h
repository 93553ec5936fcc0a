/* A list of integers, such as a shape, that a kernel receives. */
#ifndef PDPLUG_INT_ARRAY_H
#define PDPLUG_INT_ARRAY_H

#include <pdplug/list.h>

PD_DETAIL_BEGIN_C

/* Owned by the host, and valid until the kernel or inference function that received it returns. */
typedef struct PD_IntArray PD_IntArray;

/* A list of int64_t, borrowed from the array. */
PD_List PD_IntArrayGetDataPointer(PD_IntArray* array);
size_t PD_IntArrayGetElementCount(PD_IntArray* array);

PD_DETAIL_END_C
#endif
