"""The cost of a call from C, against TVM-FFI and ATen."""

import os
import shlex
import subprocess
import sys
from functools import partial
from importlib.metadata import distribution, version
from pathlib import Path

from harness import (
    HERE,
    ROOT,
    build_folder,
    fastest,
    measure_processes,
    print_table,
    speedup_row,
)

PROCESSES, ROUNDS = 9, 25
TVM_HELD = ["tvm_plain", "tvm_plain_c", "tvm_typed", "tvm_typed_c"]
SHARED = ["-shared", "-fPIC", "-fvisibility=hidden"]


def package_folder(package: str, path: str) -> Path:
    # Importing either package to ask it would import all of PyTorch.
    return Path(str(distribution(package).locate_file(path)))


def torch_prefix() -> Path:
    """Where include/ and lib/ are: the package for pip's PyTorch, the environment for conda's."""
    package = package_folder("torch", "torch")
    return package if (package / "include" / "ATen").exists() else Path(sys.prefix)


def compile_flags() -> list[str]:
    includes = [f"-I{ROOT / part / 'include'}" for part in ("capi", "wrapper")]
    peers = [package_folder("apache-tvm-ffi", "tvm_ffi"), torch_prefix()]
    system = [f"-isystem{peer / 'include'}" for peer in peers]
    return ["-std=c++20", "-O3", "-DNDEBUG", "-Wall", "-Wextra", *includes, *system]


def linking(folder: Path, *libraries: str) -> list[str]:
    return [f"-L{folder}", f"-Wl,-rpath,{folder}", *(f"-l{name}" for name in libraries)]


def compile_with_peers(source: str, output: Path, *flags: str) -> None:
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    tvm = linking(package_folder("apache-tvm-ffi", "tvm_ffi/lib"), "tvm_ffi")
    subprocess.run(
        [*compiler, *compile_flags(), HERE / source, "-o", output, *flags, *tvm], check=True
    )


def compile_tvm_probe() -> Path:
    module = build_folder() / "tests/bench/peer_tvm.so"
    compile_with_peers("peer_tvm_kernels.cpp", module, *SHARED)
    return module


def compile_host(name: str) -> Path:
    program = build_folder() / "tests/bench" / name
    # libtorch may need its own environment's libstdc++.
    runtimes = [*linking(build_folder() / "capi", "pdplug"), *linking(Path(sys.prefix) / "lib")]
    compile_with_peers(f"{name}.cpp", program, *runtimes)
    return program


def run() -> None:
    folder = build_folder() / "tests" / "bench"
    program, tvm, aten = compile_host("peer_compare"), compile_tvm_probe(), folder / "peer_aten.so"
    compile_with_peers(
        "peer_aten.cpp", aten, *SHARED, *linking(torch_prefix() / "lib", "torch_cpu", "c10")
    )
    command = [program, folder / "libpdplug_probe.so", tvm, aten, ROUNDS]
    samples = measure_processes(command, PROCESSES)

    row = partial(speedup_row, samples)
    held = fastest(samples, TVM_HELD)
    checked = fastest(samples, ["tvm_checked", "tvm_checked_c"])
    made = fastest(samples, ["tvm_make_posix", "tvm_make_padded"])
    print_table(
        f"Calls from C, against TVM-FFI {version('apache-tvm-ffi')} and ATen {version('torch')}",
        ["Work", "pdplug, ns", "Peer", "Peer, ns", "Times faster (quartiles)", "Target"],
        [
            row("Bound call, 3 tensors", "bound", held, "TVM-FFI, held", 1),
            row("The same", "bound", checked, "TVM-FFI, held, with our checks"),
            row("The same, by name", "by_name", "tvm_by_name", "TVM-FFI, by name", 4),
            row("1-element add, bound", "add", "aten_add", "at::add_out", 6),
            row("1-element add, by name", "add_by_name", "aten_add", "at::add_out"),
            row("Make and free a small aligned tensor", "make", made, "TVM-FFI", 1),
            row("DLPack export and import", "dlpack", "tvm_dlpack", "TVM-FFI", 1),
        ],
    )
