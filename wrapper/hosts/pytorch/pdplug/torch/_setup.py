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
from pdplug import _core, _torch_backend
from pdplug.torch import (
    _build,
    _device_module,
    _displaced,
    _library,
    _own_ops,
    _random_state,
    _serialization,
    _toolchain,
    _vendor_name,
)

_lock = threading.RLock()
_has_slot = False
_has_listed_devices = False


def prepare(device_named: Callable[[str], torch.device]) -> None:
    """What the import does. None of it shows in a program that uses no plugin."""
    if _toolchain.release_of(torch.__version__) not in _toolchain.RELEASES:
        warnings.warn(
            f"pdplug.torch has been tested with PyTorch {' and '.join(_toolchain.RELEASES)}, "
            f"not with {torch.__version__}",
            RuntimeWarning,
            stacklevel=3,
        )
    _build.load_bridge()
    if obstacle := _slot_obstacle():
        raise ImportError(obstacle)
    vendor = _vendor()  # before the other plugins load
    pdplug._load_all_plugins(with_simulator=False)
    torch.pdplug = _device_module
    _serialization.install(device_named)
    _core.watch_devices(catch_up)
    catch_up(requested=vendor == _torch_backend.requested_name())


def list_devices() -> list[str]:
    global _has_listed_devices
    _has_listed_devices = True
    catch_up()
    return device_names()


def device_names() -> list[str]:
    """The devices that PyTorch sees once pdplug has the slot, by index."""
    names = _core.loaded_devices()[1:]  # the host comes first
    names.sort(key=lambda name: _type_of(name) != _vendor())
    while names and _is_hidden(_type_of(names[-1])):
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
            own, obstacle = _torch_backend.own_accelerator(), _slot_obstacle()
            if (own or obstacle) and not requested:
                return
            if obstacle:
                raise RuntimeError(obstacle)
            _take_slot(own)
        real = (index for index, name in enumerate(names) if _type_of(name) != "sim")
        positions = list(map(_core.loaded_devices().index, names))
        torch.ops._pdplug.show_devices(positions, 0 if _vendor() else next(real, 0))
        _device_module._show(names)


def _vendor() -> str | None:
    """The plugin whose name the slot has, or is to have."""
    name = _torch_backend.slot_name()
    return None if name == _torch_backend.OWN_NAME else name


def _type_of(device: str) -> str:
    return device.partition(":")[0]


def _is_hidden(device_type: str) -> bool:
    """Until a program asks for other plugins' devices, "acme:1" must not be one of those."""
    if device_type == _vendor() or _core.is_named(device_type):
        return False
    return device_type == "sim" or (_vendor() is not None and not _has_listed_devices)


def _slot_obstacle() -> str | None:
    if obstacle := _torch_backend.slot_name_obstacle():
        return obstacle
    if torch.ops._pdplug.slot_is_taken():
        return "another package has taken PyTorch's one slot for an outside device (PrivateUse1)"
    return None


def _take_slot(displaced: torch.device | None) -> None:
    global _has_slot
    _has_slot = True
    torch.ops._pdplug.install(displaced)
    name = _torch_backend.slot_name()
    torch.utils.rename_privateuse1_backend(name)
    del torch.pdplug  # PyTorch insists on setting it
    torch._register_device_module(name, _device_module)
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    torch.get_device_module.cache_clear()  # it remembers which module was the accelerator's
    types = [_type_of(device) for device in _core.loaded_devices()[1:]]
    start, count = (types.index(name), types.count(name)) if _vendor() else (0, 0)
    _core.name_torch_devices(name, start, count)
    if _vendor():
        _vendor_name.install(list_devices)

    # Importing these registers kernels, which need the bridge.
    from pdplug.torch import (
        _autocast,
        _capture,
        _chunked_loss,
        _compile,
        _decompositions,
        _distributed,
        _multiprocessing,
    )

    _library.define_private("raise_interrupt() -> ()", lambda: _core.raise_interrupt())
    atexit.register(torch.ops._pdplug.wait_for_autograd)
    _autocast.install()
    _capture.install()
    _chunked_loss.install()
    _compile.install()
    _decompositions.install()
    _distributed.install()
    _multiprocessing.install()
    _random_state.install()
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
        ours = _device_module._is_ours(tensor.device)
        return format_values(tensor.detach().cpu() if ours else tensor, *arguments)

    torch._tensor_str._tensor_str = format_a_copy
