"""Convolutions, pools and resizing, where ONNX's node cases leave gaps."""

import numpy as np
import pytest
from onnx_sessions import (
    Constant,
    assert_declined,
    assert_matches_cpu,
    assert_run_fails,
    normal,
    one_node,
)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_windows(rng):
    """Gives the size of an image in one to three dims, and attributes for windows that fit it."""
    rank = pick(rng, 1, 2, 2, 3)
    kernel, strides = rng.integers(1, 5, rank), rng.integers(1, 4, rank)
    attributes = {"kernel_shape": kernel.tolist(), "strides": strides.tolist()}
    padding = pick(rng, "any", "any", "even", "VALID", "SAME_UPPER", "SAME_LOWER")
    dilations = np.ones(rank, int)
    if "SAME" not in padding and pick(rng, False, True):
        dilations = rng.integers(1, 3, rank)
        attributes["dilations"] = dilations.tolist()
    if "SAME" in padding:
        attributes["strides"] = np.minimum(strides, kernel).tolist()
    if padding == "any":
        attributes["pads"] = rng.integers(np.tile(kernel, 2)).tolist()
    elif padding == "even":
        attributes["pads"] = np.tile(kernel // 2, 2).tolist()
    else:
        attributes["auto_pad"] = padding
    return ((kernel - 1) * dilations + rng.integers(2, 7, rank)).tolist(), attributes


def random_convolution(rng):
    size, attributes = random_windows(rng)
    groups = pick(rng, 1, 2)
    x, filters = normal(2, 2 * groups, *size), normal(3 * groups, 2, *attributes["kernel_shape"])
    bias = pick(rng, None, Constant(normal(3 * groups)))
    opset = pick(rng, 7, 11, 22)
    return one_node("Conv", x, Constant(filters), bias, group=groups, opset=opset, **attributes)


def random_transposed_convolution(rng):
    size, attributes = random_windows(rng)
    groups, strides = pick(rng, 1, 2), attributes["strides"]
    x, filters = normal(2, 2 * groups, *size), normal(2 * groups, 3, *attributes["kernel_shape"])
    attributes["output_padding"] = rng.integers(strides).tolist()
    if pick(rng, False, False, True):
        attributes["output_shape"] = (np.multiply(size, strides) - rng.integers(2)).tolist()
    bias = pick(rng, None, normal(3 * groups))
    return one_node("ConvTranspose", x, filters, bias, group=groups, **attributes)


def random_max_pool(rng):
    size, attributes = random_windows(rng)
    x = np.floor(normal(2, 3, *size) * 3 + 20).astype(pick(rng, "f4", "f4", "u1", "i1"))
    attributes |= {"ceil_mode": pick(rng, 0, 1), "storage_order": pick(rng, 0, 1)}
    return one_node("MaxPool", x, outputs=pick(rng, 1, 2), **attributes)


def random_average_pool(rng):
    size, attributes = random_windows(rng)
    attributes |= {"ceil_mode": pick(rng, 0, 1), "count_include_pad": pick(rng, 0, 1)}
    return one_node("AveragePool", normal(2, 3, *size), **attributes)


def random_lp_pool(rng):
    size, attributes = random_windows(rng)
    attributes |= {"ceil_mode": pick(rng, 0, 1), "p": pick(rng, 1, 2, 3)}
    return one_node("LpPool", normal(2, 3, *size), **attributes)


def random_resize(rng):
    transforms = ["half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners"]
    attributes = {
        "mode": pick(rng, "nearest", "linear", "cubic"),
        "coordinate_transformation_mode": pick(rng, *transforms, "asymmetric"),
        "nearest_mode": pick(rng, "floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
        "axes": pick(rng, [2, 3], [-1, -2]),
    }
    if attributes["mode"] != "nearest":
        attributes["antialias"] = pick(rng, 0, 0, 1)
    if attributes["mode"] == "cubic":
        attributes["cubic_coeff_a"] = pick(rng, -0.75, -0.75, -0.5)
        attributes["exclude_outside"] = pick(rng, 0, 0, 1)
    x = normal(2, 2, *rng.integers(4, 12, 2))
    if pick(rng, False, True):
        scales = np.float32(rng.choice([0.3, 0.5, 0.75, 1, 1.05, 1.5, 2, 3], 2))
        return one_node("Resize", x, None, Constant(scales), **attributes)
    if attributes["axes"][0] > 0:  # ONNX Runtime's CPU applies no policy to negative axes
        attributes["keep_aspect_ratio_policy"] = pick(rng, "stretch", "not_larger", "not_smaller")
    return one_node("Resize", x, None, None, Constant(rng.integers(2, 20, 2)), **attributes)


def random_grid_sample(rng):
    rank = pick(rng, 2, 3)
    return one_node(
        "GridSample",
        normal(2, 3, *rng.integers(1, 6, rank)),
        normal(2, *rng.integers(1, 5, rank), rank),
        mode=pick(rng, "linear", "nearest"),
        padding_mode=pick(rng, "zeros", "border", "reflection"),
        align_corners=pick(rng, 0, 1),
    )


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (random_convolution, 8),
        (random_transposed_convolution, 8),
        (random_max_pool, 12),
        (random_average_pool, 10),
        (random_lp_pool, 3),
        (random_resize, 14),
        (random_grid_sample, 2),
    ],
)
def test_random_attributes(make, count):
    for seed in range(count):
        assert_matches_cpu(*make(np.random.default_rng(seed)))


