"""Matrix products."""

from __future__ import annotations

import torch
from torch import Tensor

from pdplug.torch._ops.common import Number, pd, widen
from pdplug.torch._registry import maps, require


def _as_stored(x: Tensor) -> tuple[Tensor, bool]:
    """A transposed matrix goes as a flag, since most kernels would need a copy of the view."""
    flipped = x.ndim > 1 and not x.is_contiguous() and x.stride(-2) == 1
    return (x.mT if flipped else x), flipped


def _product(x: Tensor, y: Tensor, ranks: tuple[int, int]) -> Tensor:
    require((x.ndim, y.ndim) == ranks and x.dtype == y.dtype and x.shape[:-2] == y.shape[:-2])
    require(x.shape[-1] == y.shape[-2 if y.ndim > 1 else 0])
    require(x.is_floating_point() or x.dtype in (torch.int32, torch.int64))
    (x, flip_x), (y, flip_y) = _as_stored(x), _as_stored(y)
    return pd.matmul(x, y, flip_x, flip_y)


def _map_product(name: str, with_addend: str | None, ranks: tuple[int, int]) -> None:
    maps(name)(lambda x, y: _product(x, y, ranks))
    if with_addend is None:
        return

    @maps(with_addend)
    def add_product(addend: Tensor, x: Tensor, y: Tensor, beta: Number, alpha: Number) -> Tensor:
        require(addend.dtype == x.dtype and alpha != 0)
        require(x.is_floating_point() or not isinstance(alpha + beta, float))
        result = _product(x, y, ranks)
        sizes = zip(reversed(addend.shape), reversed(result.shape), strict=False)
        require(addend.ndim <= result.ndim and all(size in (1, full) for size, full in sizes))
        if alpha != 1:
            result = widen(result).mul_(alpha)
        # With a beta of 0 the addend is not read, so its NaNs do not spread.
        return (result.add_(addend, alpha=beta) if beta != 0 else result).to(x.dtype)


_map_product("dot", None, (1, 1))
_map_product("mv", "addmv", (2, 1))
_map_product("mm", "addmm", (2, 2))
_map_product("bmm", "baddbmm", (3, 3))
