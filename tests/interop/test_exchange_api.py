"""DLPack's C exchange API, in both directions."""

import ctypes as c

import dlpack_tools as dl
import numpy as np
import pytest
import torch
import tvm_ffi

import pdplug
from pdplug import ops

API = dl.contents(pdplug.Tensor.__dlpack_c_exchange_api__)


def take(api, tensor):
    out = c.POINTER(dl.Versioned)()
    assert api.take(tensor, out) == 0
    return out.contents


def wrap(api, managed):
    out = c.c_void_p()
    assert api.wrap(managed, out) == 0
    return dl.steal(out)


def allocate(prototype):
    out, errors = c.POINTER(dl.Versioned)(), []
    on_error = dl.SetError(lambda context, kind, message: errors.append((context, kind)))
    result = API.allocate(prototype.describe(), out, 77, on_error)
    assert (result != 0) == (len(errors) == 1)
    return errors[0] if errors else out.contents


def test_table_is_version_1_and_complete():
    assert (API.major, API.minor, API.previous) == (1, 3, None)
    assert all([API.allocate, API.take, API.wrap, API.borrow, API.work_stream])


def test_tensors_pass_between_our_table_and_pytorchs():
    theirs = dl.contents(torch.Tensor.__dlpack_c_exchange_api__)
    original = torch.arange(6.0).reshape(2, 3).t()
    ours = wrap(API, take(theirs, original))
    back = wrap(theirs, take(API, ours))
    assert (type(ours), ours.strides) == (pdplug.Tensor, (1, 3))
    assert back.data_ptr() == original.data_ptr() and torch.equal(back, original)


def test_tvm_ffi_takes_and_returns_our_tensors():
    array = np.arange(3.0)
    echoed = tvm_ffi.get_global_func("testing.echo")(pdplug.from_dlpack(array))
    assert isinstance(echoed, pdplug.Tensor) and np.shares_memory(echoed.numpy(), array)


def test_borrowed_view():
    array, view = np.ones((2, 3), np.float32).T, dl.DLTensor()
    tensor = pdplug.from_dlpack(array)
    assert API.borrow(tensor, view) == 0
    assert (view.data, view.shape[:2], view.strides[:2]) == (array.ctypes.data, [3, 2], [1, 3])


def test_read_only_tensor_is_flagged_and_cannot_be_borrowed():
    tensor = pdplug.from_dlpack(np.frombuffer(b"abcd", np.uint8))
    managed = take(API, tensor)
    assert managed.flags == dl.READ_ONLY
    dl.release(managed)
    with pytest.raises(BufferError, match="read-only"):
        API.borrow(tensor, dl.DLTensor())


def test_failures_become_python_exceptions():
    with pytest.raises(TypeError, match=r"pdplug\.Tensor"):
        take(API, [1])
    with pytest.raises(BufferError, match="device"):
        API.work_stream(dl.METAL, 0, c.c_void_p())


def test_wrapping_takes_ownership_even_if_it_fails():
    good, bad = (dl.Producer(np.ones(4, "f4"), (1,), dtype=(2, 32, lanes)) for lanes in (1, 4))
    assert wrap(API, good.export()).numpy().tolist() == [1]
    with pytest.raises(BufferError, match="lanes"):
        wrap(API, bad.export())
    assert good.releases == bad.releases == 1


def test_allocator(sim):
    device = pdplug.empty(0, device=sim).__dlpack_device__()
    tensor = wrap(API, allocate(dl.Producer(None, (2, 5), dtype=(4, 16, 1), device=device)))
    assert (tensor.shape, tensor.dtype, tensor.device) == ((2, 5), "bfloat16", sim)
    assert allocate(dl.Producer(None, (2,), dtype=(2, 32, 4))) == (77, b"BufferError")
    assert allocate(dl.Producer(None, (2**40,), device=device)) == (77, b"MemoryError")


def test_work_stream_is_the_current_one_and_follows_the_tensors_work(sim):
    tensor, handle = ops.full([4], 0, device=sim), c.c_void_p()
    raw = dl.Producer.over(tensor)
    writer, reader = pdplug.Stream(sim), pdplug.Stream(sim)
    with writer:
        ops.sim_stall(30_000, device=sim)
        ops.fill(tensor, 7, out=tensor)
    with reader:
        API.work_stream(*tensor.__dlpack_device__(), handle)
        API.borrow(tensor, dl.DLTensor())
        assert pdplug.from_dlpack(raw).numpy().tolist() == [7] * 4
    assert handle.value == reader.handle


def test_op_borrows_its_inputs():
    producer = dl.exchange_type()(np.float32([0, 1, 2]), (2,), byte_offset=4)
    assert ops.add(producer, producer).numpy().tolist() == [2, 4]
    assert (producer.exports, producer.requests) == (0, [])


def test_table_without_the_borrowing_entry():
    producer = dl.exchange_type(can_lend=False)(np.float32([1, 2]), (2,))
    assert ops.add(producer, producer).numpy().tolist() == [2, 4]
    assert (producer.exports, producer.releases, producer.requests) == (2, 2, [])


@pytest.mark.parametrize(("majors", "asked_in_python"), [((3, 2, 1), False), ((2,), True)])
def test_newer_table_leads_to_an_older_one_or_is_passed_over(majors, asked_in_python):
    producer = dl.exchange_type(majors=majors)(np.float32([1, 2]), (2,))
    assert pdplug.from_dlpack(producer).numpy().tolist() == [1, 2]
    assert bool(producer.requests) == asked_in_python


def test_attribute_that_is_not_a_capsule_is_passed_over():
    class Numbered(dl.Producer):
        __dlpack_c_exchange_api__ = 12345

    assert pdplug.from_dlpack(Numbered(np.float32([1]), (1,))).numpy().tolist() == [1]


def test_foreign_major_is_released_unread():
    producer = dl.exchange_type()(np.float32([1]), (1,), version=(2, 0))
    with pytest.raises(BufferError, match=r"version 2\.0"):
        pdplug.from_dlpack(producer)
    assert producer.releases == 1


def test_producer_that_fails_without_a_reason():
    kind = dl.exchange_type()
    kind.tables[0].borrow = dl.Borrow(lambda producer, out: -1)
    with pytest.raises(BufferError, match="gave no reason"):
        ops.contiguous(kind(None, (0,)))


def test_many_short_lived_types_are_told_apart():
    for i in range(100):
        kind = dl.exchange_type() if i % 3 else type("Plain", (dl.Producer,), {})
        producer = kind(np.float32([i]), (1,))
        assert ops.contiguous(producer).numpy().tolist() == [i]
        assert bool(producer.requests) == (i % 3 == 0)
