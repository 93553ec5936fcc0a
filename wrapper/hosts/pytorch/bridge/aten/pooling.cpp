// Pooling in two and three dims. PyTorch pools in one dim through the ops for two.
#include <c10/util/accumulate.h>

#include "aten/spatial.hpp"

namespace bridge::pooling {
namespace {

// The windows of a pool over `x`, which is a batch or one sample.
struct Windows {
  Windows(const Tensor& x, int64_t rank, IntArrayRef kernel_size, IntArrayRef steps,
          IntArrayRef pads, IntArrayRef dilations, bool ceil_mode)
      : batch(as_batch(x, rank + 1)),
        kernel(for_each_dim(kernel_size, rank, 1)),
        stride(steps.empty() ? kernel : for_each_dim(steps, rank, 1)),
        padding(for_each_dim(pads, rank, 0)),
        dilation(for_each_dim(dilations, rank, 1)),
        ceil_mode(ceil_mode),
        is_batched_(batch.dim() == x.dim()) {
    for (int64_t d = 0; d < rank; ++d) {
      const int64_t length = batch.size(2 + d), extent = (kernel[d] - 1) * dilation[d] + 1;
      require(2 * padding[d] <= kernel[d] && (padding[d] == 0 || dilation[d] <= length));
      require(length + 2 * padding[d] + (ceil_mode ? stride[d] - 1 : 0) >= extent);
    }
  }

  // Adaptive windows, for a result of those sizes.
  Windows(const Tensor& x, int64_t rank, IntArrayRef sizes)
      : batch(as_batch(x, rank + 1)),
        kernel(for_each_dim(sizes, rank, 1)),
        adaptive(true),
        is_batched_(batch.dim() == x.dim()) {
    require(std::ssize(sizes) == rank && x.is_floating_point());
  }

  Tensor for_op(const Tensor& like_result) const { return as_batch(like_result, batch.dim() - 1); }

  // Of the pools in three dims, only max_pool3d keeps the memory format of its input.
  Tensor from_op(const Tensor& result, bool is_max) const {
    if (!is_batched_) return result.squeeze(0);
    return in_format(result,
                     is_channels_last(batch) && (batch.dim() == 4 || (is_max && !adaptive)));
  }

  Tensor batch;
  Dims kernel, stride{1}, padding{0}, dilation{1};
  bool ceil_mode = false, adaptive = false;

