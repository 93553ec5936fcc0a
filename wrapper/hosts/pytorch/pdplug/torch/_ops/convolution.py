"""Convolution and pooling, in one and two dims."""

from __future__ import annotations

import functools
from typing import Any

from pdplug.torch._ops.common import in_format, is_channels_last, pd, require_floats, widen
from pdplug.torch._registry import maps, require
from torch import Tensor

type Ints = list[int]


def _pair(values: Ints) -> Ints:
    require(len(values) in (1, 2))
    return [values[0], values[-1]]


def _plane(x: Tensor) -> Tensor:
    return x.unsqueeze(2) if x.ndim == 3 else x


def _conv_attributes(
    x: Tensor,
    weight: Tensor,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> tuple[Any, ...]:
    """Those of conv2d. A convolution in one dim is one in two, over a single row."""
    require(x.ndim == weight.ndim in (3, 4) and x.numel() > 0 and weight.numel() > 0)
    require(groups > 0 and min(stride + dilation) > 0 and min(padding + output_padding) >= 0)
    require(x.shape[1] == (weight.shape[0] if transposed else weight.shape[1] * groups))
    # With more, the output would not convolve back to the input's size.
    require(not transposed or max(output_padding) < min(stride))
    if x.ndim == 3:
        require(len(stride) == len(padding) == len(dilation) == 1)
        return [1, *stride], [0, *padding], "EXPLICIT", [1, *dilation], groups
    return _pair(stride), _pair(padding), "EXPLICIT", _pair(dilation), groups


@maps("convolution")
def convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    require_floats(x, weight, bias)
    attributes = _conv_attributes(x, weight, *options)
    transposed, output_padding, groups = options[3:]
    channels = weight.shape[1] * groups if transposed else weight.shape[0]
    require(bias is None or bias.shape == (channels,))
    image, kernel = _plane(x), _plane(weight)
    if bias is not None:  # which is added before the result is rounded
        image, kernel = widen(image), widen(kernel)
    if transposed:  # the gradient of a convolution's input
        stride, padding, _, dilation, _ = attributes
        extra = [0, *output_padding] if x.ndim == 3 else _pair(output_padding)
        spans = [dilation[i] * (kernel.shape[2 + i] - 1) + 1 + extra[i] for i in (0, 1)]
        sizes = [(image.shape[2 + i] - 1) * stride[i] - 2 * padding[i] + spans[i] for i in (0, 1)]
        require(min(sizes) > 0)
        like = image.new_empty(len(x), channels, *sizes)
        result = pd.conv2d_grad(like, kernel, image, *attributes, output_mask=[True, False])[0]
    else:
        result = pd.conv2d(image, kernel, *attributes)
    if bias is not None:
        result = result.add_(bias[:, None, None]).to(x.dtype)
    return result.squeeze(2) if x.ndim == 3 else result


@maps("convolution_backward", layout="as_returned")
def convolution_backward(
    grad: Tensor, x: Tensor, weight: Tensor, bias_sizes: Ints | None, *options: Any
) -> tuple[Tensor | None, ...]:
    require_floats(grad, x, weight)
    attributes = _conv_attributes(x, weight, *options[:-1])
    for_x, for_weight, for_bias = options[-1]
    image, kernel, grad = _plane(x), _plane(weight), _plane(grad)
    x_grad = weight_grad = None
    if options[3]:  # transposed, so the input and the output change places
        if for_x:
            x_grad = pd.conv2d(grad, kernel, *attributes)
        if for_weight:
            mask = [False, True]
            weight_grad = pd.conv2d_grad(grad, kernel, image, *attributes, output_mask=mask)[1]
    elif for_x or for_weight:
        mask = [for_x, for_weight]
        x_grad, weight_grad = pd.conv2d_grad(image, kernel, grad, *attributes, output_mask=mask)
    channels_last = is_channels_last(x) or is_channels_last(weight)
    return (
        None if x_grad is None else in_format(x_grad.view(x.shape), channels_last),
        None if weight_grad is None else in_format(weight_grad.view(weight.shape), channels_last),
        pd.sum(grad, [0, 2, 3]) if for_bias else None,
    )


def _batch(x: Tensor) -> Tensor:
    require(x.ndim in (3, 4) and x.numel() > 0)
    return x.unsqueeze(0) if x.ndim == 3 else x


def _like(x: Tensor, result: Tensor) -> Tensor:
    return result.squeeze(0) if x.ndim == 3 else in_format(result, is_channels_last(x))


def _windows(x: Tensor, size: Ints, stride: Ints, padding: Ints, ceil_mode: bool) -> dict[str, Any]:
    require(x.ndim >= 2)
    size, padding = _pair(size), _pair(padding)
    stride = _pair(stride) if stride else size
    counts = []
    for length, window, step, pad in zip(x.shape[-2:], size, stride, padding, strict=True):
        require(min(window, step) > 0 and 0 <= 2 * pad <= window <= length + 2 * pad)
        room = length + 2 * pad - window
        down, up = room // step, -(-room // step)
        # Unlike pdplug, PyTorch drops a last window that would start in the padding.
        counts.append((up if ceil_mode and up * step < length + pad else down, down, up))
    wanted, rounded_down, rounded_up = zip(*counts, strict=True)
    require(wanted in (rounded_down, rounded_up))
    ceil_mode = wanted != rounded_down
    return {"kernel_size": size, "strides": stride, "paddings": padding, "ceil_mode": ceil_mode}


def _max_pool(x: Tensor, windows: dict[str, Any]) -> tuple[Tensor, Tensor]:
    require_floats(x)
    result, positions = pd.max_pool2d_with_index(_batch(x), **windows)
    return _like(x, result), _like(x, positions.long())


def _max_pool_grad(grad: Tensor, x: Tensor, positions: Tensor, windows: dict[str, Any]) -> Tensor:
    require_floats(x, grad)
    inputs = map(_batch, (x, positions.int(), grad))
    return _like(x, pd.max_pool2d_with_index_grad(*inputs, **windows))


def _average(x: Tensor, windows: dict[str, Any]) -> Tensor:
    require_floats(x)
    return _like(x, pd.pool2d(_batch(x), **windows, pooling_type="avg"))


def _average_grad(grad: Tensor, x: Tensor, windows: dict[str, Any]) -> Tensor:
    require_floats(x, grad)
    inputs = map(_batch, (x, grad, grad))  # an average's gradient needs only the result's shape
    return _like(x, pd.pool2d_grad(*inputs, **windows, pooling_type="avg"))


def _max_windows(x: Tensor, *options: Any) -> dict[str, Any]:
    size, stride, padding, dilation, ceil_mode = options
    require(_pair(dilation) == [1, 1])
    return _windows(x, size, stride, padding, ceil_mode)


def _average_windows(x: Tensor, *options: Any) -> dict[str, Any]:
    *geometry, counts_padding, divisor = options
    require(divisor is None)
    return _windows(x, *geometry) | {"exclusive": not counts_padding}


def _adaptive(sizes: Ints) -> dict[str, Any]:
    require(len(sizes) == 2 and min(sizes) > 0)
    return {"kernel_size": sizes, "adaptive": True}


# A pool's results have the memory format of its input.
maps_pool = functools.partial(maps, layout="as_returned")

maps_pool("max_pool2d_with_indices")(lambda x, *options: _max_pool(x, _max_windows(x, *options)))
maps_pool("max_pool2d_with_indices_backward")(
    lambda grad, x, *rest: _max_pool_grad(grad, x, rest[-1], _max_windows(x, *rest[:-1]))
)
maps_pool("adaptive_max_pool2d")(lambda x, sizes: _max_pool(x, _adaptive(sizes)))
maps_pool("adaptive_max_pool2d_backward")(
    lambda grad, x, positions: _max_pool_grad(grad, x, positions, _adaptive(grad.shape[-2:]))
)
maps_pool("avg_pool2d")(lambda x, *options: _average(x, _average_windows(x, *options)))
maps_pool("avg_pool2d_backward")(
    lambda grad, x, *options: _average_grad(grad, x, _average_windows(x, *options))
)
maps_pool("_adaptive_avg_pool2d")(lambda x, sizes: _average(x, _adaptive(sizes)))
maps_pool("_adaptive_avg_pool2d_backward")(
    lambda grad, x: _average_grad(grad, x, _adaptive(grad.shape[-2:]))
)
