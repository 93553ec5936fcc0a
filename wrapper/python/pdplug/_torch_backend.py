"""A vendor's name for PyTorch's one outside device type, and what its wheel does in `import torch`.

This is outside pdplug.torch because importing that loads the bridge, and may compile it. Nothing
here does so until it has found the vendor's hardware.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Callable
from importlib import metadata
from types import TracebackType

import torch

import pdplug
from pdplug import _core

OWN_NAME = "pdplug"
OLDEST_TORCH = (2, 13)

# How PyTorch's errors mention a device type that it does not know.
_UNKNOWN_TYPE = (
    r"(?:at start of device string: |tagged with pdplug/|"
    r"(?:module 'torch'|'Tensor' object) has no attribute ')(\w+)"
)

_vendors: list[str] = []  # whose wheels offer a name, in alphabetical order
_absent: dict[str, str] = {}  # why some of those have no device here


def refuse_old_torch() -> None:
    if tuple(map(int, torch.__version__.split(".")[:2])) < OLDEST_TORCH:
        oldest = ".".join(map(str, OLDEST_TORCH))
        raise ImportError(f"pdplug needs PyTorch {oldest} or later, not {torch.__version__}")


def requested_name() -> str:
    return os.environ.get("PDPLUG_TORCH_NAME", "")


def own_accelerator() -> torch.device | None:
    """It counts devices, since asking if CUDA is available would end CUDA in forked children."""
    built_with = torch.accelerator.current_accelerator()
    return built_with if built_with and torch.accelerator.device_count() > 0 else None


def slot_name_obstacle() -> str | None:
    """Why the slot cannot be had, if another package has given it a name."""
    owner = torch._C._get_privateuse1_backend_name()
    if owner == "privateuseone":
        return None
    return f"PyTorch has one slot for an outside device (PrivateUse1), and {owner!r} has taken it"


@functools.cache
def slot_name() -> str:
    """The requested name, or else that of the first vendor whose hardware is here."""
    _import_triton_before_drivers()
    requested = requested_name()
    if requested == OWN_NAME:
        return OWN_NAME
    chosen, load_errors = OWN_NAME, []
    for name in [requested] if requested else _vendors:
        try:
            pdplug.load_plugin(name)
        except (RuntimeError, ValueError, OSError) as error:
            load_errors.append(_unavailable(name, error))
            continue
        try:
            _core.device_name(name)
        except (RuntimeError, ValueError) as error:
            _absent[name] = _unavailable(name, error)
            if requested:
                _warn(_absent[name])
            continue
        if obstacle := _name_obstacle(name):
            remedy = f'use pdplug.torch.device("{name}:0")'
            _warn(f"PyTorch cannot call a device {name!r}: {obstacle}; {remedy}")
            continue
        chosen = name
        break
    # With a name, pdplug.torch goes on to load every plugin, and reports those that fail.
    if load_errors and chosen == OWN_NAME:
        _warn("\n".join(load_errors))
    if _vendors or chosen != OWN_NAME:
        _explain_unknown_types(chosen)
    return chosen


@functools.cache
def autoload() -> None:
    """Runs once, for all the vendors' wheels."""
    later_backend = None
    for entry in metadata.entry_points(group="torch.backends"):
        if entry.dist and entry.dist.entry_points.select(group="pdplug.plugins", name=entry.name):
            _vendors.append(entry.name)
        elif _vendors:
            later_backend = entry
    _vendors.sort()
    if later_backend:
        _run_after(later_backend, _take_slot_if_wanted)
    else:
        _take_slot_if_wanted()


def _import_triton_before_drivers() -> None:
    """pip's PyTorch brings Triton, and imports it when a model is compiled or exported. Triton has
    LLVM built in, and crashes as it loads if a driver, such as PoCL, has exposed another LLVM."""
    if hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
        return  # it is too late, and a program that never imports Triton must still run
    with contextlib.suppress(Exception):  # a missing or broken Triton must not cost the device
        importlib.import_module("triton")


def _run_after(entry: metadata.EntryPoint, then: Callable[[], None]) -> None:
    """Another package's backend may need the slot, and would fail `import torch` if it found that
    taken. PyTorch has no order for backends, so this joins itself to that one's single call."""
    *path, attribute = entry.attr.split(".")
    owner = functools.reduce(getattr, path, importlib.import_module(entry.module))
    theirs = getattr(owner, attribute)

    def both() -> None:
        setattr(owner, attribute, theirs)
        theirs()
        then()

    setattr(owner, attribute, both)


def _take_slot_if_wanted() -> None:
    name = OWN_NAME
    try:
        name = slot_name()
        if name == OWN_NAME:
            return
        refuse_old_torch()
        if obstacle := slot_name_obstacle():
            raise ImportError(obstacle)
        if requested_name() or not own_accelerator():
            # If that import is what imported torch, it is under way, and goes on afterwards.
            importlib.import_module("pdplug.torch")
    except Exception as error:
        _absent[name] = _unavailable(name, error)
        _warn(_absent[name])


def _unavailable(name: str, cause: Exception) -> str:
    return f"the device {name!r} is not available in PyTorch: {cause}"


def _warn(message: str) -> None:
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    except RuntimeWarning as warning:  # under `-W error`, which must not fail `import torch`
        warnings.showwarning(warning, RuntimeWarning, __file__, 0)


def _name_obstacle(name: str) -> str | None:
    if not re.fullmatch("[a-z][a-z_]*", name):
        return "its device types have only lowercase letters and '_'"
    try:
        torch.device(name)
    except RuntimeError:
        pass
    else:
        return "it has a device type of that name"
    if importlib.util.find_spec(f"torch.{name}") or hasattr(torch, name):
        return f"torch.{name} exists"
    for kind in (torch.Tensor, torch.nn.Module, torch.nn.utils.rnn.PackedSequence):
        for attribute in (name, f"is_{name}"):
            if hasattr(kind, attribute):
                return f"{kind.__name__}.{attribute} exists"
    return None


def _remedy(name: str, chosen: str) -> str | None:
    if name in _absent:
        return _absent[name]
    if chosen == OWN_NAME or name not in (OWN_NAME, chosen, *_vendors):
        return None
    device = f"{chosen if name == OWN_NAME else name}:0"
    remedy = f'set PDPLUG_TORCH_NAME={name}, or use pdplug.torch.device("{device}")'
    if torch._C._get_privateuse1_backend_name() != chosen:
        return f"PyTorch has one accelerator, and its own GPU comes first; {remedy}"
    return f"PyTorch has one name for outside devices, and here it is {chosen!r}; {remedy}"


def _explain_unknown_types(chosen: str) -> None:
    """PyTorch parses devices in C++, with no hook. So the remedy is added as its error is shown."""
    show = sys.excepthook

    def explain(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        found = isinstance(error, RuntimeError | AttributeError) and re.search(
            _UNKNOWN_TYPE, str(error)
        )
        if found and (remedy := _remedy(found[1], chosen)):
            error.add_note(f"pdplug: {remedy}")
        show(kind, error, trace)

    sys.excepthook = explain
