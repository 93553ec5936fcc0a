"""Taking tensors from producers, odd and faulty ones among them."""

import sys

import dlpack_tools as dl
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from dlpack_tools import Producer

import pdplug
from pdplug import ops

every_version = pytest.mark.parametrize("version", [None, (1, 0), (1, 3), (1, 99)])


@pytest.fixture
def buffer():
    return np.arange(12, dtype=np.float32)


@every_version
def test_null_strides_mean_row_major(buffer, version):
    tensor = pdplug.from_dlpack(Producer(buffer, (2, 3), version=version))
    assert tensor.strides == (3, 1)
    assert tensor.numpy().tolist() == [[0, 1, 2], [3, 4, 5]]


@every_version
def test_byte_offset_survives_import_and_export(buffer, version):
    tensor = pdplug.from_dlpack(Producer(buffer, (3,), byte_offset=8, version=version))
    assert np.from_dlpack(tensor).tolist() == torch.from_dlpack(tensor).tolist() == [2, 3, 4]


def test_negative_and_zero_strides(buffer):
    tensor = pdplug.from_dlpack(Producer(buffer, (2, 3), (0, -1), byte_offset=8))
    assert tensor.numpy().tolist() == [[2, 1, 0], [2, 1, 0]]
    assert torch.from_dlpack(tensor.contiguous()).tolist() == [[2, 1, 0], [2, 1, 0]]


def test_data_need_not_be_aligned():
    array = np.zeros(13, np.uint8)[1:].view(np.float32)
    array[:] = [1, 2, 3]
    assert ops.add(Producer(array, (3,)), array, out=array).tolist() == [2, 4, 6]


@every_version
def test_empty_tensor_with_null_data_is_released_once(version):
    producer = Producer(None, (0, 3), version=version)
    tensor = pdplug.from_dlpack(producer)
    assert tensor.numpy().shape == (0, 3)
    del tensor
    assert producer.releases == 1


def test_any_nonzero_byte_is_true():
    tensor = pdplug.from_dlpack(Producer(np.array([0, 1, 2], np.uint8), (3,), dtype=dl.BOOL))
    assert "[False, True, True]" in repr(tensor)
    assert tensor.to("int32").numpy().tolist() == [0, 1, 1]


@every_version
def test_release_comes_once_after_the_last_view(buffer, version):
    producer = Producer(buffer, (3,), version=version)
    view = pdplug.from_dlpack(producer).as_strided([2], [2]).numpy()
    assert (view.tolist(), producer.releases) == ([0, 2], 0)
    del view
    assert producer.releases == 1


@every_version
def test_deleter_may_be_null(buffer, version):
    producer = Producer(buffer, (2,), version=version, has_deleter=False)
    assert pdplug.from_dlpack(producer).numpy().tolist() == [0, 1]


@pytest.mark.parametrize(
    ("version", "used"), [(None, "used_dltensor"), ((1, 3), "used_dltensor_versioned")]
)
def test_capsule_is_renamed_and_works_once(buffer, version, used):
    producer = Producer(buffer, (3,), version=version)
    capsule = producer.__dlpack__()
    tensor = pdplug.from_dlpack(capsule)
    assert dl.capsule_name(capsule) == used
    with pytest.raises(ValueError, match="has been used"):
        pdplug.from_dlpack(capsule)
    del capsule
    assert producer.releases == 0
    del tensor
    assert producer.releases == 1


REFUSED = {
    "major version": ({"version": (2, 0)}, "version 2.0"),
    "four lanes": ({"dtype": (2, 32, 4)}, "4 lanes"),
    "one bit": ({"dtype": (1, 1, 1)}, "1 bits"),
    "packed fp4": ({"dtype": (17, 4, 2)}, "2 lanes"),
    "padded fp4": ({"dtype": (17, 4, 1), "flags": 4}, "code 17"),
    "unknown code in a newer minor": ({"dtype": (99, 32, 1), "version": (1, 99)}, "code 99"),
    "device type": ({"device": (dl.METAL, 0)}, "device"),
    "device id": ({"device": (dl.EXTENSION, 900)}, "device"),
    "negative dim": ({"shape": (-3,)}, "-3"),
    "rank": ({"shape": (1,) * 65}, "65"),
    "element count": ({"shape": (2**40, 2**40)}, "."),
    "null data": ({"memory": None}, "null"),
    "offset": ({"byte_offset": 2**64 - 1}, "offset"),
}


