"""Real models in Paddle, through the adapter, with no kernel on Paddle's CPU."""

import json

import pytest
from paddle_tools import ROOT
from processes import LONG_TIMEOUT, run_paddle_python

FUSED_KERNELS = {"linear", "rotary_embedding", "adam", "unscale_and_check"} | {
    op + suffix for op in ("attention", "rms_norm", "swiglu") for suffix in ("", "_grad")
}


@pytest.fixture
def passing_checks(adapter_folder):
    """Runs the checks that match. None may fail. Gives their count."""

    def passing_checks(pattern, **settings):
        result = run_paddle_python(
            ROOT / "tests/fixtures/paddle_models",
            "-k",
            pattern,
            status=None,
            timeout=LONG_TIMEOUT,
            CUSTOM_DEVICE_ROOT=adapter_folder(),
            **settings,
        )
        checks = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
        assert [check for check in checks if check["findings"]] == []
        assert result.returncode == 0, result.stderr[-4000:]
        return len(checks)

    return passing_checks


def test_models_train_and_generate_on_the_core_kernels(passing_checks):
    assert passing_checks(".", PDPLUG_SIM_KERNELS="core") == 23


def test_a_llama_reaches_the_fused_kernels_of_a_device(passing_checks, tmp_path):
    trace = tmp_path / "trace.json"  # which names kernels, and no composite
    settings = {"PDPLUG_SIM_KERNELS": "all", "PDPLUG_TRACE": trace}
    assert passing_checks("fused_llama float16 O2 eager", **settings) == 1
    assert FUSED_KERNELS - {event["name"] for event in json.loads(trace.read_text())} == set()
