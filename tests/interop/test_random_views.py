"""Seeded random views, through each library as far as it can take them."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from arrays import DTYPES, SMALL_FLOATS, assert_same, random_array

import pdplug

pytestmark = pytest.mark.parametrize("dtype", DTYPES)


def random_views(dtype, per_rank):
    """Gives a buffer, and a view of it with its strides and offset in elements."""
    rng = np.random.default_rng(DTYPES.index(dtype))
    for rank in list(range(9)) * per_rank:
        shape = rng.choice(5, rank, p=[0.02, 0.25, 0.43, 0.25, 0.05])
        strides, extent = np.zeros(rank, int), 1
        steps = [[1], [1, 2, 0], [1, 2, 0, -1, -2]][rng.integers(3)]
        for axis in rng.permutation(rank):
            step = rng.choice(steps)
            strides[axis] = extent * step
            extent *= max(1, shape[axis] * abs(step))
        offset = rng.integers(4) - sum(np.minimum(strides, 0) * np.maximum(shape - 1, 0))
        buffer = random_array(rng, extent + 4, dtype)
        size = buffer.itemsize
        bytes_ = buffer.view(np.uint8)
        view = np.ndarray(shape, buffer.dtype, bytes_, offset * size, strides * size)
        yield buffer, view, strides.tolist(), int(offset)


def assert_same_memory(array, view):
    assert_same(array, view)
    if view.size > 0:
        assert array.ctypes.data == view.ctypes.data
        assert all(a == b for a, b, dim in zip(array.strides, view.strides, view.shape) if dim > 1)  # noqa: B905


def test_numpy_both_ways(dtype):
    for _, view, _, _ in random_views(dtype, 8):
        tensor = pdplug.from_dlpack(view)
        assert (tensor.shape, tensor.dtype) == (view.shape, dtype)
        assert_same_memory(tensor.numpy(), view)
        if dtype not in SMALL_FLOATS:
            assert_same_memory(np.from_dlpack(tensor), view)
        assert_same(pdplug.ops.contiguous(view), view)


def test_pytorch_both_ways(dtype):
    for buffer, view, strides, offset in random_views(dtype, 6):
        if min(strides, default=0) < 0:
            continue  # PyTorch has no negative strides
        theirs = torch.from_numpy(buffer.view(np.uint8)).view(getattr(torch, dtype))
        theirs = theirs.as_strided(view.shape, strides, offset)
        assert_same_memory(pdplug.from_dlpack(theirs).numpy(), view)
        assert_same(pdplug.ops.contiguous(theirs), view)

        received = torch.from_dlpack(pdplug.from_dlpack(view))
        assert (received.shape, received.dtype) == (theirs.shape, theirs.dtype)
        assert view.size == 0 or received.data_ptr() == theirs.data_ptr()
        packed = torch.empty(view.size, dtype=theirs.dtype)
        packed.view(view.shape).copy_(received)
        assert packed.view(torch.uint8).numpy().tobytes() == view.tobytes()


def test_jax_both_ways(dtype):
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        for _, view, _, _ in random_views(dtype, 1):
            theirs = jax.device_put(view.copy())
            tensor = pdplug.from_dlpack(theirs)
            assert_same(tensor, view)
            assert view.size == 0 or tensor.numpy().ctypes.data == theirs.unsafe_buffer_pointer()

            # JAX takes packed memory alone, in any order of dims.
            packed = pdplug.from_dlpack(view).to(copy=True)
            received = jnp.from_dlpack(packed)
            assert_same(received, view)
            if view.size > 0 and packed.is_contiguous:
                assert received.unsafe_buffer_pointer() == packed.numpy().ctypes.data


def test_sim_both_ways(dtype):
    for buffer, view, strides, offset in random_views(dtype, 4):
        assert_same(pdplug.from_dlpack(view).to("sim:0", non_blocking=True), view)

        remote = pdplug.from_dlpack(buffer, device="sim:0")
        remote_view = remote.as_strided(view.shape, strides, offset * buffer.itemsize)
        assert_same(remote_view.to("sim:1"), view)
        received = pdplug.from_dlpack(remote_view.__dlpack__())
        assert_same(received, view)

        if 0 not in strides:
            values = random_array(np.random.default_rng(0), view.shape, dtype)
            received.copy_(values)
            view[...] = values
            assert_same(remote, buffer)
