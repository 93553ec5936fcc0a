"""Compares the C ABI with each release's baselines:  gate.py BUILD_FOLDER

Additions pass, and any other change fails. docs/stability.md has the rules.
"""

import copy
import re
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from pathlib import Path

import describe
from declarations import CAPI, abi_version, dotted, functions


def releases(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[0-9]*.[0-9]*") if path.is_dir())


def exported_symbols(library: Path) -> list[str]:
    """Each is NAME@@VERSION."""
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    rows = [line.split() for line in table.splitlines()]
    # An absolute symbol is the name of a version.
    return sorted(name for _, kind, name in rows if kind != "A" and describe.PROBE not in name)


def symbol_breaks(release: Path, library: Path) -> list[str]:
    released = set((release / "symbols.txt").read_text().split())
    today = set(exported_symbols(library))
    closed = {name.partition("@@")[2] for name in released} | {f"PDPLUG_{release.name}", ""}
    return [f"{name} is no longer exported" for name in sorted(released - today)] + [
        f"{name} is new, so it needs a later version: mark it with Since"
        for name in sorted(today - released)
        if name.partition("@@")[2] in closed
    ]


def layout_breaks(release: Path, capi: Path, compiler: str = "cc") -> list[str]:
    flags = ["-std=c11", "-fsyntax-only", f"-I{capi}/include"]
    result = subprocess.run(
        [compiler, *flags, release / "layout.c"], capture_output=True, text=True
    )
    errors = re.findall(r"error: (.*)", result.stderr)
    return (errors or [result.stderr]) if result.returncode else []


def without_additions(today: ET.Element, released: ET.Element) -> ET.Element:
    """A suppression in abidiff would hide a grown struct's other changes too."""
    today = copy.deepcopy(today)
    known = {(entry.tag, entry.get("name")) for entry in released.iter()}
    for parent in today.iter():
        parent[:] = [
            entry
            for entry in parent
            if entry.tag not in ("elf-symbol", "function-decl", "var-decl", "enumerator")
            or parent.tag == "data-member"
            or (entry.tag, entry.get("name")) in known
        ]
    structs = describe.structs(today)
    for name, old in describe.structs(released).items():
        if name not in structs or not describe.may_grow(old):
            continue
        # A field in the old padding would not change `size`, so no reader could know of it.
        members = zip(
            structs[name].findall("data-member"), describe.fields(structs[name]), strict=True
        )
        for member, (field, offset) in list(members):
            if offset >= describe.size_of(old) and field not in dict(describe.fields(old)):
                structs[name].remove(member)
                structs[name].set("size-in-bits", old.attrib["size-in-bits"])
    describe.keep_what_exports_reach(today)
    return today


def abidiff_breaks(release: Path, today: ET.Element) -> list[str]:
    baseline = release / "libpdplug.abi"
    with tempfile.NamedTemporaryFile("w", suffix=".abi") as file:
        file.write(describe.as_text(without_additions(today, ET.parse(baseline).getroot())))
        file.flush()
        # What abidiff calls harmless, such as a field's new name, still breaks someone's source.
        options = ["--harmless", "--no-default-suppression"]
        result = subprocess.run(
            ["abidiff", *options, baseline, file.name], capture_output=True, text=True
        )
    return (
        [(result.stdout + result.stderr).replace(describe.PROBE, "")] if result.returncode else []
    )


def breaks(capi: Path, library: Path) -> dict[str, list[str]]:
    """What each check finds, leaving out those that find nothing. `library` has debug info."""
    version = abi_version(capi)
    found = {
        "headers": [
            f"{function.name} is since {dotted(function.since)}, but the headers say that they "
            f"are {dotted(version)}: raise PD_ABI_MINOR"
            for function in functions(capi)
            if function.since > version
        ]
    }
    today = describe.describe(capi, library)
    if not releases(capi / "abi"):
        raise FileNotFoundError(f"{capi / 'abi'} has no release's baselines")
    for release in releases(capi / "abi"):
        found[f"{release.name} symbols"] = symbol_breaks(release, library)
        found[f"{release.name} layout"] = layout_breaks(release, capi)
        found[f"{release.name} abidiff"] = abidiff_breaks(release, today)
    return {check: texts for check, texts in found.items() if texts}


def main(build: Path) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        found = breaks(CAPI, describe.relink_with_debug_info(CAPI, build, Path(scratch)))
    for check, texts in found.items():
        print(f"== {check}", *texts, sep="\n")
    print("the ABI is broken" if found else "the ABI keeps every release's promise")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else __doc__)
