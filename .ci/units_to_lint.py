"""Prints the translation units of a Meson build folder that hold our code, largest first."""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def our_sources(unit: Path, build: Path) -> list[Path]:
    merged = unit.is_relative_to(build) and "-unity" in unit.name
    parts = map(Path, re.findall(r"#include<(.*)>", unit.read_text())) if merged else [unit]
    return [part for part in parts if part.is_relative_to(ROOT) and not part.is_relative_to(build)]


def main(build: Path) -> None:
    commands = json.loads((build / "compile_commands.json").read_text())
    units = {(build / command["file"]).resolve() for command in commands}
    sizes = {unit: sum(p.stat().st_size for p in our_sources(unit, build)) for unit in units}
    print(*sorted(filter(sizes.get, sizes), key=sizes.__getitem__, reverse=True), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
