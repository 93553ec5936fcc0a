"""Every random API of Paddle's follows `paddle.seed` and the device's saved state."""

import json

from paddle_tools import ROOT
from processes import run_paddle_python

UNSEEDED = ["set_rng_state does not repeat it", "seed does not repeat it"]


def faults_on_sim(**variables):
    script = ROOT / "tests/fixtures/paddle_random_state.py"
    report = json.loads(run_paddle_python(script, "sim", **variables).stdout.splitlines()[-1])
    assert report["checked"] > 70
    return report["faults"]


def test_through_the_adapter(adapter_folder):
    """Paddle's CPU kernel of this one op seeds itself from the system."""
    faults = faults_on_sim(CUSTOM_DEVICE_ROOT=adapter_folder(), PDPLUG_SIM_KERNELS="core")
    assert faults == {"graph_khop_sampler": UNSEEDED}


def test_loaded_directly(build, tmp_path):
    """There are no composites then, so each op is as good as Paddle's CPU kernel."""
    (tmp_path / "sim.so").symlink_to((build / "plugins/libpdplug_sim.so").resolve())
    faults = faults_on_sim(CUSTOM_DEVICE_ROOT=tmp_path, PDPLUG_SIM_KERNELS="all")
    assert "is not registered" in faults.pop("top_p_sampling")[0]
    seed_themselves = (
        "class_center_sample",
        "graph_khop_sampler",
        "sample_neighbors",
        "weighted_sample_neighbors",
    )
    assert faults == dict.fromkeys(seed_themselves, UNSEEDED)
