"""The CPU's indexing and sorting kernels, at sizes that take several tiles, threads and passes."""

import ml_dtypes
import numpy as np
import pytest
from indexing_oracles import coordinates_along, sort

import pdplug
from pdplug import _core, ops

SHAPE = (37, 3, 1100)
# A shape, an axis and whether the indices are repeated, for each way in which large tensors are
# prefetched or written.
LARGE = {
    "one long line": ((600_001,), 0, False),
    "many lines": ((401, 301), 1, False),
    "short lines": ((3001, 5), 1, False),
    "long columns": ((9001, 131), 0, False),
    "whole rows": ((2301, 701), 0, True),
}


def indices_along(axis, repeated, rng, shape=SHAPE):
    """If `repeated`, they vary only along the axis, so that whole slices move."""
    dims = [n if d == axis or not repeated else 1 for d, n in enumerate(shape)]
    return np.broadcast_to(rng.integers(-shape[axis], shape[axis], dims), shape)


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


@pytest.mark.parametrize("name", LARGE)
def test_large_tensors_follow_the_indices(name):
    shape, axis, repeated = LARGE[name]
    rng = np.random.default_rng(0)
    indices = indices_along(axis, repeated, rng, shape)
    if name == "many lines":
        indices = (indices % shape[axis]).astype("int32")  # a negative one ends the fastest loop
    at = coordinates_along(indices, axis)
    x = rng.integers(1, 2**40, shape)
    taken = x[at]
    assert np.array_equal(ops.take_along_axis(x, indices, axis).numpy(), taken)
    # An index that repeats has the same value each time.
    assigned, sums = np.zeros((2, *shape), "int64")
    assigned[at] = taken
    np.add.at(sums, at, taken)
    for reduce, expected in (("assign", assigned), ("add", sums)):
        result = ops.put_along_axis(np.zeros_like(x), indices, taken, axis, reduce)
        assert np.array_equal(result.numpy(), expected)


@pytest.mark.parametrize("name", LARGE)
def test_a_bad_index_is_named_wherever_it_is(name):
    shape, axis, repeated = LARGE[name]
    x = np.zeros(shape, "int64")
    for place, bad in ((0, -(2**63)), (shape[0] // 2, shape[axis]), (-1, -shape[axis] - 1)):
        distinct = np.zeros((shape[0], 1) if repeated else shape, "int64")
        distinct[(place,) + (-1,) * (x.ndim - 1)] = bad
        indices = np.broadcast_to(distinct, shape)
        with pytest.raises(IndexError, match=f"'indices' holds {bad}, "):
            ops.take_along_axis(x, indices, axis)
        for reduce in ("assign", "add", "amax"):
            with pytest.raises(IndexError, match=f"'indices' holds {bad}, "):
                ops.put_along_axis(x, indices, x, axis, reduce)
            with pytest.raises(IndexError, match=f"'indices' holds {bad}, "):
                ops.put_along_axis(x, indices, np.ones_like(x), axis, reduce, out=x)
            assert not x.any()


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
