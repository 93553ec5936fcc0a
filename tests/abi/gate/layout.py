"""Writes a release's numbers as C assertions, which any compiler can check for its own target."""

import xml.etree.ElementTree as ET

from declarations import Version, dotted
from describe import PROBE, fields, may_grow, size_of, structs

PREAMBLE = """\
/* Every number of ABI {version}, on 64-bit Linux. Written by ./dev freeze; do not edit. */
#include <pdplug/pdplug.h>

#define VALUE(name, n) _Static_assert(name == n, #name " was " #n);
#define ENUM(T, n) _Static_assert(sizeof(enum T) == n, #T " had " #n " bytes");
#define FIXED(T, n) _Static_assert(sizeof(struct T) == n, #T " had " #n " bytes, and may not grow");
#define GROWS(T, n) \\
  _Static_assert(sizeof(struct T) >= n && _Alignof(struct T) == 8, \\
                 #T " had " #n " bytes, aligned to 8");
#define FIELD(T, name, n) _Static_assert(offsetof(struct T, name) == n, #T "." #name " was at " #n);

_Static_assert(PD_ABI_MINOR >= {minor}, "PD_ABI_MINOR was {minor}");
"""


def assertions(corpus: ET.Element, version: Version) -> str:
    lines = []
    types = {entry.get("id"): entry for entry in corpus.iter("type-decl")}
    for enum in corpus.iter("enum-decl"):
        if not (name := enum.attrib["name"]).startswith(PROBE):
            lines += [f"ENUM({name}, {size_of(types[enum[0].get('type-id')])})"]
        for item in enum.findall("enumerator"):
            constant = item.attrib["name"].removeprefix(f"{PROBE}is_")
            lines += [f"VALUE({constant}, {item.get('value')})"]
    for name, struct in structs(corpus).items():
        lines += [f"{'GROWS' if may_grow(struct) else 'FIXED'}({name}, {size_of(struct)})"]
        lines += [f"FIELD({name}, {field}, {offset})" for field, offset in fields(struct)]
    return PREAMBLE.format(version=dotted(version), minor=version[1]) + "\n".join(lines) + "\n"
