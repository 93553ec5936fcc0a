"""sim's own fused convolution, against the calls that it replaces."""

import numpy as np
import pytest

import pdplug
from pdplug import ops

rng = np.random.default_rng(5)
LAYERS = {  # the input, the filter, the attributes
    "pointwise": ((2, 130, 14, 14), (31, 130, 1, 1), {}),
    "many channels": ((1, 128, 7, 7), (263, 128, 1, 1), {}),
    "deep": ((2, 128, 14, 14), (20, 128, 3, 3), {"paddings": [1]}),
    "grouped": ((2, 6, 9, 23), (14, 3, 3, 2), {"strides": [1, 2], "dilations": [2], "groups": 2}),
    "depthwise": ((2, 16, 9, 9), (16, 1, 3, 3), {"groups": 16}),
    "one channel": ((2, 3, 30, 30), (1, 3, 3, 3), {}),
    "one pixel": ((2, 40, 1, 1), (9, 40, 1, 1), {}),
    "summed in halves": ((1, 20_000, 3, 3), (1, 20_000, 1, 1), {}),
}


def normal(*shape):
    return on_sim(rng.standard_normal(shape, np.float32))


def on_sim(array):
    return pdplug.from_dlpack(array, device="sim:0")


def fused_ops(function, *inputs):
    """The ops of a program, once it has given what the function gives."""
    program = pdplug.record(function, *inputs)
    expected = function(*inputs).numpy()
    limit = 2e-6 * np.abs(expected[np.isfinite(expected)]).max()
    np.testing.assert_allclose(program(*inputs).numpy(), expected, rtol=0, atol=limit)
    return [line.split(" = ")[1].split("(")[0] for line in program.text().splitlines()]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_convolution_takes_in_its_bias_residual_and_relu(layer):
    image, kernel, attributes = LAYERS[layer]
    x, weight, bias = normal(*image), normal(*kernel), normal(kernel[0])

    def convolve(x, bias=bias):
        return ops.convolution(x, weight, bias, **attributes)

    values = rng.standard_normal(convolve(x).shape, np.float32)
    values.flat[:3] = np.nan, np.inf, -np.inf
    residual = on_sim(values)
    for function in (
        convolve,
        lambda x: ops.relu(convolve(x, None)),
        lambda x: ops.add(convolve(x), residual),
        lambda x: ops.relu(ops.add(residual, convolve(x))),
    ):
        assert fused_ops(function, x) == ["sim_conv2d"]


def test_the_reference_on_the_host_agrees_with_the_kernel():
    image, kernel, attributes = LAYERS["grouped"]
    tensors = [normal(*image), normal(*kernel), normal(kernel[0]), normal()]
    on_host = [tensor.to("cpu") for tensor in tensors]
    results = (ops.sim_conv2d(*it, paddings=[1], **attributes).numpy() for it in (tensors, on_host))
    np.testing.assert_allclose(*results, atol=1e-5)


def test_a_residual_may_be_broadcast_or_written_in_place():
    x, weight, row = normal(2, 4, 9, 9), normal(4, 4, 3, 3), normal(9)

    def in_place(x):
        total = ops.exp(x)
        return ops.add(total, ops.convolution(total, weight, paddings=[1]), out=total)

    assert "sim_conv2d" in fused_ops(in_place, x)
    assert "sim_conv2d" in fused_ops(
        lambda x: ops.add(ops.convolution(x, weight, paddings=[1]), row), x
    )


def test_other_convolutions_stay_as_they_were_called():
    x, weight, rows = normal(2, 4, 9, 9), normal(4, 4, 3, 3), normal(4, 4, 3)
    assert fused_ops(lambda x: ops.convolution(x, weight, transposed=True), x) == ["convolution"]
    assert fused_ops(lambda x: ops.convolution(x, rows), normal(2, 4, 9)) == ["convolution"]


@pytest.mark.parametrize(
    ("shapes", "attributes", "cause"),
    [
        ([(1, 2, 5), (3, 2, 1, 1)], {}, "four dims"),
        ([(1, 2, 5, 5), (3, 4, 1, 1)], {}, "has 2 channels"),
        ([(1, 2, 5, 5), (3, 2, 1, 1)], {"groups": 0}, "'groups' is 0"),
        ([(1, 2, 5, 5), (3, 2, 1, 1)], {"strides": []}, "'strides' must have"),
        ([(1, 2, 5, 5), (3, 2, 1, 1)], {"paddings": [0, -1]}, "'paddings' must have"),
        ([(1, 2, 5, 5), (3, 2, 6, 1)], {}, "smaller than the window"),
        ([(1, 2, 5, 5), (3, 2, 1, 1), (2,)], {}, "'bias' is"),
        ([(1, 2, 5, 5), (3, 2, 1, 1), (3,), (1, 3, 5, 4)], {}, "'residual' is"),
    ],
)
def test_bad_arguments_are_refused(shapes, attributes, cause):
    tensors = [normal(*shape) for shape in shapes]
    with pytest.raises(ValueError, match=cause):
        ops.sim_conv2d(*tensors, **attributes)
