"""Reductions, running sums and softmax."""

from __future__ import annotations

import math

import torch
from pdplug.torch._ops.common import Dims, Number, pd, require_floats, wide, widen
from pdplug.torch._ops.pointwise import truth
from pdplug.torch._registry import lasting_library, maps, require
from torch import Tensor


def _sum_dtype(x: Tensor, dtype: torch.dtype | None) -> torch.dtype:
    return dtype or (x.dtype if x.is_floating_point() else torch.int64)


@maps("sum.dim_IntList")
def total(x: Tensor, dims: Dims, keepdim: bool, dtype: torch.dtype | None) -> Tensor:
    return pd.sum(x, dims, _sum_dtype(x, dtype), keepdim)


def nansum(
    x: Tensor, dims: Dims = None, keepdim: bool = False, dtype: torch.dtype | None = None
) -> Tensor:
    dtype = dtype or (x.dtype if x.is_complex() else _sum_dtype(x, None))
    return torch.where(x.isnan(), x.new_zeros(()), x).sum(dims, keepdim, dtype=dtype)


# A mapping would leave complex numbers to the CPU, whose nansum refuses them, unlike CUDA's.
_library = lasting_library("aten", "IMPL", "PrivateUse1")
_library.impl("nansum", nansum)


@maps("mean.dim")
def mean(x: Tensor, dims: Dims, keepdim: bool, dtype: torch.dtype | None) -> Tensor:
    dtype = dtype or x.dtype
    require(dtype.is_floating_point)
    return pd.mean(x if x.dtype == dtype else x.to(wide(dtype)), dims, keepdim).to(dtype)


@maps("cumsum")
def cumsum(x: Tensor, dim: int, dtype: torch.dtype | None) -> Tensor:
    require(dtype != torch.bool)
    return pd.cumsum(torch.atleast_1d(x).to(_sum_dtype(x, dtype)), dim).view(x.shape)


@maps("count_nonzero.dim_IntList")
def count_nonzero(x: Tensor, dims: Dims) -> Tensor:
    return pd.sum(truth(x), dims)


@maps("amax", "max")
def amax(x: Tensor, dims: Dims = None, keepdim: bool = False) -> Tensor:
    require(x.numel() > 0)
    return pd.max(x, dims, keepdim)


@maps("amin", "min")
def amin(x: Tensor, dims: Dims = None, keepdim: bool = False) -> Tensor:
    require(x.numel() > 0)
    return pd.min(x, dims, keepdim)


def _reversed(x: Tensor) -> Tensor:
    """Values in the opposite order. Negating an integer could overflow."""
    return x * -1 if x.is_floating_point() else ~x


