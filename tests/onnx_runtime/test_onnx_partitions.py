"""How a model is divided, scheduled and replayed, whatever its ops."""

import gc

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node
from onnx_sessions import assert_close, cpu_session, device_session, make_model, placement

import pdplug

X = np.float32([[1, -2, 3], [4, 5, -6]])


def assert_each_matches(model, runs, **keywords):
    ours, theirs = device_session(model, **keywords), cpu_session(model)
    for inputs in runs:
        assert_close(ours.run(None, inputs), theirs.run(None, inputs))
    return ours


def test_a_shape_may_depend_on_the_device_s_values():
    nodes = [
        make_node("ReduceSum", ["x"], ["total"], keepdims=0),
        make_node("Cast", ["total"], ["count"], to=TensorProto.INT64),
        make_node("Range", ["zero", "count", "one"], ["positions"]),
        make_node("Relu", ["x"], ["positive"]),
        make_node("NonZero", ["positive"], ["found"]),
        make_node("Shape", ["found"], ["found_shape"]),
        make_node("Expand", ["total", "found_shape"], ["spread"]),
        # The shape of an input is a host value that crosses from the first stage to the last.
        make_node("Shape", ["x"], ["shape"]),
        make_node("Concat", ["found_shape", "shape"], ["both"], axis=0),
        make_node("Expand", ["x", "both"], ["tiled"]),
    ]
    outputs = ["positions", "found", "spread", "both", "tiled"]
    model = make_model(nodes, {"x": X}, outputs, {"zero": 0, "one": 1})
    assert_each_matches(model, [{"x": x} for x in (X, X * 2, abs(X), X, -abs(X), X.T.copy())])


def test_a_shape_may_be_an_input():
    inputs = {"x": X, "shape": np.int64([3, 2])}
    model = make_model([make_node("Reshape", ["x", "shape"], ["y"])], inputs, ["y"])
    assert_each_matches(model, [inputs | {"shape": np.int64(s)} for s in ([3, 2], [1, 6], [3, 2])])


def test_outputs_may_be_views_of_inputs_of_weights_and_of_each_other():
    nodes = [
        make_node("Transpose", ["x"], ["turned"]),
        make_node("Neg", ["x"], ["negated"]),
        make_node("Flatten", ["negated"], ["flat"], axis=0),
        make_node("Shape", ["x"], ["shape"]),
        make_node("Expand", ["row", "shape"], ["rows"]),
    ]
    outputs = ["turned", "negated", "flat", "shape", "rows"]
    model = make_model(nodes, {"x": X}, outputs, {"row": X[0]})
    assert_each_matches(model, [{"x": X * k} for k in range(5)] + [{"x": X[:0]}])


def test_more_shapes_than_are_cached():
    model = make_model([make_node("Softmax", ["x"], ["y"])], {"x": X}, ["y"])
    lengths = [*range(1, 40), 1, 39]
    assert_each_matches(model, [{"x": np.resize(X, (2, length))} for length in lengths])


def test_a_weight_that_the_caller_may_replace_is_an_input():
    model = make_model([make_node("Add", ["x", "w"], ["y"])], {"x": X, "w": X}, ["y"], {"w": X})
    assert_each_matches(model, [{"x": X}, {"x": X, "w": -X}, {"x": X}])


def test_a_session_gives_back_its_memory():
    weight = np.ones((256, 256), np.float32)
    model = make_model([make_node("MatMul", ["x", "w"], ["y"])], {"x": X}, ["y"], {"w": weight})
    gc.collect()
    before = pdplug.memory_stats("sim:0")["allocated"]
    session = device_session(model)
    for _ in range(4):
        session.run(None, {"x": weight[:2]})
    assert weight.nbytes <= pdplug.memory_stats("sim:0")["allocated"] - before < 2 * weight.nbytes
    del session
    assert pdplug.memory_stats("sim:0")["allocated"] == before


