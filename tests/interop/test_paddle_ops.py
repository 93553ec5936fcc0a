"""Paddle's ops on sim's core kernels, through the adapter, against Paddle's CPU."""

import json

import pytest
from paddle_tools import ROOT
from processes import LONG_TIMEOUT, run_paddle_python


@pytest.fixture(scope="module")
def run(adapter_folder):
    return run_paddle_python(
        ROOT / "tests/fixtures/paddle_ops",
        status=None,
        timeout=LONG_TIMEOUT,
        CUSTOM_DEVICE_ROOT=adapter_folder(),
        PDPLUG_SIM_KERNELS="core",
    )


def test_every_case_agrees_with_the_cpu_and_every_composite_has_a_case(run):
    lines = [json.loads(line) for line in run.stdout.splitlines() if line.startswith("{")]
    assert [line for line in lines if line.get("findings")] == []
    assert run.returncode == 0, run.stderr[-4000:]
    assert lines[-1]["unreached"] == []
    assert lines[-1]["reached"] > 0


def test_every_composite_has_the_signature_of_paddles_kernel(run):
    assert "is kept from Paddle" not in run.stderr
