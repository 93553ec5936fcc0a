"""Matrix products."""

from __future__ import annotations

import torch
from pdplug.torch._ops.common import Number, arrange_like, pd, wide, widen
from pdplug.torch._registry import maps, require
from torch import Tensor


def _as_stored(x: Tensor) -> tuple[Tensor, bool]:
    """A transposed matrix goes as a flag, since most kernels would need a copy of the view."""
    flipped = x.ndim > 1 and not x.is_contiguous() and x.stride(-2) == 1
    return (x.mT if flipped else x), flipped


def _product(x: Tensor, y: Tensor, ranks: tuple[int, int], unrounded: bool = False) -> Tensor:
    """An `unrounded` product of 16-bit floats is float32."""
    require((x.ndim, y.ndim) == ranks and x.dtype == y.dtype and x.shape[:-2] == y.shape[:-2])
    require(x.shape[-1] == y.shape[-2 if y.ndim > 1 else 0])
    require(x.is_floating_point() or x.dtype in (torch.int32, torch.int64))
    (x, flip_x), (y, flip_y) = _as_stored(x), _as_stored(y)
    if unrounded and x.itemsize == 2:
        x, y = x.float(), y.float()
    return pd.matmul(x, y, flip_x, flip_y)


def _add_to_product(addend: Tensor, product: Tensor, beta: Number, alpha: Number) -> Tensor:
    require(alpha != 0 and (product.is_floating_point() or not isinstance(alpha + beta, float)))
    sizes = zip(reversed(addend.shape), reversed(product.shape), strict=False)
    require(addend.ndim <= product.ndim and all(size in (1, full) for size, full in sizes))
    if alpha != 1:
        product.mul_(alpha)
    # With a beta of 0 the addend is not read, so its NaNs do not spread.
    return product.add_(addend, alpha=beta) if beta != 0 else product


def _map_product(with_addend: str, ranks: tuple[int, int]) -> None:
    @maps(with_addend)
    def add_product(addend: Tensor, x: Tensor, y: Tensor, beta: Number, alpha: Number) -> Tensor:
        require(addend.dtype == x.dtype)
        product = _product(x, y, ranks, unrounded=beta != 0 or alpha != 1)
        return _add_to_product(addend, product, beta, alpha).to(x.dtype)


def _map_product_with_dtype(name: str, with_addend: str, ranks: tuple[int, int]) -> None:
    """The overloads with `out_dtype`, which CUDA has and the CPU lacks."""

    @maps(f"{name}.dtype")
    def product(x: Tensor, y: Tensor, dtype: torch.dtype) -> Tensor:
        require(dtype in (x.dtype, wide(x.dtype)))
        return _product(x, y, ranks, unrounded=dtype != x.dtype)

    @maps(f"{with_addend}.dtype")
    def add_product(
        addend: Tensor, x: Tensor, y: Tensor, dtype: torch.dtype, beta: Number, alpha: Number
    ) -> Tensor:
        require(dtype in (x.dtype, wide(x.dtype)) and addend.dtype in (x.dtype, dtype))
        return _add_to_product(addend, _product(x, y, ranks, unrounded=True), beta, alpha).to(dtype)


_map_product("addmv", (2, 1))
_map_product("addmm", (2, 2))
_map_product("baddbmm", (3, 3))
_map_product_with_dtype("mm", "addmm", (2, 2))
_map_product_with_dtype("bmm", "baddbmm", (3, 3))


@maps("addr", layout="as_returned")
def addr(addend: Tensor, x: Tensor, y: Tensor, beta: Number, alpha: Number) -> Tensor:
    require(x.ndim == y.ndim == 1 and addend.dtype == x.dtype == y.dtype != torch.bool)
    require(not isinstance(alpha, bool) and not isinstance(beta, bool))
    result = _add_to_product(addend, widen(x)[:, None] * widen(y), beta, alpha).to(x.dtype)
    return arrange_like(result, addend, x[:, None], y)
