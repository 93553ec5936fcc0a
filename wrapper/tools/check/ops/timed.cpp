// One case of a realistic size for each op, for `pdplug bench`.
#include "ops/catalog.hpp"

namespace check {
namespace ops {
namespace {

struct Operand {
  enum Kind { kKey, kWide, kBool, kInt32, kInt64, kLeftOut };
  Shape shape;
  Kind kind = kKey;
  int64_t limit = 0;  // of an index
};

struct Workload {
  std::string_view ops;  // each with a space on both sides
  std::vector<Operand> inputs;
  std::string attrs = {};
  double flops = 0;
};

std::vector<Workload> workloads(PD_DataType dtype) {
  using O = Operand;
  const O none{{}, O::kLeftOut};
  const O matrix{{2048, 1024}}, square{{512, 512}}, row{{1024}, O::kWide};
  const O per_row{{2048}, O::kWide}, one{{1}, O::kWide}, state{matrix.shape, O::kWide};
  const O ids{{2048}, O::kInt64, 1024}, labels{{2048, 1}, O::kInt64, 1024};
  const O image{{8, 64, 56, 56}}, pooled{{8, 64, 28, 28}}, filter{{64, 64, 3, 3}};
  const O channels{{64}, O::kWide}, mask{pooled.shape, O::kInt32, 56 * 56};
  const std::string name = PD_DataTypeGetName(dtype);
  const std::string shape = "shape=[2048,1024] dtype=" + name;
  const std::string window = "kernel_size=[3,3] strides=[2,2] paddings=[1,1]";
  const double product = 2.0 * 512 * 512 * 512, convolution = 2.0 * count(pooled.shape) * 64 * 9;
  return {
      {" abs argmax assign bitwise_not contiguous cumsum exp gelu log log_softmax relu softmax sqrt"
       " tanh tril ",
       {matrix}},
      {" add bitwise_and bitwise_or divide equal gelu_grad greater_equal greater_than less_equal"
       " less_than log_softmax_grad maximum minimum multiply not_equal relu_grad softmax_grad"
       " subtract ",
       {matrix, matrix}},
      {" cast ", {matrix}, dtype == PD_DTYPE_FLOAT32 ? "dtype=float16" : "dtype=float32"},
      {" strided_copy ", {matrix}, "dims=[2048,1024] out_stride=[1,2048]"},
      {" fill full_like ", {matrix}, "value=1"},
      {" full ", {}, shape + " value=1"},
      {" uniform gaussian ", {}, shape},
      {" arange ", {}, "start=0 end=2097152"},
      {" transpose ", {matrix}, "perm=[1,0]"},
      {" reshape ", {matrix}, "shape=[-1]"},
      {" slice ", {matrix}, "axes=[1] starts=[8] ends=[-8]"},
      {" concat ", {matrix, matrix}, "axis=1"},
      {" where ", {{matrix.shape, O::kBool}, matrix, matrix}},
      {" pow ", {matrix}, "y=3"},
      {" scale ", {matrix}, "scale=2 bias=1"},
      {" embedding ", {ids, matrix}},
      {" embedding_grad ", {ids, matrix, matrix}},
      {" gather_nd ", {matrix, labels}},
      {" sum mean max min ", {matrix}, "axis=[1]"},
      {" mean_grad ", {matrix, {{2048}}}, "axis=[1]"},
      {" mean_all ", {matrix}},
      {" mean_all_grad ", {matrix, {{1}}}},
      {" add_grad ", {matrix, {{1024}}, matrix}},
      {" matmul ", {square, square}, "", product},
      {" matmul_grad ", {square, square, square}, "", 2 * product},
      {" layer_norm ", {matrix, row, row}},
      {" layer_norm_grad ", {matrix, row, row, per_row, per_row, matrix}},
      {" conv2d ", {pooled, filter}, "paddings=[1,1]", convolution},
      {" conv2d_grad ", {pooled, filter, pooled}, "paddings=[1,1]", 2 * convolution},
      {" pool2d max_pool2d_with_index ", {image}, window},
      {" pool2d_grad ", {image, pooled, pooled}, window + " pooling_type=avg"},
      {" max_pool2d_with_index_grad ", {image, mask, pooled}, window},
      {" batch_norm ", {image, channels, channels, channels, channels}},
      {" batch_norm_grad ",
       {image, channels, channels, none, none, channels, channels, none, image}},
      {" nll_loss ", {matrix, ids}},
      {" nll_loss_grad ", {matrix, ids, none, {{}}, {{}}}},
      {" cross_entropy_with_softmax ", {matrix, labels}},
      {" cross_entropy_with_softmax_grad ", {labels, matrix, {labels.shape}}},
      {" sgd ", {matrix, one, matrix}},
      {" adam ", {matrix, matrix, one, state, state, none, one, one}},
  };
}

// Positive values suit every op: a root, a divisor, a variance, a power of beta.
Array timed_input(CaseList& list, const Operand& operand) {
  const Shape some{std::min<int64_t>(count(operand.shape), 4093)};
  Array array;
  if (operand.kind == Operand::kLeftOut) return array;
  if (operand.kind == Operand::kBool) {
    array = list.any(some, PD_DTYPE_BOOL);
  } else if (operand.limit > 0) {
    const PD_DataType dtype = operand.kind == Operand::kInt32 ? PD_DTYPE_INT32 : PD_DTYPE_INT64;
    array = list.whole(0, operand.limit - 1, some, dtype);
  } else if (is_inexact(list.dtype)) {
    const PD_DataType dtype = operand.kind == Operand::kWide ? wide(list.dtype) : list.dtype;
    array = list.between(0.125, 0.875, some, dtype);
  } else {
    array = list.whole(list.dtype == PD_DTYPE_BOOL ? 0 : 1, list.dtype == PD_DTYPE_BOOL ? 1 : 100,
                       some);
  }
  array.shape = operand.shape;
  return array;
}

}  // namespace
}  // namespace ops

std::optional<TimedCase> timed_case_for(const PD_OpInfo& op, PD_DataType dtype) {
  ops::CaseList list(op, dtype, 0);
  double flops = 0;
  if (const ops::Op* known = ops::find_op(op)) {
    if (!has_key(*known, dtype)) return std::nullopt;
    for (const ops::Workload& workload : ops::workloads(dtype)) {
      if (workload.ops.find(" " + std::string(op.name) + " ") == std::string::npos) continue;
      std::vector<Array> inputs;
      inputs.reserve(workload.inputs.size());
      for (const auto& operand : workload.inputs) inputs.push_back(timed_input(list, operand));
      const ops::Shape shape = inputs.empty() ? ops::Shape{2097152} : inputs[0].shape;
      list.add(ops::text_of(shape), std::move(inputs), workload.attrs);
      flops = workload.flops;
    }
  } else if (PD_DataTypeGetSize(dtype) > 0) {
    for (const ops::Shape& shape :
         {ops::Shape{512, 512}, {262144}, {16, 128, 128}, {4, 16, 64, 64}})
      if (add_own_op_case(op, list, ops::text_of(shape).c_str(), shape)) break;
  }
  std::vector<Case> cases = list.take();
  if (cases.empty()) return std::nullopt;
  return TimedCase{cases[0].label, std::move(cases[0].inputs), cases[0].attrs, flops};
}

}  // namespace check
