"""Keeps the spellings with "pdplug" working when the device type has a vendor's name.

It does so wherever PyTorch reads the name in Python. Its C++ parses only one name for our devices,
so `device="pdplug"` cannot be among them.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from pdplug.torch import _device_module


def install(list_devices: Callable[[], list[str]]) -> None:
    name = _device_module._type()
    torch.pdplug = sys.modules["torch.pdplug"] = _module_of_all_plugins(list_devices)
    for kind in (torch.Tensor, torch.nn.Module, torch.nn.utils.rnn.PackedSequence):
        kind.pdplug = _respelling(getattr(kind, name))
        if hasattr(kind, f"is_{name}"):
            kind.is_pdplug = getattr(kind, f"is_{name}")
    for kind in (torch.autocast, torch.amp.GradScaler):
        kind.__init__ = _respelling(kind.__init__)
    torch.random.fork_rng = _respelling(_forking_every_device(torch.random.fork_rng))


def _respelling(function: Callable[..., Any]) -> Callable[..., Any]:
    respell = _device_module._respell

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        respelt = {key: respell(value) for key, value in keywords.items()}
        return function(*map(respell, arguments), **respelt)

    return call


def _module_of_all_plugins(list_devices: Callable[[], list[str]]) -> ModuleType:
    """`torch.pdplug`. It differs from the vendor's module in counting every plugin's devices."""

    def find(attribute: str) -> Any:
        value = getattr(_device_module, attribute)
        return _respelling(value) if inspect.isfunction(value) else value

    module = ModuleType("torch.pdplug", _device_module.__doc__)
    vars(module).update(
        __getattr__=find,
        __dir__=lambda: dir(_device_module),
        device_count=lambda: len(list_devices()),
    )
    return module


def _forking_every_device(fork: Callable[..., Any]) -> Callable[..., Any]:
    """PyTorch would fork as many generators as `device_count` says, which are only the vendor's."""

    @functools.wraps(fork)
    def fork_all(devices: Any = None, *arguments: Any, **keywords: Any) -> Any:
        ours = keywords.get("device_type") in (None, _device_module._type())
        if devices is None and ours:
            devices = range(len(_device_module._names))
        return fork(devices, *arguments, **keywords)

    return fork_all
