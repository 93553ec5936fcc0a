"""Joining, selecting and counting. A bad index is an error at the next wait, as it is on CUDA."""

from __future__ import annotations

import functools
import math

import torch
from pdplug.torch._ops.common import (
    Number,
    arrange_like,
    axis_of,
    in_format,
    is_channels_last,
    pd,
    require_floats,
    widen,
)
from pdplug.torch._ops.pointwise import masked_fill
from pdplug.torch._registry import maps, require
from torch import Tensor

INDEX_DTYPES = (torch.int32, torch.int64)
MOST_PAIRS = 1 << 22  # that `isin` compares at once


@maps("cat", layout="as_returned")
def cat(tensors: list[Tensor], dim: int) -> Tensor:
    require(all(tensor.ndim > 0 for tensor in tensors))
    dtype = functools.reduce(torch.promote_types, (tensor.dtype for tensor in tensors))
    # An empty vector may stand beside tensors of any shape.
    parts = [tensor.to(dtype) for tensor in tensors if tensor.shape != (0,)]
    if not parts:
        return tensors[0].to(dtype)
    return in_format(pd.concat(parts, dim), all(map(is_channels_last, tensors)))


@maps("tril")
def tril(x: Tensor, diagonal: int) -> Tensor:
    require(x.ndim >= 2 and abs(diagonal) < 2**31)
    return pd.tril(x, diagonal)


@maps("triu")
def triu(x: Tensor, diagonal: int) -> Tensor:
    require(x.ndim >= 2)
    return tril(x.mT, -diagonal).mT


@maps("arange.start_out")
def arange(start: Number, end: Number, step: Number, out: Tensor) -> Tensor:
    numbers = (start, end, step)
    require(all(map(math.isfinite, numbers)) and step != 0 and (end - start) * step >= 0)
    require(out.dtype != torch.bool and out.numel() == 0 and bool not in map(type, numbers))
    whole = all(isinstance(number, int) for number in numbers)
    require(whole or out.is_floating_point())
    if whole or out.dtype != torch.float64:
        values = pd.arange(start, end, step, on=out.device)
    else:  # the op would give float32
        steps = pd.arange(0, math.ceil((end - start) / step), 1, on=out.device)
        values = pd.scale(steps.double(), step, start)
    return out.resize_(values.shape).copy_(values)


@maps("isin.Tensor_Tensor")
def isin(x: Tensor, candidates: Tensor, assume_unique: bool, invert: bool) -> Tensor:
    require(
        torch.bool not in (x.dtype, candidates.dtype) and not x.is_cpu and not candidates.is_cpu
    )
    require(x.numel() * candidates.numel() <= max(x.numel(), MOST_PAIRS))
    dtype = torch.result_type(x, candidates)
    found = (x.to(dtype).unsqueeze(-1) == candidates.to(dtype).flatten()).any(-1)
    return ~found if invert else found


@maps("embedding")
def embedding(weight: Tensor, indices: Tensor, *for_backward: object) -> Tensor:
    require(weight.ndim == 2 and indices.dtype in INDEX_DTYPES)
    return pd.embedding(indices.to(weight.device), weight)


@maps("embedding_dense_backward")
def embedding_backward(
    grad: Tensor, indices: Tensor, rows: int, padding: int, scale_by_frequency: bool
) -> Tensor:
    require_floats(grad)
    require(not scale_by_frequency and not indices.is_cpu and -1 <= padding < rows)
    return pd.embedding_grad(indices, grad.new_empty(rows, grad.shape[-1]), grad, padding)


@maps("index_select")
def index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    require(index.ndim <= 1 and index.dtype in INDEX_DTYPES and x.numel() > 0)
    rows = x.movedim(axis_of(x, dim), 0)
    picked = pd.embedding(index.to(x.device).flatten(), rows.reshape(len(rows), -1))
    return picked.view(index.numel(), *rows.shape[1:]).movedim(0, dim)


@maps("flip", layout="elementwise")
def flip(x: Tensor, dims: list[int]) -> Tensor:
    require(len({axis_of(x, dim) for dim in dims}) == len(dims))
    for dim in dims if x.numel() > 0 else ():
        x = index_select(x, dim, pd.arange(x.shape[dim] - 1, -1, -1, on=x.device))
    return x


@maps("pixel_unshuffle", layout="as_returned")
def pixel_unshuffle(x: Tensor, factor: int) -> Tensor:
    require(x.ndim >= 3 and x.numel() > 0 and factor > 0)
    require(x.shape[-2] % factor == x.shape[-1] % factor == 0)
    blocks = x.unflatten(-1, (-1, factor)).unflatten(-3, (-1, factor))
    return in_format(blocks.movedim((-3, -1), (-4, -3)).flatten(-5, -3), is_channels_last(x))


