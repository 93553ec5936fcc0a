#include "guard.hpp"

void PD_PlaceGetProperties(PD_Place*, PD_DeviceProperties*, PD_Status*) {}

bool PD_PlaceHasDataType(PD_Place*, PD_DataType, PD_Status*) { return {}; }

bool PD_PlaceHasTimers(PD_Place*, PD_Status*) { return {}; }

PD_Timestamp* PD_NewTimestamp(PD_Place*, PD_Stream, PD_Status*) { return {}; }

void PD_DeleteTimestamp(PD_Timestamp*) {}

double PD_TimestampGetSecondsSince(const PD_Timestamp*, const PD_Timestamp*, PD_Status*) {
  return {};
}
