"""NumPy arrays on the GPU, in allocations of exactly their size, so that compute-sanitizer sees any
access past either end. A caching allocator would hide it."""

import math
import os

import ml_dtypes
import numpy as np
import pytest

import pdplug
from pdplug import _core

STANDARD = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64"
DTYPES = [np.dtype(name) for name in [*STANDARD.split(), "complex64", "complex128"]] + [
    np.dtype(kind) for kind in (ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2)
]
FLOATS = [np.dtype(kind) for kind in (np.float16, ml_dtypes.bfloat16, np.float32, np.float64)]
INTEGERS = [dtype for dtype in DTYPES if dtype.kind in "iu"]

# Another device can stand in, to try the tests themselves where there is no GPU.
DEVICE = os.environ.get("PDPLUG_TEST_GPU", "cuda:0")


def carrier(dtype):
    """A type of the same size that DLPack takes from NumPy and CuPy."""
    return np.dtype(f"u{dtype.itemsize}") if dtype.itemsize < 16 else dtype


def on_host(array):
    return _core.reinterpret(pdplug.from_dlpack(array.view(carrier(array.dtype))), array.dtype)


def on_gpu(array):
    if DEVICE != "cuda:0":
        return on_host(np.asarray(array, order="C")).to(DEVICE)
    import cupy

    bits = np.asarray(array, order="C").view(carrier(array.dtype))
    with cupy.cuda.using_allocator(None):
        memory = cupy.asarray(bits)
    return _core.reinterpret(pdplug.from_dlpack(memory), array.dtype)


def random_bits(rng, dtype, count):
    """Any bit pattern, so that NaNs, infinities and subnormals all turn up."""
    return rng.integers(0, 256, count * dtype.itemsize, dtype=np.uint8).view(dtype)


def each(dtypes):
    return pytest.mark.parametrize("dtype", dtypes, ids=str)


def values(dtype, shape, seed=0):
    """Any bit patterns, or bools."""
    rng = np.random.default_rng(seed)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    return random_bits(rng, dtype, math.prod(shape)).reshape(shape)


def assert_same_bits(actual, expected, context=""):
    """Equal bit for bit, except that any NaN matches any other."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), context
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    if actual.dtype.kind == "c":
        actual, expected = actual.view(actual.real.dtype), expected.view(actual.real.dtype)
    bits = carrier(actual.dtype)
    with np.errstate(invalid="ignore"):
        both_nan = (actual != actual) & (expected != expected)
    wrong = np.flatnonzero((actual.view(bits) != expected.view(bits)) & ~both_nan)
    assert wrong.size == 0, (
        f"{context}: at {wrong[:4]}, {actual[wrong[:4]]} != {expected[wrong[:4]]}"
    )


def sample(shape, dtype, scale=1.0, shift=0.0):
    values = np.random.default_rng(len(shape)).standard_normal(shape) * scale + shift
    return np.asarray(values).astype(dtype)


def wide(array):
    return np.asarray(array).astype(np.float64)


def assert_close(result, expected, dtype, scale=0.0):
    """Within one rounding of a 16-bit type, or 40 of a wider one, of the value or of `scale`."""
    info = ml_dtypes.finfo(dtype)
    error = float(info.eps) * (1 if dtype.itemsize == 2 else 40)
    assert (result.dtype, result.shape) == (dtype.name, np.shape(expected))
    floor = error * max(scale, float(info.smallest_normal))
    np.testing.assert_allclose(wide(result.numpy()), expected, rtol=error, atol=floor)
