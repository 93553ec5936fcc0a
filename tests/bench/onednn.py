"""matmul and conv2d, against oneDNN's OpenMP build called directly on the same tensors."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from calls import compile_flags, linking
from harness import HERE, build_folder, print_table, verdict
from interleave import COLUMNS, runs

TARGET = 0.9
NO_REORDERS = "(no reorders)"


def peer_library() -> Path:
    return build_folder() / "tests" / "bench" / "peer_onednn.so"


def run() -> None:
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    source = ["-shared", "-fPIC", HERE / "peer_onednn.cpp", f"-isystem{sys.prefix}/include"]
    library = linking(Path(sys.prefix) / "lib", "dnnl")
    subprocess.run(
        [*compiler, *compile_flags(), *source, "-o", peer_library(), *library], check=True
    )
    for setting, cases in runs("onednn_cases.py"):
        rows = []
        for work, timed in cases.items():
            bare = f"{timed.against(NO_REORDERS)[0]:.2f}" if NO_REORDERS in timed.samples else ""
            target = verdict(f"{TARGET}", timed.against(timed.peer)[0] >= TARGET)
            rows.append([work, *timed.cells(), target, bare])
        print_table(
            f"float32 products, against oneDNN called directly: {setting}",
            ["Work", *COLUMNS, "Target", "Against tensors already in oneDNN's layouts"],
            rows,
        )
