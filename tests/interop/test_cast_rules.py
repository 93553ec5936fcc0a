"""The casts on which libraries disagree. The expected values follow from the rule alone."""

from math import inf, nan

import numpy as np
import pytest
from arrays import assert_same, numpy_dtype

import pdplug

INT32_MAX = 2**31 - 1
ALMOST_INFINITE_NAN = np.uint32([0x7F800001]).view(np.float32)

CASES = {
    "to integer saturates": (
        "float32",
        [nan, inf, 3e9, -inf],
        "int32",
        [0, INT32_MAX, INT32_MAX, -(2**31)],
    ),
    "to integer truncates": ("float64", [-1.9, 1.9], "int8", [-1, 1]),
    "negative to unsigned": ("float32", [-2.0], "uint8", [0]),
    "NaN at every position": ("float32", [nan] * 67, "uint32", [0] * 67),
    "integers wrap": ("int32", [-2, 257], "uint8", [254, 1]),
    "rounded once": ("float64", [63343.99805, 65519.9999], "float16", [63328, 65504]),
    "ties to even": ("float32", [1 + 2**-8, 1 + 3 * 2**-8], "bfloat16", [1, 1.015625]),
    "e4m3fn saturates": ("float32", [464, 465, inf, -inf], "float8_e4m3fn", [448, 448, 448, -448]),
    "e5m2 overflows": ("float32", [57344, 61440], "float8_e5m2", [57344, inf]),
    "complex to bool": ("complex64", [1j, 0], "bool", [True, False]),
    "complex to real": ("complex64", [1 + 2j], "float32", [1]),
}


@pytest.mark.parametrize(("source", "values", "target", "expected"), CASES.values(), ids=CASES)
def test_cast(device, source, values, target, expected):
    tensor = pdplug.from_dlpack(np.array(values, source), device=device)
    assert_same(tensor.to(target), np.array(expected, numpy_dtype(target)))
    assert_same(pdplug.ops.cast(tensor, target), np.array(expected, numpy_dtype(target)))


@pytest.mark.parametrize("target", ["bfloat16", "float16", "float8_e4m3fn", "float8_e5m2"])
def test_nan_with_only_low_bits_stays_nan(device, target):
    tensor = pdplug.from_dlpack(ALMOST_INFINITE_NAN, device=device)
    assert np.isnan(tensor.to(target).numpy().astype(np.float32)).all()
