"""Losses. PyTorch's cross entropy is log_softmax and then nll_loss."""

from __future__ import annotations

from typing import Any

import torch
from pdplug.torch._ops.common import pd, require_floats, widen
from pdplug.torch._registry import maps, require
from torch import Tensor

NONE, MEAN = 0, 1  # the third reduction is the sum


def _nll_inputs(x: Tensor, target: Tensor, weight: Tensor | None) -> tuple[Tensor | None, ...]:
    require_floats(x, weight)
    require(x.ndim in (1, 2, 4) and x.numel() > 0 and target.dtype == torch.int64)
    if x.ndim == 1:
        require(target.ndim == 0)
        x, target = x.unsqueeze(0), target.to(x.device).unsqueeze(0)
    require(target.shape == x.shape[:1] + x.shape[2:])
    require(weight is None or weight.shape == x.shape[1:2])
    return widen(x), target, weight if weight is None else widen(weight)


# The mean is taken here, since PyTorch's is NaN when no weight is left, and pdplug's is the sum.
@maps("nll_loss_forward", "nll_loss2d_forward")
def nll_loss(
    x: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignored: int
) -> tuple[Tensor, Tensor]:
    how = "none" if reduction == NONE and x.ndim > 1 else "sum"
    loss, total_weight = pd.nll_loss(*_nll_inputs(x, target, weight), ignored, how)
    if reduction == MEAN:
        loss = loss / total_weight
    return loss.to(x.dtype), total_weight.to(x.dtype)


@maps("nll_loss_backward", "nll_loss2d_backward")
def nll_loss_backward(
    grad: Tensor,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignored: int,
    total_weight: Tensor,
) -> Tensor:
    require_floats(x, grad, total_weight)
    how = "none" if reduction == NONE and x.ndim > 1 else "sum"
    require(grad.shape == (target.shape if how == "none" else ()))
    grad, total_weight = widen(grad), widen(total_weight)
    if reduction == MEAN:
        grad = grad / total_weight
    result = pd.nll_loss_grad(*_nll_inputs(x, target, weight), total_weight, grad, ignored, how)
    return result.view(x.shape).to(x.dtype)


@maps("mse_loss", layout="elementwise")
def mse_loss(x: Tensor, target: Tensor, reduction: int) -> Tensor:
    require_floats(x, target)
    errors = widen(x) - widen(target)
    squares = errors * errors
    if reduction != NONE:
        squares = squares.mean() if reduction == MEAN else squares.sum()
    return squares.to(x.dtype)


@maps("mse_loss_backward")
def mse_loss_backward(grad: Tensor, x: Tensor, target: Tensor, reduction: int) -> Tensor:
    require_floats(x, target, grad)
    require(x.shape == target.shape)
    factor = 2 / max(x.numel(), 1) if reduction == MEAN else 2
    return ((widen(x) - widen(target)) * factor * widen(grad)).to(x.dtype)


def _widen_chunked_cross_entropy() -> None:
    """A chunked `linear_cross_entropy` computes 16-bit inputs in float32 only on the devices that
    PyTorch knows by name. It is given the CPU's defaults here."""
    options = getattr(torch.nn, "LinearCrossEntropyOptions", None)
    choose_defaults: Any = getattr(options, "_adjust", None)
    if options is None or choose_defaults is None:  # in another version of PyTorch
        return

    def choose_as_for_cpu(*arguments: Any, **keywords: Any) -> Any:
        if getattr(keywords.get("device"), "type", None) == "pdplug":
            keywords["device"] = torch.device("cpu")
        return choose_defaults(*arguments, **keywords)

    options._adjust = choose_as_for_cpu


_widen_chunked_cross_entropy()
