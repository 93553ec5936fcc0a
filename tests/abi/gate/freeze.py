"""Writes the baselines and frozen copies of the release that the headers name."""

import argparse
import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import describe
import gate
import layout
import list_functions
from declarations import CAPI, abi_version, dotted
from surfaces import surfaces

CHECKSUMS = "SHA256SUMS"


def folders(root: Path, release: str) -> tuple[Path, Path]:
    """Those of its baselines, and of its frozen sources."""
    return root / "capi/abi" / release, root / "tests/abi" / release


def checksums(root: Path, release: str) -> list[str]:
    """As sha256sum prints them."""
    paths = sorted(path for folder in folders(root, release) for path in folder.rglob("*"))
    return [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(root)}"
        for path in paths
        if path.is_file() and path.name != CHECKSUMS
    ]


def tampered(root: Path, release: str) -> list[str]:
    """The files that were edited, added or removed since the release was frozen."""
    frozen = (folders(root, release)[0] / CHECKSUMS).read_text().splitlines()
    return sorted({line.split("  ", 1)[1] for line in {*frozen} ^ {*checksums(root, release)}})


def text_of(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def install(build: Path, staging: Path) -> Path:
    """Returns the prefix."""
    command = ["meson", "install", "-C", str(build), "--no-rebuild", "--destdir", str(staging)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    (library,) = staging.rglob("libpdplug.so")
    return library.parents[1]


def freeze(root: Path, build: Path, *, force: bool) -> str:
    version = abi_version(CAPI)
    release = dotted(version)
    baselines, sources = folders(root, release)
    if (baselines / CHECKSUMS).exists() and not force:
        sys.exit(f"{release} is frozen. Raise PD_ABI_MINOR, or if it is unpublished, give --force")
    if list_functions.update(CAPI, write=False):
        sys.exit("run tests/abi/gate/list_functions.py first")

    # All that can fail comes before the first write.
    with tempfile.TemporaryDirectory() as scratch:
        library = describe.relink_with_debug_info(CAPI, build, Path(scratch))
        corpus = describe.describe(CAPI, library)
        pinned = surfaces(root, build, install(build, Path(scratch, "staging")))
    files = {
        baselines / "libpdplug.abi": describe.as_text(corpus),
        baselines / "layout.c": layout.assertions(corpus, version),
        baselines / "symbols.txt": text_of(gate.exported_symbols(build / describe.LIBRARY)),
        **{sources / f"surface/{name}.txt": text_of(lines) for name, lines in pinned.items()},
    }

    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    shutil.rmtree(sources / "include", ignore_errors=True)
    for headers in (root / "capi/include", root / "wrapper/include"):
        shutil.copytree(headers, sources / "include", dirs_exist_ok=True)
    (baselines / CHECKSUMS).write_text(text_of(checksums(root, release)))
    return f"froze {release} in {baselines.relative_to(root)} and {sources.relative_to(root)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="an up-to-date build folder, with the tests")
    parser.add_argument("--force", action="store_true", help="replace what this release has frozen")
    options = parser.parse_args()
    print(freeze(CAPI.parent, options.build.resolve(), force=options.force))
