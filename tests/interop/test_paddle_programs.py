"""Whole programs in real Paddle, on the simulator against Paddle's CPU, eagerly and as graphs.

Paddle gets the core kernels through the adapter, unless a test says otherwise.
"""

import json

import pytest
from paddle_tools import ROOT
from processes import LONG_TIMEOUT, run_paddle_python


@pytest.fixture
def runs_of(build):
    """Runs a family's usual programs, and gives the record of each run. None may differ."""

    def runs_of(family, *options, delay_us):
        result = run_paddle_python(
            ROOT / "tests/fixtures/paddle_programs",
            family,
            f"--plugin={build / 'plugins/libpdplug_sim.so'}",
            *options,
            status=None,
            timeout=LONG_TIMEOUT,
            CUSTOM_DEVICE_ROOT=None,
            PDPLUG_SIM_KERNELS=None,
            PDPLUG_FALLBACK="allow",
            PDPLUG_SIM_DELAY_US=delay_us,
        )
        runs = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
        assert [run for run in runs if run["verdict"] == "differs"] == []
        assert result.returncode == 0, result.stderr[-4000:]
        return runs

    return runs_of


def count_agreeing(runs):
    """The eager runs, and the graphs."""
    modes = [run["mode"] for run in runs if run["verdict"] == "agrees"]
    return modes.count("eager"), modes.count("graph")


def test_chains_of_views_reshapes_and_ops(runs_of):
    eager, graphs = count_agreeing(runs_of("chains", delay_us=20))
    assert eager >= 57 and graphs >= 24


@pytest.mark.slow
def test_every_layer(runs_of):
    eager, graphs = count_agreeing(runs_of("layers", delay_us=20))
    assert eager >= 140 and graphs >= 135


@pytest.mark.parametrize("delay_us", [0, 300])
def test_a_transformer_trains(runs_of, delay_us):
    assert count_agreeing(runs_of("transformers", delay_us=delay_us)) == (1, 1)


# Paddle asks the device's `strided_copy` to write host memory. Only the adapter can do that.
RAISING_WITHOUT_THE_ADAPTER = [
    f"v = {view}; h = y.cpu(); h.copy_(v, True); y.copy_(h, True)"
    for view in ["base[1:, ::2]", "base.transpose([1, 0])"]
]


@pytest.mark.parametrize(
    ("options", "raising"),
    [([], []), (["--direct"], RAISING_WITHOUT_THE_ADAPTER)],
    ids=["adapter", "direct"],
)
def test_every_in_place_method_writes_through_views(runs_of, options, raising):
    runs = runs_of("in_place", *options, delay_us=20)
    assert [run["program"] for run in runs if run["verdict"] == "raises"] == raising
    eager, graphs = count_agreeing(runs)
    assert eager >= 1060 and graphs >= 25

    def statements(some_runs):
        return {run["program"].partition("; ")[2] for run in some_runs}

    assert statements(run for run in runs if run["verdict"] == "agrees") == statements(runs)
