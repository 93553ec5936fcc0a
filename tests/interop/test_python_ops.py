"""The builtin ops against NumPy, and how an op takes its arguments."""

import threading

import numpy as np
import pytest
import torch
from arrays import DTYPES, SMALL_FLOATS, assert_same, numpy_dtype, random_array

import pdplug
from pdplug import ops

BUILTIN = ["add", "cast", "contiguous", "fill", "full", "multiply", "strided_copy", "transpose"]
every_dtype = pytest.mark.parametrize("dtype", DTYPES)
X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def put(device):
    return lambda array: pdplug.from_dlpack(array, device=device, copy=True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@every_dtype
@pytest.mark.parametrize("name", ["add", "multiply"])
def test_arithmetic_broadcasts(put, rng, name, dtype):
    for shapes in [((), ()), ((3, 67), (3, 67)), ((4, 1, 5), (3, 1)), ((2,), ()), ((0, 2), (1, 2))]:
        x, y = (random_array(rng, shape, dtype) for shape in shapes)
        with np.errstate(over="ignore"):
            expected = np.asarray(getattr(np, name)(x, y))
        op = getattr(ops, name)
        assert_same(op(put(x), put(y)), expected)
        out = put(np.zeros(expected.shape, expected.dtype, order="F"))
        assert op(put(x), put(y), out=out) is out
        assert_same(out, expected)


@every_dtype
def test_cast_to_every_dtype(put, dtype):
    x = np.array([[0, 1], [3, 96]]).astype(numpy_dtype(dtype)).T
    wide = x.astype(np.float32) if dtype in SMALL_FLOATS else x.real
    for target in DTYPES:
        assert_same(ops.cast(put(x), target), wide.astype(np.float32).astype(numpy_dtype(target)))


@every_dtype
def test_moving_and_filling(put, device, rng, dtype):
    x = random_array(rng, (3, 4, 5), dtype)
    assert_same(ops.transpose(put(x), [2, 0, -2]), x.transpose(2, 0, 1))
    packed = ops.contiguous(put(x.T))
    assert packed.is_contiguous
    assert_same(packed, x.T)
    assert_same(ops.fill(put(x), 3), np.full_like(x, 3))
    assert_same(ops.fill(put(x)), np.zeros_like(x))
    full = ops.full([2, 3], 6, dtype, device=device)
    assert full.device == device
    assert_same(full, np.full((2, 3), 6, x.dtype))


@every_dtype
def test_strided_copy_writes_its_view_alone(put, rng, dtype):
    x, expected = random_array(rng, (2, 3), dtype), random_array(rng, 20, dtype)
    out = put(expected)
    assert ops.strided_copy(put(x), [2, 3], [1, 5], 4 * x.itemsize, out=out) is out
    expected[4:19].reshape(3, 5)[:, :2] = x.T
    assert out.shape == (20,)
    assert_same(out, expected)
    fresh = ops.strided_copy(put(x), [2, 3], [1, 2])
    assert fresh.strides == (1, 2)
    assert_same(fresh, x)


def test_out_may_overlap_an_input(put):
    x = np.arange(100, dtype=np.float32)
    tensor = put(x)
    head, tail = tensor.as_strided([99], [1]), tensor.as_strided([99], [1], 4)
    assert_same(ops.add(head, tail, out=tail), x[:-1] + x[1:])
    square = put(x.reshape(10, 10))
    assert_same(ops.transpose(square, (1, 0), out=square), x.reshape(10, 10).T)
    assert_same(ops.multiply(square, square, out=square), x.reshape(10, 10).T ** 2)


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_foreign_out_may_overlap_an_input_and_have_gaps(wrap):
    array = np.arange(20.0)
    expected = array.copy()
    expected[::2] = expected[:10] + expected[5:15]
    out = wrap(array[::2])
    assert ops.add(wrap(array[:10]), wrap(array[5:15]), out=out) is out
    assert_same(array, expected)


def test_arguments_by_position_or_keyword():
    assert_same(ops.transpose(perm=(1, 0), x=X, out=None), X.T)
    assert_same(ops.transpose(X, **{"".join("perm"): range(1, -1, -1)}), X.T)
    assert_same(ops.transpose(X, np.array([1, 0])), X.T)
    assert_same(ops.full([np.int8(1)] * 20, np.float16(2.5)), np.full([1] * 20, 2.5, np.float32))
    assert_same(ops.full((), 2**64 - 1, dtype=torch.uint64), np.uint64(2**64 - 1))
    assert_same(ops.full((), -(2**63) + 1, np.int64), np.int64(-(2**63) + 1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ops.add(X), TypeError, "'y' is missing"),
        (lambda: ops.add(X, X, X), TypeError, "3 positional"),
        (lambda: ops.add(X, X, x=X), TypeError, "'x' is given twice"),
        (lambda: ops.add(X, X, alpha=2), TypeError, "no argument 'alpha'"),
        (lambda: ops.add(X, 2), TypeError, "'y' must be a tensor"),
        (lambda: ops.add(X, X.astype("i4")), TypeError, "int32"),
        (lambda: ops.add(X, X.T), ValueError, "broadcast"),
        (lambda: ops.add(X, X, out=np.ones(6, "f4")), ValueError, "shape"),
        (lambda: ops.add(X, X, out=np.ones((2, 3))), TypeError, "float64"),
        (lambda: ops.add(X, X, out=torch.ones(3).expand(2, 3)), ValueError, "."),
        (lambda: ops.add(X, pdplug.empty(3, device="sim")), ValueError, "sim:0"),
        (lambda: ops.add(X, X, device="sim"), ValueError, "sim:0"),
        (lambda: ops.transpose(X), TypeError, "perm"),
        (lambda: ops.transpose(X, [0, 2]), IndexError, "axis 2"),
        (lambda: ops.transpose(X, [0.5, 1]), TypeError, "integer"),
        (lambda: ops.transpose(X, [0, "1"]), TypeError, "mixes"),
        (lambda: ops.transpose(X, [[0, 1]]), TypeError, "flat list"),
        (lambda: ops.fill(X, np.complex64(1j)), TypeError, "real number"),
        (lambda: ops.fill(X, 2**64), ValueError, "64 bits"),
        (lambda: ops.cast(X, "float31"), TypeError, "float31"),
        (lambda: ops.full([2**59], 0), MemoryError, "."),
        (lambda: ops.multiplyy, AttributeError, "'multiply'"),
    ],
)
def test_bad_call(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_listing_and_documentation():
    assert set(BUILTIN) <= set(dir(ops))
    assert ops.add.__name__ == "add"
    assert ops.cast.__doc__.startswith("cast(Tensor x, DataType dtype) -> (Tensor out)\n\nConverts")


def test_long_op_lets_other_threads_run():
    out, seen, done = np.zeros(1 << 22, np.float32), [], threading.Event()

    def watch():
        while not done.is_set():
            if np.ptp(out[:: 1 << 16]) > 0:  # true only in the middle of a fill
                seen.append(True)

    thread = threading.Thread(target=watch)
    thread.start()
    for value in range(2000):
        if not seen:
            ops.fill(out, value, out=out)
    done.set()
    thread.join()
    assert seen


@pytest.mark.usefixtures("mock_plugin")
class TestAPluginsOwnOps:
    def test_lists_optional_inputs_and_several_outputs(self):
        terms = [np.float32([i]) for i in range(30)]
        assert [part.numpy() for part in ops.mock_total(terms)] == [435, 30]
        count = torch.zeros(())
        total, returned = ops.mock_total(terms[:3], start=terms[20], out=(None, count))
        assert (total.numpy(), count.item()) == (23, 3) and returned is count
        with pytest.raises(TypeError, match="list of tensors"):
            ops.mock_total(terms[0])
        with pytest.raises(TypeError, match="tuple of 2"):
            ops.mock_total(terms, out=count)

    def test_list_output(self):
        parts = [np.zeros(1, np.float32), torch.zeros(1)]
        assert ops.mock_spread(np.float32([4, 5]), out=parts) is parts
        assert [part.item() for part in parts] == [4, 5]
        with pytest.raises(TypeError, match="given in out"):
            ops.mock_spread(X)

    def test_attribute_kinds(self, driver_calls):
        assert ops.mock_echo(np.True_, [1, 2.5], ("a", "b"), torch.device("cpu")) is None
        ops.mock_echo(False, [], [], "mockcuda")
        assert driver_calls() == ["1 [1, 2.5] [a, b] cpu", "0 [] [] mockcuda:0"]

    def test_result_never_keeps_borrowed_memory(self):
        array = X.copy()
        result = ops.mock_alias(array)
        assert_same(result, X)
        assert not np.shares_memory(result.numpy(), array)
        assert np.shares_memory(ops.mock_alias(pdplug.from_dlpack(array)).numpy(), array)
