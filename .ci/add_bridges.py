"""Adds compiled PyTorch bridges to pdplug's wheel, so that its users need no compiler.

The wheel's RECORD is left to auditwheel, which must run next.
"""

from __future__ import annotations

import argparse
import functools
import importlib.metadata
import importlib.util
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile

if TYPE_CHECKING:
    from pdplug.torch import _toolchain
else:  # importing its package would import PyTorch, and load a bridge
    sys.path.append(str(Path(__file__).resolve().parents[1] / "wrapper/hosts/pytorch/pdplug/torch"))
    import _toolchain

# `-MD -MF -` prints the headers that were read. Every PyTorch since 2.7 has the C++11 ABI.
FLAGS = ["-s", "-D_GLIBCXX_USE_CXX11_ABI=1", "-MD", "-MF", "-", "-Wl,-rpath,$ORIGIN/../../lib"]
RELEASE_FLAGS = ["-O2", "-Wl,--no-undefined"]

# The headers that the import compares with the installed ones.
COMPARED = ("ATen/", "c10/", "caffe2/", "kineto/", "torch/")
NOT_COMPARED = (
    # These give the math libraries, the compiler and the patch number, which change no class.
    "ATen/Config.h",
    "caffe2/core/macros.h",
    "torch/headeronly/version.h",
    # These thousands declare each op's functions, which the loader checks by their symbols.
    "ATen/ops/",
)


def extract(wheel: Path, folder: Path, prefixes: list[str]) -> None:
    with ZipFile(wheel) as archive:
        archive.extractall(folder, [n for n in archive.namelist() if n.startswith(tuple(prefixes))])


def downloaded_torch(release: str, cache: Path) -> Path:
    """A folder with the headers and libraries of pip's build."""
    torch = cache / f"torch-{release}"
    if not torch.exists():
        print(f"dev: downloading PyTorch {release}, once\n", end="", flush=True)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
            subprocess.run([*pip, "--dest", folder, f"torch=={release}.0"], check=True)
            (wheel,) = Path(folder).glob("*.whl")
            libraries = [f"torch/lib/{name}" for name in _toolchain.TORCH_LIBRARIES]
            extract(wheel, Path(folder), ["torch/include/", *libraries])
            Path(folder, "torch").rename(torch)
    return torch


def headers_read(make_rules: str, torch: Path) -> list[str]:
    """PyTorch's among the files that the compiler listed, by the names that include them."""
    folders = {_toolchain.torch_headers(torch).resolve(), (torch / "include").resolve()}
    files = {Path(word).resolve() for word in shlex.split(make_rules.replace("\\\n", " "))}
    names = {
        str(file.relative_to(folder))
        for file in files
        for folder in folders
        if file.is_relative_to(folder)
    }
    return sorted(n for n in names if n.startswith(COMPARED) and not n.startswith(NOT_COMPARED))


def compiled_bridge(package: Path, torch: Path, flags: list[str], folder: Path) -> Path:
    """The one library in `folder`, which is compiled again only if something has changed."""
    tools = [Path(file).read_bytes() for file in (__file__, _toolchain.__file__)]
    compiler = subprocess.check_output([*_toolchain.compiler(), "--version"])
    size = (torch / "lib/libtorch_cpu.so").stat().st_size
    library = folder / f"{_toolchain.fingerprint(package, (tools, compiler, size, flags))}.so"
    if _toolchain.read_note(library):
        return library
    print(f"dev: compiling a PyTorch bridge in {folder}\n", end="", flush=True)
    folder.mkdir(exist_ok=True)
    for old in folder.glob("*.so"):
        old.unlink()
    # Error messages name source files, and must not name this machine's folders.
    folders = (package, _toolchain.torch_headers(torch), torch / "include")
    flags = [*FLAGS, *flags, *(f"-ffile-prefix-map={each}/=" for each in folders)]
    headers = headers_read(_toolchain.compile_bridge(library, package, torch, flags), torch)
    if not headers:
        raise SystemExit("the compiler listed none of PyTorch's headers")
    checksums = _toolchain.header_checksums(torch, headers)
    _toolchain.seal(library, "".join(f"{name} {checksums[name]}\n" for name in headers))
    return library


def for_release(package: Path, cache: Path, release: str) -> Path:
    torch = downloaded_torch(release, cache)
    return compiled_bridge(package, torch, RELEASE_FLAGS, cache / f"for-{release}")


def for_installed(package: Path, cache: Path) -> Path:
    found = importlib.util.find_spec("torch")
    assert found and found.origin
    return compiled_bridge(package, Path(found.origin).parent, [], cache / "for-installed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "which",
        choices=["releases", "installed"],
        help="optimised for each tested release, or quickly for the PyTorch that is installed",
    )
    parser.add_argument("wheel", type=Path)
    parser.add_argument("cache", type=Path, help="keeps the downloads and the compiled bridges")
    arguments = parser.parse_args()
    cache = arguments.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as folder, ThreadPoolExecutor() as pool:
        needed = ["pdplug/torch/bridge/", "pdplug/include/", "pdplug/lib/libpdplug.so.1"]
        extract(arguments.wheel, Path(folder), needed)
        package = Path(folder, "pdplug")
        if arguments.which == "installed":
            release = _toolchain.release_of(importlib.metadata.version("torch"))
            bridges = {release: for_installed(package, cache)}
        else:
            libraries = pool.map(
                functools.partial(for_release, package, cache), _toolchain.RELEASES
            )
            bridges = dict(zip(_toolchain.RELEASES, libraries, strict=True))
    with ZipFile(arguments.wheel, "a") as archive:
        for release, library in bridges.items():
            archive.write(library, f"pdplug/{_toolchain.prebuilt_name(release)}")


if __name__ == "__main__":
    try:
        main()
    except ImportError as error:
        sys.exit(str(error))
