"""Compiles the bridge against the installed PyTorch, whose C++ interface changes each release."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pdplug
import torch

SOURCES = Path(__file__).parent / "bridge"
TORCH = Path(torch.__file__).parent
FLAGS = ["-std=c++20", "-O1", "-DNDEBUG", "-fPIC", "-fvisibility=hidden", "-fno-plt"]
MOST_UNITS = 4


def cache_folder() -> Path:
    if chosen := os.environ.get("PDPLUG_CACHE_DIR"):
        return Path(chosen).absolute()
    base = os.environ.get("XDG_CACHE_HOME", "")
    return (Path(base) if os.path.isabs(base) else Path.home() / ".cache") / "pdplug"


def bridge_library() -> Path:
    """The compiled bridge, from the cache if it is there."""
    library = cache_folder() / f"torch-{torch.__version__}-{_fingerprint()}.so"
    if _is_whole(library):
        return library
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
        with open(library.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # the ranks of a job all start at once
            if not _is_whole(library):
                _compile(library)
    except OSError as error:
        raise ImportError(
            f"pdplug.torch cannot write its bridge: {error}; set PDPLUG_CACHE_DIR to another folder"
        ) from None
    return library


def _is_whole(library: Path) -> bool:
    """A library ends with the digest of the rest, since loading a damaged one ends the process."""
    try:
        content = library.read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content[:-32]).digest() == content[-32:]


def _fingerprint() -> str:
    # Two builds of one PyTorch version, such as pip's and conda's, differ in their library's size.
    size = (TORCH / "lib" / "libtorch_cpu.so").stat().st_size
    facts = (pdplug.__version__, os.uname().machine, torch.version.git_version, size, FLAGS)
    digest = hashlib.sha256(repr(facts).encode())
    for file in sorted(SOURCES.rglob("*.?pp")) + sorted(
        Path(pdplug.get_include()).glob("pdplug/*.h")
    ):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def _torch_headers() -> Path:
    # pip keeps them in the package, and conda in the prefix that holds the libraries.
    folders = [TORCH / "include", (TORCH / "lib" / "libc10.so").resolve().parents[1] / "include"]
    for folder in folders:
        if (folder / "ATen" / "ATen.h").exists():
            return folder
    raise ImportError(f"pdplug.torch needs PyTorch's C++ headers, which {folders[0]} lacks")


def _units() -> list[str]:
    """The sources, merged. Each unit parses PyTorch's headers again, which takes as long as a third
    of the sources and a gigabyte of memory. So there are several only if cores are to spare."""
    count = min(max(len(os.sched_getaffinity(0)) // 2, 1), MOST_UNITS)
    files = [file.relative_to(SOURCES) for file in sorted(SOURCES.rglob("*.cpp"))]
    if not torch.distributed.is_available():
        files = [file for file in files if file.parts[0] != "distributed"]
    lines = [f"#include <{file}>\n" for file in files]
    return ["".join(lines[first::count]) for first in range(count)]


def _run_compiler(arguments: list[str], source: str = "") -> None:
    command = [*(shlex.split(os.environ.get("CXX", "")) or ["c++"]), *FLAGS]
    command += [f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"]
    command += [f"-I{SOURCES}", f"-I{pdplug.get_include()}", "-isystem", str(_torch_headers())]
    command += ["-isystem", str(TORCH / "include" / "kineto"), *arguments]
    try:
        run = subprocess.run(
            command, input=source, capture_output=True, text=True, errors="replace"
        )
    except (FileNotFoundError, PermissionError) as error:
        raise ImportError(
            f"pdplug.torch needs a C++20 compiler, such as g++ 12, to build its bridge once: "
            f"{error}; install one, or name it in CXX"
        ) from None
    if run.returncode != 0:
        raise ImportError(
            f"pdplug.torch could not compile its bridge to PyTorch {torch.__version__}:\n"
            f"{shlex.join(command)}\n{run.stderr[:4000]}"
        )


def _compile(library: Path) -> None:
    print(f"pdplug: compiling the bridge to PyTorch {torch.__version__}, once", file=sys.stderr)
    # These three are in the process before the bridge is, so it needs no search path.
    linked = [TORCH / "lib" / "libc10.so", TORCH / "lib" / "libtorch_cpu.so"]
    linked.append(Path(pdplug.__file__).parent / "lib" / "libpdplug.so.1")
    units = _units()
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        partial = Path(folder, library.name)
        link = [*map(str, linked), "-shared", "-o", str(partial)]
        if len(units) == 1:
            _run_compiler(["-xc++", "-", "-xnone", *link], units[0])
        else:
            objects = [f"{folder}/{i}.o" for i in range(len(units))]
            commands = [["-c", "-xc++", "-", "-o", each] for each in objects]
            with ThreadPoolExecutor(len(units)) as pool:
                list(pool.map(_run_compiler, commands, units))
            _run_compiler([*objects, *link])
        with open(partial, "r+b") as written:
            written.write(hashlib.sha256(written.read()).digest())
        partial.replace(library)
