// Upsampling, which also shrinks, and grid_sample.
#include "aten/spatial.hpp"

namespace bridge::upsampling {
namespace {

struct Upsampling {
  const char* name;
  int64_t rank;
  const char* mode;
  bool antialias = false;

  bool is_nearest() const { return std::string_view(mode).starts_with("nearest"); }

  // Whatever its scale, PyTorch copies a dim that keeps its size, unless the mode is plain cubic.
  // In the mode "nearest", it repeats each pixel of a dim that doubles.
  bool ignores_scale(int64_t from, int64_t to) const {
    const std::string_view text = mode;
    return from == to ? text != "cubic" || antialias : to == 2 * from && text == "nearest";
  }

  // Resizes `x`, or for a gradient goes back from `to` to `from`. The call's arguments from
  // `first` on are align_corners, if the op has that, and then a scale for each dim.
  Tensor run(const Call& call, size_t first, const Tensor& x, IntArrayRef from, IntArrayRef to,
             bool is_gradient) const {
    require_floats({x});
    require(as_batch(x, rank + 1).dim() == x.dim());
    for (const IntArrayRef sizes : {from, to})
      require(for_each_dim(sizes, rank, 1).size() == sizes.size());
    const bool align_corners = !is_nearest() && call[first++].toBool();
    std::vector<double> scales(rank);
    for (int64_t d = 0; d < rank; ++d) {
      const double scale = unbox(call[first + d], As<double>());
      if (!(scale > 0) || ignores_scale(from[d], to[d])) continue;
      require(std::isfinite(scale) && from[d] * scale >= to[d] - 0.5);
      scales[d] = scale;
    }
    const Tensor result =
        builtin(is_gradient ? "resize_grad" : "resize", {x},
                {is_gradient ? from : to, mode, align_corners, scales, antialias});
    return in_format(result, is_channels_last(x));
  }

  void forward(Call& call) const {
    const Tensor& x = call[0].toTensor();
    require(x.dim() == rank + 2);
    call.give(run(call, 2, x, x.sizes().slice(2), unbox(call[1], As<Dims>()), false));
  }

  void backward(Call& call) const {
    const Tensor& grad = call[0].toTensor();
    const Dims to = unbox(call[1], As<Dims>()), input = unbox(call[2], As<Dims>());
    require(grad.dim() == rank + 2 && std::ssize(input) == rank + 2);
    require(grad.size(0) == input[0] && grad.size(1) == input[1]);
    require(grad.sizes().slice(2) == IntArrayRef(to));
    call.give(run(call, 3, grad, IntArrayRef(input).slice(2), to, true));
  }
};

constexpr Upsampling kUpsamplings[] = {
    {"upsample_nearest1d", 1, "nearest"},
    {"upsample_nearest2d", 2, "nearest"},
    {"upsample_nearest3d", 3, "nearest"},
    {"_upsample_nearest_exact1d", 1, "nearest-exact"},
    {"_upsample_nearest_exact2d", 2, "nearest-exact"},
    {"_upsample_nearest_exact3d", 3, "nearest-exact"},
    {"upsample_linear1d", 1, "linear"},
    {"upsample_bilinear2d", 2, "linear"},
    {"upsample_trilinear3d", 3, "linear"},
    {"upsample_bicubic2d", 2, "cubic"},
    {"_upsample_bilinear2d_aa", 2, "linear", true},
    {"_upsample_bicubic2d_aa", 2, "cubic", true},
};

// PyTorch numbers the modes and the paddings. Its third mode, bicubic, is left to the CPU.
constexpr const char* kModes[] = {"bilinear", "nearest"};
constexpr const char* kPaddings[] = {"zeros", "border", "reflection"};

void require_grid(const Tensor& x, const Tensor& grid, int64_t rank, int64_t mode,
                  int64_t padding) {
  require_floats({x, grid});
  require(as_batch(x, rank + 1).dim() == x.dim() && grid.dim() == x.dim());
  require(grid.size(0) == x.size(0) && grid.size(-1) == rank);
  require(mode >= 0 && mode < std::ssize(kModes) && padding >= 0 &&
          padding < std::ssize(kPaddings));
}

template <int64_t kRank>
Tensor grid_sample(const Tensor& x, const Tensor& grid, int64_t mode, int64_t padding,
                   bool align_corners) {
  require_grid(x, grid, kRank, mode, padding);
  return builtin("grid_sample", {x, grid}, {kModes[mode], kPaddings[padding], align_corners});
}

template <int64_t kRank>
Results grid_sample_backward(const Tensor& grad, const Tensor& x, const Tensor& grid, int64_t mode,
                             int64_t padding, bool align_corners, IntArrayRef wanted) {
  require_grid(x, grid, kRank, mode, padding);
  require_floats({x, grad});
  // PyTorch always gives the gradient of the grid.
  return builtin_all("grid_sample_grad", {x, grid, grad},
                     {kModes[mode], kPaddings[padding], align_corners}, {output_if(wanted[0])});
}

const Family kResize([] {
  for (const Upsampling& op : kUpsamplings) {
    map_boxed(op.name, [&op](Call& call) { op.forward(call); }, kOwnLayout);
    map_boxed(
        op.name + std::string("_backward"), [&op](Call& call) { op.backward(call); }, kOwnLayout);
  }
  map("grid_sampler_2d", grid_sample<2>);
  map("grid_sampler_3d", grid_sample<3>);
  map("grid_sampler_2d_backward", grid_sample_backward<2>);
  map("grid_sampler_3d_backward", grid_sample_backward<3>);
});

}  // namespace
}  // namespace bridge::upsampling
