"""The simulator's binary in real Paddle: training, and each kernel against Paddle's CPU."""

import itertools
import json

import numpy as np
import pytest
from paddle_tools import ROOT
from processes import python_path, run, run_paddle_python

EVERY_STEP = "add matmul relu cross_entropy_with_softmax"
LAYERS = {"mlp": f"{EVERY_STEP} layer_norm gelu", "cnn": f"{EVERY_STEP} conv2d batch_norm pool2d"}

# No op of Paddle's reaches these. It divides such integers as floats, and its graphs, which alone
# call `arange`, have no wide unsigned integers.
UNREACHABLE = {
    "divide": ("promoted", ["int16", "int32", "int64", "int8", "uint8"]),
    "arange": ("Unsupported phi data type", ["uint16", "uint32", "uint64"]),
}


@pytest.fixture(scope="module")
def sim_file(build):
    return (build / "plugins/libpdplug_sim.so").resolve()


@pytest.fixture(scope="module")
def result(sim_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sim")
    (folder / "sim.so").symlink_to(sim_file)
    return run_paddle_python(
        ROOT / "tests/fixtures/sim_in_paddle",
        CUSTOM_DEVICE_ROOT=folder,
        PYTHONPATH=python_path(ROOT / "tests/ops"),
        PDPLUG_PADDLE_LOG=1,
        PDPLUG_SIM_DELAY_US=100,
    )


@pytest.fixture(scope="module")
def report(result):
    return json.loads(result.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    ("model", "optimizer", "mode"),
    list(itertools.product(LAYERS, ["sgd", "adam"], ["eager", "static"])),
)
def test_a_model_trains_on_our_kernels_as_on_the_cpu(report, model, optimizer, mode):
    run = report["training"][f"{model} {optimizer} {mode}"]
    np.testing.assert_allclose(run["losses"], run["cpu"], rtol=2e-5)
    assert run["losses"][-1] < 0.95 * run["losses"][0]
    forward = [*LAYERS[model].split(), {"eager": "mean_all", "static": "mean"}[mode]]
    assert set(run["ops"]) >= {optimizer, *forward, *(f"{op}_grad" for op in forward)}


def test_paddle_gets_every_kernel_and_is_told_what_it_does_not_get(build, result, report):
    listed = json.loads(run(build / "wrapper/tools/cli/pdplug", "ops", "--json").stdout)["ops"]
    on_sim = {op["name"] for op in listed if op["tier"] > 0 and "sim" in op["dtypes"]}
    assert set(report["kernels"]) == on_sim
    assert "but Paddle's" not in result.stderr
    for reason in ["a plugin's own ops", "a complex Scalar", "float8 alone"]:
        assert reason in result.stderr


def test_each_kernel_is_called_and_agrees_with_the_cpu(report):
    failures = {
        (op, dtype): verdict
        for op, verdicts in report["kernels"].items()
        for dtype, verdict in verdicts.items()
        if verdict != "ok"
    }
    for op, (reason, dtypes) in UNREACHABLE.items():
        for dtype in dtypes:
            assert reason in failures.pop((op, dtype))
    assert failures == {}
