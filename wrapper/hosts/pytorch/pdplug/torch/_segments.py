"""Running a compiled graph: segments of it as programs, and the calls between them eagerly.

bridge/segment_cache.cpp keeps each segment's programs, and decides when to record another.
"""

from __future__ import annotations

import collections
import itertools
import logging
import operator
import weakref
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from pdplug.torch._calls import Call, Calls, Kind, Values, is_seed, leave_contexts
from torch.fx import Node, map_arg

# A program holds the numbers that it was recorded with. Once a float has changed this often, the
# calls that use it run eagerly, so that the others can be replayed.
MOST_CHANGES = 4

_log = logging.getLogger("pdplug.torch")
_segments: weakref.WeakValueDictionary[int, Segment] = weakref.WeakValueDictionary()
_serials = itertools.count()


class CompiledProgram(NamedTuple):
    """A program that torch.compile has recorded, as it stood when this was made."""

    recorded: str
    """The calls as the model made them, with a line for each."""
    fused: str
    """The same after fusion, and without dead work or needless copies."""
    launches: str
    """The kernels and copies that a replay runs."""
    replay_count: int
    launch_count: int
    """How many of those kernels and copies there are."""
    plain_launches: int
    """How many the latest replay queued one by one."""
    graph_launches: int
    """How many native graphs the latest replay queued."""


def list_programs() -> list[CompiledProgram]:
    caches = [segment.cache for segment in list(_segments.values()) if segment.cache is not None]
    found = (fields for cache in caches for fields in torch.ops._pdplug.list_programs(cache))
    return [CompiledProgram(*fields) for fields in found]


class CompiledGraph:
    """Any thread may run it. A new segment starts at each of `cuts`."""

    def __init__(self, calls: Calls, cuts: Collection[Call] = ()) -> None:
        self._calls = calls
        self._steps = _divide(calls.in_order, calls.kinds, cuts=cuts)
        for step in self._steps:
            if isinstance(step, Call) and step.node.op != "get_attr":
                _log.info("not recorded: %s", step.node.format_node())

    def run(self, arguments: list[Any]) -> Any:
        values = dict(zip(self._calls.arguments, arguments, strict=True))
        if self._calls.frees_arguments:
            arguments.clear()
        was_grad_enabled = torch.is_grad_enabled()
        try:
            self._run_steps(values)
        except BaseException:
            leave_contexts(values)
            torch.set_grad_enabled(was_grad_enabled)
            raise
        return map_arg(self._calls.result, values.__getitem__)

    def _run_steps(self, values: Values) -> None:
        steps, position = self._steps, 0
        while position < len(steps):
            if parts := steps[position].run(values):
                steps = self._steps = [*steps[:position], *parts, *steps[position + 1 :]]
            else:
                position += 1


Step: TypeAlias = "Call | Segment"


