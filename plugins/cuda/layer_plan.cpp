#include "cuda/layer_plan.hpp"

#include <algorithm>

#include "cuda/index.hpp"

namespace pd::cuda {
namespace {

constexpr int kWarp = 32;

int power_of_two_for(int64_t count, int most) {
  int power = 1;
  while (power < count && power < most) power *= 2;
  return power;
}

// In one part, with up to `sharing` threads along it.
ReducePass plan_whole(AxisSplit shape, int64_t sharing) {
  ReducePass pass{shape, 1, shape.length, power_of_two_for(shape.inner, 2 * kWarp), 1, 0};
  pass.length_threads = power_of_two_for(sharing, kThreads / pass.inner_threads);
  const int outer_threads = kThreads / pass.inner_threads / pass.length_threads;
  pass.blocks = ceil_div<int64_t>(shape.outer, outer_threads) *
                ceil_div<int64_t>(shape.inner, pass.inner_threads);
  return pass;
}

void cut_into_parts(ReducePass& pass, int64_t part_length) {
  pass.part_length = part_length;
  pass.parts = ceil_div(pass.shape.length, part_length);
  pass.blocks *= pass.parts;
}

ReducePass plan_pass(AxisSplit shape, bool may_split) {
  constexpr int64_t kBlocksToFillDevice = 4096;
  constexpr int64_t kLeastPerThread = 16;
  ReducePass pass = plan_whole(shape, shape.length / 4);
  const int64_t parts = std::min(kBlocksToFillDevice / pass.blocks,
                                 shape.length / (kLeastPerThread * pass.length_threads));
  if (may_split && parts > 1) cut_into_parts(pass, ceil_div(shape.length, parts));
  return pass;
}

}  // namespace

RowPlan plan_rows(int64_t length, size_t element_size, bool aligned) {
  using Kind = RowPlan::Kind;
  const bool vectors = aligned && length * element_size % kVectorBytes == 0;
  // Doubles take two registers each, and a full block has only 64 for each thread.
  const int64_t most_threads = element_size == 8 ? 512 : 1024;
  const bool wide = vectors && element_size < 8 && length > int64_t{16} * 256;
  const int64_t threads = ceil_div<int64_t>(length, wide ? 32 : (vectors ? 16 : 8));
  if (threads > most_threads) return {Kind::kStreamed, static_cast<int>(most_threads), 1};
  const Kind kind = wide ? Kind::kVectors32 : (vectors ? Kind::kVectors16 : Kind::kElements8);
  if (threads > kWarp)
    return {kind, static_cast<int>(ceil_div<int64_t>(threads, kWarp) * kWarp), 1};
  const int per_row = power_of_two_for(threads, kWarp);
  return {kind, per_row, 4 * kWarp / per_row};
}

std::vector<ReducePass> plan_reduction(Shape shape, Shape axes) {
  const uint64_t mask = plugins::axis_mask(axes, shape.size());
  const auto reduced = [mask](size_t d) { return (mask >> d & 1U) != 0; };
  std::vector<ReducePass> passes;
  std::vector<int64_t> dims = shape.to_vector();
  // The other reduced dims of an empty tensor may be vast, and must not size a pass of their own.
  if (std::find(dims.begin(), dims.end(), 0) != dims.end()) {
    int64_t results = 1;
    for (size_t d = 0; d < dims.size(); ++d) results *= reduced(d) ? 1 : dims[d];
    return {plan_pass({1, 0, results}, false)};
  }
  // Each run of neighbouring axes is one reduction, the innermost first. Dims of 1 do not end a
  // run.
  for (size_t end = dims.size(); end > 0; --end) {
    if (!reduced(end - 1) || dims[end - 1] == 1) continue;
    size_t first = end - 1;
    while (first > 0 && (reduced(first - 1) || dims[first - 1] == 1)) --first;
    const AxisSplit split = plugins::split_dims(dims, first, end);
    std::fill(dims.begin() + first, dims.begin() + end, 1);
    const int64_t parts = passes.emplace_back(plan_pass(split, true)).parts;
    if (parts > 1) passes.push_back(plan_pass({split.outer, parts, split.inner}, false));
  }
  if (passes.empty())
    passes.push_back(plan_pass(plugins::split_dims(dims, dims.size(), dims.size()), false));
  return passes;
}

ReducePass plan_scan(AxisSplit shape) {
  ReducePass pass = plan_whole(shape, ceil_div<int64_t>(shape.length, kScanRun));
  cut_into_parts(pass, int64_t{kScanRun} * pass.length_threads);
  return pass;
}

MatmulPlan plan_matmul(Shape x, Shape y, bool transpose_x, bool transpose_y) {
  // A vector is a row on the left and a column on the right, whatever the flags say.
  MatmulPlan plan{1, 1, x[x.size() - 1], transpose_x && x.size() > 1, transpose_y && y.size() > 1,
                  {}};
  if (x.size() > 1) {
    plan.m = x[x.size() - (plan.transpose_x ? 1 : 2)];
    plan.k = x[x.size() - (plan.transpose_x ? 2 : 1)];
  }
  if (y.size() > 1) plan.n = y[y.size() - (plan.transpose_y ? 2 : 1)];

  plugins::Loop<3>& batch = plan.batch;
  batch.rank = static_cast<int>(std::max({x.size(), y.size(), size_t{2}}) - 2);
  int64_t steps[3] = {plan.m * plan.n, plan.m * plan.k, plan.k * plan.n};
  for (int d = batch.rank - 1; d >= 0; --d) {
    const auto from_end = static_cast<size_t>(batch.rank - d) + 2;
    const auto dim_of = [&](Shape shape) {
      return from_end <= shape.size() ? shape[shape.size() - from_end] : 1;
    };
    batch.dims[d] = dim_of(x) == 1 ? dim_of(y) : dim_of(x);
    const int64_t sizes[3] = {batch.dims[d], dim_of(x), dim_of(y)};
    for (int k = 0; k < 3; ++k) {
      batch.strides[k][d] = sizes[k] == 1 ? 0 : steps[k];
      steps[k] *= sizes[k];
    }
  }
  simplify(batch);

  // Many matrices against one are a single taller product, which is far faster.
  const int last = batch.rank - 1;
  if (batch.strides[2][last] == 0 && !plan.transpose_x) {
    plan.m *= batch.dims[last];
    batch.dims[last] = 1;
    simplify(batch);
  }
  return plan;
}

}  // namespace pd::cuda
