"""Sending a plugin's tensors to another process, which gets a copy on the same device."""

from __future__ import annotations

from multiprocessing.reduction import ForkingPickler
from typing import Any

import pdplug.torch
import torch
from pdplug.torch._device_module import _is_ours
from pdplug.torch._device_module import _names as device_names
from torch.multiprocessing.reductions import reduce_storage

# An attribute of a storage that the program has asked to share. As on CUDA, asking does no harm.
_MUST_BE_SHARED = "_pdplug_must_be_shared"


def install() -> None:
    ForkingPickler.register(torch.UntypedStorage, _reduce)
    share = torch.UntypedStorage.share_memory_

    def share_memory_(storage: torch.UntypedStorage, *arguments: Any, **keywords: Any) -> Any:
        if _is_ours(storage.device):
            setattr(storage, _MUST_BE_SHARED, True)
        return share(storage, *arguments, **keywords)

    torch.UntypedStorage.share_memory_ = share_memory_


def _reduce(storage: torch.UntypedStorage) -> Any:
    if not _is_ours(storage.device):
        return reduce_storage(storage)
    name = device_names[storage.device.index]
    if hasattr(storage, _MUST_BE_SHARED):
        raise RuntimeError(
            f"processes cannot share the memory of {name}, as share_memory_() has asked; "
            "share a tensor on the CPU, or send a clone(), of which the receiver gets a copy"
        )
    content = bytearray(storage.nbytes())
    if content:
        _storage_on(content).copy_(storage)
    return _rebuild, (name, content)


def _rebuild(name: str, content: bytearray) -> torch.UntypedStorage:
    storage = torch.UntypedStorage(len(content), device=pdplug.torch.device(name))
    return storage.copy_(_storage_on(content)) if content else storage


def _storage_on(content: bytearray) -> torch.UntypedStorage:
    return torch.frombuffer(content, dtype=torch.uint8).untyped_storage()
