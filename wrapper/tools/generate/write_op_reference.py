"""Prints op-reference.md, from the output of `pdplug ops --json` on its standard input."""

import json
import sys
import textwrap
from typing import Any

INTRODUCTION = """\
<!-- Written by `./dev generate` from the ops' rows; do not edit. -->
# Op reference

Write kernels in the order of the tiers, and for float32, int64 and bool before other dtypes.
Whatever is missing runs on the CPU, and `PDPLUG_FALLBACK=report` says what that costs a program.
[Ops and tensors](ops.md) has the rules that all ops share.

Each op has a level, which does not affect a call. A *core* op is one of the few that the others can
be made from, and a *composite* op can be made from other ops. A *fused* op is a composite that
vendors' libraries have as one kernel.
"""

TIERS = {
    1: ("Views and casts", "Tensors change dtype and strides without leaving the device"),
    2: ("Transformer inference", "Models such as GPT-2 and BERT, from PyTorch"),
    3: ("Convolutional inference", "Models such as ResNet"),
    4: ("Training in PyTorch", "Both kinds of model, with any of PyTorch's common optimizers"),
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


def main() -> None:
    ops = json.load(sys.stdin)["ops"]
    table = ["| Tier | Lets users run | Ops |", "|---|---|---|"]
    sections = []
    for tier, (title, gain) in TIERS.items():
        members = [op for op in ops if op["tier"] == tier]
        links = ", ".join(f"[{op['name']}](#{op['name']})" for op in members)
        table.append(f"| {tier}. {title} ({len(members)}) | {gain} | {links} |")
        sections.append(f"## {tier}. {title}\n")
        sections += map(section, members)
    print("\n".join([INTRODUCTION, "\n".join(table) + "\n", *sections]), end="")


if __name__ == "__main__":
    main()
