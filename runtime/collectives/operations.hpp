// The collectives of communicator.h. Each checks its arguments, and puts a dense temporary on the
// device in the place of any tensor that the plugin cannot take as it is.
#pragma once

#include "collectives/communicator.hpp"

namespace pdplug::collectives {

void all_reduce(Communicator& communicator, const Tensor& out, const Tensor& in, PD_ReduceOp op);
void all_gather(Communicator& communicator, const Tensor& out, const Tensor& in);
void reduce_scatter(Communicator& communicator, const Tensor& out, const Tensor& in,
                    PD_ReduceOp op);
void broadcast(Communicator& communicator, const Tensor& tensor, int32_t root);
void all_to_all(Communicator& communicator, const Tensor& out, const Tensor& in);
void send_and_receive(Communicator& communicator, Tensors sends, Span<const int32_t> send_peers,
                      Tensors receives, Span<const int32_t> receive_peers);

}  // namespace pdplug::collectives
