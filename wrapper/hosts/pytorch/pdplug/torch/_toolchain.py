"""Compiles the bridge against a PyTorch, and says what a compiled bridge was made from.

It imports neither PyTorch nor pdplug, because the wheel's build uses it too, for releases that are
not installed. `package` is the folder of pdplug's Python package, and `torch` is that of PyTorch's.
"""

from __future__ import annotations

import hashlib
import os
import shlex
import subprocess
import tempfile
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The releases of PyTorch that are tested, and for which `./dev wheel` compiles the bridge.
RELEASES = ("2.13", "2.16")

FLAGS = ["-std=c++20", "-O1", "-DNDEBUG", "-fPIC", "-fvisibility=hidden", "-fno-plt"]
MOST_UNITS = 4
TORCH_LIBRARIES = ("libc10.so", "libtorch_cpu.so")
DIGEST_SIZE = hashlib.sha256().digest_size


def release_of(version: str) -> str:
    """Gives '2.13' for '2.13.1+cpu'."""
    return ".".join(version.split(".")[:2])


def prebuilt_name(release: str) -> str:
    """Where a wheel has the bridge for this release, from the package's folder."""
    return f"torch/prebuilt/torch-{release}.so"


def torch_headers(torch: Path) -> Path:
    # pip keeps them in the package, and conda in the prefix that holds the libraries.
    folders = [torch / "include", (torch / "lib" / "libc10.so").resolve().parents[1] / "include"]
    for folder in folders:
        if (folder / "ATen" / "ATen.h").exists():
            return folder
    raise ImportError(f"pdplug.torch needs PyTorch's C++ headers, which {folders[0]} lacks")


def header_checksums(torch: Path, names: Sequence[str]) -> dict[str, str]:
    """For headers such as 'c10/core/Device.h'. One that cannot be read is left out."""
    headers, checksums = torch_headers(torch), {}
    for name in names:
        folder = torch / "include" if name.startswith("kineto/") else headers
        try:
            with open(f"{folder}/{name}", "rb", buffering=0) as file:
                checksums[name] = f"{zlib.crc32(file.read()):08x}"
        except OSError:
            continue
    return checksums


def fingerprint(package: Path, facts: object) -> str:
    """A name for the bridge that comes of the package's sources, and of these other facts."""
    digest = hashlib.sha256(repr((os.uname().machine, FLAGS, facts)).encode())
    sources = sorted((package / "torch" / "bridge").rglob("*.?pp"))
    for file in sources + sorted(package.glob("include/pdplug/*.h")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def seal(library: Path, note: str = "") -> None:
    """Appends a note and a digest, since loading a damaged library ends the process."""
    with open(library, "r+b") as file:
        content, ending = file.read(), b"\0" + note.encode()
        file.write(ending + hashlib.sha256(content + ending).digest())


def read_note(library: Path) -> str | None:
    """What the library was sealed with, or None if it is missing or damaged."""
    try:
        whole = library.read_bytes()
    except OSError:
        return None
    content, digest = whole[:-DIGEST_SIZE], whole[-DIGEST_SIZE:]
    if hashlib.sha256(content).digest() != digest:
        return None
    return content.rpartition(b"\0")[2].decode()


def merged_units(sources: Path, with_distributed: bool) -> list[str]:
    """The sources, merged. Each unit parses PyTorch's headers again, which takes as long as a third
    of the sources and a gigabyte of memory. So there are several only if cores are to spare."""
    count = min(max(len(os.sched_getaffinity(0)) // 2, 1), MOST_UNITS)
    files = [file.relative_to(sources) for file in sorted(sources.rglob("*.cpp"))]
    if not with_distributed:
        files = [file for file in files if file.parts[0] != "distributed"]
    lines = [f"#include <{file}>\n" for file in files]
    return ["".join(lines[first::count]) for first in range(count)]


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX", "")) or ["c++"]


def compile_bridge(
    library: Path,
    package: Path,
    torch: Path,
    flags: Sequence[str] = (),
    with_distributed: bool = True,
) -> str:
    """Writes the library, and gives the compiler's output. Raises ImportError if it cannot."""
    sources = package / "torch" / "bridge"
    command = [*compiler(), *FLAGS, *flags, f"-I{sources}", f"-I{package / 'include'}"]
    command += ["-isystem", str(torch_headers(torch)), "-isystem", str(torch / "include/kineto")]
    # These are in the process before the bridge is, so it needs no search path.
    linked = [*(torch / "lib" / name for name in TORCH_LIBRARIES), package / "lib/libpdplug.so.1"]
    link = [*map(str, linked), "-shared", "-o", str(library)]
    units = merged_units(sources, with_distributed)
    if len(units) == 1:
        return _run([*command, "-xc++", "-", "-xnone", *link], units[0])
    with (
        tempfile.TemporaryDirectory(dir=library.parent) as folder,
        ThreadPoolExecutor(len(units)) as pool,
    ):
        objects = [f"{folder}/{i}.o" for i in range(len(units))]
        commands = [[*command, "-c", "-xc++", "-", "-o", each] for each in objects]
        output = "".join(pool.map(_run, commands, units))
        return output + _run([*command, *objects, *link])


def _run(command: list[str], source: str = "") -> str:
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
            f"pdplug.torch could not compile its bridge to PyTorch:\n"
            f"{shlex.join(command)}\n{run.stderr[:4000]}"
        )
    return run.stdout
