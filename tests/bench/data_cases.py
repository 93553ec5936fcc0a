"""Times the data cases for data.py, which runs this once for each number of threads.

Prints a line for each way in each round: the case, the way and its microseconds per call. Every way
reads and writes the same memory, which PyTorch allocated.
"""

import os
import sys
import time
from collections.abc import Callable, Mapping

import ml_dtypes
import numpy as np
import torch

import pdplug
from pdplug import ops

Work = Callable[[], object]
ROUNDS = 21
ROUND_SECONDS = 0.02
# An idle pool's threads spin for a while, and would take a core from the next library's.
SETTLE_SECONDS = 0.02


def seconds_per_call(work: Work, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def compare(case: str, ways: Mapping[str, Work], out: torch.Tensor, expected: torch.Tensor) -> None:
    estimates = {}
    for name, work in ways.items():
        out.zero_()
        work()
        if not torch.equal(out.view(torch.uint8), expected.view(torch.uint8)):
            sys.exit(f"{case}: {name} gave a wrong result")
        estimates[name] = min(seconds_per_call(work, 1) for _ in range(3))
    for _ in range(ROUNDS):
        for name, work in ways.items():
            time.sleep(SETTLE_SECONDS)
            work()
            calls = max(1, round(ROUND_SECONDS / estimates[name]))
            print(case, name, seconds_per_call(work, calls) * 1e6)


def transpose(side: int) -> None:
    x, out = torch.randn(side, side), torch.empty(side, side)
    our_x, our_out = pdplug.from_dlpack(x), pdplug.from_dlpack(out)
    turned, numpy_turned, numpy_out = x.T, x.numpy().T, out.numpy()
    # PyTorch has one routine for a transposed matrix and another, threaded, for any other rank.
    turned_3d, out_3d = turned[None], out[None]
    ways: dict[str, Work] = {
        "pdplug": lambda: ops.transpose(our_x, (1, 0), out=our_out),
        "PyTorch copy_": lambda: out.copy_(turned),
        "PyTorch copy_, rank 3": lambda: out_3d.copy_(turned_3d),
        "NumPy copyto": lambda: np.copyto(numpy_out, numpy_turned),
    }
    compare("transpose", ways, out, turned.contiguous())


def cast(case: str, size: int) -> None:
    x = torch.randn(size // 4096, 1024)
    out = torch.empty(x.shape, dtype=torch.bfloat16)
    our_x, our_out = pdplug.from_dlpack(x), pdplug.from_dlpack(out)
    numpy_x, numpy_out = x.numpy(), out.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    ways: dict[str, Work] = {
        "pdplug": lambda: ops.cast(our_x, "bfloat16", out=our_out),
        "PyTorch copy_": lambda: out.copy_(x),
        "NumPy copyto": lambda: np.copyto(numpy_out, numpy_x, casting="unsafe"),
    }
    compare(case, ways, out, x.to(torch.bfloat16))


if __name__ == "__main__":
    torch.set_num_threads(int(os.environ["PDPLUG_NUM_THREADS"]))
    torch.manual_seed(0)
    with torch.inference_mode():
        transpose(4096)
        cast("small_cast", 256 << 10)
        cast("large_cast", 256 << 20)
