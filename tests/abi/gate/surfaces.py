"""What a release promises besides its C ABI, as lines of text that every later one must keep."""

import operator
import re
from pathlib import Path

import command_surface
import python_surface

# Released settings that now have nothing to choose between. A program may still set them.
# PDPLUG_ONEDNN named the library that 1.0 used for matrix products.
WITHOUT_EFFECT = {"PDPLUG_ONEDNN"}

# Only pdplug itself opens the private files. Paddle's adapter is public: vendors' wheels name it.
PRIVATE_OR_OPTIONAL = re.compile(
    r"/detail/|/templates/|/torch_names|/verifier|/paddle/(composites|loader)|cuda", re.IGNORECASE
)


def environment_variables(root: Path) -> list[str]:
    suffixes = (".c", ".cpp", ".cu", ".h", ".hpp", ".py")
    names = set()
    for folder in ("capi/src", "runtime", "plugins", "wrapper"):
        for path in (root / folder).rglob("*"):
            if path.suffix in suffixes:
                names |= set(re.findall(r'\(\s*"(PDPLUG_[A-Z_]+)"', path.read_text()))
    return sorted(names)


def installed_files(prefix: Path) -> list[str]:
    files = [str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()]
    return sorted(file for file in files if not PRIVATE_OR_OPTIONAL.search(file))


def surfaces(root: Path, build: Path, prefix: Path) -> dict[str, list[str]]:
    """Those of a source tree, given its build folder and an install of that."""
    return {
        "command": command_surface.surface(prefix, build / "tests/fixtures/libpdplug_sound.so"),
        "environment": environment_variables(root),
        "install": installed_files(prefix),
        "ops": command_surface.op_signatures(prefix),
        "python": python_surface.surface(root / "wrapper"),
    }


def lost(release: Path, name: str, today: list[str]) -> list[str]:
    """The lines of a release's surface that no longer hold."""
    keeps = python_surface.keeps if name == "python" else operator.eq
    released = (release / f"surface/{name}.txt").read_text().splitlines()
    needed = [old for old in released if old not in WITHOUT_EFFECT]
    return [old for old in needed if not any(keeps(new, old) for new in today)]
