"""Seeded random copies and casts, in search of any that are slow."""

import statistics

from harness import print_table, verdict
from interleave import COLUMNS, runs

MEAN_TARGET, LEAST_TARGET = 2, 0.8
SHOWN = 5


def run() -> None:
    summary, slowest = [], []
    for setting, jobs in runs("cliff_cases.py"):
        speedups = {job: timed.against(timed.peer)[0] for job, timed in jobs.items()}
        values = sorted(speedups.values())
        mean = statistics.geometric_mean(values)
        under = sum(value < LEAST_TARGET for value in values)
        figures = [f"{x:.2f}" for x in (mean, values[0], statistics.median(values), values[-1])]
        targets = [
            verdict(f"mean {MEAN_TARGET}", mean >= MEAN_TARGET),
            verdict(f"least {LEAST_TARGET}", under == 0),
        ]
        summary.append([setting, str(len(values)), *figures, "; ".join(targets)])
        worst = sorted(jobs, key=speedups.__getitem__)[: max(SHOWN, under)]
        slowest += [[setting, job, *jobs[job].cells()] for job in worst]
    if summary:
        print_table(
            "Random jobs: times faster than the faster of PyTorch and NumPy",
            ["Setting", "Jobs", "Geometric mean", "Least", "Median", "Greatest", "Targets"],
            summary,
        )
        print_table("The random jobs that did worst", ["Setting", "Job", *COLUMNS], slowest)
