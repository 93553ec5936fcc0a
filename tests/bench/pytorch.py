"""PyTorch on `sim` and a null device, through pdplug.torch, against PyTorch's own CPU kernels."""

import statistics
import sys
from importlib.metadata import version

from harness import HERE, build_folder, measure, median, print_table, ratio, verdict

HOST_OPS = ["add", "mm", "linear", "softmax", "sum", "layer_norm", "attention"]
SMALL_OPS = {
    "add": "x + x",
    "scalar": "x * 2.5",
    "in_place": "x.relu_()",
    "view": "x.view(8)",
    "sum": "x.sum(0)",
}
# Each with the greatest share of the CPU's time that it may take.
MODELS = {
    "distilgpt2": ("distilgpt2, 32 greedy tokens", 1),
    "smollm2": ("SmolLM2-135M, 32 greedy tokens", 1 / 1.3),
    "resnet50": ("resnet-50, one image", 1),
}


def run() -> None:
    program = [sys.executable, HERE / "pytorch_cases.py"]
    samples = measure([*program, "host", build_folder() / "tests/fixtures/libpdplug_null.so"])
    rows = []
    for case in HOST_OPS:
        ours, peer = samples[f"{case} null"], samples[f"{case} cpu"]
        value, text = ratio(ours, peer)
        times = [f"{statistics.median(each):.2f}" for each in (ours, peer)]
        rows.append([case, *times, text, verdict("at most 1", value <= 1)])
    print_table(
        f"The host's cost of a PyTorch {version('torch')} op on small tensors, from Python",
        ["Op", "On a null device, µs", "On the CPU, µs", "Ours / its time (quartiles)", "Target"],
        rows,
    )

    samples = measure([*program, "small"])
    rows = []
    for case, work in SMALL_OPS.items():
        ours, peer = samples[f"{case} sim"], samples[f"{case} cpu"]
        target = verdict("at most 5", statistics.median(ours) <= 5)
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
        for case, (work, at_most) in MODELS.items():
            ours, peer = ([t / 1000 for t in samples[f"{case} {on}"]] for on in ("sim", "cpu"))
            value, text = ratio(ours, peer)
            target = verdict(f"at most {at_most:.2g}", value <= at_most)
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
