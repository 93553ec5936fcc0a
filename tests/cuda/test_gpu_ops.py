"""The elementwise, indexing and scanning ops on a GPU, against NumPy. test_no_gpu.py runs this file
on the emulated device too."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from gpu_arrays import (
    DEVICE,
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
from numpy_oracles import NUMPY_ORACLES
from op_rows import LISTED_OPS, ROWS

import pdplug
from pdplug import ops

pytestmark = pytest.mark.usefixtures("gpu")

BOOL = np.dtype(bool)
# For the kernel by rows, for the one by elements, and for a broadcast along each dim.
PAIRS = [((5, 208), (5, 208)), ((1031,), ()), ((7, 1, 32), (9, 1)), ((3, 0), (1,))]
# For one thread to a line, one block, and several; along the last dim and along another.
LINES = [((300, 3), 1), ((3, 700), -1), ((2, 50_257), 1), ((2, 300, 65), 1), ((), 0)]


# The ops that have a kernel on the device, and not just a composite.
KERNELS = {op["name"] for op in LISTED_OPS if DEVICE.split(":")[0] in op["dtypes"]}


def exactly(function, *arrays):
    """Floats are computed in float64 and rounded, which for one operation is rounding once."""
    dtype = arrays[0].dtype
    with np.errstate(all="ignore"):
        result = np.asarray(function(*(wide(a) if dtype in FLOATS else a for a in arrays)))
        return result if result.dtype == BOOL else result.astype(dtype)


def functions_of(dtype, *inputs):
    """NumPy's version of each elementwise kernel that takes only those inputs, and `dtype`."""

    def with_oracle(oracle):
        return lambda *arrays: oracle(
            SimpleNamespace(key=dtype, **dict(zip(inputs, arrays, strict=True)))
        )

    return {
        name: with_oracle(NUMPY_ORACLES[name])
        for name in KERNELS & NUMPY_ORACLES.keys()
        if ROWS[name].is_function_of(*inputs) and dtype.name in ROWS[name].dtypes
    }


def test_the_lists_of_functions_are_not_empty():
    assert {"abs", "cos", "floor", "tanh"} <= functions_of(np.dtype("float32"), "x").keys()
    assert {"bitwise_or", "less_than"} <= functions_of(BOOL, "x", "y").keys()


@each([*FLOATS, *INTEGERS, BOOL])
def test_ops_on_pairs(dtype):
    functions = functions_of(dtype, "x", "y")
    for left, right in PAIRS:
        x, y = values(dtype, left), values(dtype, right, seed=1)
        if left == right:
            y[::2] = x[::2]
        if dtype in INTEGERS:
            y[y == 0] = 1
        given = on_gpu(x), on_gpu(y)
        for name, function in functions.items():
            assert_same_bits(getattr(ops, name)(*given).numpy(), exactly(function, x, y), name)


@each([*INTEGERS, BOOL])
def test_ops_on_one_integer(dtype):
    for shape, _ in PAIRS:
        x = values(dtype, shape)
        cases = [(getattr(ops, name), [], f(x)) for name, f in functions_of(dtype, "x").items()]
        if dtype != BOOL:
            cases += [
                (ops.pow, [5], x**5),
                (ops.scale, [3, 7], x * 3 + 7),
                (ops.scale, [3, 7, False], (x + 7) * 3),
            ]
        for op, attributes, expected in cases:
            assert_same_bits(op(on_gpu(x), *attributes).numpy(), expected, op)


@each(FLOATS)
def test_functions_of_one_float(dtype):
    erfc = np.vectorize(math.erfc, otypes=[float])
    gate = (2 / np.pi) ** 0.5
    functions = functions_of(dtype, "x")
    for shape, _ in PAIRS:
        given = sample(shape, dtype, scale=2)
        given.flat[:3] = [np.nan, np.inf, 0]
        x = wide(given)
        with np.errstate(all="ignore"):
            cases = [
                *[(getattr(ops, name), [], f(x), 0) for name, f in functions.items()],
                *[(ops.pow, [y], x**y, 0) for y in (2, 3, 1.7)],
                (ops.scale, [0.5, 3], x * 0.5 + 3, 1),
                (ops.scale, [0.5, 3, False], (x + 3) * 0.5, 1),
                (ops.erf, [], np.vectorize(math.erf, otypes=[float])(x), 0),
                (ops.gelu, [], x * erfc(-x / 2**0.5) / 2, 1e-2),
                (ops.gelu, [True], x * (1 + np.tanh(gate * (x + 0.044715 * x**3))) / 2, 1),
            ]
        for op, attributes, expected, scale in cases:
            assert_close(op(on_gpu(given), *attributes), expected, dtype, scale)


