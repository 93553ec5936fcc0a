"""The ops that index along an axis, sort, draw random numbers, multiply integer matrices and
normalise by the RMS, on a GPU, against NumPy. test_no_gpu.py runs them emulated too."""

import itertools

import numpy as np
import pytest
from gpu_arrays import (
    DTYPES,
    FLOATS,
    INTEGERS,
    assert_close,
    assert_same_bits,
    each,
    on_gpu,
    sample,
    values,
    wide,
)

import pdplug
from pdplug import ops

pytestmark = pytest.mark.usefixtures("gpu")

BOOL = np.dtype(bool)
# The last has more elements than CUB sorts in one block.
SHAPES = [((5, 300), -1), ((3, 40, 7), 1), ((6000,), 0)]


@each(DTYPES)
def test_take_along_axis_and_put_it_back(dtype):
    rng = np.random.default_rng(1)
    for (shape, axis), index_type in zip(SHAPES, [np.int32, np.int64, np.int64], strict=True):
        x = values(dtype, shape)
        order = rng.random(shape).argsort(axis).astype(index_type)
        order[::2] -= shape[axis]
        taken = ops.take_along_axis(on_gpu(x), on_gpu(order), axis)
        assert_same_bits(taken.numpy(), np.take_along_axis(x, order, axis), shape)
        other = on_gpu(values(dtype, shape, seed=1))
        ops.put_along_axis(other, on_gpu(order), taken, axis, out=other)
        assert_same_bits(other.numpy(), x, shape)


@each(FLOATS)
def test_adding_rows_to_a_table_rounds_once(dtype):
    """The indices have a stride of 0, and one row gets more ones than bfloat16 can count."""
    rows = np.concatenate([np.full(600, 3), np.arange(400) % 5])
    terms = np.ones((1000, 9)) * np.arange(9)
    expected = np.ones((6, 9))
    np.add.at(expected, rows, terms)
    indices = on_gpu(rows).as_strided([1000, 9], [1, 0])
    table = on_gpu(np.ones((6, 9), dtype))
    result = ops.put_along_axis(table, indices, on_gpu(terms.astype(dtype)), 0, "add")
    assert_same_bits(result.numpy(), expected.astype(dtype))


@pytest.mark.parametrize(
    ("reduce", "function"),
    [("add", np.add), ("mul", np.multiply), ("amin", np.minimum), ("amax", np.maximum)],
)
def test_put_along_axis_combines_repeated_indices(reduce, function):
    for dtype in INTEGERS:
        x, terms = values(dtype, (3, 50)), values(dtype, (3, 2000), seed=1)
        indices = np.random.default_rng(2).integers(-50, 50, terms.shape)
        result = ops.put_along_axis(on_gpu(x), on_gpu(indices), on_gpu(terms), 1, reduce).numpy()
        expected = x.copy()
        function.at(expected, (np.arange(3)[:, None], indices), terms)
        assert_same_bits(result, expected, dtype)


@each([*FLOATS, *INTEGERS, BOOL])
def test_argsort(dtype):
    for (shape, axis), descending in itertools.product(SHAPES, [False, True]):
        x = values(dtype, shape)
        if dtype in FLOATS:
            x.flat[::5], x.flat[::7], x.flat[::11] = 0.0, -0.0, np.nan
        with np.errstate(invalid="ignore"):
            ranks = np.unique(wide(x) if dtype in FLOATS else x, return_inverse=True)[1]
        expected = np.argsort(-ranks if descending else ranks, axis, kind="stable")
        result, indices = ops.argsort(on_gpu(x), axis, descending, stable=True)
        assert_same_bits(indices.numpy(), expected, shape)
        assert_same_bits(result.numpy(), np.take_along_axis(x, expected, axis), shape)


@each(FLOATS)
def test_uniform_fills_its_range_evenly_and_repeats_with_its_seed(dtype, gpu):
    first, again, other = (
        wide(ops.uniform([20_000], dtype, -2, 2, seed, device=gpu).numpy()) for seed in (1, 1, 2)
    )
    assert first.min() >= -2 and first.max() < 2
    np.testing.assert_allclose(np.histogram(first, 4, (-2, 2))[0], 5000, rtol=0.06)
    assert np.array_equal(first, again) and np.mean(first == other) < 0.01


@each([np.dtype(np.int32), np.dtype(np.int64)])
def test_products_of_integers_wrap(dtype):
    shapes = [((33, 17), (17, 9)), ((5,), (5,)), ((2, 1, 7, 9), (3, 9, 5)), ((3, 0), (0, 4))]
    for (left, right), *flags in itertools.product(shapes, [False, True], [False, True]):
        x, y = values(dtype, left), values(dtype, right, seed=1)
        given = [a.mT if flag and a.ndim > 1 else a for a, flag in zip((x, y), flags, strict=True)]
        assert_same_bits(ops.matmul(*map(on_gpu, given), *flags).numpy(), np.asarray(x @ y))


@each(FLOATS)
def test_rms_norm(dtype):
    moments = dtype if dtype.itemsize > 2 else np.dtype(np.float32)
    for shape, scale_type in [((300, 3), None), ((5, 576), dtype), ((2, 20_001), moments)]:
        x = sample(shape, dtype, scale=3)
        scale = sample(shape[1:], scale_type) if scale_type else None
        factors = 1 / np.sqrt((wide(x) ** 2).mean(-1) + 1e-5)
        expected = wide(x) * factors[:, None] * (wide(scale) if scale_type else 1)
        result, invvar = ops.rms_norm(on_gpu(x), on_gpu(scale) if scale_type else None)
        assert_close(result, expected, dtype)
        assert_close(invvar, factors, moments)


def test_a_bad_index_is_named_at_the_next_wait(gpu):
    result = ops.check_range(on_gpu(np.int32([4, 70, 0])), 0, 9, "target")
    with pytest.raises(IndexError, match=r"'target' holds 70, which is outside \[0, 9\]"):
        pdplug.synchronize(gpu)
    assert result.numpy().tolist() == [4, 9, 0]

    x, indices = on_gpu(np.float32([1, 2, 3])), on_gpu(np.int64([-4, 1]))
    for call, expected in [
        (lambda: ops.take_along_axis(x, indices, 0), [0, 2]),
        (lambda: ops.put_along_axis(x, indices, x, 0), [1, 2, 3]),
        (lambda: ops.put_along_axis(x, indices, x, 0, "add"), [1, 4, 3]),
    ]:
        result = call()
        with pytest.raises(IndexError, match=r"'indices' holds -4, which is outside \[-3, 2\]"):
            pdplug.synchronize(gpu)
        assert result.numpy().tolist() == expected
