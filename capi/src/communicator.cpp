// Communicators and their collectives.
#include "guard.hpp"

#include "collectives/operations.hpp"

using namespace pdplug;

bool PD_PlaceHasCollectives(PD_Place* place, PD_Status* status) {
  PD_GUARD(status) { return has_collectives(device_of(PD_NEED(place))); };
}

void PD_PlaceMakeCommunicatorId(PD_Place* place, void* id, PD_Status* status) {
  PD_GUARD(status) {
    Device& device = device_of(PD_NEED(place));
    make_communicator_id(device, &entry.need(static_cast<char*>(id), "id"));
  };
}

PD_Communicator* PD_NewCommunicator(PD_Place* place, const void* id, int32_t rank,
                                    int32_t rank_count, double timeout_seconds, PD_Status* status) {
  PD_GUARD(status) {
    Device& device = device_of(PD_NEED(place));
    return new PD_Communicator(device, &entry.need(static_cast<const char*>(id), "id"), rank,
                               rank_count, timeout_seconds);
  };
}

void PD_DeleteCommunicator(PD_Communicator* communicator) { delete communicator; }

void PD_CommunicatorAbort(PD_Communicator* communicator, PD_Status* status) {
  PD_GUARD(status) {
    PD_NEED(communicator).watchdog().abort(Error(PD_ERROR_DEVICE, "the program asked for that"));
  };
}

void PD_CommunicatorCheck(PD_Communicator* communicator, PD_Status* status) {
  PD_GUARD(status) { PD_NEED(communicator).watchdog().check(); };
}

void PD_CommunicatorAllReduce(PD_Communicator* communicator, PD_Tensor* out, const PD_Tensor* in,
                              PD_ReduceOp op, PD_Status* status) {
  PD_GUARD(status) {
    collectives::all_reduce(PD_NEED(communicator), PD_NEED(out), PD_NEED(in), op);
  };
}

void PD_CommunicatorAllGather(PD_Communicator* communicator, PD_Tensor* out, const PD_Tensor* in,
                              PD_Status* status) {
  PD_GUARD(status) { collectives::all_gather(PD_NEED(communicator), PD_NEED(out), PD_NEED(in)); };
}

void PD_CommunicatorReduceScatter(PD_Communicator* communicator, PD_Tensor* out,
                                  const PD_Tensor* in, PD_ReduceOp op, PD_Status* status) {
  PD_GUARD(status) {
    collectives::reduce_scatter(PD_NEED(communicator), PD_NEED(out), PD_NEED(in), op);
  };
}

void PD_CommunicatorBroadcast(PD_Communicator* communicator, PD_Tensor* tensor, int32_t root,
                              PD_Status* status) {
  PD_GUARD(status) { collectives::broadcast(PD_NEED(communicator), PD_NEED(tensor), root); };
}

void PD_CommunicatorAllToAll(PD_Communicator* communicator, PD_Tensor* out, const PD_Tensor* in,
                             PD_Status* status) {
  PD_GUARD(status) { collectives::all_to_all(PD_NEED(communicator), PD_NEED(out), PD_NEED(in)); };
}

void PD_CommunicatorSendAndReceive(PD_Communicator* communicator, PD_Tensor* const* sends,
                                   const int32_t* send_peers, size_t send_count,
                                   PD_Tensor* const* receives, const int32_t* receive_peers,
                                   size_t receive_count, PD_Status* status) {
  PD_GUARD(status) {
    collectives::send_and_receive(
        PD_NEED(communicator), PD_ARRAY(sends, send_count), PD_ARRAY(send_peers, send_count),
        PD_ARRAY(receives, receive_count), PD_ARRAY(receive_peers, receive_count));
  };
}
