// matmul and its gradient, as products of stacks of matrices with any strides.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "common/tensor_loop.hpp"
#include "cpu/engine.hpp"
#include "cpu/gemm.hpp"
#include "cpu/long_sum.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"

namespace pd::plugins::host {
namespace {

// A tensor of rank 2 or more, whose last two dims are a matrix's.
struct Stack : Loop<1> {
  explicit Stack(const pd::detail::TensorBase& tensor) {
    rank = static_cast<int>(tensor.rank());
    operands[0] = {nullptr, tensor.dtype()};
    std::copy_n(tensor.shape().data(), rank, dims);
    std::copy_n(tensor.strides().data(), rank, strides[0]);
  }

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

// A stack in the dtype that it is computed in. A copy keeps the order of the strides, and repeats.
class WideStack {
 public:
  explicit WideStack(const Stack& narrow) : narrow_(narrow), wide_(narrow) {
    const DataType dtype = narrow.operands[0].dtype;
    if (wide(dtype) == dtype) return;
    const int64_t* strides = narrow.strides[0];
    int order[PD_MAX_RANK];
    std::iota(order, order + narrow.rank, 0);
    std::sort(order, order + narrow.rank,
              [&](int a, int b) { return std::abs(strides[a]) < std::abs(strides[b]); });
    int64_t size = 1;
    for (int i = 0; i < narrow.rank; ++i) {
      const int d = order[i];
      if (strides[d] == 0) narrow_.dims[d] = 1;
      wide_.strides[0][d] = strides[d] == 0 ? 0 : size;
      size *= narrow_.dims[d];
    }
    values_.reset(new float[size]);
    wide_.operands[0] = {values_.get(), PD_DTYPE_FLOAT32};
  }

  const Stack& get() const { return wide_; }
  void read() const { transfer(wide_, narrow_); }
  void write() const { transfer(narrow_, wide_); }

 private:
  void transfer(const Stack& to, const Stack& from) const {
    if (!values_) return;
    Loop<2> loop;
    loop.rank = narrow_.rank;
    loop.operands[0] = to.operands[0];
    loop.operands[1] = from.operands[0];
    std::copy_n(narrow_.dims, loop.rank, loop.dims);
    std::copy_n(to.strides[0], loop.rank, loop.strides[0]);
    std::copy_n(from.strides[0], loop.rank, loop.strides[1]);
    simplify(loop);
    copy(loop);
  }

