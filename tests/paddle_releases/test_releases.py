"""The sim binary in releases of Paddle before 3.3. `./dev slow paddle-releases` installs them."""

import json

import numpy as np
import pytest
from paddle_tools import ROOT
from processes import LONG_TIMEOUT, PADDLE_PREFIX, python_path, run

RELEASES = ["3.0.0", "3.1.1", "3.2.2"]


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def in_release(release):
    python = ROOT / f".dev/paddle-{release}/bin/python"
    return lambda *arguments, **options: run(python, *arguments, timeout=LONG_TIMEOUT, **options)


@pytest.fixture(scope="module")
def report(release, in_release, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sim")
    (folder / "sim.so").symlink_to(build / "plugins/libpdplug_sim.so")
    result = in_release(
        ROOT / "tests/fixtures/sim_in_paddle",
        *["rms_norm", "rms_norm_grad", "group_norm"],  # they have other parameters before 3.3
        *(["pool2d", "pool2d_grad"] if release == "3.0.0" else []),  # its strides are int[]
        CUSTOM_DEVICE_ROOT=folder,
        PYTHONPATH=python_path(ROOT / "tests/ops"),
        PDPLUG_PADDLE_LOG=1,
    )
    return json.loads(result.stdout.splitlines()[-1])


def test_models_train_on_our_kernels_as_on_the_cpu(report):
    assert len(report["training"]) == 8
    for name, trained in report["training"].items():
        np.testing.assert_allclose(trained["losses"], trained["cpu"], rtol=2e-5, err_msg=name)
        assert {"matmul", "matmul_grad"} <= set(trained["ops"])


def test_each_kernel_that_is_reached_agrees_with_the_cpu(report):
    unproven = {op for op, verdicts in report["kernels"].items() if set(verdicts.values()) - {"ok"}}
    assert unproven == {"divide"}  # Paddle divides integers as floats


@pytest.mark.parametrize("route", ["adapter", "direct"])
@pytest.mark.parametrize("family", ["chains", "layers", "transformers"])
def test_whole_programs_agree_with_the_cpu(in_release, build, tmp_path, family, route):
    sim = build / "plugins/libpdplug_sim.so"
    if route == "adapter":
        run(PADDLE_PREFIX / "bin/pdplug", "paddle-folder", tmp_path, sim)
    result = in_release(
        ROOT / "tests/fixtures/paddle_programs",
        family,
        *(["--direct", f"--plugin={sim}"] if route == "direct" else []),
        status=None,
        CUSTOM_DEVICE_ROOT=tmp_path,
    )
    runs = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
    assert [each for each in runs if each["verdict"] == "differs"] == []
    assert result.returncode == 0, result.stderr[-4000:]
    assert any(each["verdict"] == "agrees" for each in runs)
