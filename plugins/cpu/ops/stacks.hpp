// Products of stacks of matrices with any strides, which matmul and linear share.
#ifndef PDPLUG_PLUGINS_CPU_OPS_STACKS_HPP
#define PDPLUG_PLUGINS_CPU_OPS_STACKS_HPP

#include <algorithm>
#include <memory>

#include "common/tensor_loop.hpp"
#include "cpu/gemm.hpp"
#include "cpu/ops/buffer.hpp"

namespace pd::plugins::host {

// A tensor of rank 2 or more, whose last two dims are a matrix's.
struct Stack : Loop<1> {
  explicit Stack(const pd::detail::TensorBase& tensor) {
    rank = static_cast<int>(tensor.rank());
    operands[0] = {nullptr, tensor.dtype()};
    std::copy_n(tensor.shape().data(), rank, dims);
    std::copy_n(tensor.strides().data(), rank, strides[0]);
  }

  DataType dtype() const { return operands[0].dtype; }

  // Adds a dim of 1, with `following` dims after it.
  void insert_dim(int following) {
    dims[rank] = 1;
    strides[0][rank] = 0;
    for (int d = rank++; following > 0; --following, --d)
      plugins::detail::swap_dims(*this, d - 1, d);
  }

  Stack transposed() const {
    Stack result = *this;
    plugins::detail::swap_dims(result, rank - 2, rank - 1);
    return result;
  }

  Stack at(Buffer buffer) const {
    Stack result = *this;
    result.operands[0].data = buffer.data;
    return result;
  }

  // Counted from the last, which is 1. Dims before the first are 1, and a dim of 1 has stride 0.
  int64_t dim(int back) const { return back <= rank ? dims[rank - back] : 1; }
  int64_t stride(int back) const { return dim(back) == 1 ? 0 : strides[0][rank - back]; }
  Matrix matrix() const { return {operands[0].data, stride(2), stride(1)}; }
};

// How an op's tensors become stacks: x's vector is a row, and y's is a column.
struct Roles {
  bool x_is_vector, y_is_vector, transpose_x, transpose_y;

  Stack left(Stack x) const {
    if (x_is_vector) x.insert_dim(1);
    return transpose_x && !x_is_vector ? x.transposed() : x;
  }
  Stack right(Stack y) const {
    if (y_is_vector) y.insert_dim(0);
    return transpose_y && !y_is_vector ? y.transposed() : y;
  }
  Stack result(Stack out) const {
    if (y_is_vector) out.insert_dim(0);
    if (x_is_vector) out.insert_dim(1);
    return out;
  }
};

inline Roles roles_of(TensorRef x, TensorRef y, bool transpose_x, bool transpose_y) {
  require_same_dtype(x, y);
  return {x.rank() == 1, y.rank() == 1, transpose_x, transpose_y};
}

// Describes `data` as row-major, with the dims of `stack` and the dtype that it is computed in.
inline Stack dense_wide_stack(Stack stack, void* data) {
  stack.operands[0] = {data, wide(stack.dtype())};
  set_dense_dims<1>(stack, {stack.dims, static_cast<size_t>(stack.rank)});
  return stack;
}

// Converts `from`, which is not empty, into `to`, which has at least its dims.
void copy_stack(const Stack& to, const Stack& from);

// A stack in the dtype that it is computed in. A copy keeps the order of the strides, and repeats.
class WideStack {
 public:
  explicit WideStack(const Stack& narrow);

  const Stack& get() const { return wide_; }
  void read() const;
  void write() const;

 private:
  Stack narrow_;
  Stack wide_;
  std::unique_ptr<float[]> values_;
};

// out = a b, where `out` is not empty and has the dtype that the others are computed in. The batch
// dims of `a` and `b` broadcast, and those that `out` lacks are summed over.
void multiply_stacks(const Stack& out, const Stack& a, const Stack& b);

}  // namespace pd::plugins::host

#endif
