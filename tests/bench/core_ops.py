"""The core ops sin, erf, take, put and argsort, against the faster of PyTorch and NumPy."""

import statistics
from importlib.metadata import version

from harness import print_table, verdict
from interleave import COLUMNS, runs

MEAN_TARGET, LEAST_TARGET = 1.5, 1


def run() -> None:
    peers = f"PyTorch {version('torch')} and NumPy {version('numpy')}"
    for setting, cases in runs("core_ops_cases.py", only_threads=1):
        speedups = {work: timed.against(timed.peer)[0] for work, timed in cases.items()}
        rows = [
            [work, *timed.cells(), verdict(f"{LEAST_TARGET}", speedups[work] >= LEAST_TARGET)]
            for work, timed in cases.items()
        ]
        mean = statistics.geometric_mean(speedups.values())
        target = verdict(f"{MEAN_TARGET}", mean >= MEAN_TARGET)
        print_table(
            f"Core ops, against the faster of {peers}: {setting}",
            ["Work", *COLUMNS, "Target"],
            [*rows, ["Geometric mean", "", "", "", f"{mean:.2f}", target]],
        )
