"""Layer, group and batch normalisation.

As on CUDA, the statistics that a layer or batch norm saves for a 16-bit input are float32.
"""

from __future__ import annotations

import math
from typing import Any

from pdplug.torch._ops.common import in_format, is_channels_last, pd, wide, widen
from pdplug.torch._registry import maps, require
from torch import Tensor

type Grads = tuple[Tensor | None, ...]


def _require_parameters(x: Tensor, shape: list[int], *parameters: Tensor | None) -> None:
    require(x.is_floating_point() and x.numel() > 0)
    given = [each for each in parameters if each is not None]
    for each in given:
        require(each.dtype == given[0].dtype in (x.dtype, wide(x.dtype)))
        require(list(each.shape) == shape)


def _as_rows(x: Tensor, shape: list[int], *parameters: Tensor | None) -> Tensor:
    _require_parameters(x, shape, *parameters)
    require(shape and list(x.shape[-len(shape) :]) == shape)
    return x.reshape(-1, math.prod(shape))


def _flat(x: Tensor | None) -> Tensor | None:
    return x if x is None or x.ndim == 1 else x.flatten()


@maps("native_layer_norm")
def layer_norm(
    x: Tensor, shape: list[int], weight: Tensor | None, bias: Tensor | None, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    require(epsilon >= 0)
    rows = _as_rows(x, shape, weight, bias)
    result, mean, variance = pd.layer_norm(rows, _flat(weight), _flat(bias), epsilon, 1)
    per_row = [*x.shape[: -len(shape)], *[1] * len(shape)]
    return result.view(x.shape), mean.view(per_row), pd.pow(variance + epsilon, -0.5).view(per_row)


@maps("native_layer_norm_backward")
def layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    shape: list[int],
    mean: Tensor,
    inverse_deviation: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    wanted: list[bool],
) -> Grads:
    rows = _as_rows(x, shape, weight, bias)
    require(grad.dtype == x.dtype and grad.shape == x.shape)
    variance = pd.pow(widen(inverse_deviation).flatten(), -2)  # with epsilon in it already
    inputs = (rows, _flat(weight), _flat(bias), widen(mean).flatten(), variance)
    grads = pd.layer_norm_grad(*inputs, grad.reshape(rows.shape), 0.0, 1, output_mask=wanted)
    shapes = (x.shape, shape, shape)
    return tuple(g if g is None else g.view(s) for g, s in zip(grads, shapes, strict=True))


@maps("native_group_norm", layout="as_returned")
def group_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    epsilon: float,
) -> tuple[Tensor, Tensor, Tensor]:
    _require_parameters(x, [channels], weight, bias)
    require(x.shape[:2] == (batch, channels) and x.numel() == batch * channels * area)
    require(groups > 0 and channels % groups == 0 and epsilon >= 0)
    rows = widen(x).reshape(batch * groups, -1)
    result, mean, variance = pd.layer_norm(rows, None, None, epsilon, 1)
    result = result.view(batch, channels, area)
    if weight is not None:
        result.mul_(weight[:, None])
    if bias is not None:
        result.add_(bias[:, None])
    # The gradient runs on the CPU, which wants the statistics in the parameters' dtype.
    dtype = next(each.dtype for each in (weight, bias, x) if each is not None)
    statistics = (mean, pd.pow(variance + epsilon, -0.5))
    mean, inverse_deviation = (each.view(batch, groups).to(dtype) for each in statistics)
    return in_format(result.view(x.shape).to(x.dtype), is_channels_last(x)), mean, inverse_deviation


def _per_channel(x: Tensor, *parameters: Tensor | None) -> list[Tensor | None]:
    require(2 <= x.ndim <= 5)
    _require_parameters(x, [x.shape[1]], *parameters)
    return [each if each is None else widen(each) for each in parameters]


# The running statistics change, so a call must not be declined late, as one with out= may be.
@maps("native_batch_norm", "_native_batch_norm_legit", with_out=False, layout="as_returned")
def batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_variance: Tensor | None,
    training: bool,
    momentum: float,
    epsilon: float,
) -> tuple[Tensor, Tensor, Tensor]:
    scale, shift, *running = _per_channel(x, weight, bias, running_mean, running_variance)
    require(epsilon >= 0 and (running_mean is None) == (running_variance is None))
    if not training:
        require(running_mean is not None)
        mask = [True] + [False] * 5
        result = pd.batch_norm(x, *running, scale, shift, True, None, epsilon, output_mask=mask)[0]
        result = in_format(result, is_channels_last(x))
        return result, *(x.new_empty(0, dtype=wide(x.dtype)) for _ in running)

    # pdplug's running variance is the biased one. With no momentum, it gives the batch's own.
    count = x.numel() // x.shape[1]
    require(count > 1)
    zeros = x.new_zeros(x.shape[1], dtype=wide(x.dtype))
    outputs = pd.batch_norm(x, zeros, zeros, scale, shift, False, 0.0, epsilon)
    result, _, variance, mean, inverse_deviation, _ = outputs
    if running_mean is not None and running_variance is not None:
        for old, new in (
            (running_mean, mean),
            (running_variance, variance * (count / (count - 1))),
        ):
            old.copy_(widen(old) * (1 - momentum) + new * momentum)
    return in_format(result, is_channels_last(x)), mean, inverse_deviation


@maps("_native_batch_norm_legit.no_stats", layout="as_returned")
def batch_norm_without_history(
    x: Tensor, weight: Tensor, bias: Tensor, training: bool, momentum: float, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    return batch_norm(x, weight, bias, None, None, training, momentum, epsilon)


@maps("native_batch_norm.out", "_native_batch_norm_legit.out")
def batch_norm_into(x: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    outs = arguments[-3:]
    require([out.dtype for out in outs] == [x.dtype, wide(x.dtype), wide(x.dtype)])
    for out, result in zip(outs, batch_norm(x, *arguments[:-3]), strict=True):
        out.resize_(result.shape).copy_(result)
    return outs


@maps("native_batch_norm_backward", layout="as_returned")
def batch_norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    running_mean: Tensor | None,
    running_variance: Tensor | None,
    mean: Tensor | None,
    inverse_deviation: Tensor | None,
    training: bool,
    epsilon: float,
    wanted: list[bool],
) -> Grads:
    (scale,) = _per_channel(x, weight)
    used = (mean, inverse_deviation) if training else (running_mean, running_variance)
    require(grad.dtype == x.dtype and all(each is not None for each in used))
    statistics = _per_channel(x, *used)
    inputs = (x, scale, None, *([None, None] if training else statistics), *statistics, None, grad)
    x_grad, *others = pd.batch_norm_grad(
        *inputs, epsilon=epsilon, use_global_stats=not training, output_mask=wanted
    )
    if x_grad is not None:
        x_grad = in_format(x_grad, is_channels_last(x))
    dtype = (x if weight is None else weight).dtype
    return x_grad, *(each if each is None else each.to(dtype) for each in others)
