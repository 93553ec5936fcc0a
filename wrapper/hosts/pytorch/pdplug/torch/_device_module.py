"""`torch.pdplug`, or a vendor's `torch.NAME`: the device's module, as `torch.cuda` is CUDA's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from pdplug.torch import _accelerate
from pdplug.torch._properties import (
    _Device,
    get_amp_supported_dtype,
    get_device_capability,
    get_device_name,
    get_device_properties,
    is_bf16_supported,
    mem_get_info,
)
from torch import Event, Stream
from torch.accelerator import current_device_index as current_device
from torch.accelerator import (
    current_stream,
    empty_cache,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    memory_stats,
    reset_peak_memory_stats,
    set_stream,
    synchronize,
)
from torch.accelerator import set_device_index as set_device

__all__ = [
    "Event",
    "Stream",
    "current_device",
    "current_stream",
    "device",
    "device_count",
    "empty_cache",
    "get_amp_supported_dtype",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_peak_memory_stats",
    "set_device",
    "set_rng_state",
    "set_stream",
    "stream",
    "synchronize",
]

_initialized = True  # torch.utils.checkpoint keeps a device's random state only if it finds this
_names: list[str] = []  # the devices that PyTorch sees, by index
_generators: dict[str, torch.Generator] = {}  # their default generators, by name
_seed_for_all: dict[int, int] = {}  # the latest of manual_seed_all, by the CPU's seed at the time


def device_count() -> int:
    """Under a vendor's name, only that vendor's devices count. They have the first indices."""
    if _type() == "pdplug":
        return len(_names)
    return sum(name.partition(":")[0] == _type() for name in _names)


def is_available() -> bool:
    if _names:
        _accelerate.follow_choice(_type())
    return device_count() > 0


def is_initialized() -> bool:
    return True


@contextmanager
def device(device: _Device) -> Iterator[None]:
    """Makes a device this thread's current one, for a `with` block."""
    with torch.accelerator.device_index(_index(device)):
        yield


def stream(stream: Stream | None) -> Any:
    """Makes a stream the current one, for a `with` block."""
    return nullcontext() if stream is None else stream


def manual_seed(seed: int) -> None:
    if _names:
        _generator(None).manual_seed(seed)
    else:
        manual_seed_all(seed)


def manual_seed_all(seed: int) -> None:
    global _seed_for_all
    _seed_for_all = {torch.initial_seed(): seed}
    for index in range(len(_names)):
        _generator(index).manual_seed(seed)


def initial_seed() -> int:
    return int(_generator(None).initial_seed())


def get_rng_state(device: _Device = None) -> torch.Tensor:
    return _generator(device).get_state()


def set_rng_state(new_state: torch.Tensor, device: _Device = None) -> None:
    _generator(device).set_state(new_state)


def _is_in_bad_fork() -> bool:
    return False  # asked before seeding, which touches no device


def _type() -> str:
    """PyTorch's name for the type of our devices, once pdplug has the slot."""
    return str(torch._C._get_privateuse1_backend_name())


def _respell(value: Any) -> Any:
    """Puts the type's name into "pdplug" or "pdplug:N". Any other value stays as it is."""
    if isinstance(value, str) and value.partition(":")[0] == "pdplug":
        return _type() + value.removeprefix("pdplug")
    return value


def _is_ours(device: torch.device) -> bool:
    return bool(_names) and device.type == _type()


def _show(names: list[str]) -> None:
    """New devices get the seed that they would have had if they had always been there."""
    seed = _seed_for_all.get(torch.initial_seed(), torch.initial_seed())
    for name in names[len(_names) :]:
        _generators[name] = _generator(len(_names)).manual_seed(seed)
        _names.append(name)


def _name(chosen: _Device) -> str:
    index = _index(chosen)
    if index >= len(_names):
        raise ValueError(f"there is no device {_type()}:{index}; the loaded ones are {_names}")
    return _names[index]


def _index(chosen: _Device) -> int:
    if chosen is None or isinstance(chosen, int):
        return int(current_device() if chosen is None or chosen < 0 else chosen)
    if not _is_ours(torch.device(chosen)):
        raise ValueError(f"expected a pdplug device, got {chosen}")
    return _index(torch.device(chosen).index)


def _generator(chosen: _Device) -> torch.Generator:
    return torch.ops._pdplug.default_generator(torch.device(_type(), _index(chosen)))
