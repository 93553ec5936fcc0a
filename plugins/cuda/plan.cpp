#include "cuda/plan.hpp"

#include <cstdlib>

namespace pd::cuda {
namespace {

// Below this many elements, a second launch costs more than narrow accesses do.
constexpr int64_t kWorthTwoLaunches = 1 << 18;

template <int N>
int size_in(const Loop<N>& loop, int k) {
  return static_cast<int>(size_of(loop.operands[k].dtype));
}

template <int N>
int widest_size(const Loop<N>& loop) {
  return std::max(size_in(loop, 0), size_in(loop, N - 1));
}

template <int N>
int64_t misalignment(const Loop<N>& loop, int k, int lanes) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(loop.operands[k].data) %
                              static_cast<uintptr_t>(lanes * size_in(loop, k)));
}

// Whether operand k has stride 1 along `dim`, and every row along it starts on a vector's boundary.
// The rows along `packed_dim` do not count, because they are walked as one.
template <int N>
bool rows_are_aligned(const Loop<N>& loop, int k, int dim, int lanes, int packed_dim = -1) {
  bool aligned = loop.strides[k][dim] == 1 && misalignment(loop, k, lanes) == 0;
  for (int d = 0; d < loop.rank; ++d)
    aligned &= d == dim || d == packed_dim || loop.strides[k][d] % lanes == 0;
  return aligned;
}

template <int N>
std::optional<Cut> cut_to_fit(const Loop<N>& loop) {
  if (loop.rank > kMaxLaunchRank) {
    const auto smallest =
        static_cast<int>(std::min_element(loop.dims, loop.dims + loop.rank - 1) - loop.dims);
    return Cut{smallest, loop.dims[smallest] / 2};
  }
  for (int k = 0; k < N; ++k) {
    const auto reach = [&](int d) { return std::abs(loop.strides[k][d]) * (loop.dims[d] - 1); };
    int64_t extent = 1;
    int longest = 0;
    for (int d = 0; d < loop.rank; ++d) {
      extent += reach(d);
      if (reach(d) > reach(longest)) longest = d;
    }
    const int64_t half = loop.dims[longest] / 2;
    if (extent > kMaxLaunchExtent)
      return Cut{longest, half >= 256 ? half / 128 * 128 : half};  // keeps alignment
  }
  return std::nullopt;
}

// The input's fastest dim, if walking the output's instead would waste most of each memory sector.
std::optional<int> input_row_dim(const Loop<2>& loop) {
  const int last = loop.rank - 1;
  std::optional<int> best;
  int64_t smallest = std::min<int64_t>(std::abs(loop.strides[1][last]), 4);
  for (int d = 0; d < last; ++d) {
    const int64_t stride = std::abs(loop.strides[1][d]);
    if (stride == 0 || stride >= smallest) continue;
    smallest = stride;
    best = d;
  }
  return best;
}

// A square where the dims allow. A short dim is taken whole, and the other grows to fill the tile.
void choose_tile(TilePlan& plan, int elements) {
  const int side = elements >= 4096 ? 64 : 32;
  const auto fill = [&](int other) { return elements / other / 16 * 16; };
  if (plan.size_b < side && plan.size_b < plan.size_a) {
    plan.tile_b = plan.size_b;
    plan.tile_a = fill(plan.tile_b);
  } else {
    plan.tile_a = std::min(plan.size_a, side);
    plan.tile_b = fill(plan.tile_a);
  }
}

}  // namespace

template <int N>
std::optional<Cut> plan_cut(const Loop<N>& loop) {
  if (const auto cut = cut_to_fit(loop)) return cut;
  if (loop.rank > 1 || loop.dims[0] < kWorthTwoLaunches || loop.strides[0][0] != 1)
    return std::nullopt;
  const int lanes = lanes_for(widest_size(loop));
  const int size = size_in(loop, 0);
  const int64_t past = misalignment(loop, 0, lanes);
  if (past % size != 0) return std::nullopt;
  if (past != 0) return Cut{0, lanes - past / size};
  if (loop.dims[0] % lanes != 0) return Cut{0, loop.dims[0] / lanes * lanes};
  return std::nullopt;
}

