// PyTorch's collectives, as calls of a communicator. A list of outputs goes with a list of inputs,
// pair by pair. What must be computed beforehand is queued on the caller's stream.
#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "channel.hpp"

namespace bridge::distributed {

// `tensors[i]` goes to, or comes from, the rank `peers[i]`.
struct Messages {
  Tensors tensors;
  std::vector<int32_t> peers;
};

// What a rank adds to the sum: for PREMUL_SUM a new tensor, and for any other op `input` itself.
Tensor premultiplied(const Tensor& input, const c10d::ReduceOp& op);

Request broadcast_request(const Tensor& tensor, int root);
Request all_reduce_request(const Tensors& outputs, const Tensors& inputs, const c10d::ReduceOp& op);
Request all_gather_request(const Tensors& outputs, const Tensors& inputs);
Request reduce_scatter_request(const Tensors& outputs, const Tensors& inputs,
                               const c10d::ReduceOp& op);
// A reduce-scatter from a list, whose parts may differ in size. `output` gets that of `rank`.
Request reduce_parts_request(const Tensor& output, const Tensors& parts, int rank,
                             const c10d::ReduceOp& op);
Request all_to_all_request(const Tensor& output, const Tensor& input);
Request exchange_request(const Messages& received, const Messages& sent);

// Sends the inputs to the rank `receiver`, and receives the outputs from rank 0.
Launch one_way_launch(int receiver);

}  // namespace bridge::distributed
