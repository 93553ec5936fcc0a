"""Writes <pdplug/functions.h> and the runtime's version script, from the headers' declarations.

Run it after adding a function. With --check it changes nothing, and fails if either is stale.
"""

import re
import sys
from pathlib import Path

from declarations import CAPI, Function, functions

LIST = """\
/* Every function of the ABI. Written by tests/abi/gate/list_functions.py; do not edit.
 * Each row is (result, name, parameters, arguments); PD_VOID takes the rows without a result. */
#ifndef PDPLUG_FUNCTIONS_H
#define PDPLUG_FUNCTIONS_H

/* clang-format off */
#define PD_DETAIL_FOR_EACH_FUNCTION(PD_VALUE, PD_VOID) \\
{rows}
/* clang-format on */

#endif
"""


def parameter_names(parameters: str) -> list[str]:
    flat = re.sub(r"\(\*(\w+)\)\([^)]*\)", r"\1", parameters)
    return [] if flat == "void" else [re.findall(r"\w+", part)[-1] for part in flat.split(",")]


def function_list(declared: list[Function]) -> str:
    rows = []
    for function in declared:
        macro = "PD_VOID" if function.result == "void" else "PD_VALUE"
        arguments = ", ".join(parameter_names(function.parameters))
        rows.append(
            f"  {macro}({function.result}, {function.name}, ({function.parameters}), ({arguments}))"
        )
    return LIST.format(rows=" \\\n".join(rows))


def version_script(declared: list[Function]) -> str:
    text = "/* The exports. Written by tests/abi/gate/list_functions.py; do not edit. */\n"
    parent = ""
    for major, minor in sorted({function.since for function in declared}):
        node = f"PDPLUG_{major}.{minor}"
        names = sorted(function.name for function in declared if function.since == (major, minor))
        text += f"{node} {{\n  global:\n" + "".join(f"    {name};\n" for name in names)
        text += f"}} {parent};\n" if parent else "  local: *;\n};\n"
        parent = node
    return text


def update(capi: Path, *, write: bool) -> list[Path]:
    """Returns the files that were stale. The others keep their times, so that nothing rebuilds."""
    declared = functions(capi)
    wanted = {
        capi / "include/pdplug/functions.h": function_list(declared),
        capi / "abi/libpdplug.map": version_script(declared),
    }
    stale = [path for path, text in wanted.items() if path.read_text() != text]
    for path in stale if write else []:
        path.write_text(wanted[path])
    return stale


if __name__ == "__main__":
    check = "--check" in sys.argv
    if (stale := update(CAPI, write=not check)) and check:
        sys.exit(f"{' and '.join(map(str, stale))}: stale; run {__file__}")
