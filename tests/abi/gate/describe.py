"""Describes the runtime's ABI in libabigail's XML."""

import json
import shlex
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

from declarations import constant_names, struct_names, type_names

LIBRARY = "capi/libpdplug.so.1"
PROBE = "pd_probe_"


def probe_arguments(capi: Path, scratch: Path) -> list[str]:
    """What to add to a link so that it exports a variable of each public type.

    abidiff sees only what an export leads to, and none leads to a plugin's entry or to a flag.
    """
    lines = ["#include <pdplug/pdplug.h>"]
    lines += [f"{name}* {PROBE}{name};" for name in type_names(capi)]
    lines += [f"decltype(&{f}) {PROBE}{f};" for f in ("pdplug_plugin_descriptor", "InitPlugin")]
    # An enum each, because abidiff misses a change to a value that another enumerator has.
    for name in constant_names(capi):
        lines += [f"enum {PROBE}{name} : long {{ {PROBE}is_{name} = {name} }} {PROBE}{name};"]
    (scratch / "probe.cpp").write_text("\n".join(lines) + "\n")
    (scratch / "probe.map").write_text(f"PROBE {{ global: {PROBE}*; }};\n")
    return [
        *("-g", "-std=c++17", f"-I{capi}/include", f"{scratch}/probe.cpp"),
        f"-Wl,--version-script={scratch}/probe.map",
    ]


def relink_with_debug_info(capi: Path, build: Path, scratch: Path) -> Path:
    """The build's own link of libpdplug, with capi/src compiled again to give its types."""
    commands = subprocess.check_output(["ninja", "-C", build, "-t", "commands", LIBRARY], text=True)
    link = shlex.split(commands.splitlines()[-1])
    for unit in json.loads((build / "compile_commands.json").read_text()):
        if unit["output"] not in link:
            continue
        # A merged unit is a list of includes.
        if "capi/src/" in unit["file"] or "capi/src/" in (build / unit["file"]).read_text():
            copy = str(scratch / Path(unit["output"]).name)
            words = [word.replace(unit["output"], copy) for word in shlex.split(unit["command"])]
            subprocess.run([*words, "-g", "-O0", "-w"], cwd=build, check=True)
            link[link.index(unit["output"])] = copy
    library = scratch / "libpdplug.so.1"
    link[link.index("-o") + 1] = str(library)
    subprocess.run([*link, *probe_arguments(capi, scratch)], cwd=build, check=True)
    return library


def describe(capi: Path, library: Path) -> ET.Element:
    """What `library` exports, with no trace of this machine or of what a handle points to."""
    options = """--exported-interfaces-only --drop-undefined-syms --no-architecture --no-corpus-path
        --no-comp-dir-path --no-elf-needed --no-show-locs --no-parameter-names
        --no-write-default-sizes --type-id-style hash"""
    corpus = ET.fromstring(subprocess.check_output(["abidw", *options.split(), str(library)]))
    public = struct_names(capi)
    for struct in corpus.findall("abi-instr/class-decl"):
        if struct.attrib["name"] not in public:  # a handle, or one of DLPack's
            identity = {key: struct.attrib[key] for key in ("name", "id")}
            struct.clear()
            struct.attrib = identity | {"is-struct": "yes", "is-declaration-only": "yes"}
    # Whether a unit names DLPack's structs through their typedefs depends on what it includes.
    aliases = [t for t in corpus.iter("typedef-decl") if t.attrib["name"].startswith("DL")]
    targets = {alias.attrib["id"]: alias.attrib["type-id"] for alias in aliases}
    for pointer in corpus.iter("pointer-type-def"):
        pointer.set("type-id", targets.get(pointer.attrib["type-id"], pointer.attrib["type-id"]))
    keep_what_exports_reach(corpus)
    return corpus


def keep_what_exports_reach(corpus: ET.Element) -> None:
    """Also merges the translation units, so that moving code between files changes nothing."""
    units = corpus.findall("abi-instr")
    entries = [entry for unit in units for entry in unit]
    types = {entry.attrib["id"]: entry for entry in entries if "id" in entry.attrib}
    kept = [entry for entry in entries if "elf-symbol-id" in entry.attrib]
    for entry in kept:  # which grows meanwhile
        for part in entry.iter():
            part.attrib.pop("visibility", None)
            if (used := types.pop(part.get("type-id", ""), None)) is not None:
                kept.append(used)
    for unit in units:
        corpus.remove(unit)
    attributes = {"address-size": "64", "path": "pdplug.h", "language": "LANG_C_plus_plus_14"}
    merged = ET.SubElement(corpus, "abi-instr", attributes)
    merged[:] = sorted(kept, key=lambda e: (e.tag, e.get("name", ""), e.get("id", "")))


def as_text(corpus: ET.Element) -> str:
    ET.indent(corpus, " ")
    # abidiff knows its format by the single quotes of the first line.
    return ET.tostring(corpus, "unicode").replace('"', "'").replace(" />", "/>") + "\n"


def fields(struct: ET.Element) -> list[tuple[str, int]]:
    """Each name, with its offset in bytes."""
    return [
        (member[0].attrib["name"], int(member.attrib["layout-offset-in-bits"]) // 8)
        for member in struct.findall("data-member")
    ]


def size_of(struct: ET.Element) -> int:
    return int(struct.attrib["size-in-bits"]) // 8


def structs(corpus: ET.Element) -> dict[str, ET.Element]:
    return {s.attrib["name"]: s for s in corpus.iter("class-decl") if "size-in-bits" in s.attrib}


def may_grow(struct: ET.Element) -> bool:
    """A list's `size` counts its elements, and it is passed by value."""
    return fields(struct)[0][0] == "size" and struct.attrib["name"] != "PD_List"
