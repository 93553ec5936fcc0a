"""`torch.save` and `torch.load` for plugin tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from pdplug import _core
from pdplug.torch._device_module import _is_ours, _respell, _type
from pdplug.torch._device_module import _names as device_names

_DeviceNamed = Callable[[str], torch.device]


def install(device_named: _DeviceNamed) -> None:
    _save_by_name(device_named)
    _map_by_any_name(device_named)
    _restore_pickled_devices(device_named)
    _swap_bytes_on_the_cpu()


def _is_at_hand(name: str) -> bool:
    """A file's text must not choose which native code is loaded, beyond pdplug's own simulator."""
    devices = ["sim:0", "sim:1", *_core.loaded_devices()[1:]]
    return any(name in (device, device.partition(":")[0]) for device in devices)


def _is_by_index(location: str) -> bool:
    """Whether it is PyTorch's text for one of our devices, with either name for their type."""
    return bool(device_names) and _respell(location).partition(":")[0] == _type()


def _save_by_name(device_named: _DeviceNamed) -> None:
    """An index depends on which plugins a process has, and the type's name on which wheels. So a
    file says 'pdplug/sim:0' instead."""

    def tag(storage: torch.UntypedStorage) -> str | None:
        ours = _is_ours(storage.device)
        return f"pdplug/{device_names[storage.device.index]}" if ours else None

    def restore(storage: torch.UntypedStorage, location: str) -> torch.UntypedStorage | None:
        if _is_by_index(location):  # PyTorch's own code would refuse all but the vendor's indices
            return storage.to(device=torch.device(_respell(location)))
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


def _map_by_any_name(device_named: _DeviceNamed) -> None:
    """A dict given as `map_location` may call a device 'pdplug/sim:0' or 'sim:0', or give its
    index, as in 'pdplug:0'."""
    restorer_for = torch.serialization._get_restore_location

    def target_for(location: str, targets: dict[str, str]) -> str:
        name = location.removeprefix("pdplug/")
        for key in (location, name):
            if key in targets:
                return targets[key]
        if _is_at_hand(name) and any(key.startswith(("pdplug:", f"{_type()}:")) for key in targets):
            device = device_named(name)
            return targets.get(str(device)) or targets.get(f"pdplug:{device.index}", location)
        return location

    def restorer_by_any_name(map_location: Any) -> Any:
        restore = restorer_for(map_location)
        if not isinstance(map_location, dict):
            return restore
        targets = {str(key): str(target) for key, target in map_location.items()}

        def restore_mapped(storage: torch.UntypedStorage, location: str) -> Any:
            if not location.startswith("pdplug/"):
                return restore(storage, location)
            target = target_for(location, targets)
            return torch.serialization.default_restore_location(storage, target)

        return restore_mapped

    torch.serialization._get_restore_location = restorer_by_any_name


def _restore_pickled_devices(device_named: _DeviceNamed) -> None:
    """A checkpoint may hold a `torch.device` too, under the name that its writer's slot had."""

    def new_device(device_type: Any, *index: int) -> torch.device:
        try:
            return torch.device(_respell(device_type), *index)
        except RuntimeError:
            if not _is_at_hand(name := ":".join(map(str, (device_type, *index)))):
                raise
        return device_named(name)

    class AnyName(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(
            self, function: Any, types: Any, arguments: Any = (), keywords: Any = None
        ) -> Any:
            if function is torch.device and not keywords:
                return new_device(*arguments)
            return function(*arguments, **keywords or {})

    def with_any_name(load: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(load)
        def call(*arguments: Any, **keywords: Any) -> Any:
            with AnyName() if device_names else nullcontext():
                return load(*arguments, **keywords)

        return call

    torch.serialization._load = with_any_name(torch.serialization._load)
    torch.serialization._legacy_load = with_any_name(torch.serialization._legacy_load)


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
