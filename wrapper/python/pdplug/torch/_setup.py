"""Takes PyTorch's slot for an outside device, once."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import torch

import pdplug
from pdplug import _core
from pdplug.torch import _autocast, _build, _device_module, _distributed

TESTED_VERSIONS = ("2.13",)


def device_names() -> list[str]:
    return _core.loaded_devices()[1:]


def install(device_named: Callable[[str], torch.device]) -> None:
    owner = torch._C._get_privateuse1_backend_name()
    if owner != "privateuseone":
        raise ImportError(
            f"PyTorch has one slot for an outside device (PrivateUse1), and {owner!r} has taken it"
        )
    if ".".join(torch.__version__.split(".")[:2]) not in TESTED_VERSIONS:
        warnings.warn(
            f"pdplug.torch has been tested with PyTorch {', '.join(TESTED_VERSIONS)}, "
            f"not with {torch.__version__}",
            RuntimeWarning,
            stacklevel=3,
        )
    torch.ops.load_library(_build.bridge_library())
    pdplug.devices()  # now, since autograd counts the devices only once
    try:
        torch.ops._pdplug.install()
    except RuntimeError as error:
        raise ImportError(str(error)) from None
    torch.utils.rename_privateuse1_backend("pdplug")
    torch._register_device_module("pdplug", _device_module)
    torch.utils.generate_methods_for_privateuse1_backend()

    from pdplug.torch import _ops  # noqa: F401  (it needs the bridge)

    _autocast.install()
    _distributed.install()
    _save_by_name(device_named)
    _print_from_the_cpu()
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


def _print_from_the_cpu() -> None:
    """Printing takes a dozen ops, some of which would count as missed kernels."""
    format_values = torch._tensor_str._tensor_str

    def format_a_copy(tensor: torch.Tensor, *arguments: Any) -> Any:
        ours = tensor.device.type == "pdplug"
        return format_values(tensor.detach().cpu() if ours else tensor, *arguments)

    torch._tensor_str._tensor_str = format_a_copy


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
