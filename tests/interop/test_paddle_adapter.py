"""What the runtime gives Paddle through the adapter: the fallback's policy, the reports, the trace,
and Paddle's own streams and memory."""

import json
import math

import numpy as np
import pytest
from paddle_tools import ROOT
from processes import run_paddle_python

A = np.arange(1, 7, dtype="float32").reshape(2, 3)
CASES = [
    "two_fallbacks",
    "composite",
    "forbidden",
    "forbidden_by_paddles_flag",
    "on_paddles_stream",
    "allocations_of_the_runtime",
    "in_place_elsewhere",
    "sparse",
    "after_paddle_has_cached_all",
    "in_a_forked_child",
    "unknown_release",
]


@pytest.fixture(scope="module")
def trace_file(tmp_path_factory):
    return tmp_path_factory.mktemp("trace") / "trace.json"


@pytest.fixture(scope="module")
def result(adapter_folder, build, trace_file):
    return run_paddle_python(
        ROOT / "tests/fixtures/adapter_in_paddle.py",
        *CASES,
        CUSTOM_DEVICE_ROOT=adapter_folder(),
        DEMO=build / "examples/libpdplug_demo.so",
        PDPLUG_FALLBACK="warn",
        PDPLUG_SIM_KERNELS="core",
        PDPLUG_TRACE=trace_file,
    )


@pytest.fixture(scope="module")
def outcomes(result):
    return json.loads(result.stdout.splitlines()[-1])


def test_a_fallback_is_right_and_is_counted_and_warned_of_once(result, outcomes):
    (eagerly, in_graph, imaginary), missed = outcomes["two_fallbacks"]["value"]
    np.testing.assert_allclose([eagerly, in_graph], [np.vectorize(math.lgamma)(A)] * 2, atol=1e-6)
    assert imaginary == [2]
    assert missed == {"lgamma": 2, "full": 1}
    assert result.stderr.count("op 'lgamma' has no float32 kernel on sim") == 1


def test_a_composite_is_reported_as_one(outcomes):
    values, composites, missed = outcomes["composite"]["value"]
    np.testing.assert_allclose(values, np.exp(A) / np.exp(A).sum(1, keepdims=True), rtol=1e-6)
    assert (composites, missed) == (["softmax"], {})


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("forbidden", "PDPLUG_FALLBACK=error"),
        ("forbidden_by_paddles_flag", "FLAGS_enable_api_kernel_fallback"),
    ],
)
def test_a_fallback_can_be_forbidden(outcomes, case, cause):
    assert "op 'lgamma'" in outcomes[case]["error"] and cause in outcomes[case]["error"]


def test_the_trace_has_kernels_composites_and_fallbacks(result, trace_file):
    slices = [event for event in json.loads(trace_file.read_text()) if event["ph"] == "X"]
    assert ("lgamma", "fallback") in {(event["name"], event["cat"]) for event in slices}
    assert "exp" in {e["name"] for e in slices if e["args"].get("for composite") == "softmax"}


def test_a_kernel_is_queued_on_paddle_s_current_stream(outcomes):
    assert outcomes["on_paddles_stream"] == {"value": [(A * A).tolist(), True]}


def test_a_kernel_works_in_paddle_s_memory(outcomes):
    for_kernels, for_composite = outcomes["allocations_of_the_runtime"]["value"]
    assert for_kernels == 0 < for_composite


def test_an_op_in_place_writes_a_tensor_of_the_host_or_of_another_device(outcomes):
    written = np.array([A[0] + A[1], [1, 1, 1]])  # the upper incomplete gamma function is 1 at 0
    assert outcomes["in_place_elsewhere"] == {
        "value": [[written.tolist()] * 2, (written * A).tolist()]
    }


def test_sparse_tensors_are_refused(outcomes):
    assert "use paddle.sparse on the CPU" in outcomes["sparse"]["error"]


def test_the_two_caches_give_memory_up_to_each_other(outcomes):
    assert outcomes["after_paddle_has_cached_all"] == {"value": [1, 1 << 21]}


def test_a_forked_child_is_refused_the_device(outcomes):
    assert outcomes["in_a_forked_child"] == {"value": 0}


def test_in_an_unknown_release_the_adapter_refuses_and_a_plugin_turns_fallback_off(
    result, outcomes
):
    assert outcomes["unknown_release"] == {"value": [[False, True], False]}
    assert "which are 3.0 to 3.3; install one of those, or a newer pdplug" in result.stderr
    assert "plugin 'demo' does not know this release of Paddle" in result.stderr
