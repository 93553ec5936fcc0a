"""Prints pdplug/ops.pyi, from the output of `pdplug ops --json` on its standard input."""

import json
import re
import sys

HEADING = """\
# Written by `./dev generate` from the ops' rows; do not edit.
from collections.abc import Sequence
from typing import Any, TypeVar, overload

from pdplug._core import Op, Tensor, _Device, _DType
from pdplug._core import _SupportsDLPack as _Input

_Out = TypeVar("_Out", bound=_Input)

def __getattr__(name: str) -> Op: ...
def __dir__() -> list[str]: ...
"""

TYPES = {
    "Tensor": "_Input",
    "Tensor?": "_Input | None",
    "Tensor[]": "Sequence[_Input]",
    "bool": "bool",
    "int": "int",
    "int64": "int",
    "float": "float",
    "double": "float",
    "Scalar": "float",
    "str": "str",
    "DataType": "_DType",
    "IntArray": "int | Sequence[int]",
    "int[]": "Sequence[int]",
    "int64[]": "Sequence[int]",
    "double[]": "Sequence[float]",
}
ARGUMENT = re.compile(r"([\w?\[\]]+) (\w+)(?: = (\[.*?\]|[^,]+))?")


def python_default(kind: str, text: str) -> str:
    if text.startswith("["):
        return repr(tuple(json.loads(text)))
    if kind == "DataType":
        return repr(text)
    return text.capitalize() if kind == "bool" else text


def parameters(declared: str) -> list[str]:
    result = []
    rest_has_defaults = True
    for kind, name, default in reversed(ARGUMENT.findall(declared)):
        value = "None" if kind == "Tensor?" else default and python_default(kind, default)
        rest_has_defaults = rest_has_defaults and bool(value)
        keyword = f"{name}_" if name in ("out", "device") else name
        result.append(f"{keyword}: {TYPES[kind]}" + (f" = {value}" if rest_has_defaults else ""))
    return result[::-1]


def overloads(name: str, signature: str) -> str:
    declared, results = signature.removeprefix(f"{name}(").split(") -> (")
    given = ", ".join([*parameters(declared), "*"])
    device = "" if declared.startswith("Tensor") else ", device: _Device | None = None"
    kinds = [kind for kind, _, _ in ARGUMENT.findall(results)]
    if len(kinds) == 1:
        out, made, returned = "_Out", "Tensor", "_Out"
    else:
        out = f"tuple[{', '.join(['_Input | None'] * len(kinds))}]"
        # Whether an optional output is made depends on the arguments' values.
        items = ["Tensor" if kind == "Tensor" else "Tensor | Any" for kind in kinds]
        made = f"tuple[{', '.join(items)}]"
        returned = f"tuple[{', '.join(['Any'] * len(kinds))}]"
    return (
        f"@overload\ndef {name}({given}, out: None = None{device}) -> {made}: ...\n"
        f"@overload\ndef {name}({given}, out: {out}{device}) -> {returned}: ...\n"
    )


def main() -> None:
    ops = [op for op in json.load(sys.stdin)["ops"] if op["tier"] > 0]
    print(HEADING + "".join(overloads(op["name"], op["signature"]) for op in ops), end="")


if __name__ == "__main__":
    main()
