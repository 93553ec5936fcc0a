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
            row("Each of 1,000 calls of that same kernel body, on the CPU", "probes"),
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
        mib = {name: size / 2**20 for name, (size,) in measure([*CASES, "memory", case]).items()}
        for what, part in ((work, 0), ("The same, without the weights or the cache", 1)):
            ours, eager = (
                mib[f"{case} {way} peak"] - part * mib[f"{case} {way} before"]
                for way in ("compiled", "eager")
            )
            target = "" if part else verdict("at most 1.2", ours <= 1.2 * eager)
            rows.append([what, f"{ours:.2f}", f"{eager:.2f}", f"{ours / eager:.2f}", target])
    header = ["Work", "Compiled, MiB", "Eager, MiB", "Compiled / eager", "Target"]
    print_table("Peak device memory, on sim", header, rows)


def run() -> None:
    replayed_ops()
    decoding_time()
    peak_memory()
