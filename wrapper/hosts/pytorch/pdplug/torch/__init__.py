"""Makes each plugin's devices PyTorch devices: `model.to(pdplug.torch.device("sim:0"))`.

It loads a compiled bridge. If the wheel has none for this PyTorch, the first import compiles one.
"""

from __future__ import annotations

import os

import pdplug
import torch
from pdplug import _core, _torch_backend

_torch_backend.refuse_old_torch()  # the modules below need what an old one lacks

from pdplug.torch import _device_module, _segments, _setup  # noqa: E402
from pdplug.torch._segments import CompiledProgram  # noqa: E402

__all__ = ["CompiledProgram", "compiled_programs", "device", "devices", "load_plugin"]


def devices() -> list[str]:
    """The devices' names, such as 'sim:0'. A name's position is its index in PyTorch.

    The simulator is among them once the program has named it.
    """
    return _setup.list_devices()


def device(name: str) -> torch.device:
    """PyTorch's name for a pdplug device such as 'sim:0', whose plugin is loaded if need be."""
    name = _core.device_name(name)
    if name == "cpu":
        return torch.device("cpu")
    _setup.catch_up(requested=True)
    return torch.device(_device_module._type(), _setup.device_names().index(name))


def load_plugin(plugin: str | os.PathLike[str]) -> None:
    """Does `pdplug.load_plugin`, and makes the plugin's devices PyTorch's as `device` does."""
    pdplug.load_plugin(plugin)
    _setup.catch_up(requested=True)


def compiled_programs() -> list[CompiledProgram]:
    """The programs that torch.compile holds, with those of earlier graphs first."""
    return _segments.list_programs()


_setup.prepare(device)
