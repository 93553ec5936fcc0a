"""The ops that PyTorch expects of any accelerator, and which the CPU could not run in its stead.

Each is made of other ATen ops, above autograd, which therefore finds its gradient.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from pdplug.torch._ops.common import widen
from pdplug.torch._registry import lasting_library
from torch import Tensor
from torch.nn import functional

_library = lasting_library("aten", "IMPL")


def composed[F: Callable[..., Any]](name: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        _library.impl(name, function, "AutogradPrivateUse1")
        _library.impl(name, function, "PrivateUse1")
        return function

    return register


composed("convolution_overrideable")(torch.convolution)


@composed("equal")
def equal(x: Tensor, y: Tensor) -> bool:
    if x.device != y.device:
        raise RuntimeError(f"Expected both tensors on one device, got {x.device} and {y.device}")
    return bool(x.shape == y.shape and (x == y).all())


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return widen(gates) if bias is None else widen(gates) + bias


# The last result of each cell is a workspace for a fused gradient, which these do not need.
@composed("_thnn_fused_lstm_cell")
def lstm_cell(
    from_input: Tensor,
    from_hidden: Tensor,
    cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    gates = _biased(from_input, input_bias) + _biased(from_hidden, hidden_bias)
    admit, keep, candidate, emit = gates.chunk(4, 1)
    new_cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return (emit.sigmoid() * new_cell.tanh()).to(cell.dtype), new_cell.to(cell.dtype), gates


@composed("_thnn_fused_gru_cell")
def gru_cell(
    from_input: Tensor,
    from_hidden: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    new, old = _biased(from_input, input_bias), _biased(from_hidden, hidden_bias)
    width = hidden.shape[1]
    gates = (new[:, : 2 * width] + old[:, : 2 * width]).sigmoid()
    reset, keep = gates.chunk(2, 1)
    candidate = (new[:, 2 * width :] + reset * old[:, 2 * width :]).tanh()
    return (candidate + keep * (hidden - candidate)).to(hidden.dtype), gates


@composed("_nested_tensor_from_mask_left_aligned")
def can_nest(x: Tensor, mask: Tensor) -> bool:
    """nn.TransformerEncoder asks this before it makes a nested tensor, which the device lacks."""
    return False


@composed("_native_multi_head_attention")
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    parts = zip((query, key, value), in_weight.chunk(3), in_bias.chunk(3), strict=True)
    q, k, v = (functional.linear(*part).unflatten(2, (heads, -1)).transpose(1, 2) for part in parts)
    scores = (widen(q) / math.sqrt(width // heads)) @ widen(k).mT
    if mask is not None:
        pads_keys = mask_type == 1 and mask.ndim == 2
        scores = scores.masked_fill((mask[:, None, None] if pads_keys else mask).bool(), -math.inf)
    weights = scores.softmax(-1)
    attended = (weights @ widen(v)).to(v.dtype)
    result = functional.linear(attended.transpose(1, 2).flatten(2), out_weight, out_bias)
    if not need_weights:
        return result, None
    return result, (weights.mean(1) if average_weights else weights).to(v.dtype)


@composed("_transformer_encoder_layer_fwd")
def encoder_layer(x: Tensor, width: int, heads: int, *rest: Any) -> Tensor:
    use_gelu, norm_first, epsilon = rest[4:7]
    projections, norms, dense = rest[:4], rest[7:11], rest[11:15]
    mask, mask_type = (*rest[15:], None, None)[:2]

    def attend(y: Tensor) -> Tensor:
        options: Any = (*projections, mask, False, True, mask_type)
        return attention(y, y, y, width, heads, *options)[0]

    def feed_forward(y: Tensor) -> Tensor:
        y = functional.linear(y, *dense[:2])
        return functional.linear(functional.gelu(y) if use_gelu else y.relu(), *dense[2:])

    for block, norm in ((attend, norms[:2]), (feed_forward, norms[2:])):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], *norm, epsilon))
        else:
            x = functional.layer_norm(x + block(x), [width], *norm, epsilon)
    return x
