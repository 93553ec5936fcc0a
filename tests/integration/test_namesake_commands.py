"""The command and the kit, on ops that share a name."""

import json

import numpy as np
import pytest


@pytest.fixture
def loading(namesakes):
    return [word for path in namesakes for word in ("--plugin", path)]


def test_ops_lists_each_with_its_own_kernels(pdplug, loading):
    listed = json.loads(pdplug("ops", *loading, "--json").stdout)["ops"]
    devices = {op["qualified_name"]: set(op["dtypes"]) - {"cuda"} for op in listed}
    assert devices["alpha::blend"] == {"alpha", "cpu"}
    assert devices["beta::blend"] == devices["beta::relu"] == {"beta", "cpu"}
    assert devices["alpha::sin"] == {"alpha"}
    assert devices["pdplug::sin"] == devices["pdplug::relu"] == {"cpu", "sim"}
    headings = {line.partition("(")[0] for line in pdplug("ops", *loading).stdout.splitlines()}
    assert {"alpha::blend", "beta::blend", "alpha::sin", "pdplug::sin", "tanh"} <= headings


def test_inspect_shows_the_plugins_own_signature(pdplug, namesakes):
    assert "beta::relu(Tensor x, float scale = 3" in pdplug("inspect", namesakes[1]).stdout


@pytest.mark.parametrize(
    ("op", "device", "expected"),
    [
        ("relu", "cpu", [0, 2]),
        ("relu", "beta", [-3, 6]),
        ("beta::relu", "cpu", [-3, 6]),
        ("pdplug::relu", "beta", [0, 2]),
        ("beta::blend", "cpu", [1, -2]),
    ],
)
def test_run_calls_the_op_that_was_named(pdplug, loading, tmp_path, op, device, expected):
    np.save(tmp_path / "x.npy", np.float32([-1, 2]))
    pdplug("run", op, "x.npy", "--device", device, *loading, "-o", "y.npy", PDPLUG_FALLBACK="allow")
    assert np.load(tmp_path / "y.npy").tolist() == expected


def test_run_refuses_a_name_that_two_plugins_claim(pdplug, loading, tmp_path):
    np.save(tmp_path / "x.npy", np.float32([-1, 2]))
    result = pdplug("run", "blend", "x.npy", *loading, "-o", "y.npy", status=1)
    assert "call 'alpha::blend' or 'beta::blend'" in result.stderr


def test_check_judges_an_own_op_by_its_own_reference(check, namesakes):
    report = check(namesakes[1], "--op", "relu", status=0)
    assert [each["status"] for each in report["checks"] if each["op"] == "relu"] == ["passed"]
