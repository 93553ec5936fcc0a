"""Tells Hugging Face's Trainer which device Accelerate has chosen.

Accelerate takes PyTorch's accelerator and puts the model there. Trainer has a closed list of
devices, and for any other it reads ACCELERATE_TORCH_DEVICE, just after Accelerate has chosen.
That variable also overrides `use_cpu=True`, and child processes inherit it. So it is set only from
Accelerate's choice until the next time that anything asks whether the device is available.

Nothing here imports either library, or changes one.
"""

from __future__ import annotations

import os
import sys

_VARIABLE = "ACCELERATE_TORCH_DEVICE"
_lent: str | None = None  # the variable's value, while it is we who have set it


def follow_choice(device_type: str) -> None:
    """Call it whenever something asks whether the device is available, as Accelerate does."""
    global _lent
    if not _is_choosing():
        if _lent and os.environ.get(_VARIABLE) == _lent:
            del os.environ[_VARIABLE]
        _lent = None
        return
    _refuse_unconnected_ranks(device_type)
    if _VARIABLE not in os.environ and "transformers.training_args" in sys.modules:
        os.environ[_VARIABLE] = _lent = device_type


def _is_choosing() -> bool:
    """Whether Accelerate is part of the way through its set-up, and was not told to use the CPU."""
    state_class = getattr(sys.modules.get("accelerate.state"), "PartialState", None)
    state = getattr(state_class, "_shared_state", {})
    return not state.get("_cpu", True) and "fork_launched" not in state  # which it sets last


def _refuse_unconnected_ranks(device_type: str) -> None:
    """On a device that it does not list, Accelerate has each rank act as the only one."""
    rank = os.environ.get("LOCAL_RANK", "-1")
    if rank == "-1" or os.environ.get("WORLD_SIZE", "1") == "1":
        return
    backend_for = getattr(sys.modules["accelerate.state"], "get_distributed_backend", None)
    if backend_for and backend_for(device_type) is None:
        raise RuntimeError(
            f"Accelerate has no distributed mode for {device_type!r}, so each rank would train "
            "alone on all the data. Its mode for CPUs works on any device: have each rank set "
            f"os.environ[{_VARIABLE!r}] to its own, such as '{device_type}:{rank}', and pass "
            "use_cpu=True to TrainingArguments, or cpu=True to Accelerator"
        )
