"""The kernels that devices lacked, so that the CPU or a composite ran them instead."""

from __future__ import annotations

from pdplug import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pdplug._core import _CompositeUse, _MissedKernel


def missed_kernels(*, clear: bool = False) -> list[_MissedKernel]:
    """What this process has run on the CPU for want of a device's kernel, costliest first.

    Each is a dict of op, device_type, dtype, calls and seconds. `clear` then starts the count anew,
    and that of `composites_run` too.
    """
    missed = _core.missed_kernels()
    if clear:
        _core.clear_missed_kernels()
    return missed


def composites_run() -> list[_CompositeUse]:
    """The ops that this process's devices have run as composites, for want of a kernel.

    The first is the one whose kernel would save the most launches. Each is a dict of op,
    device_type, dtype, calls and launches.
    """
    return _core.composites_run()
