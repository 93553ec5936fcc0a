"""In Paddle, any vendor's kernel gets the tensors that pdplug promises it."""

import json

import numpy as np
import pytest
from paddle_tools import INCLUDES, ROOT
from processes import LONG_TIMEOUT, run, run_paddle_python

SOURCES = ROOT / "tests/fixtures/paddle_promises"
CASES = [
    "cast by the device",
    "no cast needed",
    "cast of a list",
    "cast of an optional",
    "cast of one of two uses",
    "cast of nothing",
    "channels last",
    "misspelt device",
    "reshape of a view",
    "sums in place",
    "comparison in place",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("promises")
    flags = ["-std=c++17", "-shared", "-fPIC", *INCLUDES["ours"]]
    run("c++", *flags, SOURCES / "plugin.cpp", "-o", folder / "promises.so", timeout=LONG_TIMEOUT)
    return folder


@pytest.fixture(scope="module")
def result(folder):
    return run_paddle_python(
        SOURCES / "in_paddle.py", CUSTOM_DEVICE_ROOT=folder, PDPLUG_PADDLE_LOG=1
    )


@pytest.mark.parametrize("mode", ["eager", "graph"])
@pytest.mark.parametrize("case", CASES)
def test_a_kernel_that_counts_on_a_promise_agrees_with_the_cpu(result, case, mode):
    outcome = json.loads(result.stdout.splitlines()[-1])[f"{case}, {mode}"]
    assert not isinstance(outcome["device"], str), outcome["device"]
    np.testing.assert_allclose(outcome["device"], outcome["cpu"], atol=1e-6)


def test_those_kernels_were_the_ones_that_ran(result):
    for op in ["cast", "concat", "contiguous", "cumsum", "embedding", "layer_norm", "less_than"]:
        assert f"Paddle calls op '{op}'" in result.stderr


def test_a_kernel_that_paddle_cannot_serve_is_named_at_import(result):
    assert "relu are kept from Paddle: it cannot put an input's channels last" in result.stderr
    assert "tanh are kept from Paddle: they are for 'promsies'" in result.stderr


def test_a_device_without_a_needed_callback_is_refused(folder):
    script = "import paddle; print(paddle.device.get_available_custom_device())"
    result = run_paddle_python("-c", script, CUSTOM_DEVICE_ROOT=folder, PROMISES_WITHOUT_D2H=1)
    assert "is not loaded: its device lacks memory_copy_d2h" in result.stderr
    assert "promises" not in result.stdout
