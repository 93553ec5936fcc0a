#include "guard.hpp"

void PD_PlaceMakeCommunicatorId(PD_Place*, void*, PD_Status*) {}

PD_Communicator* PD_NewCommunicator(PD_Place*, const void*, int32_t, int32_t, double, PD_Status*) {
  return {};
}

void PD_DeleteCommunicator(PD_Communicator*) {}

void PD_CommunicatorAbort(PD_Communicator*, PD_Status*) {}

void PD_CommunicatorCheck(PD_Communicator*, PD_Status*) {}

void PD_CommunicatorAllReduce(PD_Communicator*, PD_Tensor*, const PD_Tensor*, PD_ReduceOp,
                              PD_Status*) {}

void PD_CommunicatorAllGather(PD_Communicator*, PD_Tensor*, const PD_Tensor*, PD_Status*) {}

void PD_CommunicatorReduceScatter(PD_Communicator*, PD_Tensor*, const PD_Tensor*, PD_ReduceOp,
                                  PD_Status*) {}

void PD_CommunicatorBroadcast(PD_Communicator*, PD_Tensor*, int32_t, PD_Status*) {}

void PD_CommunicatorAllToAll(PD_Communicator*, PD_Tensor*, const PD_Tensor*, PD_Status*) {}

void PD_CommunicatorSendAndReceive(PD_Communicator*, PD_Tensor* const*, const int32_t*, size_t,
                                   PD_Tensor* const*, const int32_t*, size_t, PD_Status*) {}

bool PD_PlaceHasCollectives(PD_Place*, PD_Status*) { return {}; }
