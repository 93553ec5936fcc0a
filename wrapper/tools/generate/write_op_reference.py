"""Prints op-reference.md, from the output of `pdplug ops --json` on its standard input."""

import json
import sys
import textwrap
from typing import Any

INTRODUCTION = """\
<!-- Written by `./dev generate` from the ops' rows; do not edit. -->
# Op reference

Write the 30 *core* kernels first, starting with a strided `cast`, for float32, int64, int32 and
bool. Every other op has a [composite](plugins.md#composites), a definition in those, so the device
then runs them all.

More kernels add speed, and each takes its composite's place as soon as it is registered. The
*fused* ops, in bold, are those that vendors' libraries have as one kernel, and they gain most.
`PDPLUG_FALLBACK=report` ranks the rest for a program. [Ops and tensors](ops.md) has the rules that
all ops share.
"""

TIERS = {
    1: ("The core", "Every op, and so every model"),
    2: ("Transformer inference", "Models such as Llama and BERT"),
    3: ("Convolutional inference", "Models such as ResNet"),
    4: ("Training in PyTorch", "Gradients, losses and optimizers"),
    5: ("Training in Paddle", "An MLP or a CNN, with SGD or Adam"),
}

FLOATS = {"float16", "bfloat16", "float32", "float64"}
INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
OTHERS = {"bool", "complex64", "complex128", "float8_e4m3fn", "float8_e5m2"}


def dtype_words(names: list[str]) -> str:
    rest = set(names)
    if rest >= FLOATS | INTEGERS | OTHERS:
        return "all"
    words = []
    for word, group in (("floats", FLOATS), ("integers", INTEGERS)):
        if rest >= group:
            words.append(word)
            rest -= group
    return ", ".join(words + sorted(rest))


def section(op: dict[str, Any]) -> str:
    # Lines break only between arguments.
    joined = op["signature"].replace(" ", "\0").replace(",\0", ", ").replace("\0->", " ->")
    signature = textwrap.fill(joined, 96, subsequent_indent="    ", break_on_hyphens=False)
    since = "{major}.{minor}".format(**op["since"])
    facts = f"Dtypes: {dtype_words(op['defined_dtypes'])}. Level: {op['level']}. Since {since}."
    summary = f"{op['summary']} {facts}"
    code = signature.replace("\0", " ")
    return f"### {op['name']}\n\n```text\n{code}\n```\n\n{summary}\n"


def link(op: dict[str, Any]) -> str:
    text = f"[{op['name']}](#{op['name']})"
    return f"**{text}**" if op["level"] == "fused" else text


def main() -> None:
    ops = json.load(sys.stdin)["ops"]
    table = ["| Tier | For | Ops |", "|---|---|---|"]
    sections = []
    for tier, (title, gain) in TIERS.items():
        members = [op for op in ops if op["tier"] == tier]
        links = ", ".join(map(link, members))
        table.append(f"| {tier}. {title} ({len(members)}) | {gain} | {links} |")
        sections.append(f"## {tier}. {title}\n")
        sections += map(section, members)
    print("\n".join([INTRODUCTION, "\n".join(table) + "\n", *sections]), end="")


if __name__ == "__main__":
    main()
