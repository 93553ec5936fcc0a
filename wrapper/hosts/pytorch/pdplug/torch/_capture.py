"""Refuses an optimizer's step in a torch.accelerator.Graph if its replays would be wrong."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import torch
from pdplug.torch._device_module import _is_ours
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

# For each optimizer whose step is being captured: how many parameters had state before it.
_states_before: WeakKeyDictionary[torch.optim.Optimizer, int] = WeakKeyDictionary()


def _is_captured(group: dict[str, Any]) -> bool:
    if not group["params"]:
        return False
    device = group["params"][0].device
    return _is_ours(device) and bool(torch.accelerator.current_stream(device).is_capturing())


def _count_states(optimizer: torch.optim.Optimizer) -> int:
    return sum(map(bool, optimizer.state.values()))


def _before_step(optimizer: torch.optim.Optimizer, *_: Any) -> None:
    """One that is not capturable counts steps on the host, and PyTorch checks only its own GPUs."""
    if torch.compiler.is_compiling():
        return
    for group in filter(_is_captured, optimizer.param_groups):
        if not group.get("capturable", True):
            raise RuntimeError(
                f"a graph can capture the step of {type(optimizer).__name__} only if it was made "
                "with capturable=True"
            )
        _states_before[optimizer] = _count_states(optimizer)


def _after_step(optimizer: torch.optim.Optimizer, *_: Any) -> None:
    if torch.compiler.is_compiling() or optimizer not in _states_before:
        return
    if _states_before.pop(optimizer) < _count_states(optimizer):
        raise RuntimeError(
            f"this step of {type(optimizer).__name__} made its state, so each replay would start "
            "afresh; with a new optimizer, take one step before the capture"
        )


def install() -> None:
    register_optimizer_step_pre_hook(_before_step)
    register_optimizer_step_post_hook(_after_step)
