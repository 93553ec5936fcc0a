"""The reductions and the transformer layers on a GPU, against NumPy in float64."""

import itertools

import numpy as np
import pytest
from gpu_arrays import FLOATS, INTEGERS, assert_close, on_gpu, sample, wide

import pdplug
from pdplug import ops

pytestmark = pytest.mark.usefixtures("gpu")

each_float = pytest.mark.parametrize("dtype", FLOATS, ids=str)

# Lengths on both sides of every change of row kernel.
LENGTHS = [1, 3, 8, 100, 197, 512, 520, 768, 4096, 4104, 8200, 16385, 32768, 32776, 50257]


def softmax(x, axis):
    with np.errstate(invalid="ignore"):
        powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


@each_float
def test_softmax(dtype):
    cases = [((5, n), -1) for n in LENGTHS] + [((3, 50, 7), 1), ((33, 300), 0), ((), 0)]
    for shape, axis in cases:
        x = sample(shape, dtype, scale=3)
        expected = softmax(wide(x), axis) if shape else 1.0
        assert_close(ops.softmax(on_gpu(x), axis), expected, dtype)


@pytest.mark.parametrize("length", [7, 1024, 40_001])
def test_softmax_of_masked_and_non_finite_rows(length):
    x = sample((5, length), np.float32, shift=1000)
    x[0, ::2], x[1], x[2, 3], x[3, 5] = -np.inf, -np.inf, np.nan, np.inf
    assert_close(ops.softmax(on_gpu(x)), softmax(wide(x), -1), x.dtype)
    assert_close(ops.softmax(on_gpu(x.T), 0), softmax(wide(x), -1).T, x.dtype, scale=1e-2)


@each_float
def test_layer_norm(dtype):
    moments = dtype if dtype.itemsize > 2 else np.dtype(np.float32)
    for length, parameters in itertools.product(LENGTHS[2:], [None, *{dtype, moments}]):
        x = sample((2, 3, length), dtype, shift=4)
        mean, variance = wide(x).mean(-1), wide(x).var(-1)
        expected = (wide(x) - mean[..., None]) / np.sqrt(variance[..., None] + np.float32(1e-5))
        extra = [None, None]
        if parameters:
            scale, bias = sample((length,), parameters), sample((length,), parameters)[::-1]
            expected, extra = expected * wide(scale) + wide(bias), [on_gpu(scale), on_gpu(bias)]
        results = ops.layer_norm(on_gpu(x), *extra, begin_norm_axis=2)
        assert_close(results[0], expected, dtype, scale=1)
        assert_close(results[1], mean, moments)
        assert_close(results[2], variance, moments)


@each_float
def test_matmul(dtype):
    shapes = [
        ((33, 17), (17, 65)), ((128, 256), (256, 64)), ((5,), (5,)), ((9,), (2, 9, 4)),
        ((2, 3, 9), (9,)), ((4, 7, 9), (9, 3)), ((7, 9), (4, 9, 3)), ((2, 3, 7, 9), (2, 3, 9, 5)),
        ((2, 1, 7, 9), (3, 9, 5)), ((3, 0), (0, 4)), ((0, 3), (3, 4)), ((4, 8192), (8192, 8)),
    ]  # fmt: skip
    for (left, right), flags in itertools.product(
        shapes, itertools.product([False, True], repeat=2)
    ):
        x, y = sample(left, dtype), sample(right, dtype)
        given = [a.mT if flag and a.ndim > 1 else a for a, flag in zip((x, y), flags, strict=True)]
        result = ops.matmul(*map(on_gpu, given), *flags)
        assert_close(result, wide(x) @ wide(y), dtype, scale=left[-1] ** 0.5)


REDUCTIONS = [
    ((), []), ((1000, 7), [0]), ((7, 1000), [1]), ((300_001,), []), ((40_000, 3), [0]),
    ((4, 5, 6, 7), [0, 2]), ((4, 5, 1, 7), [1, 3]), ((3, 1, 130), [1]), ((2, 0, 3), [2]),
]  # fmt: skip


@each_float
def test_float_reductions(dtype):
    for (shape, axes), keep in itertools.product(REDUCTIONS, [False, True]):
        x = sample(shape, dtype, scale=0.25)
        options = {"axis": tuple(axes) or None, "keepdims": keep}
        count = np.prod([shape[a] for a in axes] or shape)
        for name, scale in [("sum", count**0.5), ("mean", count**-0.5), ("max", 0), ("min", 0)]:
            result = getattr(ops, name)(on_gpu(x), axes, keepdim=keep)
            assert_close(result, getattr(wide(x), name)(**options), dtype, scale)


@pytest.mark.parametrize("name", ["bool", *map(str, INTEGERS)])
def test_integer_reductions_are_exact(name):
    total = "int64" if name in ("bool", "int32") else name
    for shape, axes in REDUCTIONS:
        x = np.asarray(np.random.default_rng(3).integers(-(2**62), 2**62, shape))
        x = np.asarray(x > 0) if name == "bool" else x.astype(name)
        axis = tuple(axes) or None
        np.testing.assert_array_equal(
            ops.sum(on_gpu(x), axes).numpy(), x.sum(axis, total), strict=True
        )
        np.testing.assert_array_equal(ops.max(on_gpu(x), axes).numpy(), x.max(axis), strict=True)
        np.testing.assert_array_equal(ops.min(on_gpu(x), axes).numpy(), x.min(axis), strict=True)


def test_reductions_of_nothing_and_of_nan():
    nothing = on_gpu(np.empty((2, 0, 3, 5), np.float32))
    assert ops.sum(nothing, [1, 3]).numpy().tolist() == [[0] * 3] * 2
    assert np.isnan(ops.mean(nothing, 1).numpy()).all()
    x = np.float32([[1.75, np.nan, 3], [-np.inf, -np.inf, -np.inf]])
    np.testing.assert_array_equal(ops.max(on_gpu(x), 1).numpy(), x.max(1))
    np.testing.assert_array_equal(ops.min(on_gpu(-x), 1).numpy(), (-x).min(1))
    assert ops.sum(on_gpu(np.float32([1.75, 2.75])), dtype="int32").numpy() == 3


@pytest.mark.parametrize(("dtype", "width"), [("float32", 768), ("float16", 6), ("int8", 5)])
@pytest.mark.parametrize("index_type", ["int32", "int64"])
def test_embedding(dtype, width, index_type):
    table = sample((50, width), dtype, scale=30)
    indices = np.random.default_rng(4).integers(0, 50, (3, 41)).astype(index_type)
    padding = int(indices[0, 0])
    expected = np.where((indices == padding)[..., None], 0, table[indices])
    result = ops.embedding(on_gpu(indices), on_gpu(table), padding)
    np.testing.assert_array_equal(result.numpy(), expected, strict=True)


def test_a_bad_index_is_reported_at_the_next_wait_and_the_device_lives(gpu):
    table = on_gpu(np.ones((4, 2), np.float32))
    result = ops.embedding(on_gpu(np.int64([1, 9])), table)
    with pytest.raises(IndexError, match="index 9, but 'weight' has 4 rows"):
        pdplug.synchronize(gpu)
    assert result.numpy().tolist() == [[1, 1], [0, 0]]
