"""Paddle's devices, streams and tensors, as pdplug's."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterable
from typing import Any

import paddle
from pdplug import _core
from pdplug._streams import Stream


def device_of(place: Any) -> str:
    """pdplug's name for a place of Paddle's."""
    if place.is_cpu_place():
        return "cpu"
    if not place.is_custom_place():
        raise ValueError(f"{place} is neither the CPU nor a plugin's device")
    _check_that_runtime_is_shared(place.custom_device_type())
    return f"{place.custom_device_type()}:{place.custom_device_id()}"


@functools.cache
def _check_that_runtime_is_shared(device_type: str) -> None:
    """Otherwise a device of that name here is another copy of the plugin, with other memory."""
    if composites := _core.paddle_composites_path():
        adapter = ctypes.CDLL(os.path.join(os.path.dirname(composites), "adapter.so"))
        adapter.pdplug_paddle_has_device.restype = ctypes.c_bool
        if adapter.pdplug_paddle_has_device(device_type.encode()):
            return
    raise RuntimeError(
        f"Paddle has loaded the device '{device_type}' directly, or through another copy of"
        " pdplug's runtime; run `pdplug paddle-folder DIR PLUGIN` with the pdplug that this program"
        " imports, and set CUSTOM_DEVICE_ROOT=DIR before Paddle is imported"
    )


def current_stream(place: Any) -> contextlib.AbstractContextManager[object]:
    """Makes Paddle's current stream pdplug's too. Paddle frees and reuses memory in that stream's
    order, so work that is queued there needs no hold on its tensors."""
    if place.is_cpu_place():
        return contextlib.nullcontext()
    device = device_of(place)
    return Stream(device, paddle.device.current_stream(device).stream_base.raw_stream)


def tensors_in(values: Iterable[Any]) -> list[Any]:
    """Those among the values, and in the values that are lists."""
    lists = (value if isinstance(value, list | tuple) else [value] for value in values)
    return [item for items in lists for item in items if isinstance(item, paddle.Tensor)]


def shared(tensor: Any) -> _core.Tensor:
    """A view of the same memory, which does not keep that memory alive."""
    dtype = str(tensor.dtype).removeprefix("paddle.")
    shape = list(tensor.shape)
    if 0 in shape:
        return _core.empty(shape, dtype, device_of(tensor.place))
    if not tensor._is_initialized():
        raise ValueError(f"the tensor {tensor.name} has no memory")
    return _core.tensor_at(device_of(tensor.place), dtype, shape, tensor.strides, tensor.data_ptr())


def new_tensor(dtype: str, shape: list[int], place: Any) -> Any:
    # By name, Paddle would take "uint16" to mean bfloat16.
    return paddle.empty(shape, getattr(paddle, dtype), device=place)
