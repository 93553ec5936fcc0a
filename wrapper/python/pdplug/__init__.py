"""Runs the kernels of pdplug plugins on the tensors of any DLPack library."""

from __future__ import annotations

import os

from pdplug import _core, ops
from pdplug._core import (
    Program,
    Tensor,
    device_properties,
    empty,
    from_dlpack,
    memory_stats,
    record,
)
from pdplug._fallback import composites_run, missed_kernels
from pdplug._streams import Event, Stream, current_stream

TYPE_CHECKING = False  # importing typing would double the time that this import takes
if TYPE_CHECKING:
    from pdplug._core import _Device

__all__ = [
    "Event",
    "Program",
    "Stream",
    "Tensor",
    "__version__",
    "autoload_torch",
    "composites_run",
    "current_stream",
    "device_properties",
    "devices",
    "empty",
    "empty_cache",
    "find_op",
    "from_dlpack",
    "get_include",
    "load_plugin",
    "memory_stats",
    "missed_kernels",
    "ops",
    "record",
    "synchronize",
]

__version__: str = _core.version


def load_plugin(plugin: str | os.PathLike[str]) -> None:
    """Loads a plugin, wholly or not at all. It is native code, with all of this process's rights.

    A string with no '/' that does not end in '.so' is a name, to be looked for in
    PDPLUG_PLUGIN_PATH, among the bundled plugins, and then among those that pip installed.
    """
    _core.load_plugin(os.fsencode(plugin if isinstance(plugin, str) else os.path.abspath(plugin)))


def devices() -> list[str]:
    """Loads every plugin that can be found, and lists the devices. A refused plugin warns."""
    _load_all_plugins(with_simulator=True)
    return _core.loaded_devices()


def _load_all_plugins(with_simulator: bool) -> None:
    try:
        _core.load_all_plugins(with_simulator)
    except RuntimeError as error:
        import warnings

        warnings.warn(str(error), RuntimeWarning, stacklevel=3)


def find_op(name: str) -> _core.Op:
    """The op of a qualified name, such as "vendor::axpy" or "pdplug::add", on every device.

    A bare name gives what `pdplug.ops` has. An unknown one raises ValueError.
    """
    return _core.find_op(name)


def synchronize(device: _Device | None = None) -> None:
    """Waits for the work on one device, or on all. Raises if some of that work failed."""
    _core.synchronize(device)


def empty_cache(device: _Device | None = None) -> None:
    """Waits for one device, or for all, and gives back the memory that is cached for it."""
    _core.empty_cache(device)


def autoload_torch() -> None:
    """For the `torch.backends` entry point of a plugin's wheel, which `import torch` calls.

    Where that plugin has a device, PyTorch gets it under the plugin's name. A failure warns.
    """
    from pdplug import _torch_backend

    _torch_backend.autoload()


def get_include() -> str:
    """The folder to give the compiler's -I, to build a plugin."""
    return os.path.join(os.path.dirname(__file__), "include")