 private:
  bool is_batched_;
};

Results maxima(const Windows& w) {
  require(w.batch.scalar_type() != at::kBool);
  const Results made = builtin_all(
      "max_pool", {w.batch}, {w.kernel, w.stride, w.padding, w.ceil_mode, w.adaptive, w.dilation});
  return {w.from_op(made[0], true), w.from_op(made[1], true)};
}

Tensor maxima_grad(const Windows& w, const Tensor& grad, const Tensor& indices) {
  require_floats({w.batch, grad});
  require(indices.scalar_type() == at::kLong && indices.sizes() == grad.sizes());
  return w.from_op(builtin("max_pool_grad", {w.batch, w.for_op(indices), w.for_op(grad)},
                           {w.kernel, w.stride, w.padding, w.ceil_mode, w.adaptive, w.dilation}),
                   true);
}

// With `grad`, this gives the gradient instead.
Tensor averages(const Windows& w, const Tensor& grad, bool counts_padding = false,
                std::optional<int64_t> divisor = {}) {
  require_floats({w.batch, grad});
  require(divisor != 0);
  for (int64_t d = 0; d < 3 && w.batch.dim() == 5 && !w.adaptive; ++d)
    require(w.batch.size(2 + d) >= w.kernel[d]);
  const std::initializer_list<Attr> attrs{w.kernel,   w.stride,        w.padding, w.ceil_mode,
                                          w.adaptive, !counts_padding, divisor};
  return w.from_op(grad.defined() ? builtin("avg_pool_grad", {w.batch, w.for_op(grad)}, attrs)
                                  : builtin("avg_pool", {w.batch}, attrs),
                   false);
}

IntArrayRef last_sizes(const Tensor& x, int64_t count) {
  require(x.dim() > count);
  return x.sizes().slice(x.dim() - count);
}

// Puts each element of `x` at its index, in planes of zeros that have those sizes.
Tensor unpool(const Tensor& x, const Tensor& indices, IntArrayRef sizes, int64_t rank) {
  require_floats({x});
  require(indices.scalar_type() == at::kLong && indices.sizes() == x.sizes());
  require(std::ssize(sizes) == rank && as_batch(x, rank + 1).numel() > 0);
  Dims all(x.sizes().slice(0, x.dim() - rank));
  const int64_t planes = c10::multiply_integers(all);
  all.append(for_each_dim(sizes, rank, 1));
  const Tensor result = new_tensor(x.device(), x.scalar_type(), all);
  fill_tensor(result, 0);
  const Tensor rows = result.view({planes, -1});
  const Tensor places = builtin("check_range", {indices}, {0, rows.size(1) - 1, "indices"});
  builtin("put_along_axis", {rows, places.view({planes, -1}), x.reshape({planes, -1})}, {1}, rows);
  return in_format(result, rank == 2 && x.dim() == 4 && is_channels_last(x));
}

Tensor unpool2d(const Tensor& x, const Tensor& indices, IntArrayRef sizes) {
  return unpool(x, indices, sizes, 2);
}

Tensor unpool3d(const Tensor& x, const Tensor& indices, IntArrayRef sizes, IntArrayRef stride,
                IntArrayRef padding) {
  require(for_each_dim(stride, 3, 1).size() == stride.size() && padding.size() == 3);
  return unpool(x, indices, sizes, 3);
}

// Each name has the rank in the middle, such as "avg_pool" "2d" "_backward".
void map_pools(int64_t rank) {
  const auto add = [&](const char* front, const char* back, const std::function<void(Call&)>& run) {
    map_boxed(front + std::to_string(rank) + "d" + back, run, kOwnLayout);
  };
  const auto tensor = [](const Call& call, size_t i) -> const Tensor& {
    return call[i].toTensor();
  };
  const auto list = [](const Call& call, size_t i) { return unbox(call[i], As<Dims>()); };
  // In these two, `x` is the position of the input, which the options follow.
  const auto max_windows = [=](const Call& c, size_t x) {
    return Windows(tensor(c, x), rank, list(c, x + 1), list(c, x + 2), list(c, x + 3),
                   list(c, x + 4), c[x + 5].toBool());
  };
  const auto average = [=](const Call& c, size_t x, const Tensor& grad) {
    const Windows windows(tensor(c, x), rank, list(c, x + 1), list(c, x + 2), list(c, x + 3), {1},
                          c[x + 4].toBool());
    return averages(windows, grad, c[x + 5].toBool(), c[x + 6].toOptional<int64_t>());
  };
  const auto adaptive = [=](const Call& c) { return Windows(tensor(c, 0), rank, list(c, 1)); };
  const auto adaptive_back = [=](const Call& c) {
    return Windows(tensor(c, 1), rank, last_sizes(tensor(c, 0), rank));
  };
  add("max_pool", "_with_indices", [=](Call& c) { c.give(maxima(max_windows(c, 0))); });
  add("max_pool", "_with_indices_backward",
      [=](Call& c) { c.give(maxima_grad(max_windows(c, 1), tensor(c, 0), tensor(c, 7))); });
  add("adaptive_max_pool", "", [=](Call& c) { c.give(maxima(adaptive(c))); });
  add("adaptive_max_pool", "_backward",
      [=](Call& c) { c.give(maxima_grad(adaptive_back(c), tensor(c, 0), tensor(c, 2))); });
  add("avg_pool", "", [=](Call& c) { c.give(average(c, 0, {})); });
  add("avg_pool", "_backward", [=](Call& c) { c.give(average(c, 1, tensor(c, 0))); });
  add("_adaptive_avg_pool", "", [=](Call& c) { c.give(averages(adaptive(c), {})); });
  add("_adaptive_avg_pool", "_backward",
      [=](Call& c) { c.give(averages(adaptive_back(c), tensor(c, 0))); });
}

const Family kPooling([] {
  map_pools(2);
  map_pools(3);
  map("max_unpool2d", unpool2d, kOwnLayout);
  map("max_unpool3d", unpool3d, kOwnLayout);
});

}  // namespace
}  // namespace bridge::pooling
