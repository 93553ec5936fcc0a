"""Writes <pdplug/functions.h>, the list of ABI functions, from the headers that declare them.

Run it after adding a function. With --check it changes nothing, and fails if the list is stale.
"""

import re
import sys
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[1] / "include" / "pdplug"
OUTPUT = HEADERS / "functions.h"
DECLARATION = re.compile(r"^(?!typedef|#)(\w[\w *]*?)\s*\b(PD_\w+)\(([^;{]*)\);", re.MULTILINE)

TEMPLATE = """\
/* Every function of the ABI. Written by capi/abi/list_functions.py; do not edit.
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


def render() -> str:
    rows = []
    for header in sorted(HEADERS.glob("*.h")):
        code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
        for result, name, spread in DECLARATION.findall(code):
            parameters = " ".join(spread.split())
            macro = "PD_VOID" if result == "void" else "PD_VALUE"
            arguments = ", ".join(parameter_names(parameters))
            rows.append(f"  {macro}({result}, {name}, ({parameters}), ({arguments}))")
    return TEMPLATE.format(rows=" \\\n".join(rows))


def main() -> int:
    if "--check" not in sys.argv:
        OUTPUT.write_text(render())
    elif OUTPUT.read_text() != render():
        print(f"{OUTPUT} is stale: run {__file__}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
