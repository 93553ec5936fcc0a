"""Casts, copies and kernels, against the faster of PyTorch and NumPy."""

import statistics
from importlib.metadata import version

from harness import print_table, verdict
from interleave import COLUMNS, MEMCPY, Timed, runs

SIZES = {"256 KiB": 256 << 10, "256 MiB": 256 << 20}
LAYOUTS = ["Transpose", "NCHW to NHWC", "uint8 HWC to float32 CHW"]
# How many times faster, at each size.
LAYOUTS_TARGET = (6, 2.2)
TARGETS: dict[str, tuple[float, float] | None] = {
    **dict.fromkeys(LAYOUTS),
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


def rows_of(cases: dict[str, Timed], size: int) -> list[list[str]]:
    def judge(value: float, target: tuple[float, float] | None) -> str:
        return verdict(f"{target[size]:g}", value >= target[size]) if target else ""

    rows = []
    speedups = {work: timed.against(timed.peer)[0] for work, timed in cases.items()}
    for work, timed in cases.items():
        share = f"{timed.against(MEMCPY)[0]:.0%}"
        rows.append([work, *timed.cells(), share, judge(speedups[work], TARGETS[work])])
        if work == LAYOUTS[-1] and set(LAYOUTS) <= set(cases):
            mean = statistics.geometric_mean(speedups[layout] for layout in LAYOUTS)
            cells = ["", "", "", f"{mean:.2f}", "", judge(mean, LAYOUTS_TARGET)]
            rows.append(["Geometric mean of the three layout changes", *cells])
    return rows


def run() -> None:
    peers = f"PyTorch {version('torch')} and NumPy {version('numpy')}"
    for setting, cases in runs("data_cases.py"):
        for size, label in enumerate(SIZES):
            found = {w: cases[f"{w}, {label}"] for w in TARGETS if f"{w}, {label}" in cases}
            if found:
                print_table(
                    f"Data at {label}, against the faster of {peers}: {setting}",
                    ["Work", *COLUMNS, "Of memcpy", "Target"],
                    rows_of(found, size),
                )
