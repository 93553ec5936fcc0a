"""The same plugin binaries in real PaddlePaddle: the examples, errors and views."""

import functools
import json
import os
import re
import subprocess

import numpy as np
import pytest
from processes import run_paddle_python

A = np.arange(24, dtype="float32").reshape(2, 3, 4)
PLUGINS = {
    "cdev": "examples/libpdplug_cdev.so",
    "demo": "examples/libpdplug_demo.so",
    "sim": "plugins/libpdplug_sim.so",
}
SIM_ROUTES = ["sim", "sim through the adapter"]
MODES = ["eager", "static"]
FAULTS = ["queued fault", "fault before a free", "fault on another stream"]
REFUSALS = {
    "vast dim": "a dim or a stride of 2^31 or more",
    "index a strided view": "through tensor indices to a view that is not contiguous",
}
BAD_INDEX = r"plugin 'sim'.*'x'.*\b7\b"


@pytest.fixture(scope="module")
def run_paddle(root, build, adapter_folder, tmp_path_factory):
    """Each device gets a process, since Paddle's static graphs allow only one custom type."""

    def run(route, cases, **environment):
        device = route.split()[0]
        if route in PLUGINS:
            folder = tmp_path_factory.mktemp(device)
            (folder / f"{device}.so").symlink_to((build / PLUGINS[device]).resolve())
        else:
            folder = adapter_folder()
        # Paddle's own fallback runs the ops of this list, as two of the cases need.
        environment |= {
            "CUSTOM_DEVICE_ROOT": folder,
            "CUSTOM_DEVICE_BLACK_LIST": "ceil,subtract_grad",
        }
        script = root / "tests/fixtures/in_paddle.py"
        return run_paddle_python(script, device, *cases, **environment)

    return run


@pytest.fixture(scope="module")
def report(run_paddle):
    @functools.cache
    def of(device):
        cases = [*MODES, *(f"{mode} broadcast" for mode in MODES)]
        cases += [*SIM_RESULTS, *FAULTS, *REFUSALS] if device in SIM_ROUTES else []
        result = run_paddle(device, cases, PDPLUG_SIM_DELAY_US="2000", PDPLUG_NUM_THREADS="4")
        return json.loads(result.stdout.splitlines()[-1])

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
        timeout=60,
    )
    assert ours.endswith(": 10 20 30 40 50 60\n")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("device", "message"),
    [
        ("cdev", "plugin 'cdev': this add does not broadcast"),
        ("demo", "op 'add' (plugin 'demo'): cannot broadcast [2, 3, 4] with [4]"),
    ],
)
def test_a_kernel_s_error_becomes_a_python_exception(report, device, message, mode):
    """Paddle's own add broadcasts, so this also shows that the kernel that ran was ours."""
    assert message in report(device)[f"{mode} broadcast"]["error"]


@pytest.mark.parametrize("route", SIM_ROUTES)
@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_in_queued_work_is_raised_at_the_read_with_its_reason(report, case, route):
    assert re.search(BAD_INDEX, report(route)[case].get("error", ""))


@pytest.mark.parametrize("route", SIM_ROUTES)
def test_a_fault_that_nobody_reads_is_printed_at_exit(run_paddle, route):
    assert re.search(BAD_INDEX, run_paddle(route, ["unread fault"]).stderr)


@pytest.mark.parametrize("route", SIM_ROUTES)
@pytest.mark.parametrize("case", REFUSALS)
def test_what_paddle_would_get_wrong_is_refused(report, case, route):
    assert REFUSALS[case] in report(route)[case].get("error", "")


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
    "fill a float8 row": edited(1, 4) // 2,
    "sparse gradient": A.reshape(6, 4) - np.bincount([3, 0, 3], minlength=6)[:, None],
    "profiler": 2 * A,
    "subtract from an unsigned number": 7 - A.astype("uint8"),
    "fill a view": edited(np.s_[1, :, 1:3], -1),
    "full": np.full((2, 2), 2**40 + 1),
    "empty": A[:0],
    "rank 0": A[1, 1, 1] * A[0, 0, 2],
    "second device": A,
    "reshape a transpose": A.T.reshape(-1),
    "reshape a slice": A[:, 1:].reshape(-1),
    "flatten a slice": A[1:, :, 1:].flatten(),
    "alignment": np.array(0),
    "empty the cache": 2 * A,
    "copy to a busy device": 2 * A,
    "copy from a busy device": A + 1,
    "uploads in a graph": 5 * A + 10,
    "gradient that needs only a shape": np.full_like(A, 2),
}


@pytest.mark.parametrize("route", SIM_ROUTES)
@pytest.mark.parametrize("case", SIM_RESULTS)
def test_the_simulator_s_kernels_and_views_agree_with_numpy(report, case, route):
    assert values(report(route)[case]) == SIM_RESULTS[case].tolist()
    assert case.endswith(("CPU kernel", "only a shape")) or "sim" in report(route)[case]["place"]
