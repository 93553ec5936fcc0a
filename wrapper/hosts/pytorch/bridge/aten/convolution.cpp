// Convolution in one to three dims, and the ops that move windows and channels about.
#include "aten/spatial.hpp"

namespace bridge::convolution {
namespace {

// The options of a convolution, which are checked against its tensors.
struct Options {
  // The call's arguments from `first` on are the stride, padding, dilation, transposed,
  // output_padding and groups.
  Options(const Call& call, size_t first, const Tensor& x, const Tensor& weight)
      : transposed(call[first + 3].toBool()), groups(unbox(call[first + 5], As<int64_t>())) {
    const int64_t rank = x.dim() - 2;
    require(rank >= 1 && rank <= 3 && weight.dim() == x.dim() && weight.numel() > 0);
    const auto list = [&](size_t i, int64_t least) {
      return for_each_dim(unbox(call[first + i], As<Dims>()), rank, least);
    };
    stride = list(0, 1), padding = list(1, 0), dilation = list(2, 1), extra = list(4, 0);
    require(groups > 0 && weight.size(0) % groups == 0);
    require(x.size(1) == (transposed ? weight.size(0) : weight.size(1) * groups));
    sizes = {x.size(0), transposed ? weight.size(1) * groups : weight.size(0)};
    for (int64_t d = 0; d < rank; ++d) {
      const int64_t in = x.size(2 + d);
      const int64_t lost = (weight.size(2 + d) - 1) * dilation[d] - 2 * padding[d];
      require(in > 0 && (transposed ? extra[d] < std::max(stride[d], dilation[d]) : in > lost));
      sizes.push_back(transposed ? (in - 1) * stride[d] + 1 + lost + extra[d]
                                 : (in - 1 - lost) / stride[d] + 1);
      require(sizes.back() > 0);
    }
  }

  bool transposed;
  int64_t groups;
  Dims stride, padding, dilation, extra;
  Dims sizes;  // of the result
};

Tensor forward(const Call& call, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  require_floats({x, weight, bias});
  const Options o(call, 3, x, weight);
  require(!bias.defined() || bias.sizes() == IntArrayRef(o.sizes[1]));
  return builtin("convolution", {x, weight, bias},
                 {o.stride, o.padding, o.dilation, o.groups, o.transposed, o.extra});
}

Results backward(const Call& call, const Tensor& grad, const Tensor& x, const Tensor& weight) {
  require_floats({grad, x, weight});
  const Options o(call, 4, x, weight);
  require(grad.sizes() == IntArrayRef(o.sizes));
  const Dims wanted = unbox(call[10], As<Dims>());
  Results grads = builtin_all("convolution_grad", {x, weight, grad},
                              {o.stride, o.padding, o.dilation, o.groups, o.transposed, o.extra},
                              {output_if(wanted[0]), output_if(wanted[1]), output_if(wanted[2])});
  const bool channels_last = is_channels_last(x) || is_channels_last(weight);
  for (const size_t i : {0, 1}) {
    if (grads[i].defined()) grads[i] = in_format(grads[i], channels_last);
  }
  return grads;
}

// The options of im2col or col2im, for images whose last two dims are `size`.
struct Columns {
  Columns(IntArrayRef size, IntArrayRef kernel, IntArrayRef dilation, IntArrayRef padding,
          IntArrayRef stride) {
    for (const IntArrayRef list : {size, kernel, dilation, stride})
      require(for_each_dim(list, 2, 1).size() == list.size());
    require(for_each_dim(padding, 2, 0).size() == padding.size());
    sides = {padding[0], padding[1], padding[0], padding[1]};
    for (size_t d = 0; d < 2; ++d) {
      const int64_t last_start = size[d] + 2 * padding[d] - (kernel[d] - 1) * dilation[d] - 1;
      require(last_start >= 0);
      count *= last_start / stride[d] + 1;
    }
  }

  Dims sides;  // the padding of each
  int64_t count = 1;
};

Tensor im2col(const Tensor& x, IntArrayRef kernel, IntArrayRef dilation, IntArrayRef padding,
              IntArrayRef stride) {
  require_floats({x});
  const Tensor images = as_batch(x, 3);
  const Columns columns(images.sizes().slice(2), kernel, dilation, padding, stride);
  const Tensor result = builtin("unfold", {images}, {kernel, stride, columns.sides, dilation});
  return x.dim() == 3 ? result.squeeze(0) : result;
}

Tensor col2im(const Tensor& x, IntArrayRef size, IntArrayRef kernel, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride) {
  require_floats({x});
  const Tensor batch = as_batch(x, 2);
  const Columns columns(size, kernel, dilation, padding, stride);
  require(batch.size(1) % (kernel[0] * kernel[1]) == 0 && batch.size(2) == columns.count);
  const Tensor result = builtin("fold", {batch}, {size, kernel, stride, columns.sides, dilation});
  return x.dim() == 2 ? result.squeeze(0) : result;
}

Tensor channel_shuffle(const Tensor& x, int64_t groups) {
  require(x.dim() > 2 && groups > 0 && x.size(1) % groups == 0 && x.numel() > 0);
  const Tensor shuffled = x.unflatten(1, {groups, -1}).transpose(1, 2).reshape(x.sizes());
  return in_format(shuffled, is_channels_last(x));
}

const Family kConvolution([] {
  map("convolution", forward);
  map("convolution_backward", backward, kOwnLayout);
  map("im2col", im2col);
  map("col2im", col2im);
  map("channel_shuffle", channel_shuffle, {.layout = Layout::kAsReturned, .any_dtype = true});
});

}  // namespace
}  // namespace bridge::convolution
