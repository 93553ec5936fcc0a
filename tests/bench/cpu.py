"""pdplug on the CPU against TVM-FFI, PyTorch and NumPy, side by side in one run.

Rounds of ours and the peer's alternate, and a ratio is taken in each. The tables give the median
ratio and its quartiles. A wrong result fails the run; a missed target does not.

PDPLUG_BUILD_DIR names a release build with tests, and the pdplug package must be installed.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import distribution, version
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
Samples = dict[str, list[float]]

# The cost of a call depends on where a process's code and data happen to lie.
CALL_PROCESSES, CALL_ROUNDS = 9, 25
TVM_WAYS = {
    "tvm_plain": "C kernel, called from C++",
    "tvm_plain_c": "C kernel, called from C",
    "tvm_typed": "typed DLTensor*, called from C++",
    "tvm_typed_c": "typed DLTensor*, called from C",
}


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


def fastest(samples: Samples, names: Sequence[str]) -> str:
    return min(names, key=lambda name: statistics.median(samples[name]))


def median(times: Sequence[float]) -> str:
    return f"{statistics.median(times):.1f}"


def ratio(above: Sequence[float], below: Sequence[float]) -> tuple[float, str]:
    low, middle, high = statistics.quantiles(a / b for a, b in zip(above, below, strict=True))
    return middle, f"{middle:.2f} ({low:.2f} to {high:.2f})"


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'missed'}"


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |", flush=True)


def tvm_folder(name: str) -> Path:
    # Importing tvm_ffi to ask it would import PyTorch too.
    return Path(str(distribution("apache-tvm-ffi").locate_file(f"tvm_ffi/{name}")))


def compile_flags() -> list[str]:
    includes = [f"-I{ROOT / part / 'include'}" for part in ("capi", "wrapper")]
    system = ["-isystem", str(tvm_folder("include"))]
    return ["-std=c++20", "-O3", "-DNDEBUG", "-Wall", "-Wextra", *includes, *system]


def compile_with_tvm(source: str, output: Path, *flags: str) -> subprocess.Popen[bytes]:
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    library = tvm_folder("lib")
    link = [f"-L{library}", f"-Wl,-rpath,{library}", "-ltvm_ffi"]
    return subprocess.Popen(
        [*compiler, *compile_flags(), HERE / source, "-o", output, *flags, *link]
    )


def calls() -> None:
    if "PDPLUG_BUILD_DIR" not in os.environ:
        sys.exit("set PDPLUG_BUILD_DIR to a release build with tests, or use ./dev bench")
    build = Path(os.environ["PDPLUG_BUILD_DIR"]).resolve()
    folder, runtime = build / "tests" / "bench", build / "capi"
    program, module = folder / "tvm_compare", folder / "tvm_kernels.so"
    link = [f"-L{runtime}", f"-Wl,-rpath,{runtime}", "-lpdplug"]
    compilers = [
        compile_with_tvm("tvm_kernels.cpp", module, "-shared", "-fPIC", "-fvisibility=hidden"),
        compile_with_tvm("tvm_compare.cpp", program, *link),
    ]
    if sum(compiler.wait() != 0 for compiler in compilers):
        sys.exit("the comparison with TVM-FFI did not compile")

    samples: Samples = defaultdict(list)
    for _ in range(CALL_PROCESSES):
        command = [program, folder / "libpdplug_probe.so", module, CALL_ROUNDS]
        for name, times in measure(command).items():
            samples[name] += times

    def row(work: str, ours: str, peer: str, way: str, at_most: float | None = None) -> list[str]:
        value, text = ratio(samples[ours], samples[peer])
        target = verdict(f"at most {at_most}", value <= at_most) if at_most else ""
        return [work, median(samples[ours]), median(samples[peer]), way, text, target]

    best = fastest(samples, list(TVM_WAYS))
    checked = fastest(samples, ["tvm_checked", "tvm_checked_c"])
    print_table(
        f"Calls, against TVM-FFI {version('apache-tvm-ffi')}",
        ["Work", "pdplug, ns", "TVM-FFI, ns", "Its way", "Ours / its time (quartiles)", "Target"],
        [
            row("Bound call, 3 tensors", "bound", best, TVM_WAYS[best], at_most=1.5),
            row("The same, both checking the tensors", "bound", checked, "C kernel with checks"),
            row("The same, by name", "by_name", "tvm_by_name", "C kernel, global function"),
            ["Bound 1-element add, with inference", median(samples["add"]), "", "", "", ""],
        ],
    )
    ways = "; ".join(f"{way}: {median(samples[name])}" for name, way in TVM_WAYS.items())
    print(f"\nTVM-FFI's held function, ns. {ways}.")


def data() -> None:
    targets = {
        "transpose": ("Transpose 4096x4096 float32", 2),
        "small_cast": ("float32 to bfloat16, 256 KiB", 1),
        "large_cast": ("float32 to bfloat16, 256 MiB", 1),
    }
    rows = []
    for threads in ("1", "2"):
        counts = dict.fromkeys(("PDPLUG_NUM_THREADS", "OMP_NUM_THREADS"), threads)
        samples = measure(
            [sys.executable, HERE / "cpu_data.py"], {**counts, "THP_MEM_ALLOC_ENABLE": "1"}
        )
        for case, (work, at_least) in targets.items():
            ours = samples.pop(f"{case} pdplug")
            peer = fastest(samples, [name for name in samples if name.startswith(case)])
            value, text = ratio(samples[peer], ours)
            times = [median(ours), median(samples[peer]), peer.removeprefix(f"{case} ")]
            target = verdict(f"at least {at_least}", value >= at_least)
            rows.append([work, threads, *times, text, target])
    print_table(
        f"Data, against the faster of PyTorch {version('torch')} and NumPy {version('numpy')}",
        ["Work", "Threads", "pdplug, µs", "Peer, µs", "Peer", "Times faster (quartiles)", "Target"],
        rows,
    )


def main() -> None:
    suites = {"calls": calls, "data": data}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="*", help="calls or data; both by default")
    parser.add_argument("--flags", action="store_true", help="print the flags for tvm_*.cpp")
    arguments = parser.parse_args()
    if unknown := set(arguments.suite) - set(suites):
        parser.error(f"unknown suite {min(unknown)!r}; there are {' and '.join(suites)}")
    if arguments.flags:
        print(*compile_flags())
        return
    for name in arguments.suite or suites:
        suites[name]()


if __name__ == "__main__":
    main()
