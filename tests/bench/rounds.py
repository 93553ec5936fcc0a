"""What the scripts that interleave.py runs share: memory for operands, and the timed rounds.

They print a line for each way in each round: the case, the way and its microseconds per call.
"""

import contextlib
import math
import mmap
import os
import re
import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import repeat

import ml_dtypes
import numpy as np
import torch
from interleave import MEMCPY, OURS

import pdplug

Work = Callable[[], object]
THREADS = int(os.environ["PDPLUG_NUM_THREADS"])
CPUS = sorted(os.sched_getaffinity(0))
ROUND_SECONDS = 0.002
SETTLE_SECONDS = 0.004
# One thread's own time leaves out other programs' turns on its core.
clock = time.thread_time if THREADS == 1 else time.perf_counter


def is_chosen(case: str) -> bool:
    return re.search(os.environ.get("PDPLUG_BENCH_ONLY", ""), case) is not None


class Operand:
    """The same memory as each library sees it."""

    def __init__(self, array: np.ndarray) -> None:
        self.numpy = array
        bits = array.view(f"i{array.itemsize}") if hasattr(ml_dtypes, array.dtype.name) else array
        self.torch = torch.from_numpy(bits).view(getattr(torch, array.dtype.name))
        # Through a capsule, or each of pdplug's writes would also tell PyTorch's autograd of it.
        self.ours = pdplug.from_dlpack(self.torch.__dlpack__(max_version=(1, 0)))


class Arena:
    """Huge pages, which each case uses afresh, so that none of them waits for page faults."""

    def __init__(self, size: int) -> None:
        pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        pages.madvise(mmap.MADV_HUGEPAGE)
        self.bytes = np.frombuffer(pages, np.uint8)
        self.clear()

    def clear(self) -> None:
        self.used = -self.bytes.ctypes.data % (2 << 20)
        self.random = np.random.default_rng(0)

    def empty(self, shape: Sequence[int], dtype: str, skip: int = 0) -> np.ndarray:
        """It starts `skip` elements after the start of a cache line."""
        size = np.dtype(dtype).itemsize
        start = self.used + skip * size
        end = start + math.prod(shape) * size
        self.used = end + -end % 64
        return self.bytes[start:end].view(dtype).reshape(shape)

    def filled(self, shape: Sequence[int], dtype: str, skip: int = 0, low: int = 0) -> np.ndarray:
        """Values from `low` up to 100, on whose casts all the libraries agree."""
        array = self.empty(shape, dtype, skip)
        flat = array.reshape(-1)
        values = self.random.uniform(low, 100, min(flat.size, 65521)).astype(np.float32)
        block = (values > 50 if dtype == "bool" else values).astype(dtype)
        for start in range(0, flat.size, block.size):
            flat[start : start + block.size] = block[: flat.size - start]
        return array


def seconds_per_call(work: Work, calls: int) -> float:
    start = clock()
    for _ in repeat(None, calls):
        work()
    return (clock() - start) / calls


def settle() -> None:
    if THREADS > 1:
        time.sleep(SETTLE_SECONDS)


def pin_threads() -> None:
    """Keeps every library's workers off this thread's core, where the scheduler may wake them."""
    if 1 < THREADS <= len(CPUS):
        for task in map(int, os.listdir("/proc/self/task")):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(task, CPUS[:1] if task == os.getpid() else CPUS[1:THREADS])


def estimate(work: Work, hopeless: float) -> float:
    seconds = seconds_per_call(work, 1)
    if seconds > max(hopeless, 10 * ROUND_SECONDS):
        return seconds
    calls = math.ceil(ROUND_SECONDS / 4 / seconds)
    return min(seconds_per_call(work, calls) for _ in range(2))


def bytes_of(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array.reshape(-1).view(np.uint8))


def compare(
    case: str, ways: Mapping[str, Work], out: np.ndarray, rounds: int, tolerance: float = 0
) -> None:
    """Each way must leave in `out`, or else return, what the first does, which is a peer's.

    `tolerance` is a share of the greatest value. A peer that is far behind another is dropped.
    """
    expected = None
    seconds: dict[str, float] = {}
    best_peer = math.inf
    for way, work in ways.items():
        settle()
        is_result = way != MEMCPY and way[0] != "("
        bytes_of(out).fill_(0x55)
        result = work()
        pin_threads()
        got = result.numpy() if tolerance and hasattr(result, "numpy") else out
        if expected is None:
            expected = got.copy()
        elif is_result and not matches(got, expected, tolerance):
            sys.exit(f"{case}: {way} and {next(iter(ways))} differ")
        del result, got
        is_peer = is_result and way != OURS
        seconds[way] = estimate(work, 2 * best_peer if is_peer else math.inf)
        if is_peer:
            best_peer = min(best_peer, seconds[way])
    kept = [w for w in ways if w in (OURS, MEMCPY) or w[0] == "(" or seconds[w] < 1.5 * best_peer]
    for _ in range(rounds):
        for way in kept:
            settle()
            # Wakes the pool, and leaves the caches as this way does.
            if seconds[way] < 5 * ROUND_SECONDS:
                seconds_per_call(ways[way], math.ceil(ROUND_SECONDS / 4 / seconds[way]))
            calls = math.ceil(ROUND_SECONDS / seconds[way])
            print(f"{case}|{way}", seconds_per_call(ways[way], calls) * 1e6)


def matches(got: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    if tolerance == 0:
        return np.array_equal(bytes_of(got).numpy(), bytes_of(expected).numpy())
    error = torch.dist(torch.from_numpy(got), torch.from_numpy(expected), math.inf)
    return bool(error <= tolerance * max(expected.max(), -expected.min()))


def copy_ways(out: np.ndarray, source: np.ndarray) -> dict[str, Work]:
    to, x = Operand(out), Operand(source)
    ways: dict[str, Work] = {"PyTorch": partial(to.torch.copy_, x.torch)}
    if out.ndim == 2 and x.torch.T.is_contiguous():
        # PyTorch has one routine for a transposed matrix and another, threaded, for other ranks.
        ways["PyTorch, as rank 3"] = partial(to.torch[None].copy_, x.torch[None])
    # NumPy would spend time on a warning that the imaginary part is lost.
    values = source if out.dtype.kind in "bc" or source.dtype.kind != "c" else source.real
    if np.can_cast(values.dtype, out.dtype, "unsafe"):
        ways["NumPy"] = partial(out.__setitem__, ..., values)
    return {**ways, OURS: partial(to.ours.copy_, x.ours)}


def run_cases(main: Callable[[], None]) -> None:
    torch.set_num_threads(THREADS)
    warnings.filterwarnings("ignore", "Casting complex values to real")
    with torch.inference_mode():
        main()
