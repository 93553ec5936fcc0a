"""PyTorch's own accelerator, such as CUDA, once pdplug has taken its place.

PyTorch has one accelerator at a time. Its code for streams, random state and autograd then passes
over the other, mostly in silence. This makes up for that, as the bridge does for pinned memory.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pdplug.torch import _device_module
from torch.utils.dlpack import DLDeviceType


def current_stream(dlpack_type: int, index: int) -> int:
    """The driver's handle of PyTorch's current stream on a device that is not pdplug's."""
    if dlpack_type not in (DLDeviceType.kDLCUDA, DLDeviceType.kDLROCM):
        raise BufferError(
            f"PyTorch gives no stream for DLPack devices of type {dlpack_type} "
            "while pdplug is its accelerator"
        )
    return int(torch.cuda.current_stream(index).cuda_stream)


def keep_working(device_type: str) -> None:
    _fork_its_random_state(device_type)
    _explain_its_backward(device_type)


def _fork_its_random_state(displaced: str) -> None:
    fork = torch.random.fork_rng

    def is_its(device: Any) -> bool:
        if isinstance(device, int):
            return bool(device < torch.get_device_module(displaced).device_count())
        return bool(torch.device(device).type == displaced)

    @contextmanager
    def fork_both(
        devices: Iterable[Any] | None = None,
        enabled: bool = True,
        *arguments: Any,
        device_type: str | None = None,
        **keywords: Any,
    ) -> Iterator[None]:
        if device_type is None and devices is not None:
            devices = list(filter(is_its, devices))
        with (
            fork(devices, enabled, *arguments, device_type=device_type or displaced, **keywords),
            fork(range(len(_device_module._names)), enabled and not device_type),
        ):
            yield

    torch.random.fork_rng = functools.wraps(fork)(fork_both)


def _explain_its_backward(displaced: str) -> None:
    run = torch.autograd._engine_run_backward

    @functools.wraps(run)
    def run_or_explain(*arguments: Any, **keywords: Any) -> Any:
        try:
            return run(*arguments, **keywords)
        except RuntimeError as error:
            if "opt_ready_stream && opt_parent_stream" not in str(error):
                raise
            raise RuntimeError(
                f"PyTorch runs backward passes for one accelerator, and that has been pdplug since "
                f"this program asked for a pdplug device; train on {displaced} in another process"
            ) from error

    torch.autograd._engine_run_backward = run_or_explain
