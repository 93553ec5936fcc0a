"""What the CPU benchmarks share: running a timed program, and printing ratios."""

import os
import shlex
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
Samples = dict[str, list[float]]


def build_folder() -> Path:
    if "PDPLUG_BUILD_DIR" not in os.environ:
        sys.exit("set PDPLUG_BUILD_DIR to a release build with tests, or use ./dev bench")
    return Path(os.environ["PDPLUG_BUILD_DIR"]).resolve()


def measure(command: Sequence[object], settings: Mapping[str, str] | None = None) -> Samples:
    """Runs a program that prints a name and a time on each line."""
    environment = {**os.environ, **(settings or {})}
    run = subprocess.run([*map(str, command)], env=environment, stdout=subprocess.PIPE, text=True)
    if run.returncode != 0:
        sys.exit(f"{shlex.join(run.args)} failed")
    samples: Samples = defaultdict(list)
    for line in run.stdout.splitlines():
        name, time = line.rsplit(maxsplit=1)
        samples[name].append(float(time))
    return samples


def measure_processes(command: Sequence[object], count: int) -> Samples:
    """The cost of a call depends on where a process's code and data happen to lie."""
    samples: Samples = defaultdict(list)
    for _ in range(count):
        for name, times in measure(command).items():
            samples[name] += times
    return samples


def fastest(samples: Samples, names: Sequence[str]) -> str:
    return min(names, key=lambda name: statistics.median(samples[name]))


def median(times: Sequence[float]) -> str:
    return f"{statistics.median(times):.1f}"


def ratio(above: Sequence[float], below: Sequence[float]) -> tuple[float, str]:
    low, middle, high = statistics.quantiles(a / b for a, b in zip(above, below, strict=True))
    return middle, f"{middle:.2f} ({low:.2f} to {high:.2f})"


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'missed'}"


def speedup_row(
    samples: Samples, work: str, ours: str, peer: str, way: str, least: float = 0
) -> list[str]:
    value, text = ratio(samples[peer], samples[ours])
    target = verdict(f"{least:g}", value >= least) if least else ""
    return [work, median(samples[ours]), way, median(samples[peer]), text, target]


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |", flush=True)
