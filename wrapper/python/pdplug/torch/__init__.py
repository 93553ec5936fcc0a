"""Makes each plugin's devices PyTorch devices: `model.to(pdplug.torch.device("sim:0"))`.

The first import for a PyTorch version compiles a small bridge, and keeps it in the user's cache.
"""

from __future__ import annotations

import os
import warnings

import torch

import pdplug
from pdplug import _core
from pdplug.torch import _device_module, _setup

__all__ = ["device", "devices", "load_plugin"]


def devices() -> list[str]:
    """The loaded devices' names, such as 'sim:0'. A name's position is its index in PyTorch."""
    return _device_module._names()


def device(name: str) -> torch.device:
    """PyTorch's name for a pdplug device such as 'sim:0', whose plugin is loaded if need be."""
    name = _core.device_name(name)
    _catch_up()
    return torch.device("cpu") if name == "cpu" else torch.device("pdplug", devices().index(name))


def load_plugin(plugin: str | os.PathLike[str]) -> None:
    """Does `pdplug.load_plugin`, and adds the plugin's own ops to `torch.ops.pdplug`."""
    pdplug.load_plugin(plugin)
    _catch_up()


def _catch_up() -> None:
    """Tells PyTorch of the plugins that have been loaded since the last call."""
    torch.ops._pdplug.define_ops()
    _device_module._seed_new_devices()
    if torch.ops._pdplug.autograd_lacks_threads() and torch.autograd.is_multithreading_enabled():
        torch.autograd.set_multithreading_enabled(False)
        warnings.warn(
            "a pdplug device was loaded after the first backward pass, so autograd has no thread "
            "for it. Backward passes now run on this thread; any other must first call "
            "torch.autograd.set_multithreading_enabled(False)",
            RuntimeWarning,
            stacklevel=3,
        )


_setup.install(device)
_catch_up()
