"""The rows of the built-in ops, as `pdplug ops --json` prints them. The tests take their lists of
ops from here, so a new op is tested as soon as it has a row."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FLOATS = ["float32", "bfloat16", "float64", "float16"]
ARGUMENT = re.compile(r"([\w?\[\]]+) (\w+)(?: = (\[.*?\]|[^,]+))?")
TENSOR = re.compile(r"(\w*)(\[.*\])(>0)?(?:<(\d+))?")


@dataclass(frozen=True)
class Tensor:
    """An input of a sample call. PD_OpInfo in catalog.h describes how a sample is written."""

    dtype: str  # a dtype's name, "wide", or "" for the kernel's dtype
    shape: list[int]
    positive: bool
    index_limit: int | None

    def dtype_for(self, key: str) -> str:
        if self.dtype == "wide":
            return "float32" if key in ("float16", "bfloat16") else key
        return self.dtype or key


@dataclass(frozen=True)
class Sample:
    inputs: dict[str, list[Tensor]]  # one tensor for each given input, or several for a list
    attrs: dict[str, Any]

    def attrs_for(self, key: str) -> dict[str, Any]:
        """The attributes for a kernel of the dtype `key`."""
        dtypes = {"key": key, "other": "float16" if key == "float32" else "float32"}
        return {
            name: dtypes.get(value, value) if isinstance(value, str) else value
            for name, value in self.attrs.items()
        }


@dataclass(frozen=True)
class Row:
    name: str
    inputs: dict[str, str]  # the kind of each, such as "Tensor?"
    attrs: dict[str, Any]  # the default of each, or None
    output_count: int
    dtypes: list[str]
    is_elementwise: bool
    samples: list[Sample]

    def is_function_of(self, *inputs: str) -> bool:
        """Whether the op is elementwise, and has those inputs and no attributes."""
        return self.is_elementwise and tuple(self.inputs) == inputs and not self.attrs


def attribute_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def parse_sample(text: str, input_names: dict[str, str]) -> Sample:
    sample = Sample({}, {})
    for name, value in (word.split("=") for word in text.split()):
        if name not in input_names:
            sample.attrs[name] = attribute_value(value)
            continue
        match = TENSOR.fullmatch(value)
        assert match, f"{name}={value} does not describe a tensor, in the sample {text!r}"
        dtype, shape, positive, limit = match.groups()
        tensor = Tensor(dtype, json.loads(shape), bool(positive), int(limit) if limit else None)
        sample.inputs.setdefault(name, []).append(tensor)
    return sample


def parse_row(op: dict[str, Any]) -> Row:
    declared, results = op["signature"].removeprefix(f"{op['name']}(").split(") -> (")
    inputs, attrs = {}, {}
    for kind, name, default in ARGUMENT.findall(declared):
        if kind.startswith("Tensor"):
            inputs[name] = kind
        else:
            attrs[name] = attribute_value(default) if default else None
    return Row(
        name=op["name"],
        inputs=inputs,
        attrs=attrs,
        output_count=len(ARGUMENT.findall(results)),
        dtypes=op["defined_dtypes"],
        is_elementwise="elementwise" in op["flags"],
        samples=[parse_sample(text, inputs) for text in op["samples"].split("; ")],
    )


def listed_ops() -> list[dict[str, Any]]:
    """The command is that of the build folder, unless PDPLUG_TEST_COMMAND names another."""
    build = os.environ.get("PDPLUG_BUILD_DIR", Path(__file__).resolve().parents[2] / ".dev/build")
    command = os.environ.get("PDPLUG_TEST_COMMAND", Path(build, "wrapper/tools/cli/pdplug"))
    listing = subprocess.check_output([command, "ops", "--json"], timeout=60)
    return [op for op in json.loads(listing)["ops"] if op["tier"] > 0]


LISTED_OPS = listed_ops()
ROWS = {op["name"]: parse_row(op) for op in LISTED_OPS}
# These have no right values, so their distribution is judged instead.
RANDOM_OPS = {name for name, row in ROWS.items() if "seed" in row.attrs and not row.inputs}
