"""NumPy arrays of every dtype, and comparing them."""

import ml_dtypes
import numpy as np

SMALL_FLOATS = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]
DTYPES += SMALL_FLOATS


def numpy_dtype(name):
    return np.dtype(getattr(ml_dtypes, name) if name in SMALL_FLOATS else name)


def random_array(rng, shape, dtype):
    """Integers span their whole range. Floats are halves, whose sums and products stay finite."""
    if dtype in INTEGERS:
        return np.array(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True))
    values = np.array(rng.integers(-14, 15, shape) / 2)
    if dtype == "bool":
        return np.array(values > 0)
    if "complex" in dtype:
        values = np.array(values + 1j * rng.integers(-7, 8, shape))
    return values.astype(numpy_dtype(dtype))


def assert_same(actual, expected):
    """The same shape, dtype and bits. `actual` may be a pdplug tensor."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes(), f"{actual} != {expected}"
