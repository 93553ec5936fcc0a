// Matrix products by oneDNN's sgemm, for the strides that BLAS can describe.
#include <limits>
#include <optional>

#include "cpu/onednn/library.hpp"
#include "cpu/onednn/onednn.hpp"

namespace pd::plugins::host::onednn {
namespace {

// The distance between a matrix's rows, if BLAS can take it as row-major.
std::optional<int64_t> leading_dim(Matrix matrix, int64_t rows, int64_t cols) {
  const int64_t distance = rows == 1 ? cols : matrix.row_stride;
  // Parts of oneDNN count in 32 bits.
  constexpr int64_t limit = std::numeric_limits<int32_t>::max() / sizeof(float);
  if ((cols > 1 && matrix.col_stride != 1) || distance < cols || distance > limit / rows) return {};
  return distance;
}

struct BlasInput {
  BlasInput(Matrix matrix, int64_t rows, int64_t cols) : distance(leading_dim(matrix, rows, cols)) {
    if (distance) return;
    order = 'T';
    distance = leading_dim(matrix.transposed(), cols, rows);
  }
  char order = 'N';
  std::optional<int64_t> distance;
};

}  // namespace

// sgemm needs no primitive, so a new shape costs nothing, and on plain layouts it is as fast.
bool gemm(const Product& p, int threads) {
  const BlasInput a(p.a, p.m, p.k);
  const BlasInput b(p.b, p.k, p.n);
  const std::optional<int64_t> out_distance = leading_dim(p.out, p.m, p.n);
  if (!a.distance || !b.distance || !out_distance) return false;
  Session session(threads);
  if (!session.library()) return false;
  check(session.library()->threadpool_interop_sgemm(
      a.order, b.order, p.m, p.n, p.k, 1, &p.a.at<float>(0, 0), *a.distance, &p.b.at<float>(0, 0),
      *b.distance, p.accumulate ? 1 : 0, &p.out.at<float>(0, 0), *out_distance, session.pool()));
  return true;
}

}  // namespace pd::plugins::host::onednn