IMAGES = normal(1, 2, 4, 6)
NO_IMAGES = normal(0, 2, 4, 6)
DOUBLE = np.float32([1, 1, 2, 2])
YOLO = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
COLUMNS = normal(1, 8, 20), Constant([4, 5]), Constant([2, 2])
PAIRS = {"kernel_shape": [2, 2], "strides": [2, 2]}
WHOLE = {"count_include_pad": 1}
POOLED, PLACES = normal(1, 1, 1, 2), np.int64([[[[5, 2]]]])

SERVED = {
    "upsample 7": one_node("Upsample", IMAGES, scales=[1.0, 1.0, 1.5, 3.0], opset=7),
    "upsample 9": one_node("Upsample", IMAGES, DOUBLE, mode="linear", opset=9),
    "resize 10": one_node("Resize", IMAGES, np.float32([1, 1, 0.6, 1.7]), opset=10),
    "resize 11": one_node(
        "Resize", IMAGES, *map(Constant, [DOUBLE[:0], DOUBLE[:0], [1, 2, 3, 9]]), opset=11
    ),
    "resize as in YOLO": one_node("Resize", IMAGES, None, Constant(DOUBLE), **YOLO),
    "resize bytes": one_node("Resize", np.uint8(abs(IMAGES) * 50), None, DOUBLE),
    "resize NHWC": one_node("Resize", IMAGES, None, np.float32([1, 2, 2, 1]), mode="linear"),
    "resize nothing": one_node("Resize", NO_IMAGES, None, DOUBLE),
    "convolve nothing": one_node("Conv", NO_IMAGES, normal(3, 2, 2, 2), pads=[0, 1, 1, 0]),
    "pool nothing": one_node("MaxPool", NO_IMAGES, outputs=2, **PAIRS),
    "a window past the image": one_node("MaxPool", IMAGES, kernel_shape=[5, 4], strides=[2, 3]),
    "a mean past the image": one_node("AveragePool", IMAGES[:, :, :1], **PAIRS, **WHOLE, opset=11),
    "global Lp pool": one_node("GlobalLpPool", IMAGES, p=3, opset=21),
    "col2im": one_node("Col2Im", *COLUMNS, pads=[1, 0, 0, 1]),
    "unpool": one_node("MaxUnpool", POOLED, PLACES, **PAIRS),
}


@pytest.mark.parametrize("name", SERVED)
def test_served(name):
    assert_matches_cpu(*SERVED[name])


def test_float16_keeps_its_precision():
    x = normal(1, 2, 6, 6, dtype=np.float16)
    assert_matches_cpu(*one_node("Conv", x, x[:, :, :3, :3], pads=[0, 0, 1, 1]), tolerance=1e-3)
    assert_matches_cpu(*one_node("LpPool", x * 300, **PAIRS), tolerance=1e-3)


SAME = {"auto_pad": "SAME_UPPER"}
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize"}
DECLINED = {
    "four spatial dims": one_node("Conv", normal(1, 1, 2, 2, 2, 2), normal(1, 1, 1, 1, 1, 1)),
    "col2im in 3-D": one_node("Col2Im", normal(1, 1, 8), Constant([2] * 3), Constant([1] * 3)),
    "negative auto_pad": one_node("Conv", IMAGES, normal(1, 2, 1, 1), strides=[4, 4], **SAME),
    "dilated auto_pad": one_node("MaxPool", IMAGES, dilations=[2, 2], **SAME, **PAIRS),
    "crop": one_node("Resize", IMAGES, np.float32([0] * 4 + [1] * 4), DOUBLE, **CROP),
    "linear bytes": one_node("Resize", np.uint8(abs(IMAGES)), None, DOUBLE, mode="linear"),
    "cubic grid": one_node("GridSample", IMAGES, normal(1, 2, 2, 2), mode="cubic"),
}


@pytest.mark.parametrize("name", DECLINED)
def test_declined(name):
    assert_declined(DECLINED[name][0])


REFUSED = {
    "has 2 channels": one_node("Conv", IMAGES, normal(1, 3, 2, 2)),
    "but the filter is": one_node("Conv", IMAGES, normal(1, 2, 2, 2), kernel_shape=[3, 3]),
    "leave no result": one_node("ConvTranspose", IMAGES, normal(2, 1, 1, 1), pads=[2] * 4),
    "smaller than a window": one_node("AveragePool", IMAGES, kernel_shape=[5, 5]),
    "are empty": one_node("GlobalMaxPool", normal(1, 2, 0)),
    "indices.*8": one_node("MaxUnpool", POOLED, PLACES + 3, **PAIRS),
    "expected 4 scales": one_node("Resize", IMAGES, None, DOUBLE[:3]),
    "cannot scale axis 0": one_node("Resize", IMAGES, None, DOUBLE * np.nan),
    "too many": one_node("Resize", IMAGES, None, DOUBLE * 1e30),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_input_fails_with_its_cause(cause):
    assert_run_fails(*REFUSED[cause], cause)
