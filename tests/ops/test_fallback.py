"""The kit's cases, called from Python on a device that has only allocation and byte copies."""

import numpy as np
import pytest
from kit_cases import cases_of, run_dump
from numpy_oracles import NUMPY_ORACLES
from op_rows import RANDOM_OPS
from torch_oracles import TORCH_ORACLES

import pdplug

OPS = sorted([*NUMPY_ORACLES, *TORCH_ORACLES, *RANDOM_OPS])


@pytest.fixture(scope="module")
def bare(build):
    pdplug.load_plugin(build / "tests/fixtures/libpdplug_bare.so")
    return "bare:0"


def run(case, device):
    def upload(x):
        if x is None or isinstance(x, list):
            return x and [upload(item) for item in x]
        x = np.resize(*x) if isinstance(x, tuple) else x
        return pdplug.empty(x.shape, x.dtype.name, device).copy_(x)

    op, inputs = getattr(pdplug.ops, case.op), [upload(x) for x in case.inputs.values()]
    given = dict(case.given)
    if case.op == "arange":
        shape = case.expected[0].array.shape if case.expected else [given["end"]]
        given["out"] = pdplug.empty(shape, case.dtype.name, device)
    results = op(*inputs, **given, device=device)
    results = results if isinstance(results, tuple) else (results,)
    return [None if result is None else result.numpy() for result in results]


@pytest.mark.parametrize("op", OPS)
def test_op_runs_through_fallback(build, bare, op):
    pdplug.missed_kernels(clear=True)
    cases = cases_of(build, op)["case"]
    for case in cases:
        results = run(case, bare)
        assert [x is None for x in results] == [x is None for x in case.expected], case
        for expected, result in zip(case.expected, results, strict=True):
            if expected:
                expected.check(result, case)
        # The judge is given doubles, which would round the largest integers.
        if op in RANDOM_OPS and (abs(values := results[0].astype(float)) < 2**53).all():
            attrs = [str(item) for pair in case.given.items() for item in pair]
            flaw = run_dump(build, "judge", op, case.dtype.name, *attrs, stdin=values.tobytes())
            assert not flaw, case
    missed = {(row["op"], row["device_type"], row["dtype"]) for row in pdplug.missed_kernels()}
    assert missed >= {(op, "bare", case.dtype.name) for case in cases}


def test_bad_value_is_an_error_that_names_its_argument(build, bare):
    faults = [case for op in OPS for case in cases_of(build, op)["fault"]]
    assert {case.op for case in faults} >= {"check_range", "divide", "embedding", "nll_loss"}
    for case in faults:
        # A label that starts with an input's name says which is at fault.
        first_word = case.label.split()[0]
        names = (
            first_word if first_word in case.inputs else "|".join([*case.inputs, "probabilities"])
        )
        with pytest.raises((IndexError, ValueError), match=rf"'([^']* )?({names})[', ]"):
            run(case, bare)


@pytest.mark.parametrize("op", OPS)
def test_op_has_a_case_to_time(build, op):
    cases = cases_of(build, op)
    timed = {case.dtype.name: case for case in cases["timed"]}
    assert timed.keys() == {case.dtype.name for case in cases["case"]}
    result = run(timed.get("float32") or timed.get("int32") or timed["int8"], "cpu")[0]
    assert np.isfinite(result).all() or op == "acosh"  # a timed input is below 1
