"""The ops that rearrange elements, and those that make tensors."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_sessions import (
    Constant,
    assert_declined,
    assert_matches_cpu,
    device_session,
    make_model,
    one_node,
)

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
IMAGES = X.reshape(1, 4, 3, 2)
HUGE = 2**63 - 1


def longs(*numbers):
    return np.array(numbers, np.int64)


@pytest.mark.parametrize(
    ("op", "arguments", "attributes"),
    [
        ("Reshape", (X[:0], longs(0, -1)), {"allowzero": 1}),
        ("Reshape", (X[:0], longs(-1, 6)), {}),
        ("Flatten", (X[:, :0],), {"axis": 3}),
        ("Squeeze", (X[:1, :1],), {"axes": [1], "opset": 7}),
        ("Squeeze", (X[:1, :1],), {}),
        ("Unsqueeze", (X,), {"axes": [-1, 0], "opset": 11}),
        ("Slice", (X,), {"starts": [-9, 1], "ends": [1, HUGE], "opset": 9}),
        ("Slice", (X, longs(-9, -1), longs(-9, HUGE), longs(1, 2), longs(-1, -2)), {}),
        ("Split", (X,), {"axis": -1, "split": [1, 0, 3], "outputs": 3, "opset": 11}),
        ("Concat", (X[:0, :1], X, Constant(X)), {"axis": 0}),
        ("Concat", (X[:0], X[:0]), {"axis": 1}),
        ("Concat", (X,) * 20, {"axis": -2}),
        ("Expand", (X[:, :1], longs(0, 1)), {}),
        ("Tile", (X > 5, longs(2, 0, 1)), {}),
        ("Shape", (X,), {"start": -2, "end": 9}),
        ("Size", (X[0, 0, 0],), {}),
        ("ConstantOfShape", (longs(),), {}),
        ("ConstantOfShape", (longs(2, 1),), {"value": numpy_helper.from_array(longs(HUGE))}),
        ("Range", (np.float64(0.1), np.float64(1), np.float64(0.25)), {}),
        ("Range", (np.int16(5), np.int16(1), np.int16(2)), {}),
        ("EyeLike", (X[0],), {"k": -2, "dtype": TensorProto.INT32}),
    ],
)
def test_old_opsets_empty_tensors_and_far_bounds(op, arguments, attributes):
    assert_matches_cpu(*one_node(op, *arguments, **attributes), tolerance=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_views_of_views(seed):
    random = np.random.default_rng(seed)
    nodes = [
        helper.make_node("Transpose", ["x"], ["a"], perm=random.permutation(3).tolist()),
        helper.make_node("Slice", ["a", "starts", "ends", "", "steps"], ["b"]),
        helper.make_node("Expand", ["b", "shape"], ["c"]),
        helper.make_node("Tile", ["c", "repeats"], ["d"]),
        helper.make_node("Concat", ["c", "c"], ["e"], axis=int(random.integers(-4, 4))),
        helper.make_node("Flatten", ["c"], ["f"], axis=int(random.integers(-4, 5))),
    ]
    steps = random.choice([-2, -1, 1, 2], 3)
    constants = {
        "starts": np.where(steps > 0, 0, -1),
        "ends": np.sign(steps) * 9,
        "steps": steps,
        "shape": longs(2, 1, 1, 1),
        "repeats": random.integers(1, 3, 4),
    }
    assert_matches_cpu(make_model(nodes, {"x": X}, list("bcdef"), constants), {"x": X})


@pytest.mark.parametrize(
    ("op", "arguments", "attributes", "message"),
    [
        ("Reshape", (X, longs(-1, -1)), {}, "cannot reshape"),
        ("Reshape", (X, longs(2, 3, 4, 0)), {}, "cannot reshape"),
        ("Reshape", (X, longs(2**62 + 6, 4)), {}, "cannot reshape"),
        ("Reshape", (X[:0], longs(2, 3)), {}, "cannot reshape"),
        ("Squeeze", (X, longs(1)), {}, "is not 1"),
        ("Unsqueeze", (X, longs(0, -5)), {}, "named twice"),
        ("Slice", (X, longs(0), longs(1), longs(3)), {}, "out of range"),
        ("Slice", (X, longs(0), longs(1, 1)), {}, "differ in length"),
        ("Slice", (X, longs(0), longs(1), None, longs(0)), {}, "cannot be 0"),
        ("Split", (X, longs(3, -1)), {"outputs": 2}, "cannot split"),
        ("Split", (X,), {"axis": 1, "outputs": 2, "opset": 13}, "equal parts"),
        ("Concat", (X, X[:0]), {"axis": 1}, "shape"),
        ("Expand", (X, longs(-1)), {}, "is negative"),
        ("Expand", (X, longs(3)), {}, "cannot expand"),
        ("Tile", (X, longs(2)), {}, "do not match"),
        ("Tile", (X, longs(HUGE, 1, 1)), {}, "cannot repeat"),
        ("DepthToSpace", (IMAGES,), {"blocksize": 3}, "do not fit"),
        ("SpaceToDepth", (IMAGES,), {"blocksize": 2}, "do not fit"),
        ("ConstantOfShape", (longs(-1),), {}, "is negative"),
        ("Range", (np.int32(0), np.int32(1), np.int32(0)), {}, "'step' is 0"),
    ],
)
def test_bad_input_fails_the_run(op, arguments, attributes, message):
    model, inputs = one_node(op, *arguments, **attributes)
    with pytest.raises(Exception, match=f"{op} node .*{message}"):
        device_session(model).run(None, inputs)


CHANCES = np.full((100, 100), 0.25, np.float32)


@pytest.mark.parametrize(
    ("op", "arguments", "attributes", "mean", "deviation"),
    [
        ("RandomUniform", (), {"shape": [100, 100], "low": 1.0, "high": 4.0}, 2.5, 0.866),
        ("RandomUniformLike", (CHANCES,), {"dtype": TensorProto.DOUBLE}, 0.5, 0.289),
        ("RandomNormal", (), {"shape": [100, 100]}, 0, 1),
        ("RandomNormalLike", (CHANCES,), {"mean": 3.0, "scale": 0.5}, 3, 0.5),
        ("Bernoulli", (CHANCES,), {}, 0.25, 0.433),
    ],
)
def test_each_run_draws_new_numbers(op, arguments, attributes, mean, deviation):
    model, inputs = one_node(op, *arguments, **attributes)
    session = device_session(model)
    (first,), (second,) = session.run(None, inputs), session.run(None, inputs)
    assert first.shape == CHANCES.shape
    assert not np.array_equal(first, second)
    assert (first.mean(), first.std()) == pytest.approx((mean, deviation), abs=0.08 * deviation)


def test_a_fixed_seed_is_declined():
    assert_declined(one_node("RandomNormalLike", CHANCES, seed=1.0, opset=20)[0])