@pytest.mark.usefixtures("mock_plugin")
@pytest.mark.parametrize(("details", "message"), REFUSED.values(), ids=REFUSED)
def test_refused_capsule_stays_unused_and_is_released_once(buffer, details, message):
    producer = Producer(**{"memory": buffer, "shape": (3,), **details})
    capsule = producer.__dlpack__()
    with pytest.raises(BufferError, match=message):
        pdplug.from_dlpack(capsule)
    assert (dl.capsule_name(capsule), producer.releases) == ("dltensor_versioned", 0)
    del capsule
    assert producer.releases == 1


@pytest.mark.usefixtures("mock_plugin")
@pytest.mark.parametrize("kind", [Producer, dl.exchange_type(), dl.exchange_type(can_lend=False)])
@pytest.mark.parametrize("name", ["four lanes", "device type", "rank", "null data"])
def test_refusal_in_an_op_leaks_nothing(buffer, kind, name):
    details, message = REFUSED[name]
    good, bad = kind(buffer, (3,)), kind(**{"memory": buffer, "shape": (3,), **details})
    for call in (lambda: ops.add(good, bad), lambda: pdplug.from_dlpack(bad)):
        with pytest.raises(BufferError, match=message):
            call()
    assert (good.releases, bad.releases) == (good.exports, bad.exports)


def test_read_only_memory_is_never_written(buffer):
    flagged = [kind(buffer, (12,), flags=dl.READ_ONLY) for kind in (Producer, dl.exchange_type())]
    frozen = buffer.view()
    frozen.flags.writeable = False
    for source in (*flagged, frozen):
        tensor = pdplug.from_dlpack(source)
        assert tensor.is_read_only and not tensor.numpy().flags.writeable
        for out in (source, tensor, tensor.as_strided([12], [1])):
            with pytest.raises(ValueError, match="read-only"):
                ops.fill(buffer, -1, out=out)
        with pytest.raises(ValueError, match="read-only"):
            tensor.copy_(-buffer)
        assert not tensor.to(copy=True).is_read_only
    assert buffer.tolist() == list(range(12))


def test_request_names_our_version_and_no_stream_on_the_cpu(buffer):
    producer = Producer(buffer, (3,))
    pdplug.from_dlpack(producer)
    assert producer.requests == [{"stream": None, "max_version": (1, 3)}]


def test_old_producer_is_asked_again_and_its_reply_is_read_by_name(buffer):
    class Old(Producer):
        def __dlpack__(self, stream=None):
            return super().__dlpack__()

    for version in (None, (1, 0)):
        tensor = pdplug.from_dlpack(Old(buffer, (2,), version=version), copy=False)
        assert tensor.numpy().tolist() == [0, 1]


@pytest.mark.parametrize("kind", [Producer, dl.exchange_type()])
def test_producers_copy_is_refused_where_its_own_memory_is_needed(buffer, kind):
    producer = kind(buffer, (12,), flags=dl.IS_COPIED)
    pdplug.from_dlpack(producer)
    with pytest.raises(BufferError, match="gave a copy"):
        pdplug.from_dlpack(producer, copy=False)
    with pytest.raises(BufferError, match="gave a copy"):
        ops.add(buffer, buffer, out=producer)
    assert producer.releases == producer.exports == 3


def test_copy_and_device(buffer, sim):
    assert np.shares_memory(pdplug.from_dlpack(buffer, device="cpu", copy=False).numpy(), buffer)
    assert not np.shares_memory(pdplug.from_dlpack(buffer, copy=True).numpy(), buffer)
    moved = pdplug.from_dlpack(buffer, device=sim)
    assert (moved.device, moved.numpy().tolist()) == (sim, buffer.tolist())
    with pytest.raises(BufferError, match="from cpu to sim:0"):
        pdplug.from_dlpack(buffer, device=sim, copy=False)


