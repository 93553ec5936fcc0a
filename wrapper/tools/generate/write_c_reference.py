"""Prints c-reference.md, from the C headers and their comments."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[3] / "capi" / "include" / "pdplug"

INTRODUCTION = """\
<!-- Written by `./dev generate` from the headers; do not edit. -->
# C reference

`#include <pdplug/pdplug.h>` gives all of this, as C11 or C++. Each header also compiles alone. The
rules under [base.h](#baseh) hold for every declaration. [calling.md](calling.md) and
[plugins.md](plugins.md#in-c) show the API in use.
"""

PARTS = {
    "Basics": "base error data_type place list",
    "Tensors": "tensor tensor_factory tensor_copy dlpack meta_tensor",
    "Hosts": "catalog call program stream timestamp memory properties communicator fallback",
    "Plugins": "plugin device_interface registry kernel_def",
    "Kernels": "kernel_context device_context scalar int_array infer_meta_context eager_args",
}
ONLY_GATHER = {"api", "functions", "pdplug"}

# What serves the headers themselves: guards, includes, and all that concerns a PD_DETAIL_ name.
PLUMBING = [
    (r"^#ifdef (?:PD_DETAIL|__cplusplus).*?\n(?:#else\n(.*?))?#endif\n", r"\1"),
    (r"^(#define PD_\w+\([\w, ]*\)) +\\\n(?:[^\n]*\\\n)*[^\n]*\n", r"\1 ...\n"),
    (r"^#(?:include|ifndef|endif|define PDPLUG_|define PD_DETAIL_)[^\n]*\n", ""),
    (r"^(?:PD_DETAIL_(?:BEGIN|END)_C|/\* NOLINT[^\n]*|[^\n]*= PD_DETAIL_32_BITS)\n", ""),
    (r"PD_DETAIL_EXPORT ", ""),
]

# Names and paths in a comment, which Markdown would otherwise read as emphasis or as HTML.
CODE_WORDS = re.compile(r"`[^`]*`|<[\w/.]+>|\b\w+_\w*\*?|\b(?:char|void)\*|\*\w+")


def prose(comment: str) -> str:
    text = re.sub(r"^ ?\*(?: |$)", "", comment.strip(), flags=re.MULTILINE)
    text = re.sub(r"^([A-Z]\w+\.) +(?=[A-Z])", r"\n**\1** ", marked(text), flags=re.MULTILINE)
    paragraphs = (" ".join(paragraph.split()) for paragraph in re.split(r"\n\n+", text))
    return "\n\n".join(textwrap.fill(p, 120, break_on_hyphens=False) for p in paragraphs)


def marked(text: str) -> str:
    def mark(word: re.Match[str]) -> str:
        is_header = text.startswith(".h", word.end())
        return word[0] if is_header else f"`{word[0].strip('`')}`"

    linked = re.sub(r"(?<![/\w])(\w+)\.h\b", r"[\1.h](#\1h)", CODE_WORDS.sub(mark, text))
    return re.sub(r"docs/(\w+\.md)", r"[\1](\1)", linked)


def groups(code: str) -> Iterator[tuple[str, str]]:
    """Each run of declarations, and the comment above it. Blank lines outside braces part them."""
    for group in re.split(r"\n\n+(?=\S)", code.strip()):
        comment, declarations = "", group
        if above := re.match(r"/\*(.*?)\*/\n?", group, re.DOTALL):
            comment, declarations = above[1], group[above.end() :]
        if declarations:
            yield comment, declarations


def section(name: str) -> str:
    text = (HEADERS / f"{name}.h").read_text()
    summary, code = text.removeprefix("/*").split("*/", 1)
    for pattern, replacement in PLUMBING:
        code = re.sub(pattern, replacement, code, flags=re.MULTILINE | re.DOTALL)
    parts = [f"### {name}.h", prose(summary)]
    for comment, declarations in groups(code):
        parts += [f"```c\n{declarations}\n```", prose(comment)]
    return "\n\n".join(filter(None, parts)) + "\n"


def main() -> None:
    listed = set(" ".join(PARTS.values()).split()) | ONLY_GATHER
    if unlisted := {header.stem for header in HEADERS.glob("*.h")} - listed:
        raise SystemExit(f"add {', '.join(sorted(unlisted))} to PARTS in {__file__}")
    table = ["| Part | Headers |", "|---|---|"]
    sections = []
    for title, names in PARTS.items():
        links = ", ".join(f"[{name}.h](#{name}h)" for name in names.split())
        table.append(f"| {title} | {links} |")
        sections += [f"## {title}\n", *map(section, names.split())]
    print("\n".join([INTRODUCTION, "\n".join(table) + "\n", *sections]), end="")


if __name__ == "__main__":
    main()
