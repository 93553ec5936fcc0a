"""Programs: a replay against TVM-FFI's calls, and torch.compile against eager PyTorch."""

import sys
from importlib.metadata import version
from pathlib import Path

from calls import TVM_HELD, compile_host, compile_tvm_probe
from harness import (
    HERE,
    build_folder,
    fastest,
    measure,
    measure_processes,
    median,
    print_table,
    ratio,
    verdict,
)

PROCESSES, ROUNDS = 9, 25
CASES = [sys.executable, HERE / "programs_cases.py"]
MEMORY_CASES = {
    "decoding": "SmolLM2-135M, decoding",
    "prompt": "SmolLM2-135M, a prompt of 300 tokens",
    "training": "A transformer of 4 layers, training on 8 by 128 tokens",
}


def null_plugin() -> Path:
    return build_folder() / "tests/fixtures/libpdplug_null.so"


def replayed_ops() -> None:
    probe = build_folder() / "tests/bench/libpdplug_probe.so"
    command = [compile_host("peer_replay"), null_plugin(), probe, compile_tvm_probe(), ROUNDS]
    samples = measure_processes(command, PROCESSES)
    held = samples[fastest(samples, TVM_HELD)]

    def row(work: str, name: str, most: float = 0) -> list[str]:
        value, text = ratio(samples[name], held)
        target = verdict(f"at most {most:g}", value <= most) if most else ""
        return [work, median(samples[name]), text, target]

    print_table(
        f"Replays with plain launches, against TVM-FFI {version('apache-tvm-ffi')}",
        ["Work", "ns", "Times TVM-FFI's call (quartiles)", "Target"],
        [
            ["TVM-FFI's fastest held call, 3 tensors", median(held), "", ""],
            row("Each of 1,000 adds in a program, on the null device", "adds", 2),
            row("Each of 1,000 calls of the kernel that TVM-FFI calls, on the CPU", "probes"),
            row("A whole program of one add, into a new output, on the null device", "one_add"),
        ],
    )


def decoding_time() -> None:
    samples = measure([*CASES, "time", null_plugin()])

    def row(work: str, name: str, least: float = 0) -> list[str]:
        value, text = ratio(samples["eager"], samples[name])
        target = verdict(f"{least:g}", value >= least) if least else ""
        return [work, median(samples[name]), text, target]

    print_table(
        f"The host's cost of a decoding step of SmolLM2-135M in PyTorch {version('torch')}",
        ["Way, on the null device", "µs", "Times faster than eager (quartiles)", "Target"],
        [
            ["Eager", median(samples["eager"]), "", ""],
            row(f"`torch.compile`, {samples['launches'][0]:.0f} plain launches", "compiled", 10),
            row("The same, with Dynamo's `skip_guard_eval_unsafe`", "unguarded"),
            row("`torch.accelerator.Graph` of the eager step", "graph"),
        ],
    )


def peak_memory() -> None:
    rows = []
    for case, work in MEMORY_CASES.items():
        sizes = measure([*CASES, "memory", case])
        eager, ours = max(sizes["eager"]), max(sizes["compiled"])
        first, *later = (peak - sizes["compiled before"][0] for peak in sizes["compiled"])
        without_weights = [eager - sizes["eager before"][0], first, max(later)]
        rows.append(
            [
                work,
                *(f"{size / 2**20:.1f}" for size in (eager, ours)),
                f"{ours / eager:.2f}",
                verdict("at most 1.2", ours <= 1.2 * eager),
                *(f"{size / 2**20:.2f}" for size in without_weights),
            ]
        )
    header = ["Work", "Eager, MiB", "Compiled, MiB", "Compiled / eager", "Target"]
    header += ["Without weights and cache: eager", "The step that records", "Later steps"]
    print_table("Peak device memory, on sim", header, rows)


def run() -> None:
    replayed_ops()
    decoding_time()
    peak_memory()
