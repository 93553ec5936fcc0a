"""Seeded random copies and casts, in search of any that are slow.

One thread with the widest SIMD target runs the jobs of three seeds, from PDPLUG_BENCH_SEED on.
To save time, the other settings run only the first jobs of the first seed.
"""

import statistics
from itertools import groupby

from harness import print_table, verdict
from interleave import COLUMNS, runs

SEEDS, JOBS, SAMPLED_JOBS = 3, 200, 60
MEAN_TARGET, LEAST_TARGET = 2.2, 0.9
SHOWN = 5


def seed_of(job: str) -> int:
    return int(job.split(":")[0]) // JOBS


def summarize(speedups: list[float]) -> list[str]:
    mean, least = statistics.geometric_mean(speedups), min(speedups)
    figures = [f"{x:.2f}" for x in (mean, least, statistics.median(speedups), max(speedups))]
    targets = [
        verdict(f"mean {MEAN_TARGET}", mean >= MEAN_TARGET),
        verdict(f"least {LEAST_TARGET}", least >= LEAST_TARGET),
    ]
    return [str(len(speedups)), *figures, "; ".join(targets) if len(speedups) == JOBS else ""]


def run() -> None:
    summary, slowest = [], []
    for setting, jobs in runs("cliff_cases.py"):
        speedups = {job: timed.against(timed.peer)[0] for job, timed in jobs.items()}
        for seed, group in groupby(jobs, seed_of):
            summary.append([setting, str(seed), *summarize([speedups[job] for job in group])])
        under = sum(value < LEAST_TARGET for value in speedups.values())
        worst = sorted(jobs, key=speedups.__getitem__)[: max(SHOWN, under)]
        slowest += [[setting, job, *jobs[job].cells()] for job in worst]
    if summary:
        print_table(
            "Random jobs: times faster than the faster of PyTorch and NumPy",
            ["Setting", "Seed", "Jobs", "Geometric mean", "Least", "Median", "Greatest", "Targets"],
            summary,
        )
        print_table("The random jobs that did worst", ["Setting", "Job", *COLUMNS], slowest)
