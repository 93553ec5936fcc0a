"""How costs grow with threads, kernels and bytes, and the size of the runtime."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from harness import Samples, build_folder, measure, measure_processes, print_table, ratio, verdict

Rows = list[list[str]]
STAGING_MIB = 64


def thread_rows(folder: Path) -> Rows:
    command = [folder / "scale_probe", "threads", folder / "libpdplug_probe.so"]
    samples = measure_processes(command, 3)
    rows = []
    for way, words in (("bound", "bound"), ("by_name", "by name"), ("fresh", "making outputs")):
        value, text = ratio(samples[f"{way}_alone"], samples[f"{way}_threads"])
        limit = ratio(samples[f"{way}_alone"], samples[f"{way}_processes"])[1]
        work = f"Rate of calls on 2 threads over 1, {words}"
        rows.append([work, text, verdict("1.8", value >= 1.8)])
        rows.append(["The same in 2 processes, which share nothing", limit, ""])
    return rows


def kernel_count_rows(folder: Path) -> Rows:
    command = [folder / "scale_probe", "lookup", folder / "libpdplug_many.so"]
    samples: Samples = defaultdict(list)
    for _ in range(9):
        for count in (100, 10_000, 100_000):
            times = measure(command, {"MANY_KERNELS": str(count)})
            samples[f"load {count}"] += times["load"]
            samples[f"call {count}"].append(ratio(times["call"], times["bound"])[0])
    flat, flat_text = ratio(samples["call 100000"], samples["call 100"])
    growth, growth_text = ratio(samples["load 100000"], samples["load 10000"])
    load = statistics.median(samples["load 10000"])
    return [
        [
            "A call by name among 100,000 kernels, over one among 100",
            flat_text,
            verdict("flat, within 1.2", flat <= 1.2),
        ],
        ["Loading 10,000 kernels", f"{load:.1f} ms", verdict("under 20 ms", load < 20)],
        ["Loading 100,000, over 10,000", growth_text, verdict("linear, within 12", growth <= 12)],
    ]


def conversion_rows(folder: Path) -> Rows:
    return [
        [
            f"Memory beyond the output, for `to` of 8192x8192, transposed and cast, {route}",
            f"{max(extra, 0):.0f} MiB",
            verdict(f"bounded, within {STAGING_MIB} MiB", extra <= STAGING_MIB),
        ]
        for route, (extra,) in measure([folder / "scale_probe", "to"]).items()
    ]


def command_row(scratch: Path) -> list[str]:
    source, result = scratch / "x.npy", scratch / "y.npy"
    np.lib.format.open_memmap(source, "w+", np.float32, (500_000_000,))[-1] = 3
    command = [
        build_folder() / "wrapper/tools/cli/pdplug",
        "run",
        "cast",
        source,
        "--attr=dtype=float16",
    ]
    process = subprocess.Popen([*command, "-o", result], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or np.load(result, mmap_mode="r")[-1] != 3:
        sys.exit("pdplug run failed, or gave a wrong result")
    share = usage.ru_maxrss * 1024 / (source.stat().st_size + result.stat().st_size)
    work = "Peak memory of `pdplug run` on a 2 GB file, over input plus output"
    return [work, f"{share:.3f}", verdict("within 1.1", share <= 1.1)]


def size_row(scratch: Path) -> list[str]:
    stripped = scratch / "stripped.so"
    subprocess.run(["strip", "-o", stripped, build_folder() / "capi/libpdplug.so"], check=True)
    size = stripped.stat().st_size
    return ["libpdplug, stripped", f"{size / 1e3:.0f} kB", verdict("under 1 MB", size < 1e6)]


def run() -> None:
    folder = build_folder() / "tests" / "bench"
    rows = [*thread_rows(folder), *kernel_count_rows(folder), *conversion_rows(folder)]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        rows += [command_row(Path(scratch)), size_row(Path(scratch))]
    print_table("Scale", ["Measure", "Result (quartiles)", "Target"], rows)
