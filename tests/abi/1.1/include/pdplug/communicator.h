/* Collectives: work that devices in several processes do together, through the vendor's library.
 *
 * Each function below that takes tensors queues its work on the current stream, in order with other
 * work on their storage, and returns at once. Every rank must make the same calls in the same
 * order, with tensors of the same dtype and size. Tensors are on the communicator's place, may have
 * any strides, and count as rows of elements in row-major order. An output must have storage, and
 * may overlap an input. These calls cannot be recorded in a program.
 *
 * If a rank dies, or a collective is not done within the timeout, the communicator is aborted. The
 * failure is then reported as that of any queued work is, and later calls on it fail at once. A
 * call that fails has either queued nothing or aborted the communicator.
 */
#ifndef PDPLUG_COMMUNICATOR_H
#define PDPLUG_COMMUNICATOR_H

#include <pdplug/device_interface.h>
#include <pdplug/tensor.h>

PD_DETAIL_BEGIN_C

/* One device's membership of a group of ranks. Any thread may use it, one at a time. */
typedef struct PD_Communicator PD_Communicator;

/* Writes PD_COMMUNICATOR_ID_BYTES at `id`. One rank makes it, and the program takes it to the
 * others. A device without collectives gives PD_ERROR_UNSUPPORTED. Since 1.1. */
void PD_PlaceMakeCommunicatorId(PD_Place* place, void* id, PD_Status* status);

/* Blocks until all `rank_count` ranks have called this with one `id`, or fails after
 * `timeout_seconds`, which also limits each collective. The caller owns the result. Since 1.1. */
PD_Communicator* PD_NewCommunicator(PD_Place* place, const void* id, int32_t rank,
                                    int32_t rank_count, double timeout_seconds, PD_Status* status);

/* Waits for its queued work, for at most the timeout. NULL is allowed. Since 1.1. */
void PD_DeleteCommunicator(PD_Communicator* communicator);

/* Makes its unfinished work fail. It may be called while another thread uses the communicator.
 * Since 1.1. */
void PD_CommunicatorAbort(PD_Communicator* communicator, PD_Status* status);

/* Fails, without waiting, if the communicator has been aborted, and gives the cause. It may be
 * called while another thread uses the communicator. Since 1.1. */
void PD_CommunicatorCheck(PD_Communicator* communicator, PD_Status* status);

/* Each rank's `out` gets the elementwise reduction of all the ranks' `in`. Since 1.1. */
void PD_CommunicatorAllReduce(PD_Communicator* communicator, PD_Tensor* out, const PD_Tensor* in,
                              PD_ReduceOp op, PD_Status* status);

/* `out` gets each rank's `in`, in the order of the ranks. Since 1.1. */
void PD_CommunicatorAllGather(PD_Communicator* communicator, PD_Tensor* out, const PD_Tensor* in,
                              PD_Status* status);

/* `in` has an equal part for each rank, whose `out` gets the reduction of that part. Since 1.1. */
void PD_CommunicatorReduceScatter(PD_Communicator* communicator, PD_Tensor* out,
                                  const PD_Tensor* in, PD_ReduceOp op, PD_Status* status);

/* Each rank's `tensor` gets the values of the root's. Since 1.1. */
void PD_CommunicatorBroadcast(PD_Communicator* communicator, PD_Tensor* tensor, int32_t root,
                              PD_Status* status);

/* Both have an equal part for each rank. Part j of rank i's `in` goes to part i of rank j's `out`.
 * Since 1.1. */
void PD_CommunicatorAllToAll(PD_Communicator* communicator, PD_Tensor* out, const PD_Tensor* in,
                             PD_Status* status);

/* Sends `sends[i]` to the rank `send_peers[i]`, and receives `receives[i]` from `receive_peers[i]`.
 * All make progress together, so two ranks may send to each other in one call. Only the ranks that
 * are named take part, and a rank may name itself. The messages from one rank to another are
 * matched in order. Since 1.1. */
void PD_CommunicatorSendAndReceive(PD_Communicator* communicator, PD_Tensor* const* sends,
                                   const int32_t* send_peers, size_t send_count,
                                   PD_Tensor* const* receives, const int32_t* receive_peers,
                                   size_t receive_count, PD_Status* status);

PD_DETAIL_END_C
#endif
