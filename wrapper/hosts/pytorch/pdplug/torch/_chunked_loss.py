"""Keeps PyTorch's chunked cross entropy as precise on a plugin's device as it is on the CPU."""

from __future__ import annotations

from typing import Any

import torch
from pdplug.torch._device_module import _is_ours


def install() -> None:
    """A chunked `linear_cross_entropy` computes 16-bit inputs in float32 only on the devices that
    PyTorch knows by name. It is given the CPU's defaults here."""
    options = getattr(torch.nn, "LinearCrossEntropyOptions", None)
    choose_defaults: Any = getattr(options, "_adjust", None)
    if options is None or choose_defaults is None:  # in another version of PyTorch
        return

    def choose_as_for_cpu(*arguments: Any, **keywords: Any) -> Any:
        if (device := keywords.get("device")) and _is_ours(torch.device(device)):
            keywords["device"] = torch.device("cpu")
        return choose_defaults(*arguments, **keywords)

    options._adjust = choose_as_for_cpu
