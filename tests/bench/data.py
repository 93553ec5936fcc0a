"""Casts, copies and kernels, against the faster of PyTorch and NumPy.

PDPLUG_BENCH_SEED draws the shapes. Their dims are odd, because at a round pitch the peers' rows
compete for the same cache sets, which would flatter pdplug.
"""

from importlib.metadata import version

from harness import print_table, verdict
from interleave import COLUMNS, MEMCPY, Timed, runs

SIZES = {"256 KiB": 256 << 10, "256 MiB": 256 << 20}
LAYOUTS = ["Transpose", "NCHW to NHWC", "uint8 HWC to float32 CHW"]
# The share of memcpy's rate, at either size.
LAYOUTS_TARGET = 0.75
# How many times faster than the peer, at each size.
TARGETS: dict[str, tuple[float, float]] = {
    "Copy of a step-2 slice": (3, 1.2),
    "float32 to float8_e4m3fn": (4, 2.5),
    "float32 to bfloat16": (2.5, 1.2),
    "float32 to float16": (1, 1.2),
    "float16 to float32": (1, 1.2),
    "uint8 to float32": (1, 1.2),
    "float64 to float32": (1, 1.2),
    "int64 to int32": (1, 1.2),
    "add": (1, 1.2),
    "softmax": (2, 2),
    "layer_norm": (2, 1),
    "layer_norm, both into new memory": (2, 1),
    "sum over the first axis": (1, 1),
    "sum over the last axis": (1, 1),
}
WORKS = [*LAYOUTS, *TARGETS]


def rows_of(cases: dict[str, Timed], size: int) -> list[list[str]]:
    rows = []
    for work, timed in cases.items():
        share = timed.against(MEMCPY)[0]
        if work in LAYOUTS:
            target = verdict(f"{LAYOUTS_TARGET:.0%} of memcpy", share >= LAYOUTS_TARGET)
        else:
            least = TARGETS[work][size]
            target = verdict(f"{least:g}", timed.against(timed.peer)[0] >= least)
        rows.append([work, *timed.cells(), f"{share:.0%}", target])
    return rows


def run() -> None:
    peers = f"PyTorch {version('torch')} and NumPy {version('numpy')}"
    for setting, cases in runs("data_cases.py"):
        for size, label in enumerate(SIZES):
            found = {w: cases[f"{w}, {label}"] for w in WORKS if f"{w}, {label}" in cases}
            if found:
                print_table(
                    f"Data at about {label}, against the faster of {peers}: {setting}",
                    ["Work", *COLUMNS, "Of memcpy", "Target"],
                    rows_of(found, size),
                )
