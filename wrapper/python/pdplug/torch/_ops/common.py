"""What the mappings share."""

from __future__ import annotations

import torch
from torch import Tensor

from pdplug.torch._registry import require

type Number = bool | int | float
type Dims = list[int] | None

pd = torch.ops.pdplug


def wide(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def widen(x: Tensor) -> Tensor:
    """A formula of several steps runs in float32, so that a 16-bit result is rounded once."""
    return x.float() if x.dtype in (torch.float16, torch.bfloat16) else x


def require_floats(first: Tensor, *others: Tensor | None) -> None:
    """Floats of one dtype, on the device."""
    require(isinstance(first, Tensor) and first.is_floating_point() and not first.is_cpu)
    for other in others:
        if other is not None:
            require(isinstance(other, Tensor) and other.dtype == first.dtype and not other.is_cpu)


def axis_of(x: Tensor, dim: int) -> int:
    """A tensor with no dims is left to the CPU."""
    require(-x.ndim <= dim < x.ndim)
    return int(dim % x.ndim)
