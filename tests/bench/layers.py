"""matmul and conv2d, against PyTorch and against the environment's oneDNN called directly."""

import os
import shlex
import subprocess
import sys
import tempfile
from importlib.metadata import version

from harness import HERE, measure, median, print_table, ratio, verdict


def run() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        peer = f"{folder}/onednn_direct.so"
        compiler = shlex.split(os.environ.get("CXX", "c++"))
        flags = ["-std=c++17", "-O2", "-shared", "-fPIC", f"-I{sys.prefix}/include"]
        link = [f"-L{sys.prefix}/lib", f"-Wl,-rpath,{sys.prefix}/lib", "-ldnnl"]
        source = HERE / "onednn_direct.cpp"
        subprocess.run([*compiler, *flags, source, "-o", peer, *link], check=True)
        for threads in ("1", "2"):
            counts = dict.fromkeys(("PDPLUG_NUM_THREADS", "OMP_NUM_THREADS"), threads)
            samples = measure([sys.executable, HERE / "layer_cases.py", peer], counts)
            for case in (name.removesuffix(" pdplug") for name in samples if "pdplug" in name):
                ours = samples[f"{case} pdplug"]
                value, text = ratio(samples[f"{case} oneDNN"], ours)
                pytorch = ratio(samples[f"{case} PyTorch"], ours)[1]
                target = verdict("0.9 of oneDNN", value >= 0.9)
                rows.append([case, threads, median(ours), text, pytorch, target])
    print_table(
        f"Layers in float32: times faster than oneDNN and PyTorch {version('torch')} (quartiles)",
        ["Work", "Threads", "pdplug, µs", "oneDNN", "PyTorch", "Target"],
        rows,
    )
