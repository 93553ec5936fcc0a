"""Times the jobs of cliffs.py. Each copies a sliced, permuted view into a dense tensor.

Its rank is 1 to 6, and its wider side is 1 KiB to 64 MiB, evenly by logarithm. A quarter of the
jobs keep their dtype, and the rest have any pair. A job's number is the seed that draws it.
"""

import math
import os
import random

import numpy as np
from cliffs import JOBS, SAMPLED_JOBS, SEEDS
from interleave import SEED
from rounds import THREADS, Arena, compare, copy_ways, is_chosen, run_cases

DTYPES = [
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2"),
    *("complex64", "complex128"),
]
# The most elements that a source spans, for each that is copied.
MAX_SPREAD = 8
arena = Arena((MAX_SPREAD + 2) * (64 << 20))


def random_dims(draw: random.Random, count: float) -> list[int]:
    weights = [draw.expovariate(1) for _ in range(draw.randint(1, 6))]
    dims = []
    for i, weight in enumerate(sorted(weights)):
        dims.append(max(1, round(count ** (weight / sum(sorted(weights)[i:])))))
        count /= dims[-1]
    draw.shuffle(dims)
    return dims


def random_slices(draw: random.Random, dims: list[int]) -> tuple[list[int], list[slice]]:
    """The shape of a tensor, and the slices of it that have `dims`."""
    while True:
        whole, slices = [], []
        for dim in dims:
            step = draw.choices((1, 2, 3), (8, 1, 1))[0]
            before, after = (draw.choices((0, 1, 3), (8, 1, 1))[0] for _ in range(2))
            whole.append(before + dim * step + after)
            slices.append(slice(before, before + dim * step, step))
        if math.prod(whole) <= MAX_SPREAD * math.prod(dims):
            return whole, slices


def main() -> None:
    is_main_setting = THREADS == 1 and "PDPLUG_CPU_TARGET" not in os.environ
    count = SEEDS * JOBS if is_main_setting else SAMPLED_JOBS
    for number in range(SEED * JOBS, SEED * JOBS + count):
        draw = random.Random(number)
        source = draw.choice(DTYPES)
        dtype = source if draw.random() < 0.25 else draw.choice(DTYPES)
        widest = max(np.dtype(name).itemsize for name in (source, dtype))
        dims = random_dims(draw, 2 ** draw.uniform(10, 26) / widest)
        whole, slices = random_slices(draw, dims)
        order = draw.sample(range(len(dims)), len(dims))

        def view_of(array: np.ndarray, slices=tuple(slices), order=order) -> np.ndarray:
            return array[slices].transpose(order)

        layout = view_of(np.empty(whole, np.uint8))
        job = f"{number}: {source} to {dtype}, shape {layout.shape}, strides {layout.strides}"
        if is_chosen(job):
            arena.clear()
            x = view_of(arena.filled(whole, source, draw.randrange(16)))
            out = arena.empty(x.shape, dtype, draw.randrange(16))
            compare(job, copy_ways(out, x), out, 7)


if __name__ == "__main__":
    run_cases(main)
