"""ONNX's own node cases."""

import re
from pathlib import Path

import pytest
from processes import LONG_TIMEOUT, run_python

HERE = Path(__file__).parent


@pytest.mark.parametrize("kernels", ["core", pytest.param("all", marks=pytest.mark.slow)])
def test_none_fails_and_most_run_wholly_on_the_device(kernels):
    settings = {"PDPLUG_SIM_KERNELS": kernels, "PDPLUG_SIM_DELAY_US": 20}
    summary = run_python(HERE / "node_cases.py", timeout=LONG_TIMEOUT, **settings).stdout
    counts = {outcome: int(count) for count, outcome in re.findall(r"(\d+) (\w+)", summary)}
    assert counts["failed"] == 0 and counts["wholly"] >= 1150, summary
