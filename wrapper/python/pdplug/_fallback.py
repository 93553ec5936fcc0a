"""The kernels that devices lacked, so that the CPU ran them instead."""

from __future__ import annotations

from pdplug import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pdplug._core import _MissedKernel


def missed_kernels(*, clear: bool = False) -> list[_MissedKernel]:
    """What this process has run on the CPU for want of a device's kernel, costliest first.

    Each is a dict of op, device_type, dtype, calls and seconds. `clear` then starts the count anew.
    """
    missed = _core.missed_kernels()
    if clear:
        _core.clear_missed_kernels()
    return missed