@each(DTYPES)
def test_ops_that_only_move_bits(dtype):
    for left, right in PAIRS:
        condition, x, y = values(BOOL, left), values(dtype, right), values(dtype, left, seed=1)
        result = ops.where(on_gpu(condition), on_gpu(x), on_gpu(y))
        assert_same_bits(result.numpy(), np.where(condition, x, y), "where")

    x = values(dtype, (4, 19, 16))
    for diagonal in (-3, 0, 2):
        expected = np.where(np.tri(19, 16, diagonal, bool), x, np.zeros((), dtype))
        assert_same_bits(ops.tril(on_gpu(x), diagonal).numpy(), expected, "tril")
    for depth, index_type in [(1, np.int32), (2, np.int64), (3, np.int32)]:
        index = np.random.default_rng(5).integers(-4, 4, (2, 33, depth)).astype(index_type)
        result = ops.gather_nd(on_gpu(x), on_gpu(index))
        assert_same_bits(result.numpy(), x[tuple(np.moveaxis(index, -1, 0))], "gather_nd")
    for axis in (0, 1, -1):
        parts = [x, x.take([], axis), x.take([2, 0, 1], axis)]
        result = ops.concat([on_gpu(part) for part in parts], axis)
        assert_same_bits(result.numpy(), np.concatenate(parts, axis), "concat")


@each([*FLOATS, *INTEGERS])
def test_arange(dtype, gpu):
    for start, end, step in [(3, 1000, 3), (120, 2, -1), (0.25, 100.0, 0.125), (5, 5, 1)]:
        expected = np.arange(start, end, step).astype(dtype)
        out = pdplug.empty(expected.shape, dtype, gpu)
        assert_same_bits(ops.arange(start, end, step, out=out).numpy(), expected)


@each([*FLOATS, *INTEGERS, BOOL])
def test_argmax(dtype):
    for shape, axis in LINES:
        x = values(dtype, shape) if dtype not in FLOATS else sample(shape, dtype)
        if dtype in FLOATS:
            x.flat[x.size // 2 :: 9001] = np.nan
        assert_same_bits(ops.argmax(on_gpu(x), axis).numpy(), np.asarray(x.argmax(axis)))
    x = x.reshape(1, 1).repeat(7, 0)
    assert_same_bits(ops.argmax(on_gpu(x), flatten=True, dtype="int32").numpy(), np.int32(0))


@each([*FLOATS, *INTEGERS])
def test_cumsum(dtype):
    for case, (shape, axis) in enumerate(LINES[:-1]):
        exclusive, reverse = map(bool, divmod((case + dtype.itemsize) % 4, 2))
        terms = np.random.default_rng(6).integers(-3, 4, shape)
        order = (lambda a, axis=axis: np.flip(a, axis)) if reverse else np.asarray
        expected = order(order(terms).cumsum(axis)) - exclusive * terms
        result = ops.cumsum(on_gpu(terms.astype(dtype)), axis, exclusive=exclusive, reverse=reverse)
        assert_same_bits(result.numpy(), expected.astype(dtype), shape)


@each(FLOATS)
def test_log_softmax(dtype):
    for shape, axis in LINES:
        x = sample(shape, dtype, scale=3)
        x.flat[1::7] = -np.inf
        expected = wide(x) - np.logaddexp.reduce(wide(x).astype(np.longdouble), axis, keepdims=True)
        assert_close(ops.log_softmax(on_gpu(x), axis), wide(expected), dtype, scale=1)
    spoiled = np.array([[-np.inf, -np.inf], [1, np.inf], [np.nan, 1]]).astype(dtype)
    assert np.isnan(wide(ops.log_softmax(on_gpu(spoiled)).numpy())).all()


def test_a_bad_value_is_reported_at_the_next_wait_and_the_device_lives(gpu):
    x = on_gpu(np.int32([[8, 6], [4, 2]]))
    result = ops.gather_nd(x, on_gpu(np.int64([[1], [-3]])))
    with pytest.raises(IndexError, match="'index' holds -3"):
        pdplug.synchronize(gpu)
    assert result.numpy().tolist() == [[4, 2], [0, 0]]

    result = ops.divide(x, on_gpu(np.int32([2, 0])))
    with pytest.raises(ValueError, match="'y' holds 0"):
        result.numpy()
    assert result.numpy().tolist() == [[4, 0], [2, 0]]
