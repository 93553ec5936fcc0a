"""Quantization and the integer products, which must give the bits that ONNX Runtime's CPU gives."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_sessions import Constant, assert_declined, assert_matches_cpu, device_session, one_node


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def levels(rng, dtype, *shape):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def scales(rng, *shape):
    return np.asarray(rng.uniform(0.01, 0.03, shape), np.float32)


def assert_same_bits(op, *arguments, **keywords):
    assert_matches_cpu(*one_node(op, *arguments, **keywords), tolerance=0)


GRANULARITIES = [
    ((), (), {"opset": 10}),
    ((2, 0), (1,), {}),
    ((2, 3, 5), (3,), {"opset": 13}),
    ((2, 3, 5), (2,), {"axis": -3}),
    ((2, 8, 3), (2, 2, 3), {"block_size": 4}),
    ((3, 7), (3, 3), {"block_size": 3}),
    ((3, 7), (1, 7), {"block_size": 2**30, "axis": 0}),
]


@pytest.mark.parametrize(("shape", "parameters", "keywords"), GRANULARITIES)
def test_each_granularity(rng, shape, parameters, keywords):
    for dtype in ["int8", "uint8"] if "opset" in keywords else ["int8", "uint16"]:
        scale, zero_point = scales(rng, *parameters), Constant(levels(rng, dtype, *parameters))
        x = np.asarray(rng.normal(0, 2, shape), np.float32)
        assert_same_bits("QuantizeLinear", x, scale, zero_point, **keywords)
        x = levels(rng, dtype, *shape)
        assert_same_bits("DequantizeLinear", x, scale, zero_point, **keywords)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_quantize_rounds_ties_and_saturates(dtype):
    scale = np.float32(0.0173)
    ties = (np.arange(-140, 270, dtype=np.float32) + 0.5) * scale
    edges = np.float32([np.nan, np.inf, -np.inf, 3e38, -1e5, 1e5, -0.0])
    x = np.concatenate([edges, ties, np.nextafter(ties, 9), np.nextafter(ties, -9)])
    assert_same_bits("QuantizeLinear", x, scale, np.array(3, dtype))


@pytest.mark.parametrize(
    "keywords", [{"opset": 21}, {"opset": 23}, {"opset": 23, "precision": TensorProto.FLOAT}]
)
def test_the_precision_of_a_float16_division(rng, keywords):
    x = rng.normal(size=999).astype(np.float16)
    assert_same_bits("QuantizeLinear", x, np.float16(0.0173), np.int8(0), **keywords)


@pytest.mark.parametrize("kind", [TensorProto.INT4, TensorProto.UINT4])
def test_dequantize_4_bit_weights(rng, kind):
    def packed(*shape):
        data = levels(rng, "uint8", (np.prod(shape) + 1) // 2).tobytes()
        return Constant(helper.make_tensor("", kind, shape, data, raw=True))

    arguments = packed(11, 7), scales(rng, 3, 7).astype(np.float16), packed(3, 7)
    assert_same_bits("DequantizeLinear", *arguments, axis=0, block_size=4)


def test_dequantize_a_bias(rng):
    assert_same_bits("DequantizeLinear", levels(rng, "int32", 9), scales(rng, 9), axis=0)


@pytest.mark.parametrize(("low", "high"), [(-3, 5), (1, 2), (-2, -1), (0, 0)])
def test_dynamic_quantize(rng, low, high):
    x = rng.uniform(low, high, (40, 99)).astype(np.float32)
    assert_same_bits("DynamicQuantizeLinear", x, outputs=3, opset=11)


@pytest.mark.parametrize(
    ("a", "b"), [((2, 3, 600), (600, 5)), ((7,), (2, 7, 3)), ((3, 7), (7,)), ((0, 4), (4, 2))]
)
def test_matrix_products(rng, a, b):
    columns = b[-1:] if len(b) == 2 else ()
    a, a_zero, a_scale = levels(rng, "uint8", *a), levels(rng, "uint8"), scales(rng)
    b, b_zero = Constant(levels(rng, "uint8", *b)), levels(rng, "uint8", *columns)
    b_scale = scales(rng, *columns)
    assert_same_bits("MatMulInteger", a, b, a_zero, b_zero)
    result = scales(rng) * a.shape[-1], np.uint8(100)
    assert_same_bits("QLinearMatMul", a, a_scale, a_zero, b, b_scale, b_zero, *result)


def test_signed_weights_and_a_zero_point_for_each_row(rng):
    """NumPy judges, since ONNX Runtime's CPU lacks the second, and may saturate with the first."""
    a, a_zero, b = levels(rng, "uint8", 3, 40), levels(rng, "uint8", 3), levels(rng, "int8", 40, 3)
    model, inputs = one_node("MatMulInteger", a, b, a_zero)
    (result,) = device_session(model).run(None, inputs)
    np.testing.assert_array_equal(result, (a.astype(np.int32) - a_zero[:, None]) @ b, strict=True)


