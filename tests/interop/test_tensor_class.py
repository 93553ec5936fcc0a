"""A Tensor's properties, views and text."""

import ml_dtypes
import numpy as np
import pytest
from arrays import DTYPES, assert_same

import pdplug
from pdplug import ops


def test_properties():
    tensor = pdplug.from_dlpack(np.zeros((3, 4), np.int16)[::-1, ::2])
    assert (tensor.shape, tensor.strides, tensor.offset) == ((3, 2), (-4, 2), 16)
    assert (tensor.dtype, tensor.device, tensor.ndim, tensor.size) == ("int16", "cpu", 2, 6)
    assert not (tensor.is_read_only or tensor.is_pinned or tensor.is_contiguous)


def test_empty():
    assert (pdplug.empty(3).shape, pdplug.empty(()).dtype) == ((3,), "float32")
    assert pdplug.empty(np.int64(2)).shape == pdplug.empty([np.int64(2)]).shape == (2,)
    for shape, error in [(-1, ValueError), (1.5, TypeError)]:
        with pytest.raises(error):
            pdplug.empty(shape)


def test_tensor_cannot_be_made_blank():
    with pytest.raises(TypeError):
        pdplug.Tensor()
    for new in (pdplug.Tensor.__new__, object.__new__):
        with pytest.raises(TypeError):
            new(pdplug.Tensor)


@pytest.mark.parametrize("dtype", DTYPES)
def test_truth_is_that_of_the_one_element(sim, dtype):
    for device in ("cpu", sim):
        tensor = pdplug.from_dlpack(np.float32([0, 1]), device=device).to(dtype)
        assert not tensor.as_strided([], [])
        assert tensor.as_strided([1, 1], [1, 1], tensor.numpy().itemsize)
        for size in (0, 2):
            with pytest.raises(ValueError, match=f"{size} elements is neither true nor false"):
                bool(tensor.as_strided([size], [1]))


def test_view_stays_inside_its_storage():
    tensor = pdplug.from_dlpack(np.arange(6, dtype=np.int32))
    assert tensor.as_strided((2, 2), (-3, 1), 16).numpy().tolist() == [[4, 5], [1, 2]]
    for view in [([7], [1]), ([2], [-1]), ([1], [1], 24), ([2], [2**62]), ([2, 2], [1])]:
        with pytest.raises(ValueError):
            tensor.as_strided(*view)


def test_copy_converts_and_crosses_devices(sim):
    tensor = pdplug.empty((2, 2), "int8", sim)
    assert tensor.copy_(np.array([[1.5, 2], [3, 400]]).T, non_blocking=True) is tensor
    assert_same(tensor, np.int8([[1, 3], [2, 127]]))
    with pytest.raises(ValueError, match="shape"):
        tensor.copy_(np.ones(4))


def test_numpy_shares_host_memory_and_copies_a_devices(sim):
    host, remote = ops.full([2], 1, "bfloat16"), ops.full([2], 1, device=sim)
    host.numpy()[0] = remote.numpy()[0] = 5
    assert_same(host, np.array([5, 1], ml_dtypes.bfloat16))
    assert_same(np.asarray(remote, np.int8), np.int8([1, 1]))
    assert not np.shares_memory(np.array(host), host.numpy())
    with pytest.raises(ValueError, match="copy is False"):
        np.asarray(remote, copy=False)


def test_short_text(sim):
    assert repr(ops.full([2], 0.1, device=sim)) == (
        "Tensor([0.1, 0.1], shape=(2,), dtype='float32', device='sim:0')"
    )
    assert repr(ops.full([], 2**64 - 1, "uint64")).startswith("Tensor(18446744073709551615, ")
    assert repr(pdplug.from_dlpack(np.array([1 - 2.5j]))).startswith("Tensor([1-2.5j], ")
    assert repr(pdplug.empty((2, 0))).startswith("Tensor([], shape=(2, 0)")


@pytest.mark.parametrize("shape", [(2, 3), (2, 1, 2), (100,), (3000,), (40, 50), (8, 2, 100)])
def test_text_lays_out_integers_as_numpy_does(shape):
    array = np.arange(1000, 1000 + np.prod(shape)).reshape(shape)[::-1]
    expected = np.array2string(array, separator=", ", prefix="Tensor(", threshold=200)
    text = repr(pdplug.from_dlpack(array))
    assert text.split()[: len(expected.split())] == f"Tensor({expected},".split()
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("dtype", DTYPES)
def test_text_of_a_huge_tensor_is_short(dtype):
    one = ops.full([1], 1, dtype)
    assert len(repr(one.as_strided([2**50], [0]))) < 200
    assert len(repr(one.as_strided([2] * 50, [0] * 50))) < 300


def test_truth_waits_for_a_download(sim):
    pinned = ops.full([1], 0, "bool", device=sim).to("cpu", pin_memory=True)
    ops.sim_stall(microseconds=20_000, device=sim)
    assert pinned.copy_(ops.full([1], 1, "bool", device=sim), non_blocking=True)
