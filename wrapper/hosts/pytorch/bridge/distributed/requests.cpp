#include "requests.hpp"

#include "mapping.hpp"

namespace bridge::distributed {
namespace {

using c10d::ReduceOp;

PD_ReduceOp reduction_for(ReduceOp::RedOpType op, ScalarType type) {
  const bool is_bool = type == at::kBool;
  switch (op) {
    case ReduceOp::SUM:
    case ReduceOp::PREMUL_SUM:
      return is_bool ? PD_REDUCE_MAX : PD_REDUCE_SUM;
    case ReduceOp::PRODUCT:
      return is_bool ? PD_REDUCE_MIN : PD_REDUCE_PRODUCT;
    case ReduceOp::MIN:
      return PD_REDUCE_MIN;
    case ReduceOp::MAX:
      return PD_REDUCE_MAX;
    case ReduceOp::AVG:
      TORCH_CHECK_TYPE(!is_bool, "ReduceOp.AVG cannot be used with bool tensors");
      return PD_REDUCE_MEAN;
    default:
      TORCH_CHECK_VALUE(false, "a device's collectives have no ReduceOp.BAND, BOR or BXOR; use a ",
                        "tensor on the CPU, or a group with the backend \"gloo\"");
  }
}

void check_pairs(const Tensors& outputs, const Tensors& inputs) {
  TORCH_CHECK_VALUE(outputs.size() == inputs.size(), "got ", outputs.size(), " outputs for ",
                    inputs.size(), " inputs");
}

Request reduction_request(decltype(&PD_CommunicatorAllReduce) reduce, const Tensors& outputs,
                          const Tensors& inputs, const ReduceOp& op) {
  check_pairs(outputs, inputs);
  Tensors operands;
  std::vector<PD_ReduceOp> reductions;
  for (const Tensor& input : inputs) {
    // Other dtypes travel as integers, whose sum would mean nothing.
    TORCH_CHECK_TYPE(dtype_of(input.scalar_type()), "cannot reduce ", input.scalar_type());
    reductions.push_back(reduction_for(op, input.scalar_type()));
    operands.push_back(premultiplied(input, op));
  }
  return {outputs, operands, [=](PD_Communicator* communicator, Handles out, Handles in) {
            for (size_t i = 0; i < in.size(); ++i)
              checked(reduce, communicator, out[i], in[i], reductions[i]);
          }};
}

}  // namespace

Tensor premultiplied(const Tensor& input, const ReduceOp& op) {
  if (op.op_ != ReduceOp::PREMUL_SUM) return input;
  TORCH_CHECK_TYPE(input.is_floating_point(), "ReduceOp.PREMUL_SUM needs floats, got ",
                   input.scalar_type());
  const auto* factor = dynamic_cast<const c10d::PreMulSumSupplement*>(op.supplement_.get());
  TORCH_CHECK_VALUE(factor, "ReduceOp.PREMUL_SUM needs a factor");
  const Tensor& tensor = factor->tensor_factor;
  const Tensor product = tensor.defined() ? input.mul(tensor.reshape({}).to(input.device()))
                                          : input.mul(factor->double_factor);
  return product.to(input.scalar_type());
}

Request broadcast_request(const Tensor& tensor, int root) {
  return {{tensor}, {}, [root](PD_Communicator* communicator, Handles out, Handles) {
            checked(PD_CommunicatorBroadcast, communicator, out[0], root);
          }};
}

Request all_reduce_request(const Tensors& outputs, const Tensors& inputs, const ReduceOp& op) {
  return reduction_request(PD_CommunicatorAllReduce, outputs, inputs, op);
}

Request reduce_scatter_request(const Tensors& outputs, const Tensors& inputs, const ReduceOp& op) {
  return reduction_request(PD_CommunicatorReduceScatter, outputs, inputs, op);
}

Request reduce_parts_request(const Tensor& output, const Tensors& parts, int rank,
                             const ReduceOp& op) {
  const auto fits = [&](const Tensor& part) { return part.numel() == output.numel(); };
  if (std::ranges::all_of(parts, fits)) {
    Tensors rows;
    for (const Tensor& part : parts) rows.push_back(part.flatten());
    return reduce_scatter_request({output}, {aten("cat", {rows})}, op);
  }
  Tensors outputs;
  for (const Tensor& part : parts)
    outputs.push_back(std::ssize(outputs) == rank ? output : part.new_empty(part.sizes()));
  Request request = all_reduce_request(outputs, parts, op);
  request.results = {output};
  return request;
}

Request all_gather_request(const Tensors& outputs, const Tensors& inputs) {
  check_pairs(outputs, inputs);
  return {outputs, inputs, [](PD_Communicator* communicator, Handles out, Handles in) {
            for (size_t i = 0; i < in.size(); ++i)
              checked(PD_CommunicatorAllGather, communicator, out[i], in[i]);
          }};
}

Request all_to_all_request(const Tensor& output, const Tensor& input) {
  return {{output}, {input}, [](PD_Communicator* communicator, Handles out, Handles in) {
            checked(PD_CommunicatorAllToAll, communicator, out[0], in[0]);
          }};
}

Request exchange_request(const Messages& received, const Messages& sent) {
  return {received.tensors, sent.tensors,
          [from = received.peers, to = sent.peers](PD_Communicator* communicator, Handles out,
                                                   Handles in) {
            checked(PD_CommunicatorSendAndReceive, communicator, in.data(), to.data(), in.size(),
                    out.data(), from.data(), out.size());
          }};
}

Launch one_way_launch(int receiver) {
  return [receiver](PD_Communicator* communicator, Handles out, Handles in) {
    const std::vector<int32_t> to(in.size(), receiver), from(out.size(), 0);
    checked(PD_CommunicatorSendAndReceive, communicator, in.data(), to.data(), in.size(),
            out.data(), from.data(), out.size());
  };
}

}  // namespace bridge::distributed