def test_products_with_real_results(rng):
    b, b_scale, b_zero = levels(rng, "uint8", 9, 4), scales(rng, 4), levels(rng, "uint8", 4)
    x, bias = rng.normal(size=(2, 3, 9)).astype(np.float32), scales(rng, 4)
    arguments = x, Constant(b), b_scale, b_zero, bias
    assert_matches_cpu(*one_node("com.microsoft.DynamicQuantizeMatMul", *arguments), 1e-6)
    arguments = levels(rng, "uint8", 3, 9), b, scales(rng), b_scale, np.uint8(7), b_zero, bias
    assert_matches_cpu(*one_node("com.microsoft.MatMulIntegerToFloat", *arguments), 1e-6)


@pytest.mark.parametrize(
    ("image", "filters", "attributes"),
    [
        ((2, 40, 5, 6), (3, 40, 3, 3), {"pads": [1, 0, 2, 1], "strides": [2, 1]}),
        ((1, 4, 9), (6, 2, 3), {"group": 2, "dilations": [2]}),
        ((1, 2, 3, 4, 5), (2, 1, 2, 2, 2), {"group": 2, "auto_pad": "SAME_LOWER"}),
    ],
)
def test_convolutions(rng, image, filters, attributes):
    x, w = levels(rng, "uint8", *image), Constant(levels(rng, "uint8", *filters))
    assert_same_bits("ConvInteger", x, w, None, np.uint8(9), **attributes)
    arguments = x, scales(rng), np.uint8(120), w, scales(rng, filters[0]), np.uint8(131)
    bias = rng.integers(-9999, 9999, filters[0], np.int32)
    assert_same_bits("QLinearConv", *arguments, scales(rng) * 20, np.uint8(99), bias, **attributes)


def test_types_that_are_declined():
    x, scale = np.float32([1, 2]), np.float32(1)
    for dtype in (TensorProto.INT4, TensorProto.FLOAT8E4M3FN):
        zero_point = Constant(helper.make_tensor("", dtype, [], [0]))
        assert_declined(one_node("QuantizeLinear", x, scale, zero_point, opset=21)[0])


def ones(*shape, dtype="uint8"):
    return np.ones(shape, dtype)


@pytest.mark.parametrize(
    ("op", "arguments", "attributes", "cause"),
    [
        ("DequantizeLinear", (ones(2, 3), ones(2, dtype="f")), {}, "does not match axis 1"),
        ("DequantizeLinear", (ones(2, 3), ones(2, dtype="f")), {"axis": 2}, "out of range"),
        ("DequantizeLinear", (ones(2, 3), ones(3, dtype="f"), ones(2)), {}, "zero point has"),
        ("DequantizeLinear", (ones(2, 5), ones(2, 2, dtype="f")), {"block_size": 2}, "blocks of 2"),
        ("MatMulInteger", (ones(2, 3), ones(2, 3)), {}, "inner dims"),
        ("MatMulInteger", (ones(2, 3), ones(3, 4), None, ones(3)), {}, "does not broadcast"),
        ("ConvInteger", (ones(1, 3, 4), ones(2, 2, 1)), {}, "do not make 1 groups"),
        ("ConvInteger", (ones(1, 2, 4), ones(2, 2, 1), None, ones(3)), {}, "there are 2 filters"),
    ],
)
def test_bad_shapes_fail_with_the_cause(op, arguments, attributes, cause):
    model, inputs = one_node(op, *arguments, **attributes)
    with pytest.raises(Exception, match=cause):
        device_session(model).run(None, inputs)
