"""ONNX's own node cases."""

import re
from pathlib import Path

import pytest
from processes import LONG_TIMEOUT, run_python

# This graph rounds to float16 after each of six nodes. ONNX Runtime's CPU has no float16 kernels
# for them and so rounds only once. Two of our 192 elements miss the case's tolerance of 1e-3.
KNOWN_FAILURE = "test_attention_4d_causal_fp16_expanded"


@pytest.mark.parametrize("kernels", ["core", pytest.param("all", marks=pytest.mark.slow)])
def test_one_fails_and_most_run_wholly_on_the_device(kernels):
    script = Path(__file__).with_name("node_cases.py")
    settings = {"PDPLUG_SIM_KERNELS": kernels, "PDPLUG_SIM_DELAY_US": 20}
    result = run_python(script, status=1, timeout=LONG_TIMEOUT, **settings)
    *failures, summary = result.stdout.splitlines()
    assert [line.split()[1] for line in failures] == [KNOWN_FAILURE], result.stdout
    assert "Mismatched elements: 2 / 192" in failures[0]
    assert int(re.match(r"(\d+) wholly", summary)[1]) >= 1150
