"""Times the cases of core_ops.py. PDPLUG_BENCH_SEED draws other sizes, all of which are odd.

Results go into memory that exists already. A peer has a way for each of its functions that fits.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from interleave import OURS, SEED
from rounds import Arena, Operand, Work, compare, is_chosen, run_cases

import pdplug
from pdplug import ops

# The least bytes in all of a case's operands, and its rounds. A case has up to a quarter more.
SIZES = {"in cache": (384 << 10, 9), "in memory": (80 << 20, 3)}
# Twice the machine epsilon of each dtype.
TOLERANCES = {"float32": 2**-22, "bfloat16": 2**-6, "float64": 2**-51}
# A float32, an int64 index and a float32 result.
BYTES_PER_INDEX = 16
arena = Arena(160 << 20)


@dataclass
class Case:
    shape: tuple[int, ...]
    ways: dict[str, Work]
    # What every way must leave the same, bit for bit.
    out: np.ndarray
    # Checks the rest of pdplug's results.
    is_right: Callable[[], bool] = lambda: True


def odd(size: float) -> int:
    return int(size) | 1


def matrix_shape(draw: random.Random, count: float, widths: tuple[int, int]) -> tuple[int, int]:
    width = odd(draw.uniform(*widths))
    return odd(count / width), width


def empty(shape: tuple[int, ...], dtype: str = "float32") -> Operand:
    return Operand(arena.empty(shape, dtype))


def normal(shape: tuple[int, ...]) -> Operand:
    x = empty(shape)
    arena.random.standard_normal(dtype="float32", out=x.numpy)
    return x


def elementwise(op: str, dtype: str, draw: random.Random, size: float) -> Case:
    shape = (odd(size / (2 * np.dtype(dtype).itemsize)),)
    x, out = Operand(arena.filled(shape, dtype, low=-100)), empty(shape, dtype)
    if op == "erf":
        x.torch /= 32
    ways: dict[str, Work] = {"PyTorch": partial(getattr(torch, op), x.torch, out=out.torch)}
    if op == "sin" and dtype != "bfloat16":
        ways["NumPy"] = partial(np.sin, x.numpy, out.numpy)
    ways[OURS] = partial(getattr(ops, op), x.ours, out=out.ours)

    def is_right() -> bool:
        out.torch.zero_()
        ways[OURS]()
        return bool(
            torch.dist(out.torch, getattr(torch, op)(x.torch), math.inf) <= TOLERANCES[dtype]
        )

    return Case(shape, ways, np.empty(0, "u1"), is_right)


class Indexing:
    """A tensor's shape, and as many indices into one of its axes as it has elements.

    With `slices`, one list of indices serves every line, so that whole rows or columns move.
    """

    def __init__(self, form: str, draw: random.Random, size: float, distinct: bool) -> None:
        rank, self.axis, slices = FORMS[form]
        count = size / (BYTES_PER_INDEX / 2 if slices else BYTES_PER_INDEX)
        self.shape = matrix_shape(draw, count, (200, 800)) if rank == 2 else (odd(count),)
        length = self.shape[self.axis]
        dims = [n if d == self.axis or not slices else 1 for d, n in enumerate(self.shape)]
        indices = empty(tuple(dims), "int64")
        if distinct:
            lines = np.moveaxis(indices.numpy, self.axis, -1)
            arena.random.permuted(
                np.broadcast_to(np.arange(length), lines.shape), axis=-1, out=lines
            )
        else:
            indices.numpy[...] = arena.random.integers(length, size=dims)
        self.torch = indices.torch.expand(self.shape)
        self.ours = pdplug.from_dlpack(self.torch)
        # The peers have functions of their own for one list of indices.
        self.list = Operand(indices.numpy.reshape(-1)) if slices or rank == 1 else None
        self.numpy = tuple(
            (self.list or indices).numpy if d == self.axis else slice(None) if self.list else grid
            for d, grid in enumerate(np.indices(self.shape, sparse=True))
        )


# The rank, the axis, and whether whole slices move.
FORMS = {
    "elements of each row": (2, 1, False),
    "elements of each column": (2, 0, False),
    "elements of one long row": (1, 0, False),
    "whole rows": (2, 0, True),
    "whole columns": (2, 1, True),
}


def take(form: str, draw: random.Random, size: float) -> Case:
    at = Indexing(form, draw, size, distinct=False)
    x, out = Operand(arena.filled(at.shape, "float32")), empty(at.shape)
    ways: dict[str, Work] = {
        "PyTorch gather": partial(torch.gather, x.torch, at.axis, at.torch, out=out.torch)
    }
    if at.list:
        ways["PyTorch index_select"] = partial(
            torch.index_select, x.torch, at.axis, at.list.torch, out=out.torch
        )
        # In its default mode, NumPy writes to a buffer first.
        ways["NumPy take"] = partial(x.numpy.take, at.list.numpy, at.axis, out.numpy, "clip")
    else:
        ways["NumPy indexing"] = lambda: np.copyto(out.numpy, x.numpy[at.numpy])
    ways[OURS] = partial(ops.take_along_axis, x.ours, at.ours, at.axis, out=out.ours)
    return Case(at.shape, ways, out.numpy)


def put(reduce: str, form: str, draw: random.Random, size: float) -> Case:
    adds = reduce == "add"
    # If an index repeated, any one of its values could be assigned.
    at = Indexing(form, draw, size, distinct=not adds)
    values, out = Operand(arena.filled(at.shape, "float32")), empty(at.shape)
    # `compare` starts each sum at a float whose last place is 2^20, so these are added exactly.
    values.torch.round_().mul_(2**20)
    scatter = out.torch.scatter_add_ if adds else out.torch.scatter_
    ways: dict[str, Work] = {"PyTorch scatter": partial(scatter, at.axis, at.torch, values.torch)}
    if at.list:
        by_list = out.torch.index_add_ if adds else out.torch.index_copy_
        name = "PyTorch index_add" if adds else "PyTorch index_copy"
        ways[name] = partial(by_list, at.axis, at.list.torch, values.torch)
    if not adds:
        ways["NumPy indexing"] = partial(out.numpy.__setitem__, at.numpy, values.numpy)
    elif len(at.shape) == 1:
        # For any other rank, NumPy has only a general loop that is many times slower.
        ways["NumPy add.at"] = partial(np.add.at, out.numpy, at.numpy, values.numpy)
    ways[OURS] = partial(
        ops.put_along_axis, out.ours, at.ours, values.ours, at.axis, reduce, out=out.ours
    )
    return Case(at.shape, ways, out.numpy)


def argsort(axis: int, widths: tuple[int, int] | None, draw: random.Random, size: float) -> Case:
    # The size includes a sort's scratch memory, which for one long row is twice its operands.
    count = size / (3 * BYTES_PER_INDEX)
    shape = matrix_shape(draw, count, widths) if widths else (odd(count),)
    x, values, order = normal(shape), empty(shape), empty(shape, "int64")
    ways: dict[str, Work] = {
        "PyTorch": partial(
            torch.sort, x.torch, dim=axis, stable=True, out=(values.torch, order.torch)
        ),
        # NumPy is spared the sorted values.
        "NumPy": lambda: np.copyto(order.numpy, x.numpy.argsort(axis, stable=True)),
        OURS: partial(ops.argsort, x.ours, axis, stable=True, out=(values.ours, order.ours)),
    }

    def is_right() -> bool:
        values.torch.zero_()
        ways[OURS]()
        return np.array_equal(values.numpy, np.sort(x.numpy, axis))

    return Case(shape, ways, order.numpy, is_right)


CASES: dict[str, Callable[[random.Random, float], Case]] = {
    **{f"{op}, {d}": partial(elementwise, op, d) for op in ("sin", "erf") for d in TOLERANCES},
    **{f"take, {form}": partial(take, form) for form in FORMS},
    **{f"put, {r}, {form}": partial(put, r, form) for r in ("assign", "add") for form in FORMS},
    "argsort, short rows": partial(argsort, -1, (16, 128)),
    "argsort, columns": partial(argsort, 0, (200, 800)),
    "argsort, one long row": partial(argsort, -1, None),
}


def main() -> None:
    for label, (size, rounds) in SIZES.items():
        for work, make in CASES.items():
            name = f"{work}, {label}"
            if not is_chosen(name):
                continue
            arena.clear()
            draw = random.Random(f"{SEED} {name}")
            case = make(draw, size * draw.uniform(1, 1.25))
            compare(f"{name}, {'x'.join(map(str, case.shape))}", case.ways, case.out, rounds)
            assert case.is_right(), name


if __name__ == "__main__":
    run_cases(main)
