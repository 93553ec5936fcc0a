"""The CPU's indexing and sorting kernels, at sizes that take several tiles, threads and passes."""

import ml_dtypes
import numpy as np
import pytest
from indexing_oracles import coordinates_along, sort

import pdplug
from pdplug import _core, ops

SHAPE = (37, 3, 1100)


def indices_along(axis, repeated, rng):
    """If `repeated`, they vary only along the axis, so that whole slices move."""
    shape = [n if d == axis or not repeated else 1 for d, n in enumerate(SHAPE)]
    return np.broadcast_to(rng.integers(-SHAPE[axis], SHAPE[axis], shape), SHAPE)


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_take_and_put_follow_the_indices(axis, repeated):
    rng = np.random.default_rng(axis)
    indices = indices_along(axis, repeated, rng)
    at = coordinates_along(indices, axis)
    # int32 is added in place, and int16 through the path that 16-bit floats take.
    for dtype in ("int32", "int16"):
        x, values = rng.integers(-99, 99, (2, *SHAPE), dtype)
        assert np.array_equal(ops.take_along_axis(x, indices, axis).numpy(), x[at])
        expected = x.copy()
        np.add.at(expected, at, values)
        ops.put_along_axis(x, indices, values, axis, "add", out=x)
        assert np.array_equal(x, expected)


def test_16_bit_floats_are_added_widely_and_rounded_once():
    sums, ones = (np.ones(n, ml_dtypes.bfloat16).view("uint16") for n in (100_000, 1023))
    x, values = (_core.reinterpret(pdplug.from_dlpack(a), "bfloat16") for a in (sums, ones))
    ops.put_along_axis(x, np.full(1023, 77_777), values, 0, "add", out=x)
    assert sums.view(ml_dtypes.bfloat16)[77_776:77_779].tolist() == [1, 1024, 1]


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64", "int64"])
@pytest.mark.parametrize("descending", [False, True])
def test_a_vocabulary_is_sorted_stably(dtype, descending):
    x = (np.random.default_rng(0).standard_normal((2, 49_152)) * 30).astype(dtype)
    x[1].sort()  # so that each element displaces an earlier one from the top k, or none does
    if x.dtype.kind == "f":
        x[0, ::9973], x[0, 1::9973], x[0, 2::9973] = np.nan, -0.0, 0.0
    values, order = sort(x, -1, descending)
    for k, results in (
        (None, ops.argsort(x, descending=descending, stable=True)),
        (50, ops.topk(x, 50, largest=descending)),
        (3000, ops.topk(x, 3000, largest=descending)),
    ):
        assert results[0].numpy().tobytes() == values[:, :k].tobytes()
        assert np.array_equal(results[1].numpy(), order[:, :k])
