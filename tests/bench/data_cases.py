"""Times the cases of data.py. A case's size is about that of its widest operand."""

import ctypes
import math
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from data import SIZES, WORKS
from interleave import MEMCPY, OURS, SEED
from rounds import THREADS, Arena, Operand, Work, compare, copy_ways, is_chosen, run_cases

from pdplug import ops

draw = random.Random(SEED)
# The length of a matrix's rows, and an image's width over its height.
ROW = draw.randrange(769, 1280, 2)
ASPECT = draw.uniform(0.7, 1.4)
CHANNELS = draw.randrange(49, 80, 2)
# The ways, the output, the bytes that must be read and written, and the tolerance.
Case = tuple[dict[str, Work], np.ndarray, int, float]
arena = Arena(6 * max(SIZES.values()) + (8 << 20))
pool = ThreadPoolExecutor(THREADS)


def odd(length: float) -> int:
    """The greatest odd number that is no more than `length`."""
    return (int(length) - 1) | 1


def sides(area: int) -> tuple[int, int]:
    """An odd height and width, whose product is a little under `area`."""
    height = odd(math.sqrt(area / ASPECT))
    return height, odd(area / height)


def copied(source: np.ndarray, dtype: str, read: int = 0) -> Case:
    out = arena.empty(source.shape, dtype)
    return copy_ways(out, source), out, (read or source.nbytes) + out.nbytes, 0


def permuted(shape: Sequence[int], order: Sequence[int], dtype: str = "float32") -> Case:
    return copied(arena.filled(shape, dtype).transpose(order), "float32")


def transpose(size: int) -> Case:
    return permuted(sides(size // 4), (1, 0))


def channels_last(size: int) -> Case:
    pixels = size // (4 * CHANNELS)
    height, width = sides(min(pixels, 128 * 128))
    return permuted((odd(pixels / (height * width)), CHANNELS, height, width), (0, 2, 3, 1))


def image(size: int) -> Case:
    return permuted((*sides(size // 12), 3), (2, 0, 1), "uint8")


def every_other(size: int) -> Case:
    whole = arena.filled((odd(size / (4 * ROW)), ROW), "float32")
    return copied(whole[:, ::2], "float32", whole.nbytes)


def cast(source: str, dtype: str, size: int) -> Case:
    rows = odd(size / (ROW * max(np.dtype(name).itemsize for name in (source, dtype))))
    low = 0 if source.startswith("u") else -100
    return copied(arena.filled((rows, ROW), source, low=low), dtype)


def matrix(size: int) -> Operand:
    values = arena.filled((odd(size / (4 * ROW)), ROW), "float32", low=-100)
    values /= 32
    return Operand(values)


def output(*shape: int) -> Operand:
    return Operand(arena.empty(shape, "float32"))


def add(size: int) -> Case:
    x, y = matrix(size), matrix(size)
    out = output(*x.numpy.shape)
    ways: dict[str, Work] = {
        "PyTorch": lambda: torch.add(x.torch, y.torch, out=out.torch),
        "NumPy": lambda: np.add(x.numpy, y.numpy, out.numpy),
        OURS: lambda: ops.add(x.ours, y.ours, out=out.ours),
    }
    return ways, out.numpy, 3 * out.numpy.nbytes, 0


# NumPy has no softmax or layer_norm, and takes several passes to compose one.
def softmax(size: int) -> Case:
    x = matrix(size)
    out = output(*x.numpy.shape)
    ways: dict[str, Work] = {
        "PyTorch": lambda: torch._softmax(x.torch, 1, False, out=out.torch),
        OURS: lambda: ops.softmax(x.ours, 1, out=out.ours),
    }
    return ways, out.numpy, 2 * out.numpy.nbytes, 1e-5


def layer_norm(size: int, fresh: bool) -> Case:
    x, scale, bias = matrix(size), *(Operand(arena.filled([ROW], "float32")) for _ in range(2))
    out = output(*x.numpy.shape)
    outs = (out.ours, output(len(x.numpy)).ours, output(len(x.numpy)).ours)
    given = None if fresh else outs
    # PyTorch's form with `out` makes a new tensor too, and then copies it.
    ways: dict[str, Work] = {
        "PyTorch": lambda: torch.layer_norm(x.torch, (ROW,), scale.torch, bias.torch, 1e-5),
        OURS: lambda: ops.layer_norm(x.ours, scale.ours, bias.ours, 1e-5, 1, out=given)[0],
    }
    return ways, out.numpy, 2 * out.numpy.nbytes, 1e-5


def total(axis: int, size: int) -> Case:
    x = matrix(size)
    out = output(x.numpy.shape[1 - axis])
    axes = [axis]
    ways: dict[str, Work] = {
        "PyTorch": lambda: torch.sum(x.torch, axis, out=out.torch),
        "NumPy": lambda: np.add.reduce(x.numpy, axis, None, out.numpy),
        OURS: lambda: ops.sum(x.ours, axes, out=out.ours),
    }
    return ways, out.numpy, x.numpy.nbytes + out.numpy.nbytes, 1e-4


CASES: dict[str, Callable[[int], Case]] = {
    "Transpose": transpose,
    "NCHW to NHWC": channels_last,
    "uint8 HWC to float32 CHW": image,
    "Copy of a step-2 slice": every_other,
    "add": add,
    "softmax": softmax,
    "layer_norm": partial(layer_norm, fresh=False),
    "layer_norm, both into new memory": partial(layer_norm, fresh=True),
    "sum over the first axis": partial(total, 0),
    "sum over the last axis": partial(total, 1),
}


def plain_copy(traffic: int) -> Work:
    """Reads and writes `traffic` bytes in all, with memcpy. Only a large copy repays threads."""
    half = traffic // 2 // 64 * 64
    x, out = arena.bytes[arena.used :][:half], arena.bytes[arena.used + half :][:half]
    x.fill(1)  # or it would all be one page of zeros
    if THREADS == 1 or half < 1 << 24:
        return partial(memoryview(out).__setitem__, slice(None), memoryview(x))
    share = half // THREADS

    def copy_share(i: int) -> None:
        ctypes.memmove(out.ctypes.data + i * share, x.ctypes.data + i * share, share)

    def copy_all() -> None:
        others = pool.map(copy_share, range(1, THREADS))
        copy_share(0)
        list(others)

    return copy_all


def main() -> None:
    for label, size in SIZES.items():
        for work in WORKS:
            if not is_chosen(f"{work}, {label}"):
                continue
            arena.clear()
            make = CASES.get(work) or partial(cast, *work.split(" to "))
            ways, out, traffic, tolerance = make(size)
            ways[MEMCPY] = plain_copy(traffic)
            compare(f"{work}, {label}", ways, out, 31 if size < 1 << 20 else 9, tolerance)


if __name__ == "__main__":
    run_cases(main)
