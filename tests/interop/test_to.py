"""Tensor.to against PyTorch's. docs/python.md lists the differences that are allowed for here."""

import itertools

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch

import pdplug


def numbered(*shape):
    return torch.arange(float(np.prod(shape))).reshape(shape) / 4


SOURCES = {
    "scalar": numbered(),
    "vector": numbered(5),
    "transposed": numbered(2, 3).t(),
    "dense 4d": numbered(2, 3, 4, 5),
    "channels last": numbered(2, 3, 4, 5).contiguous(memory_format=torch.channels_last),
    "sliced channels last": numbered(2, 4, 6, 3).permute(0, 3, 1, 2)[..., ::2],
    "permuted": numbered(2, 3, 4, 5).permute(2, 0, 3, 1),
    "gapped": numbered(4, 3, 4, 6)[1::2, :, 1:, ::3],
    "gapped and permuted": numbered(4, 6, 3)[::2, ::2].permute(2, 0, 1),
    "expanded": numbered(2, 1, 4, 5).expand(2, 3, 4, 5),
    "expanded row": numbered(3).expand(2, 3),
    "one channel": numbered(2, 1, 4, 5),
    "empty": numbered(2, 0, 4, 5),
    "dense 5d": numbered(2, 3, 4, 2, 2),
    "channels last 3d": numbered(2, 3, 4, 2, 2).contiguous(memory_format=torch.channels_last_3d),
}
RANKS = {torch.channels_last: 4, torch.channels_last_3d: 5}
FORMATS = [None, torch.preserve_format, torch.contiguous_format, *RANKS]
DTYPES = [None, torch.float32, torch.bfloat16, torch.int16, torch.complex128]


def strides_that_matter(shape, strides):
    return [stride for dim, stride in zip(shape, strides, strict=True) if dim > 1 and all(shape)]


@pytest.mark.parametrize("memory_format", FORMATS, ids=str)
@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_values_strides_and_aliasing(source, memory_format):
    tensor = pdplug.from_dlpack(source)
    grid = itertools.product([None, "cpu", "sim:0"], DTYPES, [False, True], [False, True])
    for device, dtype, non_blocking, copy in grid:
        options = {"dtype": dtype, "non_blocking": non_blocking, "memory_format": memory_format}
        if RANKS.get(memory_format, source.ndim) != source.ndim:
            with pytest.raises(RuntimeError, match="rank"):
                source.to(copy=True, **options)
            with pytest.raises(ValueError, match="rank"):
                tensor.to(device, copy=copy, **options)
            continue

        expected = source.to(copy=copy or device == "sim:0", **options)
        # PyTorch goes by the format that it guesses from the strides, and we by the strides.
        if memory_format not in (None, torch.preserve_format):
            if not source.is_contiguous(memory_format=memory_format):
                expected = source.to(copy=True, **options)
            elif not copy and device != "sim:0" and dtype in (None, source.dtype):
                expected = source
        result = tensor.to(device, copy=copy, **options)

        case = f"{device=} {copy=} {options}"
        on_host = torch.from_dlpack(result.to("cpu"))
        assert on_host.dtype == expected.dtype and torch.equal(on_host, expected), case
        assert result.device == (device or "cpu"), case
        assert strides_that_matter(result.shape, result.strides) == strides_that_matter(
            expected.shape, expected.stride()
        ), case
        if source.numel() > 0:
            assert (result is tensor) == (expected is source), case
            assert (on_host.data_ptr() == source.data_ptr()) == (expected is source), case


def test_requested_format_is_always_delivered():
    tensor = pdplug.from_dlpack(np.arange(6).reshape(2, 3).T)
    assert tensor.to(memory_format="contiguous").strides == tensor.contiguous().strides == (2, 1)
    images = pdplug.empty((2, 3, 4, 5))
    assert images.contiguous() is images
    assert images.contiguous("channels_last").strides == (60, 1, 15, 3)


