"""Models in ONNX Runtime, on `sim` and on its own CPU with all of its graph optimisations."""

import os
import sys
from importlib.metadata import version

from harness import HERE, ROOT, measure, median, print_table, ratio, verdict

# These have a target.
MODELS = {
    "minilm": "all-MiniLM-L6-v2, 32 tokens",
    "resnet": "resnet-50, one image",
    "distilgpt2": "distilgpt2, 32 tokens",
    "smollm": "SmolLM2-135M from PyTorch, 32 tokens",
    "smollm_genai": "SmolLM2-135M from the builder, 32 tokens",
}
DECODERS = {"smollm": "From PyTorch", "smollm_genai": "From the builder"}
COLUMNS = ["On sim, ms", "On its CPU, ms", "Ours / its time (quartiles)"]


def run() -> None:
    folders = [str(ROOT / "tests/onnx_runtime"), *filter(None, [os.environ.get("PYTHONPATH")])]
    whole_runs, decoding = [], []
    for threads in os.environ.get("PDPLUG_BENCH_THREADS", "1 2").split():
        settings = {"PDPLUG_NUM_THREADS": threads, "PYTHONPATH": os.pathsep.join(folders)}
        for name, work in MODELS.items():
            command = [sys.executable, HERE / "onnx_runtime_cases.py", name]
            samples = measure(command, settings)
            value, text = ratio(samples["sim"], samples["cpu"])
            times = [median(samples["sim"]), median(samples["cpu"])]
            whole_runs.append([work, threads, *times, text, verdict("at most 1", value <= 1)])
            if name not in DECODERS:
                continue
            new, again, cpu = (samples[f"step {way}"] for way in ("sim", "sim again", "cpu"))
            share = ratio([a - b for a, b in zip(new, again, strict=True)], new)[0]
            times = [median(new), median(cpu), ratio(new, cpu)[1]]
            decoding.append([DECODERS[name], threads, *times, median(again), f"{share:.0%}"])
    print_table(
        f"Models in ONNX Runtime {version('onnxruntime')}",
        ["Work", "Threads", *COLUMNS, "Target"],
        whole_runs,
    )
    print_table(
        "A decoding step of SmolLM2-135M in ONNX Runtime, with a growing cache",
        ["Export", "Threads", *COLUMNS, "The same step again, ms", "Share of recording"],
        decoding,
    )
