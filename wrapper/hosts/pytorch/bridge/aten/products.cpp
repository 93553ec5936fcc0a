// Matrix products.
#include "mapping.hpp"

namespace bridge::products {
namespace {

// A transposed matrix goes as a flag, since most kernels would need a copy of the view.
bool is_transposed(const Tensor& x) {
  return x.dim() > 1 && !x.is_contiguous() && x.stride(-2) == 1;
}

Tensor transposed(const Tensor& x) {
  Dims sizes(x.sizes());
  Dims strides(x.strides());
  std::swap(sizes.end()[-1], sizes.end()[-2]);
  std::swap(strides.end()[-1], strides.end()[-2]);
  return view_of(x, sizes, strides);
}

template <int64_t kRankX, int64_t kRankY>
Tensor product(const Call& call, const Tensor& x, const Tensor& y) {
  require(x.dim() == kRankX && y.dim() == kRankY && x.dtype() == y.dtype());
  require(x.size(-1) == y.size(kRankY > 1 ? -2 : 0) && (kRankX < 3 || x.size(0) == y.size(0)));
  require(x.is_floating_point() || x.scalar_type() == at::kInt || x.scalar_type() == at::kLong);
  Dims sizes(x.sizes().slice(0, kRankX - 1));
  if (kRankY > 1) sizes.push_back(y.size(-1));
  const bool flip_x = is_transposed(x);
  const bool flip_y = is_transposed(y);
  return builtin("matmul", {flip_x ? transposed(x) : x, flip_y ? transposed(y) : y},
                 {flip_x, flip_y}, call.out_for(x.scalar_type(), sizes));
}

const Family kProducts([] {
  map("dot", product<1, 1>);
  map("mv", product<2, 1>);
  map("mm", product<2, 2>);
  map("bmm", product<3, 3>);
});

}  // namespace
}  // namespace bridge::products