def test_positional_forms(sim):
    tensor = pdplug.from_dlpack(np.float32([1, 2]))
    other = pdplug.empty(0, "int8", sim)
    forms = {
        ("float16",): ("cpu", "float16"),
        (sim,): (sim, "float32"),
        ("sim", "int8", True, True): (sim, "int8"),
        (None, "int8"): ("cpu", "int8"),
        (torch.device("cpu"), torch.int8): ("cpu", "int8"),
        (other, True): (sim, "int8"),
    }
    for arguments, expected in forms.items():
        result = tensor.to(*arguments)
        assert (result.device, result.dtype, result.numpy().tolist()) == (*expected, [1, 2])
    for model in (np.ones(1), torch.ones(1, dtype=torch.float64, requires_grad=True)):
        assert (other.to(model).device, other.to(model).dtype) == ("cpu", "float64")
    assert tensor.to() is tensor.to("float32", False, False) is tensor.to(tensor) is tensor
    assert tensor.to("float32", False, True) is not tensor


@pytest.mark.parametrize(
    ("dtype", "name"),
    [
        (np.float16, "float16"),
        (np.dtype("u2"), "uint16"),
        (np.longlong, "int64"),
        (np.bool_, "bool"),
        (float, "float64"),
        (torch.float8_e5m2, "float8_e5m2"),
        (ml_dtypes.bfloat16, "bfloat16"),
        (jnp.bfloat16, "bfloat16"),
    ],
)
def test_other_libraries_dtypes(dtype, name):
    assert pdplug.empty(0).to(dtype).dtype == pdplug.empty(0, dtype).dtype == name


def test_between_two_vendors_devices(sim, mock_plugin):
    tensor = pdplug.from_dlpack(np.float32([1, 2]))
    moved = tensor.to(sim).to("sim:1", "int8").to("mockcuda", "float64").to(sim)
    assert moved.numpy().tolist() == [1, 2]


def test_pinning(sim):
    pinned = pdplug.from_dlpack(np.float32([1, 2])).to(pin_memory=True)
    assert pinned.is_pinned and pinned.to(pin_memory=True) is pinned
    assert pinned.numpy().tolist() == [1, 2]
    with pytest.raises(ValueError, match="only host memory"):
        pinned.to(sim, pin_memory=True)


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        (("nowhere",), {}, ValueError, "nowhere"),
        (("flaot32",), {}, TypeError, "did you mean 'float32'"),
        ((), {"device": "flaot32"}, ValueError, "flaot32"),
        (("sim:9",), {}, ValueError, "sim:9"),
        (("cpu\0",), {}, ValueError, "null"),
        ((3,), {}, TypeError, "device"),
        (("cpu", "float31"), {}, TypeError, "float31"),
        ((np.dtype(">f4"),), {}, TypeError, ">f4"),
        (("int8", "cpu"), {}, TypeError, "non_blocking"),
        (("int8",), {"dtype": "int8"}, TypeError, "two values"),
        (("int8", True, True, True), {}, TypeError, "too many"),
        ((), {"layout": None}, TypeError, "layout"),
        ((), {"memory_format": "nhwc"}, ValueError, "channels_last"),
    ],
)
def test_bad_arguments(arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        pdplug.empty(1).to(*arguments, **keywords)


@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("shape", [(2500, 2100), (2, 4_500_001), (1, 3, 1500, 1501)])
def test_a_large_conversion_between_devices_is_staged_in_slices(shape, non_blocking):
    """Each route converts in a buffer that is smaller than the tensor."""
    values = np.random.default_rng(0).integers(-999, 999, shape, np.int32).T
    pdplug.empty_cache()
    before = pdplug.memory_stats("sim:0")["reserved"]
    options = {"non_blocking": non_blocking, "memory_format": "contiguous"}
    uploaded = pdplug.from_dlpack(values).to("sim:0", "float64", **options)
    backwards = pdplug.from_dlpack(values[::-1]).to("sim:1", "int64", **options)
    assert np.array_equal(uploaded.to("cpu", "int64", **options).numpy(), values)
    assert np.array_equal(uploaded.to("sim:1", "float32", **options).numpy(), values)
    assert np.array_equal(backwards.numpy(), values[::-1])
    stats = pdplug.memory_stats("sim:0")
    assert stats["reserved"] - before - uploaded.size * 8 * 1.125 < 4 * (16 << 20)