@maps("gather")
def gather(x: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Tensor:
    dim = axis_of(x, dim)
    require(index.ndim == x.ndim and index.dtype in INDEX_DTYPES and x.numel() > 0)
    require(all(index.shape[i] <= x.shape[i] for i in range(x.ndim) if i != dim))
    coordinates = [
        pd.arange(0, size, 1, on=x.device).view(size, *[1] * (x.ndim - 1 - i))
        for i, size in enumerate(index.shape)
    ]
    # gather_nd would count a negative index from the end. embedding refuses it, as this op must.
    valid = pd.arange(0, x.shape[dim], 1, on=x.device).unsqueeze(1)
    coordinates[dim] = pd.embedding(index, valid).squeeze(-1)
    return _pick(x, coordinates)


def _pick(x: Tensor, coordinates: list[Tensor]) -> Tensor:
    columns = torch.broadcast_tensors(*(each.to(x.device, torch.int64) for each in coordinates))
    return pd.gather_nd(x, pd.concat([column.unsqueeze(-1) for column in columns], -1))


@maps("index.Tensor", layout="as_returned")
def index(x: Tensor, indices: list[Tensor | None]) -> Tensor:
    given = {dim: each for dim, each in enumerate(indices) if each is not None}
    require(given and len(indices) <= x.ndim and x.numel() > 0 and not x.is_cpu)
    require(all(each.dtype in INDEX_DTYPES for each in given.values()))  # masks change the shape
    dims = list(given)
    result = _pick(x.movedim(dims, list(range(len(dims)))), list(given.values()))
    strides = [stride for dim, stride in enumerate(x.stride()) if dim not in given]
    made = range(result.ndim - len(strides))
    # The dims that the indices make come first, unless the indices are neighbours.
    start = dims[0] if dims[-1] - dims[0] < len(dims) else 0
    if start > 0:
        result = result.movedim(list(made), [start + i for i in made])
    if x.is_contiguous():
        return result.contiguous()
    # The other dims keep the order that they have in `x`.
    strides[start:start] = [0] * len(made)
    return arrange_like(result, x.as_strided(result.shape, strides))


def _positions(x: Tensor) -> Tensor:
    return pd.arange(0, x.numel(), 1, on=x.device).view(x.shape)


def _add_to_rows(rows: Tensor, index: Tensor, added: Tensor, alpha: Number = 1) -> Tensor:
    """A sum into scattered rows is the gradient of an embedding."""
    wide_rows = widen(rows)
    # A row that no index names has a sum of 0. Adding that would change a -0, so this subtracts.
    negated_sums = pd.embedding_grad(index, wide_rows, widen(added) * -float(alpha))
    return (wide_rows - negated_sums).to(rows.dtype)


def _add_at(x: Tensor, positions: Tensor, values: Tensor) -> Tensor:
    return _add_to_rows(x.reshape(-1, 1), positions.flatten(), values.reshape(-1, 1)).view(x.shape)


@maps("scatter_add")
def scatter_add(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    require_floats(x, source)
    require(source.shape == index.shape)
    return _add_at(x, gather(_positions(x), dim, index), source)


@maps("index_add")
def index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Number) -> Tensor:
    require_floats(x, source)
    require(index.ndim == 1 and index.dtype in INDEX_DTYPES and source.ndim == x.ndim)
    rows, added = (each.movedim(axis_of(x, dim), 0) for each in (x, source))
    require(added.shape == (len(index), *rows.shape[1:]) and source.numel() > 0 and len(rows) > 0)
    sums = _add_to_rows(rows.reshape(len(rows), -1), index, added.reshape(len(added), -1), alpha)
    return sums.view(rows.shape).movedim(0, dim)


@maps("_index_put_impl_")
def index_put(
    x: Tensor, indices: list[Tensor | None], values: Tensor, accumulate: bool, unsafe: bool
) -> Tensor:
    """Accumulating, and one value under a mask. The op set has nothing that scatters."""
    require(isinstance(values, Tensor) and values.dtype == x.dtype)
    if accumulate:
        require_floats(x, values)
        positions = index(_positions(x), indices)
        require(values.ndim == 0 or values.shape == positions.shape)
        return x.copy_(_add_at(x, positions, values.expand(positions.shape)))
    mask = indices[0] if len(indices) == 1 else None
    require(mask is not None and mask.shape == x.shape[: mask.ndim])
    assert mask is not None
    return x.copy_(masked_fill(x, mask.view(*mask.shape, *[1] * (x.ndim - mask.ndim)), values))