def test_layers_share_a_program_only_if_they_do_the_same_work():
    """Each differs from the first in one way: a later input, an attribute, a weight, a repeat."""
    layers = [("x", "a", 1.0), ("y0", "a", 1.0), ("y1", "a", 2.0), ("y2", "b", 1.0)]
    nodes = [
        make_node(
            "Attention",
            [x, "k", "k", mask, "past", "past"],
            [f"y{i}", f"k{i}", f"v{i}"],
            scale=scale,
        )
        for i, (x, mask, scale) in enumerate(layers)
    ]
    repeat = ["y3", "y3", "k", "a", "past", "past"]
    nodes.append(make_node("Attention", repeat, ["y4", "k4", "v4"], scale=1.0))
    random = np.random.default_rng(0)

    def draw(*shape):
        return random.standard_normal(shape, np.float32)

    inputs = {"x": draw(1, 2, 1, 4), "k": draw(1, 2, 1, 4), "past": draw(1, 2, 2, 4)}
    outputs = [f"{name}{i}" for name in "ykv" for i in range(5)]
    model = make_model(nodes, inputs, outputs, {"a": draw(1, 3), "b": draw(1, 3)})
    assert_each_matches(model, [inputs])


def on_the_cpu(source, result):
    """Nodes that give `source` back, through an op that pdplug will never have."""
    return [
        make_node("SequenceConstruct", [source], [f"{result}_list"]),
        make_node("SequenceAt", [f"{result}_list", "zero"], [result]),
    ]


def test_the_body_of_an_if_runs_on_the_cpu_and_may_read_the_device_s_results(monkeypatch):
    monkeypatch.setenv("PDPLUG_FALLBACK", "allow")

    def branch(op):
        result = helper.make_tensor_value_info(op, TensorProto.FLOAT, None)
        return helper.make_graph([make_node(op, ["doubled"], [op])], op, [], [result])

    nodes = [
        make_node("Add", ["x", "x"], ["doubled"]),
        make_node("If", ["c"], ["chosen"], then_branch=branch("Neg"), else_branch=branch("Abs")),
        make_node("Mul", ["chosen", "doubled"], ["y"]),
    ]
    runs = [{"x": X, "c": np.array(c)} for c in (True, False)]
    session = assert_each_matches(make_model(nodes, runs[0], ["y"]), runs, fallback=True)
    assert sorted(placement(session)[0]) == ["Add", "Mul"]


def random_model(random):
    """Square matrices flow through the device, the CPU, and shapes that are computed or found."""
    names, nodes = ["a", "b"], []
    for index in range(random.integers(3, 25)):
        x, y = random.choice(names[-6:], 2)
        out, shape = f"t{index}", f"shape{index}"
        choices = [
            [make_node(str(random.choice(["Add", "Sub", "Max", "MatMul"])), [x, y], [out])],
            [make_node(str(random.choice(["Tanh", "Softmax", "Transpose", "Neg"])), [x], [out])],
            [make_node("Slice", [x, "minus_one", "lowest", "first", "minus_one"], [out])],
            [make_node("Shape", [y], [shape]), make_node("Reshape", [x, shape], [out])],
            [make_node("Mul", [x, "half"], [out])],
            on_the_cpu(x, out),
            [
                make_node("Shape", [y], [shape]),
                *on_the_cpu(shape, f"{shape}_back"),
                make_node("Expand", [x, f"{shape}_back"], [out]),
            ],
            [
                make_node("NonZero", ["b"], [f"{out}_found"]),
                make_node("Size", [f"{out}_found"], [shape]),
                make_node("CastLike", [shape, x], [f"{out}_count"]),
                make_node("Sub", [x, f"{out}_count"], [f"{out}_moved"]),
                make_node("Sin", [f"{out}_moved"], [out]),
            ],
        ]
        nodes += choices[random.integers(len(choices))]
        names.append(out)
    outputs = sorted({names[-1], *map(str, random.choice(names[2:], 2))})
    constants = {"zero": 0, "first": [0], "minus_one": [-1], "lowest": [-(2**63)]}
    return make_model(nodes, {"a": X, "b": X}, outputs, constants | {"half": np.float32(0.5)})


@pytest.mark.parametrize("seed", range(25))
def test_a_random_graph_matches(monkeypatch, seed):
    monkeypatch.setenv("PDPLUG_FALLBACK", "allow")
    random = np.random.default_rng(seed)
    model = random_model(random)
    ours, theirs = device_session(model, fallback=True), cpu_session(model)
    for size in (3, 3, 1, 3, 4, 3):
        inputs = {name: np.float32(random.integers(-1, 2, (size, size)) / 4) for name in "ab"}
        for actual, expected in zip(ours.run(None, inputs), theirs.run(None, inputs), strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4, strict=True)
    assert set(placement(ours)[1]) <= {"SequenceConstruct", "SequenceAt"}
