"""The cost of a call from Python and of the import, against TVM-FFI and NumPy."""

import importlib.util
import sys
import tempfile
import venv
from importlib.metadata import distribution, version
from pathlib import Path

from calls import compile_with_peers
from harness import (
    HERE,
    Samples,
    build_folder,
    fastest,
    measure,
    measure_processes,
    print_table,
    speedup_row,
)

PROCESSES, ROUNDS, IMPORTS = 5, 25, 15
HEADER = ["Work", "pdplug, {0}", "Peer", "Peer, {0}", "Times faster (quartiles)", "Target"]

# The time is the whole process's, in case an import starts threads.
TIMED_IMPORT = """
import importlib.machinery, time
assert not importlib.machinery.PathFinder.find_spec("torch")
start = time.process_time()
{statement}
print("{name}", 1e3 * (time.process_time() - start))
"""
IMPORT_CASES = {
    "import": "import pdplug",
    "tvm_import": "import tvm_ffi",
    "load": "import pdplug; pdplug.load_plugin('cpu'); pdplug.ops.add",
}


def call_rows() -> list[list[str]]:
    folder = build_folder() / "tests" / "bench"
    tvm = folder / "peer_tvm.so"
    compile_with_peers("peer_tvm_kernels.cpp", tvm, "-shared", "-fPIC", "-fvisibility=hidden")
    program = [sys.executable, HERE / "python_timer.py"]
    samples = measure_processes([*program, folder / "libpdplug_probe.so", tvm, ROUNDS], PROCESSES)

    def probe(work: str, case: str, least: float = 0) -> list[str]:
        peer = fastest(samples, [f"tvm_objects_{case}", f"tvm_typed_{case}"])
        return speedup_row(samples, work, case, peer, "TVM-FFI, GIL kept", least)

    return [
        probe("Call on 3 tensors, the library's own", "own", 1.5),
        probe("The same, NumPy's", "numpy", 2),
        probe("The same, NumPy's, another shape each call", "numpy_varied"),
        probe("The same, PyTorch's", "torch", 2),
        probe("The same, PyTorch's, another shape each call", "torch_varied"),
        speedup_row(
            samples, "1-element add, our own tensors", "add_own", "np_add", "np.add(out=)", 2.5
        ),
        speedup_row(
            samples, "The same, NumPy's arrays", "add_numpy", "np_add", "np.add(out=)", 2.5
        ),
        speedup_row(samples, "The same, into a new tensor", "add_new", "np_add_new", "np.add"),
    ]


def bare_python(folder: Path) -> Path:
    """A new environment with the two packages alone. Without NumPy, tvm_ffi imports faster too."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/python*/site-packages")
    for name in ("pdplug", "tvm_ffi", "typing_extensions"):
        spec = importlib.util.find_spec(name)
        if not spec or not spec.origin:
            sys.exit(f"{name} is not installed")
        source = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        (site / source.name).symlink_to(source)
    # tvm_ffi finds its library through its package's record.
    peer = distribution("apache-tvm-ffi")
    record = f"apache_tvm_ffi-{peer.version}.dist-info"
    (site / record).symlink_to(str(peer.locate_file(record)))
    return folder / "bin" / "python"


def import_rows() -> list[list[str]]:
    samples: Samples = {name: [] for name in IMPORT_CASES}
    with tempfile.TemporaryDirectory() as folder:
        python = bare_python(Path(folder))
        for _ in range(1 + IMPORTS):
            for name, statement in IMPORT_CASES.items():
                script = TIMED_IMPORT.format(name=name, statement=statement)
                samples[name] += measure([python, "-I", "-c", script])[name]
    # The first round may have compiled the modules.
    samples = {name: times[1:] for name, times in samples.items()}
    return [
        speedup_row(samples, "Import", "import", "tvm_import", "tvm_ffi", 5),
        speedup_row(samples, "Import, and load the cpu plugin", "load", "tvm_import", "tvm_ffi"),
    ]


def run() -> None:
    peer = f"TVM-FFI {version('apache-tvm-ffi')}"
    print_table(
        f"Calls from Python, against {peer} and NumPy {version('numpy')}",
        [title.format("ns") for title in HEADER],
        call_rows(),
    )
    print_table(
        f"Import with neither PyTorch nor NumPy installed, against {peer}",
        [title.format("ms") for title in HEADER],
        import_rows(),
    )
