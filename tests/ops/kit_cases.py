"""The conformance kit's cases and reference results, as NumPy arrays."""

import functools
import io
import json
import math
import os
import subprocess
from dataclasses import dataclass

import ml_dtypes
import numpy as np

SEED = os.environ.get("PDPLUG_TEST_SEED", "1")
# The inputs that are lists of tensors.
LISTS = {("concat", "x"), ("index_put", "indices")}


def dtype_named(name):
    return np.dtype(getattr(ml_dtypes, name, name))


def is_inexact(dtype):
    return dtype.kind not in "biu"


def widened(array, real=np.float64):
    """Floats as `real` or wider, and bools as 0 or 1 whatever their bytes."""
    if array.dtype == bool:
        return np.asarray(array.view(np.uint8) != 0)
    if not is_inexact(array.dtype):
        return array
    return array.astype(np.promote_types(real, array.dtype if array.itemsize > 2 else real))


@dataclass
class Expected:
    array: np.ndarray
    tolerance: np.ndarray | None

    def wrong(self, actual):
        """Which elements of `actual` break the rule in wrapper/tools/check/cases.hpp."""
        assert (actual.shape, actual.dtype) == (self.array.shape, self.array.dtype)
        actual, expected = widened(actual), widened(self.array)
        if not is_inexact(expected.dtype):
            return (actual != expected) & (self.tolerance is None or np.isfinite(self.tolerance))
        wrong = np.zeros(expected.shape, bool)
        for part in (np.real, np.imag) if expected.dtype.kind == "c" else (np.real,):
            a, e = part(actual), part(expected)
            if self.tolerance is None:
                right = (a == e) & (np.signbit(a) == np.signbit(e))
            else:
                right = (a == e) | (abs(a - e) <= self.tolerance) | np.isinf(self.tolerance)
            wrong |= ~(right | np.isnan(a) & np.isnan(e))
        return wrong

    def check(self, actual, case):
        wrong = self.wrong(actual)
        assert not wrong.any(), (
            f"{case}: at {np.flatnonzero(wrong)[:4]} got {widened(actual)[wrong][:4].tolist()}, "
            f"but the reference has {widened(self.array)[wrong][:4].tolist()}"
        )


@dataclass(repr=False)
class Case:
    op: str
    dtype: np.dtype
    label: str
    inputs: dict  # an array, None, or concat's list
    given: dict  # the attributes that the case sets
    attrs: dict  # all of them, as a kernel gets them
    expected: list  # None for an output that is not made

    def __repr__(self):
        return f"{self.op} of {self.dtype}, '{self.label}', seed {SEED}"


def parsed(text):
    for read in (json.loads, float):
        try:
            return read(text)
        except ValueError:
            pass
    return text


def run_dump(build, *arguments, stdin=b""):
    command = [build / "tests/ops/dump_cases", *arguments]
    return subprocess.check_output(command, input=stdin, timeout=60)


@functools.cache
def cases_of(build, op, *plugin):
    """Lists under "case", "fault" and "timed". A timed case's arrays are (values, shape)."""
    stream = io.BytesIO(run_dump(build, "cases", op, SEED, *plugin))
    arguments = json.loads(stream.readline())

    def read(name, shape, count):
        dtype = dtype_named(name)
        values = np.frombuffer(bytearray(stream.read(count * dtype.itemsize)), dtype)
        return values.reshape(shape) if count == math.prod(shape) else (values, shape)

    def read_expected(array, tolerances):
        return Expected(read(*array), read("float64", array[1], tolerances) if tolerances else None)

    cases = {"case": [], "fault": [], "timed": []}
    while line := stream.readline():
        kind, dtype, label, lists, texts, outputs = json.loads(line)
        inputs = {}
        for (name, _, _), described in zip(arguments, lists, strict=False):
            arrays = [read(*array) for array in described]
            inputs[name] = arrays if (op, name) in LISTS else arrays[0] if arrays else None
        given = {name: parsed(text) for name, text in texts}
        attrs = {}
        for name, is_float32, default in arguments[len(lists) :]:
            value = given[name] if name in given else parsed(default)
            attrs[name] = float(np.float32(value)) if is_float32 else value
        expected = [output[0] and read_expected(*output) for output in outputs]
        cases[kind].append(Case(op, dtype_named(dtype), label, inputs, given, attrs, expected))
    return cases
