"""The same plugin binaries in real PaddlePaddle, and our ABI against that of its wheel."""

import functools
import json
import os
import subprocess
import sys

import numpy as np
import pytest

A = np.arange(24, dtype="float32").reshape(2, 3, 4)
PLUGINS = {
    "cdev": "examples/libpdplug_cdev.so",
    "demo": "examples/libpdplug_demo.so",
    "sim": "plugins/libpdplug_sim.so",
}
MODES = ["eager", "static"]


@pytest.fixture(scope="module")
def run_paddle(root, build, tmp_path_factory):
    """Each device gets a process, since Paddle's static graphs allow only one custom type."""

    def run(device, cases, **environment):
        folder = tmp_path_factory.mktemp(device)
        (folder / f"{device}.so").symlink_to((build / PLUGINS[device]).resolve())
        result = subprocess.run(
            [sys.executable, root / "tests/fixtures/in_paddle.py", device, *cases],
            env=os.environ | environment | {"CUSTOM_DEVICE_ROOT": str(folder)},
            text=True,
            capture_output=True,
            timeout=300,
        )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout.splitlines()[-1])

    return run


@pytest.fixture(scope="module")
def report(run_paddle):
    @functools.cache
    def of(device):
        cases = [*MODES, *(f"{mode} broadcast" for mode in MODES)]
        cases += SIM_RESULTS if device == "sim" else []
        return run_paddle(device, cases, PDPLUG_SIM_DELAY_US="300", PDPLUG_NUM_THREADS="4")

    return of


def values(outcome):
    assert "error" not in outcome, outcome["error"]
    return outcome["values"]


@pytest.mark.parametrize("device", PLUGINS)
def test_one_binary_adds_in_paddle_and_in_our_runtime(report, build, device):
    for mode in MODES:
        assert values(report(device)[mode]) == (3 * A).tolist()
    assert device in report(device)["eager"]["place"]
    ours = subprocess.check_output(
        [build / "examples/example_c_host", device, build / PLUGINS[device]],
        env=os.environ | {"PDPLUG_FALLBACK": "error"},
        text=True,
    )
    assert ours.endswith(": 10 20 30 40 50 60\n")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("device", "message"),
    [("cdev", "this add does not broadcast"), ("demo", "cannot broadcast [2, 3, 4] with [4]")],
)
def test_a_kernel_s_error_becomes_a_python_exception(report, device, message, mode):
    """Paddle's own add broadcasts, so this also shows that the kernel that ran was ours."""
    assert message in report(device)[f"{mode} broadcast"]["error"]


@pytest.mark.parametrize("mode", MODES)
def test_the_simulator_s_own_kernel_runs(run_paddle, report, mode):
    assert values(report("sim")[f"{mode} broadcast"]) == (A + A[0, 0]).tolist()
    failed = run_paddle("sim", [mode], PDPLUG_SIM_FAIL="launch")[mode]
    assert "simulated failure at 'launch'" in failed["error"]


def edited(index, value):
    result = A.copy()
    result[index] = value
    return result


SIM_RESULTS = {
    "cast": A,
    "widen in place": A,
    "narrow in place": np.array(0),
    "complex full": np.array([2, 2]),
    "cast of a view": A[:, 1:, ::2],
    "transpose": A.transpose(2, 0, 1),
    "contiguous view": A[1] + A[0],
    "transpose for a CPU kernel": A.transpose(2, 0, 1),
    "slice": A[1, 1:, 1:3],
    "broadcast multiply": A * A[1, :, 1:2],
    "assign to a view": edited(np.s_[:, 1, ::2], A[:, 2, 1::2]),
    "fill a view": edited(np.s_[1, :, 1:3], -1),
    "full": np.full((2, 2), 2**40 + 1),
    "empty": A[:0],
    "rank 0": A[1, 1, 1] * A[0, 0, 2],
    "second device": A,
}


@pytest.mark.parametrize("case", SIM_RESULTS)
def test_the_simulator_s_kernels_and_views_agree_with_numpy(report, case):
    assert values(report("sim")[case]) == SIM_RESULTS[case].tolist()
    assert case.endswith("CPU kernel") or "sim" in report("sim")[case]["place"]


def test_a_plugin_s_own_op_does_not_replace_paddle_s_of_that_name(root, tmp_path):
    source = (root / "examples/cpp_plugin/plugin.cpp").read_text().replace("axpy", "scale")
    includes = [f"-I{root}/capi/include", f"-I{root}/wrapper/include"]
    command = ["c++", "-std=c++17", "-shared", "-fPIC", "-xc++", "-", *includes]
    subprocess.run([*command, "-o", tmp_path / "demo.so"], input=source, text=True, check=True)
    script = """
import paddle
paddle.set_device("demo")
assert paddle.scale(paddle.to_tensor([1.0, 2.0]), 3.0).tolist() == [3, 6]
"""
    environment = os.environ | {"CUSTOM_DEVICE_ROOT": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