  Stack narrow_;
  Stack wide_;
  std::unique_ptr<float[]> values_;
};

struct BatchDim {
  int64_t size, out, a, b;  // the last three are strides
};

// Makes `dim` part of the product's rows or of its depth, if the strides allow it.
bool fold_into(Product& p, const BatchDim& dim) {
  const auto continues = [](int64_t size, int64_t stride, int64_t next) {
    return size == 1 ? next > 0 : next == size * stride;
  };
  const auto join = [&](int64_t& size, int64_t& first, int64_t first_next, int64_t& second,
                        int64_t second_next) {
    if (!continues(size, first, first_next) || !continues(size, second, second_next)) return false;
    if (size == 1) std::tie(first, second) = std::pair(first_next, second_next);
    size *= dim.size;
    return true;
  };
  if (dim.out == 0) return join(p.k, p.a.col_stride, dim.a, p.b.row_stride, dim.b);
  return dim.b == 0 && join(p.m, p.a.row_stride, dim.a, p.out.row_stride, dim.out);
}

Product move_to(Product p, const std::vector<BatchDim>& dims, int64_t index) {
  const auto move = [&](Matrix& matrix, int64_t elements) {
    matrix.data =
        static_cast<char*>(matrix.data) + elements * static_cast<int64_t>(size_of(p.dtype));
  };
  for (const BatchDim& dim : dims) {
    move(p.out, index % dim.size * dim.out);
    move(p.a, index % dim.size * dim.a);
    move(p.b, index % dim.size * dim.b);
    index /= dim.size;
  }
  return p;
}

void multiply_wide(const Stack& out, const Stack& a, const Stack& b) {
  Product first{out.operands[0].dtype, a.dim(2),   b.dim(1),   a.dim(1),
                out.matrix(),          a.matrix(), b.matrix(), false};
  std::vector<BatchDim> kept, summed;
  int64_t results = 1;
  int64_t terms = 1;
  for (int back = 3; back <= std::max(a.rank, b.rank); ++back) {
    const BatchDim dim{std::max(a.dim(back), b.dim(back)), out.stride(back), a.stride(back),
                       b.stride(back)};
    if (dim.size == 1 || fold_into(first, dim)) continue;
    (dim.out == 0 ? summed : kept).push_back(dim);
    (dim.out == 0 ? terms : results) *= dim.size;
  }
  if (results == 1 && terms == 1) return gemm(first, thread_count());
  for_each_task(results, first.cost() * static_cast<double>(terms), [&](int64_t i, int threads) {
    const Product result = move_to(first, kept, i);
    const auto add_products = [&](Matrix to, Interval part) {
      Product sum = result;
      sum.out = to;
      for (int64_t term = part.begin; term < part.end; ++term, sum.accumulate = true)
        gemm(move_to(sum, summed, term), threads);
    };
    const int64_t max_part = first.dtype == PD_DTYPE_FLOAT32 ? max_float_terms / first.k : terms;
    sum_in_halves(result.out, first.m, first.n, {0, terms}, max_part, add_products);
  });
}

// out = a b. The batch dims of `a` and `b` broadcast, and those that `out` lacks are summed over.
void multiply_stacks(Stack out, const Stack& a, const Stack& b) {
  if (out.numel() == 0) return;
  if (a.numel() == 0 || b.numel() == 0) {
    simplify<1>(out);
    return fill(out, Element{});
  }
  const WideStack wide_out(out), wide_a(a), wide_b(b);
  wide_a.read();
  wide_b.read();
  multiply_wide(wide_out.get(), wide_a.get(), wide_b.get());
  wide_out.write();
}

// Launches out = a b, for stacks that describe these arguments.
void launch_product(Context context, const Argument (&arguments)[3], const Stack& out,
                    const Stack& a, const Stack& b) {
  launch(context, arguments, [out, a, b](Buffer out_data, Buffer a_data, Buffer b_data) {
    multiply_stacks(out.at(out_data), a.at(a_data), b.at(b_data));
  });
}

Roles roles_of(TensorRef x, TensorRef y, bool transpose_x, bool transpose_y) {
  require_same_dtype(x, y);
  return {x.rank() == 1, y.rank() == 1, transpose_x, transpose_y};
}

void matmul(Context context, TensorRef x, TensorRef y, bool transpose_x, bool transpose_y,
            TensorMut out) {
  const Roles roles = roles_of(x, y, transpose_x, transpose_y);
  const Argument result = output(context, out, x.dtype());
  launch_product(context, {result, input(x), input(y)}, roles.result(Stack(out)),
                 roles.left(Stack(x)), roles.right(Stack(y)));
}

void matmul_grad(Context context, TensorRef x, TensorRef y, TensorRef out_grad, bool transpose_x,
                 bool transpose_y, std::optional<TensorMut> x_grad,
                 std::optional<TensorMut> y_grad) {
  const Roles roles = roles_of(x, y, transpose_x, transpose_y);
  const Stack grad = roles.result(Stack(out_grad));
  if (x_grad) {
    const Argument result = output(context, x_grad, x.dtype());
    launch_product(context, {result, input(out_grad), input(y)}, roles.left(Stack(*x_grad)), grad,
                   roles.right(Stack(y)).transposed());
  }
  if (y_grad) {
    const Argument result = output(context, y_grad, x.dtype());
    launch_product(context, {result, input(x), input(out_grad)}, roles.right(Stack(*y_grad)),
                   roles.left(Stack(x)).transposed(), grad);
  }
}

}  // namespace

void register_matmul(Plugin& plugin) {
  const KernelOptions strided = KernelOptions().strided();
  plugin.kernel<matmul, FloatTypes, int32_t, int64_t>("matmul", strided);
  plugin.kernel<matmul_grad, FloatTypes>("matmul_grad", strided);
}

}  // namespace pd::plugins::host
