"""PyTorch on `sim` through pdplug.torch, against PyTorch's own CPU kernels."""

import statistics
import sys
from importlib.metadata import version

from harness import HERE, measure, median, print_table, ratio, verdict

SMALL_OPS = {
    "add": ("x + x", 5),
    "scalar": ("x * 2.5", 5),
    "in_place": ("x.relu_()", 5),
    "view": ("x.view(8)", 5),
    "sum": ("x.sum(0), which is mapped in Python", None),
}
MODELS = {"distilgpt2": "distilgpt2, 32 greedy tokens", "resnet50": "resnet-50, one image"}


def run() -> None:
    program = [sys.executable, HERE / "pytorch_cases.py"]
    samples = measure([*program, "small"])
    rows = []
    for case, (work, at_most) in SMALL_OPS.items():
        ours, peer = samples[f"{case} sim"], samples[f"{case} cpu"]
        target = (
            verdict(f"at most {at_most}", statistics.median(ours) <= at_most) if at_most else ""
        )
        rows.append([work, median(ours), median(peer), target])
    print_table(
        f"A PyTorch {version('torch')} op on 8 floats, from Python until it has run",
        ["Work", "On sim, µs", "On the CPU, µs", "Target"],
        rows,
    )

    rows = []
    for threads in ("1", "2"):
        counts = dict.fromkeys(("PDPLUG_NUM_THREADS", "OMP_NUM_THREADS"), threads)
        samples = measure([*program, "models"], counts)
        for case, work in MODELS.items():
            ours, peer = ([t / 1000 for t in samples[f"{case} {on}"]] for on in ("sim", "cpu"))
            value, text = ratio(ours, peer)
            target = verdict("at most 1", value <= 1)
            rows.append([work, threads, median(ours), median(peer), text, target])
    print_table(
        "Models in PyTorch",
        [
            "Work",
            "Threads",
            "On sim, ms",
            "On the CPU, ms",
            "Ours / its time (quartiles)",
            "Target",
        ],
        rows,
    )
