"""Fourier transforms of float16 and complex32, which PyTorch allows only on a few devices."""

from __future__ import annotations

from typing import Any

import torch
from pdplug.torch._ops.fused import composed
from pdplug.torch._registry import aten_op
from torch import Tensor

TRANSFORMS = [
    f"fft_{kind}fft{dims}" for kind in ("", "i", "r", "ir", "h", "ih") for dims in ("", "2", "n")
]
WIDER = {torch.float16: torch.float32, torch.complex32: torch.complex64}


def _allow_16_bits(name: str) -> None:
    op = aten_op(name)

    @composed(name)
    def transform(x: Tensor, *options: Any) -> Tensor:
        pytorch_s_own = torch._C.DispatchKey.CompositeImplicitAutograd
        result: Tensor = op._op_dk(pytorch_s_own, x.to(WIDER.get(x.dtype, x.dtype)), *options)
        if x.dtype not in WIDER:
            return result
        return result.to(torch.complex32 if result.is_complex() else torch.float16)


for _name in TRANSFORMS:
    _allow_16_bits(_name)
