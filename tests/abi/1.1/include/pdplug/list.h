/* A counted array. The function that returns one names its element type and who frees it. */
#ifndef PDPLUG_LIST_H
#define PDPLUG_LIST_H

#include <pdplug/base.h>

PD_DETAIL_BEGIN_C

typedef struct PD_List {
  size_t size; /* elements, not bytes */
  void* data;
} PD_List;

/* Each frees the array of a list that the caller owns. Pointer elements are left alone. */
void PD_DeletePointerList(PD_List list);
void PD_DeleteUInt8List(PD_List list);
void PD_DeleteInt32List(PD_List list);
void PD_DeleteInt64List(PD_List list);
void PD_DeleteFloat32List(PD_List list);
void PD_DeleteFloat64List(PD_List list);

PD_DETAIL_END_C
#endif
