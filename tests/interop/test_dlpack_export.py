"""__dlpack__ and __dlpack_device__, read with ctypes."""

import sys

import dlpack_tools as dl
import numpy as np
import pytest
from arrays import DTYPES, numpy_dtype

import pdplug

VERSION = (1, 3)


def exported(tensor, **request):
    return dl.contents(tensor.__dlpack__(max_version=VERSION, **request))


@pytest.mark.parametrize(
    ("max_version", "name"),
    [
        (None, "dltensor"),
        ((0, 8), "dltensor"),
        ((1, 0), "dltensor_versioned"),
        ((2, 0), "dltensor_versioned"),
    ],
)
def test_capsule_follows_the_version_and_an_unused_one_releases(max_version, name):
    producer = dl.Producer(np.ones(1, np.float32), (1,))
    capsule = pdplug.from_dlpack(producer).__dlpack__(max_version=max_version)
    assert (dl.capsule_name(capsule), producer.releases) == (name, 0)
    assert getattr(dl.contents(capsule), "major", 1) == 1
    del capsule
    assert producer.releases == 1


def test_description_lasts_until_the_deleter():
    array = np.arange(12, dtype=np.int16).reshape(3, 4)[::-1, 1::2]
    references = sys.getrefcount(array)
    managed = dl.consume(pdplug.from_dlpack(array).__dlpack__(max_version=VERSION))
    others = [pdplug.empty((9, 9)) for _ in range(10)]
    tensor = managed.tensor
    assert (tensor.shape[:2], tensor.strides[:2]) == ([3, 2], [-4, 2])
    assert (tensor.data, tensor.byte_offset, managed.flags) == (array.ctypes.data, 0, 0)
    assert sys.getrefcount(array) == references + 1
    dl.release(managed)
    assert sys.getrefcount(array) == references
    del others


def test_contiguous_and_empty_tensors_have_strides_and_an_empty_one_has_no_data():
    assert exported(pdplug.empty((2, 3))).tensor.strides[:2] == [3, 1]
    empty = exported(pdplug.from_dlpack(np.ones((0, 3))))
    assert empty.tensor.strides and empty.tensor.data is None


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtype_codes(dtype):
    codes = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}
    code = {"float8_e4m3fn": 10, "float8_e5m2": 12}.get(dtype) or codes[dtype.rstrip("123468")]
    tensor = exported(pdplug.empty(1, dtype)).tensor
    assert (tensor.code, tensor.bits, tensor.lanes) == (code, 8 * numpy_dtype(dtype).itemsize, 1)


def test_read_only_is_flagged_and_the_legacy_form_refuses_it():
    tensor = pdplug.from_dlpack(np.frombuffer(b"abcd", np.uint8))
    assert exported(tensor).flags == dl.READ_ONLY
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()
    assert exported(tensor, copy=True).flags == dl.IS_COPIED
    assert dl.capsule_name(tensor.__dlpack__(copy=True)) == "dltensor"


def test_only_a_copy_is_flagged_as_one(sim):
    array = np.arange(3.0)
    tensor = pdplug.from_dlpack(array)
    for copy in (None, False, True):
        managed = exported(tensor, dl_device=(dl.CPU, 0), copy=copy)
        assert (managed.tensor.data != array.ctypes.data) == bool(copy)
        assert managed.flags == (dl.IS_COPIED if copy else 0)
    assert exported(tensor.to(sim), dl_device=(dl.CPU, 0)).flags == dl.IS_COPIED


@pytest.mark.usefixtures("mock_plugin")
def test_export_to_another_device(sim):
    tensor = pdplug.ops.full([3], 5, device=sim)
    assert np.from_dlpack(tensor, device="cpu").tolist() == [5, 5, 5]
    second = pdplug.empty(0, device="sim:1").__dlpack_device__()
    assert pdplug.from_dlpack(tensor.__dlpack__(dl_device=second)).device == "sim:1"
    with pytest.raises(BufferError, match="copy is False"):
        tensor.__dlpack__(dl_device=(dl.CPU, 0), copy=False)
    with pytest.raises(BufferError, match="device"):
        tensor.__dlpack__(dl_device=(dl.METAL, 0))


def test_device_numbers(sim):
    assert pdplug.empty(1).__dlpack_device__() == (dl.CPU, 0)
    assert pdplug.empty(1).to(pin_memory=True).__dlpack_device__() == (dl.CPU, 0)
    first, second = (pdplug.empty(1, device=name).__dlpack_device__() for name in (sim, "sim:1"))
    assert first[0] == second[0] == dl.EXTENSION and first[1] != second[1]


@pytest.mark.parametrize(
    ("request_", "error"),
    [
        ({"stream": 1}, ValueError),
        ({"stream": 0}, ValueError),
        ({"stream": 2**70}, ValueError),
        ({"stream": "default"}, TypeError),
        ({"max_version": 1}, TypeError),
        ({"dl_device": "cpu"}, TypeError),
        ({"dl_device": (1, "0")}, TypeError),
        ({"dl_device": (2**32 + 1, 0)}, TypeError),
        ({"copy": "yes"}, TypeError),
    ],
)
def test_bad_request(request_, error):
    with pytest.raises(error):
        pdplug.empty(1).__dlpack__(**request_)


def test_capsule_that_dies_while_an_exception_is_raised_keeps_it():
    producer = dl.Producer(np.ones(1, np.float32), (1,))
    with pytest.raises(ZeroDivisionError):
        print(pdplug.from_dlpack(producer).__dlpack__(), 1 / 0)
    assert producer.releases == 1
