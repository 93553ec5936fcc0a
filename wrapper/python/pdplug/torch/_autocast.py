"""`torch.autocast("pdplug")`: products run in 16 bits, and what would lose range in float32."""

from __future__ import annotations

from typing import Any

import torch

from pdplug.torch._registry import aten_op, lasting_library

NARROW = """addbmm addmm addmv baddbmm bmm conv1d conv2d conv3d conv_transpose1d
conv_transpose2d.input conv_transpose3d.input convolution einsum gru_cell linear lstm_cell matmul mm
mv prelu scaled_dot_product_attention _thnn_fused_gru_cell _thnn_fused_lstm_cell"""
WIDE = """binary_cross_entropy binary_cross_entropy_with_logits cross_entropy_loss cumsum exp
group_norm huber_loss kl_div l1_loss layer_norm linalg_vector_norm log log_softmax.int logsumexp
mse_loss nll_loss nll_loss_nd pow.Tensor_Scalar prod rsqrt smooth_l1_loss softmax.int softplus sum
sum.dim_IntList"""

_library = lasting_library("aten", "IMPL", "AutocastPrivateUse1")


def install() -> None:
    for names, narrow in ((NARROW, True), (WIDE, False)):
        for name in names.split():
            _library.impl(name, _casting(aten_op(name), narrow))


def _casting(op: Any, narrow: bool) -> Any:
    key = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        dtype = torch.get_autocast_dtype("pdplug") if narrow else torch.float32
        with torch._C._ExcludeDispatchKeyGuard(key):
            return op(*_cast(arguments, dtype), **keywords)

    return kernel


def _cast(value: Any, dtype: torch.dtype) -> Any:
    if isinstance(value, list | tuple):
        return [_cast(item, dtype) for item in value]
    ours = isinstance(value, torch.Tensor) and value.device.type == "pdplug"
    if ours and value.is_floating_point() and value.dtype != torch.float64:
        return value.to(dtype)
    return value
