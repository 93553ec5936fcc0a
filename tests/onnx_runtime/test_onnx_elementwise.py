"""Arithmetic, casts and activations, where the node cases do not reach."""

import json
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_sessions import (
    Constant,
    assert_declined,
    assert_matches_cpu,
    cpu_session,
    device_session,
    make_model,
    one_node,
)
from processes import python_path, run_python

SPECIAL = np.float32([0, -0.0, 0.5, -0.5, 1.5, -2.5, 30, -30, np.inf, -np.inf, np.nan])
FINITE = SPECIAL[:-3]


def assert_each_element_matches_cpu(model, inputs):
    (expected,) = cpu_session(model).run(None, inputs)
    (actual,) = device_session(model).run(None, inputs)
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("Sign", {}),
        ("Neg", {}),
        ("Softplus", {}),
        ("Softsign", {}),
        ("Selu", {"opset": 7}),
        ("Celu", {"alpha": -2.0}),
        ("Swish", {"alpha": 2.0, "opset": 24}),
        ("Shrink", {"bias": 1.0}),
        ("ThresholdedRelu", {"alpha": -0.5}),
        ("Clip", {"min": -1.0, "opset": 9}),
        ("IsInf", {"detect_positive": 0, "detect_negative": 0}),
    ],
)
def test_zeros_infinities_and_nan(op, attributes):
    assert_each_element_matches_cpu(*one_node(op, SPECIAL, **attributes))


@pytest.mark.parametrize("given", [np.asarray, Constant])
@pytest.mark.parametrize(
    ("x", "exponent"),
    [
        (SPECIAL, np.float32(-1.5)),
        (FINITE, np.int64([[3]])),
        (np.float32([-1, 1]), np.int64(2**24 + 1)),
        (np.int64([3, -7, 10]), np.float32(5)),
        (np.int32([4, 9, 49, 50]), np.float32(0.5)),
        (np.int32([1, -1, 2]), np.int64(-3)),
    ],
)
def test_a_power_with_a_constant_or_changing_exponent(x, exponent, given):
    assert_each_element_matches_cpu(*one_node("Pow", x, given(exponent)))


@pytest.mark.parametrize(
    "arguments",
    [
        (SPECIAL, Constant(np.float32(-1)), Constant(np.float32(1))),
        (SPECIAL, Constant(np.float32(2)), np.float32(1)),
        (SPECIAL, np.float32(0)),
        (np.int64([-(2**63), 0, 2**62]), None, Constant(np.int64(2**60 + 1))),
        (np.uint64([0, 2**64 - 1]), Constant(np.uint64(2**63 + 1))),
        (np.int8([-128, 127]), None, np.int8(3)),
    ],
)
def test_the_bounds_of_a_clip_may_be_constants_inputs_or_left_out(arguments):
    assert_matches_cpu(*one_node("Clip", *arguments), tolerance=0)


@pytest.mark.parametrize("op", ["Sum", "Mean", "Min", "Max"])
def test_many_inputs_broadcast_and_round_once(op):
    large = np.float16([[60000], [1]])
    assert_matches_cpu(*one_node(op, large, large.T, Constant(-large)), tolerance=0)


def test_a_bit_cast_between_other_nodes():
    nodes = [
        helper.make_node("Neg", ["x"], ["negated"]),
        helper.make_node("Transpose", ["negated"], ["turned"]),
        helper.make_node("BitCast", ["turned"], ["bits"], to=TensorProto.INT32),
        helper.make_node("BitwiseNot", ["bits"], ["flipped"]),
    ]
    inputs = {"x": FINITE.reshape(2, 4)}
    assert_matches_cpu(make_model(nodes, inputs, ["bits", "flipped"], opset=26), inputs)


@pytest.mark.parametrize(("first", "last"), [("Exp", "Log"), ("Pow", "Sqrt")])
def test_a_float16_formula_may_pass_through_large_numbers(first, last):
    nodes = [
        helper.make_node(first, ["x", "two"] if first == "Pow" else ["x"], ["terms"]),
        helper.make_node("ReduceSum", ["terms"], ["total"]),
        helper.make_node(last, ["total"], ["y"]),
    ]
    inputs = {"x": np.float16([300, 400] if first == "Pow" else [20, 21])}
    assert_matches_cpu(make_model(nodes, inputs, ["y"], {"two": np.float16(2)}), inputs, 1e-3)


def test_dropout_runs_only_outside_training():
    ratio = np.float32(0.5)
    assert_matches_cpu(*one_node("Dropout", FINITE, ratio, Constant(False), outputs=2))
    assert_declined(one_node("Dropout", FINITE, ratio, np.array(False))[0])
    assert_declined(one_node("Dropout", FINITE, outputs=2, opset=10)[0])


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        ("Add", (FINITE, SPECIAL), "broadcast"),
        ("Div", (np.int32([1]), np.int32([0])), "zero|by 0"),
        ("Clip", (FINITE, FINITE), "input 1 must have one element"),
    ],
)
def test_bad_input_fails_the_run(op, arguments, message):
    model, inputs = one_node(op, *arguments)
    with pytest.raises(Exception, match=message):
        device_session(model).run(None, inputs)


def run_powers_and_clips():
    for given in (np.asarray, Constant):
        for op in ("Pow", "Clip"):
            model, inputs = one_node(op, SPECIAL, given(np.float32(2)))
            device_session(model).run(None, inputs)


@pytest.mark.slow
def test_a_constant_becomes_an_attribute_and_an_input_is_not_downloaded(tmp_path):
    here, trace = Path(__file__).parent, tmp_path / "trace.json"
    code = "from test_onnx_elementwise import *; run_powers_and_clips()"
    settings = {"PDPLUG_TRACE": trace, "PDPLUG_SIM_KERNELS": "all"}
    run_python("-c", code, PYTHONPATH=python_path(here, here.parent), **settings)
    events = [event for event in json.loads(trace.read_text()) if event["ph"] == "X"]
    assert {"pow", "elementwise_pow"} <= {event["name"] for event in events}
    downloads = {int(it["args"]["bytes"]) for it in events if it["name"] == "copy sim:0 to cpu"}
    assert downloads == {SPECIAL.nbytes}
