"""Random numbers, and dropout."""

from __future__ import annotations

import math

import torch
from pdplug.torch._ops.common import pd, require_floats, wide, widen
from pdplug.torch._registry import maps, require
from torch import Generator, Tensor


def _seed(x: Tensor, generator: Generator | None) -> int:
    return int(torch.ops._pdplug.next_seed(generator, x.device))


def _chances(x: Tensor, generator: Generator | None) -> Tensor:
    return pd.uniform(x.shape, torch.float32, 0, 1, _seed(x, generator), on=x.device)


@maps("uniform_")
def uniform(x: Tensor, low: float, high: float, generator: Generator | None) -> Tensor:
    require_floats(x)
    largest = torch.finfo(x.dtype).max
    require(-largest <= low <= high <= largest and high - low <= largest)
    return x.copy_(pd.uniform(x.shape, x.dtype, low, high, _seed(x, generator), on=x.device))


@maps("normal_")
def normal(x: Tensor, mean: float, deviation: float, generator: Generator | None) -> Tensor:
    require_floats(x)
    require(0 <= deviation < math.inf)
    values = pd.gaussian(x.shape, 0.0, 1.0, _seed(x, generator), wide(x.dtype), on=x.device)
    # The op's own mean and std are float32, too coarse for float64.
    return x.copy_(values if (mean, deviation) == (0, 1) else pd.scale(values, deviation, mean))


@maps("bernoulli_.float")
def bernoulli(x: Tensor, chance: float, generator: Generator | None) -> Tensor:
    require(0 <= chance <= 1)
    return x.copy_(_chances(x, generator) < chance)


@maps("native_dropout", layout="elementwise")
def dropout(x: Tensor, chance: float, train: bool | None) -> tuple[Tensor, Tensor]:
    require_floats(x)
    require(0 <= chance <= 1)
    if train is False:
        return x, torch.ones_like(x, dtype=torch.bool)
    kept = _chances(x, None) >= chance
    return dropout_backward(x, kept, 1 / (1 - chance) if chance < 1 else 0), kept


@maps("native_dropout_backward", layout="elementwise")
def dropout_backward(grad: Tensor, kept: Tensor, scale: float) -> Tensor:
    require_floats(grad)
    require(kept.dtype == torch.bool)
    return (widen(grad) * kept * scale).to(grad.dtype)
