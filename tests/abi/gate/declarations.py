"""Reads what the C headers declare."""

import re
from dataclasses import dataclass
from pathlib import Path

Version = tuple[int, int]

CAPI = Path(__file__).resolve().parents[3] / "capi"
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
FUNCTION = r"^(?!typedef|#)(\w[\w *]*?)\s*\b(PD_\w+)\(([^;{]*)\);"


@dataclass(frozen=True)
class Function:
    result: str
    name: str
    parameters: str
    since: Version


def dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


def headers(capi: Path) -> list[str]:
    return [path.read_text() for path in sorted((capi / "include/pdplug").glob("*.h"))]


def code(capi: Path) -> str:
    return COMMENT.sub("", "".join(headers(capi)))


def abi_version(capi: Path) -> Version:
    numbers = dict(re.findall(r"#define PD_ABI_(MAJOR|MINOR) (\d+)", code(capi)))
    return int(numbers["MAJOR"]), int(numbers["MINOR"])


def functions(capi: Path) -> list[Function]:
    """A "Since" holds until the next comment or blank line. Without one, a function is of 1.0."""
    found = []
    pieces = re.compile(rf"{COMMENT.pattern}|\n(?=\n)|{FUNCTION}", re.DOTALL | re.MULTILINE)
    since = (1, 0)
    for piece in pieces.finditer("\n".join(headers(capi))):
        if piece[2]:
            parameters = " ".join(COMMENT.sub("", piece[3]).split())
            found.append(Function(piece[1], piece[2], parameters, since))
        else:
            mark = re.search(r"Since[\s*]+(\d+)\.(\d+)", piece[0])
            since = (int(mark[1]), int(mark[2])) if mark else (1, 0)
    return found


def type_names(capi: Path) -> list[str]:
    typedef = r"^(?:typedef [\w *]*\(\*(\w+)\)|(?:typedef [\w *]*|\}\*?) (\w+);)"
    return [a or b for a, b in re.findall(typedef, code(capi), re.MULTILINE)]


def struct_names(capi: Path) -> list[str]:
    """Those whose fields the headers show."""
    return re.findall(r"\bstruct (\w+) \{", code(capi))


def constant_names(capi: Path) -> list[str]:
    """The public numbers that belong to no type: macros, and the enumerators of unnamed enums."""
    text = code(capi)
    names = re.findall(r"^#define (PD_(?!DETAIL_|ABI_MINOR)\w+) +[-(\d]", text, re.MULTILINE)
    for body in re.findall(r"^enum \{(.*?)\};", text, re.DOTALL | re.MULTILINE):
        names += re.findall(r"(?:^|,)\s*(\w+)", body)
    return names
