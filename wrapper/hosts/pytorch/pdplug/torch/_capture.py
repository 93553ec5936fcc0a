"""A check for torch.accelerator.Graph that PyTorch makes only on its own devices."""

from __future__ import annotations

from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook


def _check_capturable(optimizer: torch.optim.Optimizer, *_: Any) -> None:
    """Such an optimizer counts its steps on the host, so each replay would repeat one step."""
    if torch.compiler.is_compiling():
        return
    for group in optimizer.param_groups:
        if group.get("capturable", True) or not group["params"]:
            continue
        device = group["params"][0].device
        if (
            device.type == torch._C._get_privateuse1_backend_name()
            and torch.accelerator.current_stream(device).is_capturing()
        ):
            raise RuntimeError(
                f"a graph can capture the step of {type(optimizer).__name__} only if it was made "
                "with capturable=True"
            )


def install() -> None:
    register_optimizer_step_pre_hook(_check_capturable)
