"""The device module's functions for what a device is and has, as `torch.cuda` has them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import pdplug
import torch
from pdplug import _core

_Device: TypeAlias = torch.device | str | int | None


@dataclass(frozen=True)
class DeviceProperties:
    """A figure that the plugin does not give is 0."""

    name: str
    major: int
    minor: int
    total_memory: int  # in bytes
    multi_processor_count: int


def get_device_properties(device: _Device = None) -> DeviceProperties:
    found = pdplug.device_properties(_pdplug_name(device))
    return DeviceProperties(
        name=found["description"] or found["name"],
        major=found["major"],
        minor=found["minor"],
        total_memory=found["total_memory"],
        multi_processor_count=found["compute_units"],
    )


def get_device_name(device: _Device = None) -> str:
    return get_device_properties(device).name


def get_device_capability(device: _Device = None) -> tuple[int, int]:
    """The version of the device's architecture, in its vendor's own numbering."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def mem_get_info(device: _Device = None) -> tuple[int, int]:
    """The free and the total bytes. Raises NotImplementedError if the plugin does not say."""
    from pdplug.torch._device_module import _index

    free, total = torch.accelerator.get_memory_info(_index(device))
    return free, total


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether the current device computes in bfloat16. A plugin does not say how it does so."""
    return torch.bfloat16 in get_amp_supported_dtype()


def get_amp_supported_dtype() -> list[torch.dtype]:
    """The 16-bit floats that the current device computes in. Autocast refuses the others."""
    from pdplug.torch._device_module import is_available

    dtypes = _core.device_dtypes(_pdplug_name(None)) if is_available() else []
    return [getattr(torch, name) for name in ("float16", "bfloat16") if name in dtypes]


def _pdplug_name(device: _Device) -> str:
    from pdplug.torch._device_module import _name  # that module imports this one

    return _name(device)