def _position_of_max(x: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    require(x.numel() > 0)
    return pd.argmax(x, dim, keepdim, dim is None)


@maps("argmax")
def argmax(x: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    require(x.dtype != torch.bool)
    return _position_of_max(x, dim, keepdim)


@maps("argmin")
def argmin(x: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    return argmax(_reversed(x), dim, keepdim)


@maps("max.dim")
def max_with_position(x: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    return amax(x, [dim], keepdim), _position_of_max(x, dim, keepdim)


@maps("min.dim")
def min_with_position(x: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    return amin(x, [dim], keepdim), _position_of_max(_reversed(x), dim, keepdim)


# PyTorch's own kernel for this form refuses an outside device, so it goes straight to the CPU.
maps("mode.values")(lambda *arguments: require(False))


def _any_or_all(x: Tensor, dims: Dims | int, keepdim: bool, every: bool) -> Tensor:
    result = truth(x)
    axes = [dims] if isinstance(dims, int) else dims
    if x.numel() == 0 and axes != []:
        result = (pd.sum(result, axes, None, keepdim) == 0) == every
    elif axes != []:
        result = (pd.min if every else pd.max)(result, axes, keepdim)
    return result.to(torch.uint8) if x.dtype == torch.uint8 else result


@maps("any", "any.dim", "any.dims")
def any_of(x: Tensor, dims: Dims | int = None, keepdim: bool = False) -> Tensor:
    return _any_or_all(x, dims, keepdim, every=False)


@maps("all", "all.dim", "all.dims")
def all_of(x: Tensor, dims: Dims | int = None, keepdim: bool = False) -> Tensor:
    return _any_or_all(x, dims, keepdim, every=True)


# For each float, the integer of its size and the bits of its exponent.
EXPONENT_BITS = {
    torch.float32: (torch.int32, 0xFF << 23),
    torch.float64: (torch.int64, 0x7FF << 52),
}


def _unit(x: Tensor, dims: Dims) -> Tensor:
    """A power of two near the greatest magnitude. Dividing by it is exact, and leaves values whose
    sums and squares stay in range."""
    integer, exponent = EXPONENT_BITS[x.dtype]
    limits = torch.finfo(x.dtype)
    greatest = pd.max(x.abs(), dims, True).clamp_(limits.tiny, limits.max)
    return (greatest.view(integer) & exponent).view(x.dtype)


def _moments(
    root: bool, x: Tensor, dims: Dims, correction: Number | None, keepdim: bool
) -> tuple[Tensor, Tensor]:
    require(x.is_floating_point() and x.numel() > 0)
    values = widen(x)
    unit = _unit(values, dims)
    freedom = x.numel() // unit.numel() - (1 if correction is None else correction)
    require(freedom > 0)
    deviations = values / unit
    center = pd.mean(deviations, dims, True)
    deviations -= center
    deviations -= pd.mean(deviations, dims, True)  # what the center lost when it was rounded
    spread = pd.sum(deviations.mul_(deviations), dims, None, keepdim) / freedom
    unit, center = unit.view(spread.shape), center.view(spread.shape)
    spread = spread.sqrt() if root else spread * unit
    return (spread * unit).to(x.dtype), (center * unit).to(x.dtype)


maps("var_mean.correction")(lambda *arguments: _moments(False, *arguments))
maps("std_mean.correction")(lambda *arguments: _moments(True, *arguments))
maps("var.correction")(lambda *arguments: _moments(False, *arguments)[0])
maps("std.correction")(lambda *arguments: _moments(True, *arguments)[0])


@maps("linalg_vector_norm")
def vector_norm(
    x: Tensor, order: Number, dims: Dims, keepdim: bool, dtype: torch.dtype | None
) -> Tensor:
    require(x.is_floating_point() and x.numel() > 0 and dtype in (None, x.dtype, wide(x.dtype)))
    require(order in (1, 2, math.inf))
    x = x.to(dtype or x.dtype)
    if order == math.inf:
        return pd.max(x.abs(), dims, keepdim)
    if order == 1:
        return pd.sum(x.abs(), dims, None, keepdim)
    values = widen(x)
    squares = pd.sum(values * values, dims, None, keepdim)
    if squares.numel() == x.numel():  # each norm is of one element, whose square may overflow
        return x.abs().reshape(squares.shape)
    return squares.sqrt().to(x.dtype)


@maps("linalg__powsum")
def sum_of_powers(
    x: Tensor, order: Number, dims: Dims, keepdim: bool, dtype: torch.dtype | None
) -> Tensor:
    require(x.is_floating_point() and dtype in (None, x.dtype, wide(x.dtype)))
    return pd.sum(widen(x).abs() ** order, dims, None, keepdim).to(dtype or x.dtype)


@maps("_softmax")
def softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    require(x.is_floating_point() and not half_to_float)
    return pd.softmax(x, dim)


@maps("_log_softmax")
def log_softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    require(x.is_floating_point() and not half_to_float)
    return pd.log_softmax(x, dim)


@maps("_safe_softmax")
def safe_softmax(x: Tensor, dim: int, dtype: torch.dtype | None) -> Tensor:
    """Attention's softmax, which gives zeros for a row that is wholly masked."""
    x = x.to(dtype or x.dtype)
    result = softmax(x, dim, False)
    if x.numel() == 0:
        return result
    return pd.where(pd.max(x, [dim], True) == -math.inf, x.new_zeros(()), result)


@maps("_softmax_backward_data")
def softmax_backward(grad: Tensor, y: Tensor, dim: int, input_dtype: torch.dtype) -> Tensor:
    require_floats(grad, y)
    require(input_dtype == y.dtype)
    return pd.softmax_grad(y, grad, dim)


@maps("_log_softmax_backward_data")
def log_softmax_backward(grad: Tensor, y: Tensor, dim: int, input_dtype: torch.dtype) -> Tensor:
    require_floats(grad, y)
    require(input_dtype == y.dtype)
    return pd.log_softmax_grad(y, grad, dim)
