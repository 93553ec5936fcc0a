"""Whole programs in real Paddle, on the simulator against Paddle's CPU, eagerly and as graphs."""

import json

import pytest
from paddle_tools import ROOT
from processes import LONG_TIMEOUT, run_paddle_python


@pytest.fixture
def agreeing_runs(build):
    """Runs a family's usual programs. None may differ. Gives the eager runs, and the graphs."""

    def agreeing_runs(family, delay_us):
        result = run_paddle_python(
            ROOT / "tests/fixtures/paddle_programs",
            family,
            f"--plugin={build / 'plugins/libpdplug_sim.so'}",
            status=None,
            timeout=LONG_TIMEOUT,
            PDPLUG_SIM_DELAY_US=delay_us,
        )
        runs = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
        assert [run for run in runs if run["verdict"] == "differs"] == []
        assert result.returncode == 0, result.stderr[-4000:]
        agreeing = [run["mode"] for run in runs if run["verdict"] == "agrees"]
        return agreeing.count("eager"), agreeing.count("graph")

    return agreeing_runs


def test_chains_of_views_reshapes_and_ops(agreeing_runs):
    eager, graphs = agreeing_runs("chains", delay_us=20)
    assert eager >= 95 and graphs >= 40


def test_every_layer(agreeing_runs):
    eager, graphs = agreeing_runs("layers", delay_us=20)
    assert eager >= 140 and graphs >= 135


@pytest.mark.parametrize("delay_us", [0, 300])
def test_a_transformer_trains(agreeing_runs, delay_us):
    assert agreeing_runs("transformers", delay_us) == (1, 1)
