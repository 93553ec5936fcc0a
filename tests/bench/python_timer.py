"""Times calls from Python on one thread, for python_calls.py to read.

Arguments: the probe plugin, the TVM-FFI module, and the number of rounds.
"""

import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import tvm_ffi

import pdplug
from pdplug import ops

CALLS = 20_000
# Each library's tensor on an array's memory.
Wrap = Callable[[Any], Any]


class Case:
    """A call on x, y and out, made on each of `shapes` in turn. Its time includes the loop's."""

    def __init__(
        self, function: object, call: str, wrap: Wrap, shapes: list[tuple[int, ...]], probes: bool
    ) -> None:
        self.arrays = [[np.full(shape, v, np.float32) for v in (2, 3, 0)] for shape in shapes]
        self.expected = [5 + 3 * shape[0] * probes for shape in shapes]
        tensors = [[wrap(array) for array in arrays] for arrays in self.arrays]
        names = [f"x{i}, y{i}, z{i}" for i in range(len(shapes))]
        self.calls = [call.format(*each.split(", ")) for each in names]
        self.globals = {"function": function, "tensors": tensors}
        self.setup = "f = function" + "".join(f"; {v} = tensors[{i}]" for i, v in enumerate(names))
        self.timer = timeit.Timer(
            "; ".join(self.calls), self.setup, time.thread_time_ns, self.globals
        )

    def results(self) -> list[float]:
        if "z0" in self.calls[0]:
            return [out.flat[0] for _, _, out in self.arrays]
        scope = dict(self.globals)
        exec(self.setup, scope)
        return [np.asarray(eval(call, scope)).flat[0] for call in self.calls]

    def nanoseconds(self) -> float:
        for _, _, out in self.arrays:
            out.fill(0)
        elapsed = self.timer.timeit(CALLS // len(self.calls))
        if self.results() != self.expected:
            sys.exit(f"{self.calls[0]} gave {self.results()}, not {self.expected}")
        return elapsed / CALLS


def make_cases(plugin: str, peer: str) -> dict[str, Case]:
    pdplug.load_plugin(plugin)
    module = tvm_ffi.load_module(peer)
    one: list[tuple[int, ...]] = [(1,)]
    varied: list[tuple[int, ...]] = [(1,), (2, 3)]
    keyword, positional = "f({}, {}, out={})", "f({}, {}, {})"
    cases = {}
    for name, ours, theirs, shapes in [
        ("own", pdplug.from_dlpack, tvm_ffi.from_dlpack, one),
        ("numpy", np.asarray, np.asarray, one),
        ("numpy_varied", np.asarray, np.asarray, varied),
        ("torch", torch.from_numpy, torch.from_numpy, one),
        ("torch_varied", torch.from_numpy, torch.from_numpy, varied),
    ]:
        cases[name] = Case(ops.probe, keyword, ours, shapes, True)
        for form in ("objects", "typed"):
            function = module.get_function(form)
            function.release_gil = False
            cases[f"tvm_{form}_{name}"] = Case(function, positional, theirs, shapes, True)
    return cases | {
        "add_own": Case(ops.add, keyword, pdplug.from_dlpack, one, False),
        "np_add": Case(np.add, keyword, np.asarray, one, False),
        "add_numpy": Case(ops.add, keyword, np.asarray, one, False),
        "add_new": Case(ops.add, "f({}, {})", np.asarray, one, False),
        "np_add_new": Case(np.add, "f({}, {})", np.asarray, one, False),
    }


def main() -> None:
    plugin, peer, rounds = sys.argv[1:]
    cases = make_cases(plugin, peer)
    for case in cases.values():
        case.nanoseconds()
    for _ in range(int(rounds)):
        for name, case in cases.items():
            print(name, case.nanoseconds())


if __name__ == "__main__":
    main()
