"""Runs ONNX models on a plugin's device, through ONNX Runtime 1.24 or later.

options = pdplug.onnxruntime.session_options("sim:0")
session = onnxruntime.InferenceSession("model.onnx", options)
"""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from pdplug import _core

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    import onnxruntime

__all__ = ["empty", "library_path", "session_options"]

_PROVIDER = "PdplugExecutionProvider"
_OLDEST_RELEASE = (1, 24)
_registering = threading.Lock()


def library_path() -> str:
    """The execution provider's file, for ONNX Runtime's `RegisterExecutionProviderLibrary`."""
    path = Path(_core.__file__).with_name("lib") / "libpdplug_onnxruntime.so"
    if not path.exists():
        raise FileNotFoundError(
            f"{path} is missing, since this pdplug was built without ONNX Runtime's headers"
        )
    return str(path)


def session_options(device: str) -> onnxruntime.SessionOptions:
    """New options, with which an `InferenceSession` runs on a device such as "sim:0".

    Give that session no `providers`, which would take the device's place. Any thread may call this.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions()
    entry = _ep_device(device)
    options.add_provider_for_devices([entry], {})
    options.add_session_config_entry("pdplug.device", entry.ep_metadata["device"])
    return options


def empty(shape: Sequence[int], dtype: DTypeLike, device: str) -> onnxruntime.OrtValue:
    """A new tensor on a device, with unspecified values, such as a cache for an `IOBinding`.

    `onnxruntime.copy_tensors` writes it, and its `numpy()` gives a copy on the host.
    """
    import onnxruntime

    hardware = _ep_device(device).device
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(
        shape, dtype, "npu", hardware.device_id, hardware.vendor_id
    )
    # ONNX Runtime does not notice that an allocation has failed.
    if all(shape) and not value.data_ptr():
        raise MemoryError(f"{device} has no room for {value.tensor_size_in_bytes()} bytes")
    return value


def _ep_device(device: str) -> onnxruntime.OrtEpDevice:
    """ONNX Runtime's entry for a device. The first call for each registers the library for it."""
    import onnxruntime

    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < _OLDEST_RELEASE:
        raise RuntimeError(
            f"pdplug needs ONNX Runtime {_OLDEST_RELEASE[0]}.{_OLDEST_RELEASE[1]} or later, "
            f"but this is {onnxruntime.__version__}"
        )
    name = _core.device_name(device)
    if name == "cpu":
        raise ValueError("'cpu' is not a plugin's device; for the CPU, use ONNX Runtime's own")

    def listed() -> list[onnxruntime.OrtEpDevice]:
        return [
            entry
            for entry in onnxruntime.get_ep_devices()
            if entry.ep_name == _PROVIDER and entry.ep_metadata["device"] == name
        ]

    with _registering:
        if not listed():
            onnxruntime.register_execution_provider_library(f"pdplug:{name}", library_path())
        return listed()[0]
