"""Reductions, the positions of extremes, and running sums and products."""

import numpy as np
import pytest
from onnx_sessions import Constant, assert_declined, assert_matches_cpu, device_session, one_node

X = np.random.default_rng(0).integers(1, 5, (2, 3, 4))
FOR_INTEGERS = ["L1", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]
FOR_FLOATS = [*FOR_INTEGERS, "L2", "LogSum", "LogSumExp"]


@pytest.mark.parametrize("kind", FOR_FLOATS)
def test_floats_over_named_axes_no_axes_and_no_elements(kind):
    op, x = "Reduce" + kind, np.float32(X - 2)
    assert_matches_cpu(*one_node(op, x + 2, axes=[-1, 0, 2], keepdims=0, opset=11))
    assert_matches_cpu(*one_node(op, x, noop_with_empty_axes=1))
    assert_matches_cpu(*one_node(op, x[:, :0], Constant([1])))


@pytest.mark.parametrize("kind", FOR_INTEGERS)
def test_integers(kind):
    assert_matches_cpu(*one_node("Reduce" + kind, np.int32(X - 5), Constant([1])))


@pytest.mark.parametrize(
    ("op", "arguments", "attributes"),
    [
        ("ReduceMax", (X[:0], Constant([0])), {}),
        ("ReduceMin", (np.int32(X[:0]), Constant([0])), {}),
        ("ReduceSum", (np.float32(3), [0]), {}),
        ("ReduceLogSumExp", (np.float32([[1000, 1001], [-np.inf, -np.inf]]), [1]), {}),
        ("ArgMax", (np.int32(X),), {"axis": 1, "select_last_index": 1}),
        ("ArgMin", (np.float32(X),), {"keepdims": 0, "opset": 7}),
        ("CumSum", (X, Constant(-2)), {"exclusive": 1, "reverse": 1}),
        ("CumProd", (X, Constant(-2)), {"exclusive": 1, "reverse": 1, "opset": 26}),
        ("CumProd", (X[:0], Constant(0)), {"exclusive": 1, "opset": 26}),
    ],
)
def test_edge_cases(op, arguments, attributes):
    assert_matches_cpu(*one_node(op, *arguments, **attributes))


def test_the_root_of_integers_is_declined():
    assert_declined(one_node("ReduceL2", X)[0])


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        ("ReduceSum", (X, [3]), "the axis 3 is out of range"),
        ("CumSum", (X, -4), "the axis -4 is out of range"),
        ("CumSum", (X, [0, 1]), "must have one element"),
        ("ArgMax", (np.float32([]),), "no greatest element"),
    ],
)
def test_bad_input_fails_the_run(op, arguments, message):
    model, inputs = one_node(op, *arguments)
    with pytest.raises(Exception, match=message):
        device_session(model).run(None, inputs)
