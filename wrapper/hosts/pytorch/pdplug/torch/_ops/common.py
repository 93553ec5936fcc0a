"""What the mappings share."""

from __future__ import annotations

import torch
from pdplug.torch._registry import require
from torch import Tensor

type Number = bool | int | float
type Dims = list[int] | None

# The built-in ops. In torch.ops.pdplug, a name may mean an older plugin's own op on its device.
pd = torch.ops._pdplug_builtin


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


def arrange_like(result: Tensor, *operands: Tensor) -> Tensor:
    """`result` with the strides that an elementwise op on `operands` would give."""
    if all(map(Tensor.is_contiguous, operands)):
        return result.contiguous()
    return torch.ops._pdplug.arrange_like(result, operands)


def is_channels_last(x: Tensor) -> bool:
    # The first two tests spare most tensors the slower call.
    return (
        x.ndim in (4, 5) and x.stride(1) <= x.stride(-1) and torch.ops._pdplug.is_channels_last(x)
    )


def in_format(result: Tensor, channels_last: bool) -> Tensor:
    if not channels_last:
        return result.contiguous()
    layout = torch.channels_last if result.ndim == 4 else torch.channels_last_3d
    return result.contiguous(memory_format=layout)
