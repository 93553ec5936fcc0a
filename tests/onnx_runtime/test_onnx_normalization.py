"""Norms, softmaxes and ONNX Runtime's GELUs, where ONNX's node cases leave gaps."""

import numpy as np
import pytest
from onnx_sessions import (
    Constant,
    assert_close,
    assert_declined,
    assert_matches_cpu,
    assert_run_fails,
    device_session,
    normal,
    one_node,
)


def without_statistics(model, inputs):
    """Leaves out a skip norm's second and third outputs, as models do."""
    model.graph.node[0].output[1:3] = ["", ""]
    del model.graph.output[1:3]
    return model, inputs


X, ROW, IMAGES = normal(2, 3, 4), normal(4), normal(2, 4, 3, 2)
HALF, HALF_ROW = np.float16(X * 300), np.float16(ROW)
STATISTICS = ROW, ROW + 1, ROW - 1, abs(ROW)
SKIP, SKIP_RMS = (f"com.microsoft.Skip{kind}LayerNormalization" for kind in ["", "Simplified"])

SERVED = {
    "softmax 1": one_node("Softmax", X, opset=7),
    "log softmax 11": one_node("LogSoftmax", X, axis=-3, opset=11),
    "hardmax 11": one_node("Hardmax", np.floor(X), opset=11),
    "softmax of nothing": one_node("Softmax", X[:, :0], opset=11),
    "layer norm 1": one_node("LayerNormalization", X, Constant(ROW), outputs=3, opset=14),
    "broadcast scale": one_node("LayerNormalization", X, ROW, normal(3, 1), axis=1),
    "bias for each row": one_node("LayerNormalization", X, ROW, normal(2, 1, 4), outputs=3),
    "layer norm of nothing": one_node("LayerNormalization", X[:0], ROW, outputs=3),
    "float64": one_node("LayerNormalization", np.float64(X), np.float64(ROW)),
    "scale for each row": one_node("RMSNormalization", X, normal(3, 4)),
    "simplified": one_node("SimplifiedLayerNormalization", X, ROW, outputs=2, epsilon=0.5),
    "skip": without_statistics(*one_node(SKIP, X, normal(3, 4), ROW, ROW + 1, ROW * 2, outputs=4)),
    "skip RMS": without_statistics(*one_node(SKIP_RMS, X, X * X, ROW, ROW + 1, outputs=4)),
    "skip with tiny values": one_node(SKIP_RMS, X * 1e-5, X * 1e-5, ROW),
    "batch norm 7": one_node("BatchNormalization", IMAGES, *STATISTICS, opset=7),
    "rank 6": one_node("BatchNormalization", IMAGES[..., None, None], *STATISTICS),
    "batch norm of nothing": one_node("BatchNormalization", IMAGES[:0], *STATISTICS),
    "instance norm": one_node("InstanceNormalization", IMAGES[..., 0], ROW, ROW + 1, opset=7),
    "mean and variance": one_node("MeanVarianceNormalization", X, axes=[-1, 0]),
    "Lp norm of zeros": one_node("LpNormalization", X * np.float32([0, 1, 1, 1]), axis=1, p=1),
    "LRN": one_node("LRN", IMAGES, size=5, alpha=2.0, opset=7),
    "gelu": one_node("com.microsoft.Gelu", X),
    "bias gelu": one_node("com.microsoft.BiasGelu", X, Constant(ROW)),
    "fast gelu": one_node("com.microsoft.FastGelu", X, ROW),
    "quick gelu": one_node("com.microsoft.QuickGelu", X),
    "silu": one_node("com.microsoft.QuickGelu", X, alpha=1.0),
}


@pytest.mark.parametrize("name", SERVED)
def test_served(name):
    assert_matches_cpu(*SERVED[name])


def test_float16_squares_do_not_overflow():
    assert_matches_cpu(*one_node("LayerNormalization", HALF, HALF_ROW), tolerance=1e-3)
    assert_matches_cpu(*one_node(SKIP_RMS, HALF, HALF, HALF_ROW), tolerance=1e-3)


def test_group_norm_18_has_a_scale_for_each_group():
    scale, bias = ROW[:2], ROW[2:]
    old, inputs = one_node("GroupNormalization", IMAGES, scale, bias, num_groups=2, opset=18)
    new = one_node("GroupNormalization", IMAGES, scale.repeat(2), bias.repeat(2), num_groups=2)
    assert_close(device_session(old).run(None, inputs), device_session(new[0]).run(None, new[1]))


def test_statistics_for_each_pixel_are_declined():
    statistics = [abs(IMAGES[0])] * 4
    assert_declined(one_node("BatchNormalization", IMAGES, *statistics, spatial=0, opset=7)[0])


REFUSED = {
    r"\[3\]": one_node("LayerNormalization", X, ROW[:3]),
    "a weight is": one_node(SKIP, X, X, ROW[:1]),
    "the bias is": one_node("com.microsoft.BiasGelu", X, ROW[:1]),
    "axis 3 is out of range": one_node("LpNormalization", X, axis=3),
    "does not divide": one_node("GroupNormalization", IMAGES, ROW, ROW, num_groups=3),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_input_fails_with_its_cause(cause):
    assert_run_fails(*REFUSED[cause], cause)
