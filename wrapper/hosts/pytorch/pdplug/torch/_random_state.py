"""Has the CPU's random state carry the devices' generators into a checkpoint, and out of it.

Training loops such as Hugging Face's Trainer save the generators of the CPU and of the devices that
they know. Resumed on any other device, they would repeat their first dropout masks, in silence.

So the tensor that `torch.get_rng_state` gives has an attribute with the devices' states, which
`torch.save` keeps. `torch.set_rng_state` applies it only if it has been saved and loaded, because
code such as `fork_rng(devices=[])` counts on rewinding the CPU alone.
"""

from __future__ import annotations

import functools
import warnings
from collections import OrderedDict
from typing import Any

import torch
from pdplug.torch import _device_module

_ATTRIBUTE = "pdplug_generators"  # it is in checkpoints, as are the keys of its value


class _Unsaved(dict[str, Any]):
    """It is loaded as an OrderedDict, which needs no pdplug, and which `weights_only` allows."""

    def __reduce__(self) -> tuple[Any, ...]:
        return OrderedDict, (), None, None, iter(self.items())

    def __deepcopy__(self, memo: object) -> _Unsaved:
        return self


def install() -> None:
    get_cpu_state, set_cpu_state = torch.random.get_rng_state, torch.random.set_rng_state

    @functools.wraps(get_cpu_state)
    def get_rng_state() -> torch.Tensor:
        state = get_cpu_state()
        if drawn := _generators_that_have_drawn():
            setattr(state, _ATTRIBUTE, _Unsaved(states=drawn, current=_device_module._name(None)))
        return state

    @functools.wraps(set_cpu_state)
    def set_rng_state(new_state: torch.Tensor) -> None:
        set_cpu_state(new_state)
        saved = getattr(new_state, _ATTRIBUTE, None)
        if isinstance(saved, OrderedDict):
            _restore(saved["states"], saved["current"])

    torch.get_rng_state = torch.random.get_rng_state = get_rng_state
    torch.set_rng_state = torch.random.set_rng_state = set_rng_state


def _generators_that_have_drawn() -> dict[str, tuple[int, int]]:
    """Their seeds and offsets. The others may be other ranks', which loading must not rewind."""
    return {
        name: (generator.initial_seed(), generator.get_offset())
        for name, generator in _device_module._generators.items()
        if generator.get_offset() > 0
    }


def _restore(states: dict[str, tuple[int, int]], was_current: str) -> None:
    generators, current = _device_module._generators, _device_module._name(None)
    problems = []
    for name, (seed, offset) in states.items():
        if name not in generators:
            problems.append(f"{name} is not among the devices here")
            continue
        generators[name].manual_seed(seed).set_offset(offset)
        if name == was_current and current not in states:
            problems.append(f"it was saved on {name}, but the current device is {current}")
    if problems:
        warnings.warn(
            f"pdplug could not restore a checkpoint's random state: {'; '.join(problems)}. "
            "Random ops, such as dropout, will differ from those of an unbroken run",
            RuntimeWarning,
            stacklevel=3,
        )
