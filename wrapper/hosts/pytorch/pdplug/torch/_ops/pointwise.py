"""Elementwise ops. Those in the table run with no Python; the rest are made of them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from pdplug.torch._ops.common import Number, arrange_like, pd, require_floats, widen
from pdplug.torch._registry import map_elementwise, maps, require
from torch import Tensor

DIRECT = {
    "add.Tensor": ("add", "bif"),
    "sub.Tensor": ("subtract", "if"),
    "rsub.Tensor": ("subtract", "if"),
    "mul.Tensor": ("multiply", "bif"),
    "div.Tensor": ("divide", "F"),
    "maximum": ("maximum", "bif"),
    "minimum": ("minimum", "bif"),
    "bitwise_and.Tensor": ("bitwise_and", "bi"),
    "bitwise_or.Tensor": ("bitwise_or", "bi"),
    "bitwise_not": ("bitwise_not", "bi"),
    "abs": ("abs", "if"),
    "relu": ("relu", "if"),
    **{name: (name, "F") for name in ("sqrt", "tanh", "exp", "log", "sin")},
}
COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less_than",
    "le": "less_equal",
    "gt": "greater_than",
    "ge": "greater_equal",
}
for _name, (_op, _kinds) in DIRECT.items():
    map_elementwise(_name, _op, _kinds)
for _name, _op in COMPARISONS.items():
    map_elementwise(f"{_name}.Tensor", _op, "bif?")
    map_elementwise(f"{_name}.Scalar", _op, "bif?")


def formula(name: str, compute: Callable[..., Tensor], takes_integers: bool = False) -> None:
    """Maps an op whose tensors are floats of one dtype."""

    @maps(name)
    def mapping(first: Tensor, *rest: Any) -> Tensor:
        if takes_integers and not first.is_floating_point():
            first = first.to(torch.get_default_dtype())
        require_floats(first, *(other for other in rest if isinstance(other, Tensor)))
        rest = tuple(widen(other) if isinstance(other, Tensor) else other for other in rest)
        return compute(widen(first), *rest).to(first.dtype)


def _silu_backward(grad: Tensor, x: Tensor) -> Tensor:
    gate = x.sigmoid()
    return grad * gate * (1 + x * (1 - gate))


def _mish_backward(grad: Tensor, x: Tensor) -> Tensor:
    x = x.clamp(max=20)  # beyond which the slope is 1
    e = x.exp()
    n = e * (e + 2)  # so that tanh(softplus(x)) is n / (n + 2)
    return grad * ((n + x * e * 4 * (e + 1) / (n + 2)) / (n + 2))


def _lerp(start: Tensor, end: Tensor, weight: Tensor | float) -> Tensor:
    """From the nearer end, so that both ends are exact."""
    span = end - start
    if isinstance(weight, Tensor):
        return torch.where(weight.abs() < 0.5, start + span * weight, end - span * (1 - weight))
    return start + span * weight if abs(weight) < 0.5 else end - span * (1 - weight)


formula("reciprocal", lambda x: torch.div(1, x), takes_integers=True)
formula("rsqrt", lambda x: torch.div(1, x.sqrt()), takes_integers=True)
formula("sigmoid", lambda x: torch.div(1, 1 + (x * -1).exp()), takes_integers=True)
formula("silu", lambda x: x / (1 + (x * -1).exp()))
formula("leaky_relu", lambda x, slope: torch.where(x > 0, x, x * slope))
formula("lerp.Scalar", _lerp)
formula("lerp.Tensor", _lerp)
formula("addcmul", lambda x, a, b, value: x + (a if value == 1 else a * value) * b)
formula("addcdiv", lambda x, a, b, value: x + a * value / b)
formula("sigmoid_backward", lambda grad, y: grad * (1 - y) * y)
formula("tanh_backward", lambda grad, y: grad * (1 - y * y))
formula("silu_backward", _silu_backward)
formula("mish_backward", _mish_backward)
formula("hardtanh_backward", lambda g, x, low, high: torch.where((x <= low) | (x >= high), 0, g))


@maps("neg")
def neg(x: Tensor) -> Tensor:
    require(x.dtype != torch.bool)
    return x * -1


@maps("sign", "sgn")
def sign(x: Tensor) -> Tensor:
    return x if x.dtype == torch.bool else (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


@maps("pow.Tensor_Scalar")
def power(x: Tensor, exponent: Number) -> Tensor:
    x = x.to(torch.result_type(x, exponent))
    if not x.is_floating_point():
        require(x.dtype != torch.bool and 0 <= exponent <= torch.iinfo(x.dtype).max)
    if abs(exponent) == 0.5:  # which differs from C's pow for -0 and -inf
        return x.sqrt() if exponent > 0 else x.rsqrt()
    return x * x if exponent == 2 else pd.pow(x, exponent)


@maps("gelu")
def gelu(x: Tensor, approximate: str) -> Tensor:
    require(x.is_floating_point() and approximate in ("none", "tanh"))
    return pd.gelu(x, approximate == "tanh")


@maps("gelu_backward")
def gelu_backward(grad: Tensor, x: Tensor, approximate: str) -> Tensor:
    require_floats(grad, x)
    require(grad.shape == x.shape and approximate in ("none", "tanh"))
    return pd.gelu_grad(x, grad, approximate == "tanh")


# For the strides of these two gradients, `x` counts as the first operand.
@maps("leaky_relu_backward", layout="as_returned")
def leaky_relu_backward(grad: Tensor, x: Tensor, slope: float, x_is_result: bool) -> Tensor:
    require_floats(grad, x)
    require(slope >= 0 or not x_is_result)
    return arrange_like(torch.where(x > 0, grad, grad * slope), x, grad)


@maps("threshold_backward", layout="as_returned")
def threshold_backward(grad: Tensor, x: Tensor, threshold: Number) -> Tensor:
    require_floats(grad, x)
    if threshold == 0 and grad.shape == x.shape:
        return arrange_like(pd.relu_grad(x, grad), x, grad)
    return arrange_like(torch.where(widen(x) <= threshold, 0, grad), x, grad)


@maps("clamp", "clamp.Tensor")
def clamp(x: Tensor, low: Tensor | Number | None, high: Tensor | Number | None) -> Tensor:
    bounds = [bound for bound in (low, high) if bound is not None]
    require(bounds and x.dtype != torch.bool)
    # With one bound after the other, integers would be promoted too late to compare alike.
    require(all(torch.result_type(x, bound) == x.dtype for bound in bounds))
    limits = torch.finfo(x.dtype) if x.is_floating_point() else torch.iinfo(x.dtype)
    for bound, choose in ((low, torch.maximum), (high, torch.minimum)):
        if isinstance(bound, int | float):
            require(limits.min <= bound <= limits.max or not math.isfinite(bound))
            bound = torch.scalar_tensor(bound, dtype=x.dtype, device="cpu")
        if bound is not None:
            require(x.ndim > 0 or bound.dtype == x.dtype)
            x = choose(x, bound)
    return x


@maps("clamp_min", "clamp_min.Tensor")
def clamp_min(x: Tensor, low: Tensor | Number) -> Tensor:
    return clamp(x, low, None)


@maps("clamp_max", "clamp_max.Tensor")
def clamp_max(x: Tensor, high: Tensor | Number) -> Tensor:
    return clamp(x, None, high)


@maps("hardtanh")
def hardtanh(x: Tensor, low: Number, high: Number) -> Tensor:
    require_floats(x)
    return clamp(x, low, high)


@maps("where.self")
def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    operands = (condition, x, y)
    require(all(isinstance(each, Tensor) for each in operands) and condition.dtype == torch.bool)
    device = next(each.device for each in operands if not each.is_cpu)
    dtype = torch.result_type(x, y)
    return pd.where(condition.to(device), x.to(device, dtype), y.to(device, dtype))


@maps("masked_fill.Scalar", "masked_fill.Tensor", layout="row_major")
def masked_fill(x: Tensor, mask: Tensor, value: Tensor | Number) -> Tensor:
    require(mask.dtype == torch.bool and not x.is_cpu)
    require(not isinstance(value, Tensor) or value.ndim == 0)
    return pd.where(mask.to(x.device), x.new_empty(()).fill_(value), x)


def truth(x: Tensor) -> Tensor:
    require(isinstance(x, Tensor))
    return x if x.dtype == torch.bool else x != 0


maps("logical_not")(lambda x: x == 0 if x.dtype != torch.bool else ~x)
maps("logical_and")(lambda x, y: truth(x) & truth(y))
maps("logical_or")(lambda x, y: truth(x) | truth(y))
maps("logical_xor")(lambda x, y: truth(x) != truth(y))
maps("isnan")(lambda x: x != x)


@maps("bitwise_xor.Tensor")
def bitwise_xor(x: Tensor, y: Tensor) -> Tensor:
    require(not torch.result_type(x, y).is_floating_point)
    return (x | y) & ~(x & y)


def _integers(x: Tensor | Number, y: Tensor | Number) -> tuple[Tensor, Tensor]:
    dtype = torch.result_type(x, y)
    require(not dtype.is_floating_point and dtype != torch.bool and isinstance(x, Tensor))
    require(isinstance(y, Tensor) or 0 != y >= torch.iinfo(dtype).min)
    require(isinstance(y, Tensor) or y <= torch.iinfo(dtype).max)
    x = torch.as_tensor(x, dtype=dtype)
    require(not x.is_cpu)
    return x, torch.as_tensor(y, dtype=dtype, device=x.device)


@maps("floor_divide", layout="elementwise")
def floor_divide(x: Tensor, y: Tensor) -> Tensor:
    x, y = _integers(x, y)
    quotient = pd.divide(x, y)
    return quotient - ((quotient * y != x) & ((x < 0) != (y < 0))).to(x.dtype)


@maps("remainder.Tensor")
def remainder(x: Tensor, y: Tensor) -> Tensor:
    x, y = _integers(x, y)
    return x - floor_divide(x, y) * y


@maps("div.Tensor_mode")
def divide(x: Tensor, y: Tensor, rounding: str | None) -> Tensor:
    if rounding is None:
        return torch.div(x, y)
    require(rounding in ("floor", "trunc"))
    return floor_divide(x, y) if rounding == "floor" else pd.divide(*_integers(x, y))