@pytest.mark.usefixtures("mock_plugin")
def test_producer_on_an_unknown_device_is_asked_for_a_host_copy(buffer):
    class Distant(Producer):
        def __dlpack_device__(self):
            return dl.METAL, 0

    producer = Distant(buffer, (2,))
    assert pdplug.from_dlpack(producer, device="cpu").numpy().tolist() == [0, 1]
    assert producer.requests[0]["dl_device"] == (dl.CPU, 0)


def test_pinned_memory_is_host_memory(buffer):
    assert pdplug.from_dlpack(Producer(buffer, (2,), device=(dl.CUDA_HOST, 0))).device == "cpu"


@pytest.mark.parametrize(
    "array",
    [np.ones(3, ">f4"), np.ones(3, "f4,u1")["f0"], np.ones(3, np.longdouble), np.array(["a"])],
    ids=["byte order", "stride of 5 bytes", "long double", "text"],
)
def test_array_that_dlpack_cannot_describe(array):
    references = sys.getrefcount(array)
    for use in (pdplug.from_dlpack, ops.contiguous):
        with pytest.raises(BufferError):
            use(array)
    assert sys.getrefcount(array) == references


@pytest.mark.parametrize("thing", [None, 1.5, [1], "x", pdplug.Tensor.__dlpack_c_exchange_api__])
def test_what_is_not_a_tensor(thing):
    with pytest.raises(TypeError, match="expected a"):
        pdplug.from_dlpack(thing)


class Derived(torch.Tensor):
    """A subclass is asked through its Python methods."""


@pytest.mark.parametrize(
    ("tensor", "cure"),
    [
        (torch.tensor([1 + 2j]).conj(), "resolve_conj"),
        (torch.tensor([1 + 2j]).conj().imag, "resolve_neg"),
        (torch.ones(1, requires_grad=True), "detach"),
        (torch.tensor([1 + 2j]).as_subclass(Derived).conj(), "resolve_conj"),
        (torch.tensor([1 + 2j]).as_subclass(Derived).conj().imag, "resolve_neg"),
        (torch.ones(1).as_subclass(Derived).requires_grad_(), "detach"),
        (torch.nn.Parameter(torch.ones(1, dtype=torch.bfloat16)), "detach"),
    ],
)
def test_pytorch_tensor_that_means_more_than_its_memory_is_refused(tensor, cure):
    plain = getattr(tensor, cure)()
    uses = (
        pdplug.from_dlpack,
        ops.contiguous,
        lambda out: ops.contiguous(plain, out=out),
        pdplug.empty(1, tensor.dtype).copy_,
    )
    for use in uses:
        with pytest.raises(BufferError, match=cure):
            use(tensor)
    assert torch.from_dlpack(ops.contiguous(plain)).tolist() == tensor.tolist()


@pytest.mark.parametrize("tensor", [torch.eye(2).to_sparse(), torch.empty(2, device="meta")])
def test_pytorch_tensor_without_strided_memory_is_refused(tensor):
    for use in (pdplug.from_dlpack, ops.contiguous):
        with pytest.raises((BufferError, RuntimeError)):
            use(tensor)


def test_libraries_mix_in_one_call():
    out = torch.zeros(2)
    assert ops.add(jnp.array([1.0, 2.0]), np.float32([10, 20]), out=out) is out
    assert out.tolist() == [11, 22]


def test_a_library_that_cannot_say_whether_it_allows_writes_is_not_written(buffer):
    producer = Producer(buffer, (12,), version=None)
    assert not np.from_dlpack(producer).flags.writeable
    for out in (producer, pdplug.from_dlpack(producer), jnp.zeros(12)):
        with pytest.raises(ValueError, match="read-only"):
            ops.add(buffer, buffer, out=out)
    del out
    assert buffer.tolist() == list(range(12)) and producer.releases == producer.exports
    # Whoever takes the capsule themselves knows what it is.
    ops.add(buffer, buffer, out=producer.__dlpack__())
    assert buffer[1] == 2
