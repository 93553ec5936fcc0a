"""Casts, copies and kernels, against the faster of PyTorch and NumPy."""

import sys
from importlib.metadata import version

from harness import HERE, fastest, measure, median, print_table, ratio, verdict


def run() -> None:
    targets = {
        "transpose": ("Transpose 4096x4096 float32", 2),
        "small_cast": ("float32 to bfloat16, 256 KiB", 1),
        "large_cast": ("float32 to bfloat16, 256 MiB", 1),
    }
    rows = []
    for threads in ("1", "2"):
        counts = dict.fromkeys(("PDPLUG_NUM_THREADS", "OMP_NUM_THREADS"), threads)
        samples = measure(
            [sys.executable, HERE / "data_cases.py"], {**counts, "THP_MEM_ALLOC_ENABLE": "1"}
        )
        for case, (work, at_least) in targets.items():
            ours = samples.pop(f"{case} pdplug")
            peer = fastest(samples, [name for name in samples if name.startswith(case)])
            value, text = ratio(samples[peer], ours)
            times = [median(ours), median(samples[peer]), peer.removeprefix(f"{case} ")]
            target = verdict(f"at least {at_least}", value >= at_least)
            rows.append([work, threads, *times, text, target])
    print_table(
        f"Data, against the faster of PyTorch {version('torch')} and NumPy {version('numpy')}",
        ["Work", "Threads", "pdplug, µs", "Peer, µs", "Peer", "Times faster (quartiles)", "Target"],
        rows,
    )
