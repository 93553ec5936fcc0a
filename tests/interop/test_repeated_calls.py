"""The Python package keeps handles from one call to the next. No call may see another's tensors."""

import gc
import sys
import weakref

import numpy as np
import pytest
import torch
from arrays import assert_same

import pdplug
from pdplug import ops

WRAPPERS = [np.asarray, torch.from_numpy, pdplug.from_dlpack]
every_library = pytest.mark.parametrize("wrap", WRAPPERS)


def test_each_call_sees_its_own_tensors():
    rng = np.random.default_rng(0)
    shapes = [(), (1,), (3,), (2, 3), (3, 2), (0, 2), (1,) * 9, (2049,)]
    shape, dtype = (), "f"
    for _ in range(1500):
        shape = shapes[rng.integers(len(shapes))] if rng.random() < 0.3 else shape
        dtype = rng.choice(list("fdhF")) if rng.random() < 0.3 else dtype
        x, y, out = (
            np.array(rng.integers(0, 50, shape), dtype, order=rng.choice(list("CCF")))
            for _ in range(3)
        )
        out = x if rng.random() < 0.2 else out
        expected = np.asarray(x + y)
        a, b, c = (WRAPPERS[rng.integers(3)](array) for array in (x, y, out))
        assert_same(ops.add(a, b), expected)
        assert ops.add(a, b, out=c) is c
        assert_same(out, expected)


@pytest.mark.parametrize("letter", "?bBhHiIlLqQefdFD")
def test_every_numpy_number_keeps_its_dtype(letter):
    array = np.array([1, 0, 1, 1], letter)
    for view in (array, array[::-2]):
        result = ops.contiguous(view)
        assert result.dtype == array.dtype.name and result.numpy().tolist() == view.tolist()


@pytest.mark.parametrize("dtype", [">f4", ">i8", np.longdouble, object, "S4", "M8[s]", "f4,f4"])
def test_other_numpy_dtypes_are_refused(dtype):
    with pytest.raises(BufferError):
        ops.contiguous(np.zeros(2, dtype))


def test_misaligned_array_and_field_of_a_record():
    array = np.zeros(13, np.uint8)[1:].view(np.float32)
    array[:] = [1, 2, 3]
    assert ops.add(array, array, out=array).tolist() == [2, 4, 6]
    with pytest.raises(BufferError, match="stride"):
        ops.contiguous(np.zeros(3, "c8,f4")["f0"])


def test_array_that_has_become_read_only():
    x, out = np.ones(2, np.float32), np.zeros(2, np.float32)
    ops.add(x, x, out=out)
    out.flags.writeable = False
    broadcast = np.broadcast_arrays(x, x[None])[0]
    for target, value in ((out, x), (pdplug.from_dlpack(out), x), (broadcast, x[None])):
        with pytest.raises(ValueError, match="read-only"):
            ops.multiply(value, value, out=target)
    assert ops.add(out, out, out=x).tolist() == [4, 4]


@every_library
def test_overlap_is_judged_by_where_the_tensors_now_are(wrap):
    array = np.arange(200, dtype=np.int32)
    ops.add(wrap(array[:99]), wrap(array[:99]), out=wrap(np.zeros(99, np.int32)))
    ops.add(wrap(array[:99]), wrap(array[:99]), out=wrap(array[1:100]))
    assert array[1:100].tolist() == list(range(0, 198, 2))


@every_library
def test_call_holds_nothing_afterwards(wrap):
    array = np.ones(2, np.float32)
    tensor, alive = wrap(array), weakref.ref(array)
    references = sys.getrefcount(tensor)
    ops.add(tensor, tensor, out=tensor)
    with pytest.raises(TypeError):
        ops.add(tensor, np.ones(2), out=tensor)
    assert sys.getrefcount(tensor) == references
    del array, tensor
    gc.collect(0)
    assert alive() is None


@every_library
def test_copy_converts_overlaps_and_refuses(wrap):
    array = np.arange(6, dtype=np.int32)
    target = pdplug.from_dlpack(array[1:])
    assert target.copy_(wrap(array[:5])) is target and array.tolist() == [0, 0, 1, 2, 3, 4]
    target.copy_(wrap(np.full(5, 7.5)))
    assert array.tolist() == [0, 7, 7, 7, 7, 7]
    with pytest.raises(ValueError, match="shape"):
        target.copy_(wrap(array))
    with pytest.raises(TypeError):
        target.copy_()
    assert target.copy_(source=wrap(np.ones(5)), non_blocking=True).numpy().tolist() == [1] * 5


def test_pytorch_tensor_without_dense_memory():
    for tensor in (torch.ones(2).to_sparse(), torch.ones(2, device="meta")):
        with pytest.raises((BufferError, RuntimeError)):
            ops.contiguous(tensor)
    assert ops.contiguous(torch.ones(2)).numpy().tolist() == [1, 1]


def test_call_inside_a_call():
    class Calling(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            inner.append(ops.multiply(other, other, out=np.zeros(2, np.float32)).tolist())
            return super().__torch_function__(function, types, args, kwargs)

    inner, other = [], np.float32([5, 6])
    x, y = np.float32([1, 2]), torch.ones(2).as_subclass(Calling)
    assert ops.add(x, y, out=np.zeros(2, np.float32)).tolist() == [2, 3]
    assert inner and all(result == [25, 36] for result in inner)
