"""`torch.save` and `torch.load` for plugin tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from pdplug import _core
from pdplug.torch._device_module import _is_ours
from pdplug.torch._device_module import _names as device_names


def install(device_named: Callable[[str], torch.device]) -> None:
    _save_by_name(device_named)
    _map_by_any_name(device_named)
    _swap_bytes_on_the_cpu()


def _is_at_hand(name: str) -> bool:
    """A file's text must not choose which native code is loaded, beyond pdplug's own simulator."""
    return name in ("sim:0", "sim:1") or name in _core.loaded_devices()[1:]


def _save_by_name(device_named: Callable[[str], torch.device]) -> None:
    """An index depends on which plugins a process has, so a file says 'pdplug/sim:0' instead."""

    def tag(storage: torch.UntypedStorage) -> str | None:
        ours = _is_ours(storage.device)
        return f"pdplug/{device_names[storage.device.index]}" if ours else None

    def restore(storage: torch.UntypedStorage, location: str) -> torch.UntypedStorage | None:
        name = location.removeprefix("pdplug/")
        if name == location:
            return None
        if not _is_at_hand(name):
            raise RuntimeError(
                f"a tensor was saved on {name!r}, but the loaded devices are "
                f"{_core.loaded_devices()}; load its plugin first, "
                "or give torch.load a map_location"
            )
        return storage.to(device=device_named(name))

    def restore_by_plain_name(storage: torch.UntypedStorage, location: str) -> Any:
        return restore(storage, f"pdplug/{location}") if _is_at_hand(location) else None

    torch.serialization.register_package(19, tag, restore)  # before PyTorch's own for this slot
    # For a map_location. It comes last, so that "cuda:0" stays PyTorch's own.
    torch.serialization.register_package(99, lambda _: None, restore_by_plain_name)


def _map_by_any_name(device_named: Callable[[str], torch.device]) -> None:
    """A dict given as `map_location` may call a device 'pdplug/sim:0', 'sim:0' or 'pdplug:0'."""
    restorer_for = torch.serialization._get_restore_location

    def key_for(location: str, keys: dict[str, Any]) -> str:
        name = location.removeprefix("pdplug/")
        if name == location or location in keys:
            return location
        if name in keys:
            return name
        has_index = _is_at_hand(name) and any(key.startswith("pdplug:") for key in keys)
        return str(device_named(name)) if has_index else location

    def restorer_by_any_name(map_location: Any) -> Any:
        restore = restorer_for(map_location)
        if not isinstance(map_location, dict):
            return restore
        targets = {str(key): str(target) for key, target in map_location.items()}

        def restore_mapped(storage: torch.UntypedStorage, location: str) -> Any:
            if not location.startswith("pdplug/"):
                return restore(storage, location)
            target = targets.get(key_for(location, targets), location)
            return torch.serialization.default_restore_location(storage, target)

        return restore_mapped

    torch.serialization._get_restore_location = restorer_by_any_name


def _swap_bytes_on_the_cpu() -> None:
    """PyTorch reads the storage through its address, whatever the device."""
    swap = torch.UntypedStorage._byteswap

    def swap_a_copy(storage: torch.UntypedStorage, element_size: int) -> None:
        ours = _is_ours(storage.device)
        on_cpu = storage.cpu() if ours else storage
        swap(on_cpu, element_size)
        if ours:
            storage.copy_(on_cpu)

    torch.UntypedStorage._byteswap = swap_a_copy
