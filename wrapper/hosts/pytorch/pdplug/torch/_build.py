"""Loads a bridge that fits the installed PyTorch, whose C++ interface changes with each release.

That is the one in the wheel if there is one, or else one that is compiled here and cached.
"""

from __future__ import annotations

import fcntl
import os
import re
import sys
import tempfile
from pathlib import Path

import pdplug
import torch
from pdplug.torch import _toolchain

PACKAGE = Path(pdplug.__file__).parent
TORCH = Path(torch.__file__).parent


def load_bridge() -> None:
    prebuilt = PACKAGE / _toolchain.prebuilt_name(_toolchain.release_of(torch.__version__))
    if not (obstacle := _prebuilt_obstacle(prebuilt)):
        try:
            torch.ops.load_library(prebuilt)
            return
        except OSError as error:  # the loader found a symbol missing, and ran none of its code
            obstacle = f"the prebuilt bridge does not load: {error.__cause__ or error}"
    try:
        library = _compiled_bridge(obstacle)
    except ImportError as error:
        raise ImportError(f"{error} (PyTorch is {torch.__version__}, and {obstacle})") from None
    torch.ops.load_library(library)


def _prebuilt_obstacle(library: Path) -> str | None:
    """Why the library must not be loaded. A build from source can claim any version, so the layout
    of PyTorch's classes is judged by its headers: the library's note has a checksum of each."""
    if not library.exists():
        return "this pdplug has no prebuilt bridge for that release"
    if not re.fullmatch(r"\d+\.\d+\.\d+(\.post\d+)?(\+.*)?", torch.__version__):
        return "the prebuilt bridge is not for a nightly or a prerelease"
    if torch.version.debug:
        return "the prebuilt bridge is not for a debug build"
    if not (note := _toolchain.read_note(library)):
        return f"{library} is damaged"
    expected = dict(line.split() for line in note.splitlines())
    found = _toolchain.header_checksums(TORCH, list(expected))
    for name, checksum in expected.items():
        if found.get(name) != checksum:
            return f"its {name} is not the one that the prebuilt bridge was compiled with"
    return None


def cache_folder() -> Path:
    if chosen := os.environ.get("PDPLUG_CACHE_DIR"):
        return Path(chosen).absolute()
    base = os.environ.get("XDG_CACHE_HOME", "")
    return (Path(base) if os.path.isabs(base) else Path.home() / ".cache") / "pdplug"


def _compiled_bridge(reason: str) -> Path:
    """From the cache if it is there."""
    # Two builds of one PyTorch version, such as pip's and conda's, differ in their library's size.
    size = (TORCH / "lib" / "libtorch_cpu.so").stat().st_size
    name = _toolchain.fingerprint(PACKAGE, (pdplug.__version__, torch.version.git_version, size))
    library = cache_folder() / f"torch-{torch.__version__}-{name}.so"
    if _toolchain.read_note(library) is not None:
        return library
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
        with open(library.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # the ranks of a job all start at once
            if _toolchain.read_note(library) is None:
                message = f"compiling the bridge to PyTorch {torch.__version__}, once: {reason}"
                print(f"pdplug: {message}", file=sys.stderr)
                _compile(library)
    except OSError as error:
        raise ImportError(
            f"pdplug.torch cannot write its bridge: {error}; set PDPLUG_CACHE_DIR to another folder"
        ) from None
    return library


def _compile(library: Path) -> None:
    flags = [f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"]
    if torch.version.debug:
        flags.append("-UNDEBUG")  # some of its classes have more members
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        partial = Path(folder, library.name)
        _toolchain.compile_bridge(partial, PACKAGE, TORCH, flags, torch.distributed.is_available())
        _toolchain.seal(partial)
        partial.replace(library)
