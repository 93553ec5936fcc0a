"""`torch.save` and `torch.load` for plugin tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from pdplug.torch._device_module import _names as device_names


def install(device_named: Callable[[str], torch.device]) -> None:
    _save_by_name(device_named)
    _swap_bytes_on_the_cpu()


def _save_by_name(device_named: Callable[[str], torch.device]) -> None:
    """An index depends on which plugins a process has, so a file says 'pdplug/sim:0' instead."""

    def tag(storage: torch.UntypedStorage) -> str | None:
        ours = storage.device.type == "pdplug"
        return f"pdplug/{device_names()[storage.device.index]}" if ours else None

    def restore(storage: torch.UntypedStorage, location: str) -> torch.UntypedStorage | None:
        name = location.removeprefix("pdplug/")
        if name == location:
            return None
        # A file's text must not choose which native code is loaded.
        if name not in device_names():
            raise RuntimeError(
                f"a tensor was saved on {name!r}, but the loaded devices are {device_names()}; "
                "load its plugin first, or give torch.load a map_location"
            )
        return storage.to(device=device_named(name))

    def restore_by_plain_name(storage: torch.UntypedStorage, location: str) -> Any:
        return restore(storage, f"pdplug/{location}") if location in device_names() else None

    torch.serialization.register_package(19, tag, restore)  # before PyTorch's own for this slot
    # For a map_location. It comes last, so that "cuda:0" stays PyTorch's own.
    torch.serialization.register_package(99, lambda _: None, restore_by_plain_name)


def _swap_bytes_on_the_cpu() -> None:
    """PyTorch reads the storage through its address, whatever the device."""
    swap = torch.UntypedStorage._byteswap

    def swap_a_copy(storage: torch.UntypedStorage, element_size: int) -> None:
        ours = storage.device.type == "pdplug"
        on_cpu = storage.cpu() if ours else storage
        swap(on_cpu, element_size)
        if ours:
            storage.copy_(on_cpu)

    torch.UntypedStorage._byteswap = swap_a_copy
