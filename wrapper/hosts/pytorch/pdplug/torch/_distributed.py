"""Registers the `torch.distributed` backend, which is in bridge/distributed."""

from __future__ import annotations

from datetime import timedelta

import torch
import torch.distributed as dist
from pdplug.torch._device_module import _type

BACKEND = "pdplug"  # whatever the device type is called


def install() -> None:
    if not dist.is_available():
        return
    device_type = _type()
    dist.Backend.register_backend(BACKEND, _new_group, devices=[device_type])
    torch.ops._pdplug.install_staging()
    # Staging needs only a group's CPU backend, but batch_isend_irecv asks for the device's.
    dist.Backend.backend_capability[dist.Backend.GLOO].append(device_type)
    cpu = torch.device("cpu")
    for group in dist.distributed_c10d._world.pg_map:  # those that are older than the device
        if group.name() == dist.Backend.GLOO and cpu in group._device_types:
            _use_gloo(group, device_type, group._get_backend(cpu))


def _new_group(store: dist.Store, rank: int, size: int, timeout: timedelta) -> dist.ProcessGroup:
    """A whole group, since the one that PyTorch makes by default has no backend for the CPU."""
    group = dist.ProcessGroup(store, rank, size)
    _use_gloo(
        group, "cpu", dist.ProcessGroupGloo(dist.PrefixStore("cpu/", store), rank, size, timeout)
    )
    group._set_default_backend(dist.ProcessGroup.BackendType.GLOO)
    torch.ops._pdplug.add_backend(group.boxed(), timeout // timedelta(milliseconds=1))
    return group


def _use_gloo(
    group: dist.ProcessGroup, device_type: str, gloo: torch._C._distributed_c10d.Backend
) -> None:
    group._register_backend(torch.device(device_type), dist.ProcessGroup.BackendType.GLOO, gloo)
