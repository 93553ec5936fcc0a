#include "cpu/ops/stacks.hpp"

#include <cstdlib>
#include <numeric>
#include <vector>

#include "cpu/engine.hpp"
#include "cpu/long_sum.hpp"
#include "cpu/mixed_gemm.hpp"

namespace pd::plugins::host {
namespace {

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

Product move_to(Product p, DataType b_dtype, const std::vector<BatchDim>& dims, int64_t index) {
  const auto move = [](Matrix& matrix, DataType dtype, int64_t elements) {
    matrix.data = static_cast<char*>(matrix.data) + elements * static_cast<int64_t>(size_of(dtype));
  };
  for (const BatchDim& dim : dims) {
    move(p.out, p.dtype, index % dim.size * dim.out);
    move(p.a, p.dtype, index % dim.size * dim.a);
    move(p.b, b_dtype, index % dim.size * dim.b);
    index /= dim.size;
  }
  return p;
}

// Only `b` may hold a 16-bit float.
void multiply_wide(const Stack& out, const Stack& a, const Stack& b) {
  Product first{out.dtype(),  a.dim(2),   b.dim(1),   a.dim(1),
                out.matrix(), a.matrix(), b.matrix(), false};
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
  if (results == 1 && terms == 1) return mixed_gemm(first, b.dtype(), thread_count());
  for_each_task(results, first.cost() * static_cast<double>(terms), [&](int64_t i, int threads) {
    const Product result = move_to(first, b.dtype(), kept, i);
    const auto add_products = [&](Matrix to, Interval part) {
      Product sum = result;
      sum.out = to;
      for (int64_t term = part.begin; term < part.end; ++term, sum.accumulate = true)
        mixed_gemm(move_to(sum, b.dtype(), summed, term), b.dtype(), threads);
    };
    const int64_t max_part = first.dtype == PD_DTYPE_FLOAT32 ? max_float_terms / first.k : terms;
    sum_in_halves(result.out, first.m, first.n, {0, terms}, max_part, add_products);
  });
}

}  // namespace

WideStack::WideStack(const Stack& narrow) : narrow_(narrow), wide_(narrow) {
  const DataType dtype = narrow.dtype();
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

void WideStack::read() const {
  if (values_) copy_stack(wide_, narrow_);
}

void WideStack::write() const {
  if (values_) copy_stack(narrow_, wide_);
}

void copy_stack(const Stack& to, const Stack& from) {
  Loop<2> loop;
  loop.rank = from.rank;
  loop.operands[0] = to.operands[0];
  loop.operands[1] = from.operands[0];
  std::copy_n(from.dims, loop.rank, loop.dims);
  std::copy_n(to.strides[0], loop.rank, loop.strides[0]);
  std::copy_n(from.strides[0], loop.rank, loop.strides[1]);
  simplify(loop);
  copy(loop);
}

void multiply_stacks(const Stack& out, const Stack& a, const Stack& b) {
  if (a.numel() == 0 || b.numel() == 0) {
    Loop<1> zeros = out;
    simplify(zeros);
    return fill(zeros, Element{});
  }
  // `a` is widened as a whole, so a vector takes that side.
  if (a.dtype() != out.dtype() && b.dim(1) == 1 && a.dim(2) > 1)
    return multiply_stacks(out.transposed(), b.transposed(), a.transposed());
  const WideStack wide_a(a);
  wide_a.read();
  multiply_wide(out, wide_a.get(), b);
}

}  // namespace pd::plugins::host
