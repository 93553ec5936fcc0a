"""Taking PyTorch's slot for an outside device, once there is a device to put in it.

Whatever has the slot is PyTorch's accelerator, and libraries then act as on a machine with a GPU.
So the slot is left alone while the only device is a simulator that nobody has named, and while
PyTorch has an accelerator of its own, unless the program asks for one of pdplug's devices.
"""

from __future__ import annotations

import atexit
import threading
import warnings
from collections.abc import Callable
from typing import Any

import pdplug
import torch
from pdplug import _core
from pdplug.torch import _build, _device_module, _displaced, _library, _own_ops, _serialization

TESTED_VERSIONS = ("2.13",)

_lock = threading.RLock()
_has_slot = False


def prepare(device_named: Callable[[str], torch.device]) -> None:
    """What the import does. None of it shows in a program that uses no plugin."""
    if ".".join(torch.__version__.split(".")[:2]) not in TESTED_VERSIONS:
        warnings.warn(
            f"pdplug.torch has been tested with PyTorch {', '.join(TESTED_VERSIONS)}, "
            f"not with {torch.__version__}",
            RuntimeWarning,
            stacklevel=3,
        )
    torch.ops.load_library(_build.bridge_library())
    if obstacle := _slot_obstacle():
        raise ImportError(obstacle)
    pdplug._load_all_plugins(with_simulator=False)
    torch.pdplug = _device_module
    _serialization.install(device_named)
    _core.watch_devices(catch_up)
    catch_up()


def device_names() -> list[str]:
    """The devices that PyTorch sees once pdplug has the slot, by index."""
    names = _core.loaded_devices()[1:]  # the host comes first
    while names and _is_simulated(names[-1]) and not _core.simulator_is_named():
        names.pop()
    return names


def catch_up(requested: bool = False) -> None:
    """Tells PyTorch of new plugins. `requested` says that the program has asked for a device."""
    with _lock:
        for description in torch.ops._pdplug.define_ops():
            _own_ops.register(*description)
        names = device_names()
        if not names:
            return
        if not _has_slot:
            own, obstacle = _displaced.own_accelerator(), _slot_obstacle()
            if (own or obstacle) and not requested:
                return
            if obstacle:
                raise RuntimeError(obstacle)
            _take_slot(own)
        first_real = next((i for i, name in enumerate(names) if not _is_simulated(name)), 0)
        torch.ops._pdplug.show_devices(len(names), first_real)
        _device_module._show(names)


def _is_simulated(name: str) -> bool:
    return name.startswith("sim:")


def _slot_obstacle() -> str | None:
    owner = torch._C._get_privateuse1_backend_name()
    if owner != "privateuseone":
        return (
            f"PyTorch has one slot for an outside device (PrivateUse1), and {owner!r} has taken it"
        )
    if torch.ops._pdplug.slot_is_taken():
        return "another package has taken PyTorch's one slot for an outside device (PrivateUse1)"
    return None


def _take_slot(displaced: torch.device | None) -> None:
    global _has_slot
    _has_slot = True
    torch.ops._pdplug.install(displaced)
    torch.utils.rename_privateuse1_backend("pdplug")
    del torch.pdplug  # PyTorch insists on setting it
    torch._register_device_module("pdplug", _device_module)
    torch.utils.generate_methods_for_privateuse1_backend()
    torch.get_device_module.cache_clear()  # it remembers which module was the accelerator's

    # Importing these registers kernels, which need the bridge.
    from pdplug.torch import (
        _autocast,
        _capture,
        _chunked_loss,
        _compile,
        _decompositions,
        _distributed,
    )

    _library.define_private("raise_interrupt() -> ()", lambda: _core.raise_interrupt())
    atexit.register(torch.ops._pdplug.wait_for_autograd)
    _autocast.install()
    _capture.install()
    _chunked_loss.install()
    _compile.install()
    _decompositions.install()
    _distributed.install()
    _print_from_the_cpu()
    if displaced:
        _displaced.keep_working(displaced.type)
    sample = torch.empty(0, device="cpu")
    capsules = torch._C._to_dlpack_versioned(sample), torch.to_dlpack(sample)
    _core.serve_torch(_forget_stream, _displaced.current_stream, *capsules)


def _forget_stream(device: str, handle: int) -> None:
    """Autograd remembers the stream of each forward op, and that one is about to be destroyed."""
    if device in _device_module._names:
        signed = handle - (handle >> 63 << 64)
        torch.ops._pdplug.forget_stream(_device_module._names.index(device), signed)


def _print_from_the_cpu() -> None:
    """Formats a copy on the CPU, as PyTorch itself does for XLA; it has no hook for our device.

    Printing takes a dozen ops. On a device that lacks one, `print` would warn of a missed kernel,
    or raise under PDPLUG_FALLBACK=error.
    """
    format_values = torch._tensor_str._tensor_str

    def format_a_copy(tensor: torch.Tensor, *arguments: Any) -> Any:
        ours = tensor.device.type == "pdplug"
        return format_values(tensor.detach().cpu() if ours else tensor, *arguments)

    torch._tensor_str._tensor_str = format_a_copy