class Segment:
    """Calls in a row that may all be recorded on one device."""

    def __init__(self, calls: list[Call], kinds: dict[Node, Kind], device: torch.device) -> None:
        self._calls, self._kinds, self._device = calls, kinds, device
        inside = {call.node for call in calls}
        used = (node for call in calls for node in call.node.all_input_nodes)
        inputs = [node for node in dict.fromkeys(used) if node not in inside]
        self._tensors = [node for node in inputs if kinds[node] in (Kind.TENSOR, Kind.CPU_SCALAR)]
        self._numbers = [node for node in inputs if kinds[node] in (Kind.FLOAT, Kind.INTEGER)]
        self._get_tensors, self._get_numbers = _getter(self._tensors), _getter(self._numbers)
        self._outputs = [call.node for call in calls if not inside.issuperset(call.node.users)]
        self._last_uses = [node for call in calls for node in call.last_uses if node not in inside]
        modes = [call.node for call in calls if call.function is torch._C._set_grad_enabled]
        self._final_grad_mode = modes[-1].args[0] if modes else None
        self._floats = [node for node in inputs if kinds[node] in (Kind.FLOAT, Kind.CPU_SCALAR)]
        self._latest_floats: Values = {}
        self._changes: collections.Counter[Node] = collections.Counter()
        self.cache: torch.Tensor | None = None  # made at the first run, when no tensor is fake
        _segments[next(_serials)] = self

    def run(self, values: Values) -> list[Step] | None:
        """Runs the calls. Or else it runs nothing, and gives the steps that take its place."""
        # A dispatch mode or a transform of torch.func must see each call.
        modes = torch._C._len_torch_dispatch_stack()
        if not modes and not torch._C._are_functorch_transforms_active():
            if self._replay(values):
                return None
            if eager := self._users_of_changing_floats(values) or self._record(values):
                return _divide(self._calls, self._kinds, eager)
            if self._replay(values):
                return None
        for call in self._calls:
            call.run(values)
        return None

    def _replay(self, values: Values) -> bool:
        if self.cache is None:
            seeds = [i for i, node in enumerate(self._tensors) if is_seed(node)]
            self.cache = torch.ops._pdplug.new_cache(self._device, seeds)
        tensors, numbers = self._get_tensors(values), self._get_numbers(values)
        results = torch.ops._pdplug.replay.default(self.cache, tensors, numbers)
        if results is None:
            return False
        values.update(zip(self._outputs, results, strict=True))
        for unneeded in self._last_uses:
            del values[unneeded]
        if self._final_grad_mode is not None:
            torch._C._set_grad_enabled(self._final_grad_mode)
        return True

    def _users_of_changing_floats(self, values: Values) -> list[Call]:
        for node in self._floats:
            value = values[node].item() if self._kinds[node] is Kind.CPU_SCALAR else values[node]
            self._changes[node] += self._latest_floats.get(node, value) != value
            self._latest_floats[node] = value
        changing = {node for node, count in self._changes.items() if count >= MOST_CHANGES}
        if not changing:
            return []
        _log.info("not recorded, since they keep changing: the uses of %s", changing)
        return [call for call in self._calls if not changing.isdisjoint(call.node.all_input_nodes)]

    def _record(self, values: Values) -> list[Call]:
        """Makes a program, if that is worth it. Gives the call that could not be recorded, if any.
        Nothing has run, so if that call is wrong it will raise its error as it runs eagerly."""
        bridge, numbers = torch.ops._pdplug, self._get_numbers(values)
        was_grad_enabled = torch.is_grad_enabled()
        recorded: Values = dict(zip(self._numbers, numbers, strict=True))
        try:
            tensors = bridge.begin_recording(self.cache, self._get_tensors(values), numbers)
            if tensors is None:
                return []
            recorded.update(zip(self._tensors, tensors, strict=True))
            for call in self._calls:
                try:
                    call.run(recorded)
                except torch.OutOfMemoryError:
                    return []
                except Exception as error:
                    _log.info("not recorded: %s: %s", call.node.format_node(), str(error))
                    return [call]
            results = [recorded[node] for node in self._outputs]
            if failure := bridge.finish_recording(self.cache, results):
                _log.info("not recorded: %s to %s: %s", self._calls[0].node, call.node, failure)
            return []
        finally:
            bridge.abandon_recording()
            leave_contexts(recorded)
            torch.set_grad_enabled(was_grad_enabled)


def _getter(nodes: list[Node]) -> Callable[[Values], Sequence[Any]]:
    """A model has hundreds of inputs, and itemgetter takes them with no loop in Python."""
    if len(nodes) > 1:
        return operator.itemgetter(*nodes)
    return lambda values: [values[node] for node in nodes]


def _divide(
    calls: list[Call],
    kinds: dict[Node, Kind],
    eager: Collection[Call] = (),
    cuts: Collection[Call] = (),
) -> list[Step]:
    """The longest segments that hold none of `eager`, and the calls between them."""
    alone = {*eager, *(call for call in calls if not call.is_recordable)}
    while True:
        runs = _find_runs(calls, alone, cuts)
        # A tuple, or the state of a `with` block, must be made and used within one segment.
        crossing = {call for run in runs for call in _crossing(run, kinds)} - alone
        if not crossing:
            break
        alone |= crossing
    steps: list[Step] = []
    for run in runs:
        device = next((call.device for call in run if call.device), None)
        steps += [Segment(run, kinds, device)] if device and run[0] not in alone else run
    return steps


def _find_runs(calls: list[Call], alone: set[Call], cuts: Collection[Call]) -> list[list[Call]]:
    runs: list[list[Call]] = []
    device = None
    for call in calls:
        changes_device = device and call.device and call.device != device
        if not runs or call in alone or runs[-1][0] in alone or call in cuts or changes_device:
            runs.append([])
            device = None
        runs[-1].append(call)
        device = device or call.device
    return runs


def _crossing(run: list[Call], kinds: dict[Node, Kind]) -> list[Call]:
    inside = {call.node for call in run}

    def crosses(node: Node) -> bool:
        from_outside = (each for each in node.all_input_nodes if each not in inside)
        leaves = kinds[node] is Kind.OTHER and not inside.issuperset(node.users)
        return leaves or any(kinds[each] is Kind.OTHER for each in from_outside)

    return [call for call in run if crosses(call.node)]