template <int N>
MapPlan<N> plan_map(const Loop<N>& loop) {
  const int last = loop.rank - 1;
  const int lanes = lanes_for(widest_size(loop));
  MapPlan<N> plan;
  plan.by_rows = loop.dims[last] % lanes == 0 && rows_are_aligned(loop, 0, last, lanes);
  const int unit = plan.by_rows ? lanes : 1;
  plan.count = static_cast<uint32_t>(loop.numel() / unit);
  for (int k = 0; k < N; ++k) {
    plan.data[k] = loop.operands[k].data;
    plan.is_vector[k] = rows_are_aligned(loop, k, last, lanes);
    plan.lane_stride.of[k] = static_cast<int32_t>(loop.strides[k][last]);
  }
  for (int d = last; d >= 0; --d) {
    Offsets<N> strides{};
    for (int k = 0; k < N; ++k)
      strides.of[k] = static_cast<int32_t>(loop.strides[k][d] * (d == last ? unit : 1));
    plan.indexer.add(loop.dims[d] / (d == last ? unit : 1), strides);
  }
  return plan;
}

std::optional<TilePlan> plan_tiles(const Loop<2>& loop) {
  const int a = loop.rank - 1;
  const std::optional<int> found = input_row_dim(loop);
  // With a tiny plane most of a block would idle, and the cache hides the strides anyway.
  if (!found || loop.dims[a] * loop.dims[*found] < 2 * int64_t{kThreads}) return std::nullopt;
  const int b = *found;
  const int widest = widest_size(loop);
  const int lanes = lanes_for(widest);

  TilePlan plan;
  plan.size_a = static_cast<int32_t>(loop.dims[a]);
  plan.size_b = static_cast<int32_t>(loop.dims[b]);
  choose_tile(plan, kThreads * tile_share(widest));

  const auto side = [&](int k, int along, int across, int32_t tile_along, bool may_pack) {
    TileSide result{};
    result.data = loop.operands[k].data;
    result.row_stride = static_cast<int32_t>(loop.strides[k][across]);
    result.element_stride = static_cast<int32_t>(loop.strides[k][along]);
    result.is_vector = loop.dims[along] % lanes == 0 && rows_are_aligned(loop, k, along, lanes);
    result.is_packed = may_pack && !result.is_vector && tile_along == loop.dims[along] &&
                       result.row_stride == tile_along &&
                       loop.dims[across] * tile_along % lanes == 0 &&
                       rows_are_aligned(loop, k, along, lanes, across);
    result.is_vector |= result.is_packed;
    const int32_t row = result.is_packed ? kThreads * tile_share(widest) : tile_along;
    result.units_per_row = Divider::by(result.is_vector ? row / lanes : row);
    return result;
  };
  plan.out = side(0, a, b, plan.tile_a, true);
  plan.in = side(1, b, a, plan.tile_b, !plan.out.is_packed);

  // The tile is stored in rows of one side: a packed one, or else the output. Other rows are padded
  // to an odd number of banks, so that a walk across them does not stay in one.
  TileSide& along = plan.in.is_packed ? plan.in : plan.out;
  TileSide& across = plan.in.is_packed ? plan.out : plan.in;
  int32_t pitch = plan.in.is_packed ? plan.tile_b : plan.tile_a;
  const int32_t per_bank = std::max(4 / size_in(loop, 0), 1);
  const int32_t padded = (ceil_div(pitch, per_bank) | 1) * per_bank;
  if (!along.is_packed && padded * plan.tile_b <= tile_capacity(widest)) pitch = padded;
  along.shared_row_stride = across.shared_element_stride = pitch;
  along.shared_element_stride = across.shared_row_stride = 1;

  int64_t blocks = 1;
  const auto add_dim = [&](int d, int32_t step) {
    const int64_t steps = ceil_div<int64_t>(loop.dims[d], step);
    plan.origin.add(steps, {{static_cast<int32_t>(loop.strides[0][d] * step),
                             static_cast<int32_t>(loop.strides[1][d] * step), d == a ? step : 0,
                             d == b ? step : 0}});
    blocks *= steps;
  };
  add_dim(a, plan.tile_a);
  add_dim(b, plan.tile_b);
  for (int d = a - 1; d >= 0; --d) {
    if (d != b) add_dim(d, 1);
  }
  plan.blocks = static_cast<uint32_t>(blocks);
  return plan;
}

template std::optional<Cut> plan_cut(const Loop<1>&);
template std::optional<Cut> plan_cut(const Loop<2>&);
template std::optional<Cut> plan_cut(const Loop<3>&);
template std::optional<Cut> plan_cut(const Loop<4>&);
template MapPlan<1> plan_map(const Loop<1>&);
template MapPlan<2> plan_map(const Loop<2>&);
template MapPlan<3> plan_map(const Loop<3>&);
template MapPlan<4> plan_map(const Loop<4>&);

}  // namespace pd::cuda
